// Calls over time, as stacked bars.

import { fill, h } from '../../lib/dom.js';
import { formatTime, plural } from '../../lib/time.js';
import { RESULTS } from './calls.js';

/** @typedef {{at: string, results: Partial<Record<keyof typeof RESULTS, number>>}} Bucket */

/** From the bottom up. */
const SERIES = Object.entries({ done: 'done', open: 'waiting or running', unrun: 'not run', refused: 'denied or refused', failed: 'failed or stopped' });

/**
 * @param {Bucket[]} buckets
 * @param {string} [series] Without one, all calls.
 */
function count(buckets, series) {
  const results = /** @type {(keyof typeof RESULTS)[]} */ (Object.keys(RESULTS)).filter((result) => !series || RESULTS[result][2] === series);
  return buckets.flatMap((bucket) => results.map((result) => bucket.results[result] ?? 0)).reduce((sum, calls) => sum + calls, 0);
}

/**
 * The series that have any call.
 * @param {Bucket[]} buckets
 */
const present = (buckets) => SERIES.map(([series, label]) => ({ series, label, calls: count(buckets, series) })).filter(({ calls }) => calls > 0);

/**
 * @param {HTMLElement} figure
 * @param {Bucket[]} buckets
 * @param {string} period Such as "in the last hour".
 */
export function drawChart(figure, buckets, period) {
  const most = Math.max(...buckets.map((bucket) => count([bucket])));
  /** @param {string} at */
  const when = (at) => formatTime(at, { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' });

  /** @param {Bucket} bucket */
  function bar(bucket) {
    const parts = present([bucket]).map(({ series, calls }) => {
      const part = h('div', { class: series });
      part.style.height = `${(100 * calls) / most}%`;
      return part;
    });
    const counts = present([bucket]).map(({ label, calls }) => `${calls} ${label}`).join(', ');
    return h('div', { class: 'bar', title: `From ${when(bucket.at)}: ${counts || 'no calls'}` }, parts);
  }

  const legend = present(buckets).map(({ series, label, calls }) => h('span', { class: 'key muted small' }, h('i', { class: series }), `${calls.toLocaleString('en')} ${label}`));
  fill(figure,
    h('figcaption', { class: 'row' }, h('span', { class: 'total' }, h('strong', {}, plural(count(buckets), 'call')), ` ${period}`), legend),
    h('div', { class: 'bars', role: 'img', 'aria-label': `Calls over time. The busiest stretch had ${plural(most, 'call')}.` }, buckets.map(bar)),
    h('div', { class: 'axis muted small' }, h('span', {}, when(buckets[0].at)), h('span', {}, 'Now')));
}
