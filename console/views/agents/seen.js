// What an agent's reads returned, by source.

import { api, query } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { watch } from '../../lib/live.js';
import { fillIfChanged, keyedList } from '../../lib/reconcile.js';
import { DAY_MS, plural, relativeTime } from '../../lib/time.js';
import { segments } from '../../ui/button.js';
import { disclosure } from '../../ui/disclosure.js';
import { longList } from '../../ui/long-list.js';
import { errorSlot } from '../../ui/notice.js';
import { seenName, seenText } from '../activity/seen.js';
import { section } from './section.js';

/** @typedef {import('../activity/seen.js').Seen & {source: string, count: number, lastAt: string}} SeenItem */
/** @typedef {{id: string, label: string, items: SeenItem[]}} Group */

const MOST_ITEMS = 1000;
/** A longer list starts collapsed. */
const OPEN_ITEMS = 8;
const THROTTLE_MS = 2000;
/** In days. Today begins at the owner's midnight. */
const PERIODS = [{ value: '', label: 'Today' }, { value: '7', label: '7 days' }, { value: '30', label: '30 days' }];

/**
 * @param {string} agentId
 * @param {() => import('../../lib/sources.js').Source[]} sources
 * @param {AbortSignal} signal
 */
export function seenSection(agentId, sources, signal) {
  const errors = errorSlot();
  const [list, remarks] = [h('div', { class: 'stack tight seen-sources' }), h('p', { class: 'muted' })];
  const show = keyedList(list, ({ id }) => id, sourceGroup);
  let days = '';
  let midnight = 0;

  async function load() {
    const asked = days;
    const since = new Date(asked ? Date.now() - Number(asked) * DAY_MS : new Date().setHours(0, 0, 0, 0)).toISOString();
    clearTimeout(midnight);
    midnight = setTimeout(refresh, new Date().setHours(24, 0, 0, 0) - Date.now());
    /** @type {{items: SeenItem[], unnamed: number, truncated: boolean}} */
    const { items, unnamed, truncated } = await api.get(`/audit/seen?${query({ agentId, limit: MOST_ITEMS, since })}`);
    if (asked !== days) return;
    show([...new Set(items.map(({ source }) => source))].map((id) => (
      { id, label: sources().find((source) => source.id === id)?.label ?? id, items: items.filter(({ source }) => source === id) })));
    const when = asked ? `in the last ${asked} days` : 'today';
    part.summarize(`${truncated ? 'At least ' : ''}${plural(items.length + unnamed, 'item')} ${when}`);
    fillIfChanged(remarks,
      items.length === 0 && !unnamed && !truncated && `Nothing ${when}.`,
      unnamed > 0 && `Its reads also returned ${plural(unnamed, 'item')} that the audit had no room to name. `,
      truncated && 'It may have seen more than is listed here. Activity has each read.');
  }

  const refresh = watch(({ type, event }) => type === 'audit' && event.type === 'invoke' && event.agentId === agentId, load, { signal, errors, throttleMs: THROTTLE_MS });
  // The timer stands still while the computer sleeps.
  addEventListener('focus', refresh, { signal });
  const period = segments('Period', PERIODS, days, (chosen) => {
    days = chosen;
    show([]);
    fill(remarks, 'Loading…');
    load().then(errors.clear, errors.show);
  });
  const part = section('What it saw', period, errors.element, list, remarks);
  return part;
}

/**
 * @param {Group} first
 * @returns {import('../../lib/reconcile.js').Component<Group>}
 */
function sourceGroup(first) {
  const [name, body] = [h('span'), h('div')];
  return {
    element: h('div', { class: 'seen-source' }, h('h3', {}, disclosure(name, body, first.items.length <= OPEN_ITEMS)), body),
    update({ label, items }) {
      fillIfChanged(name, label, ' ', h('span', { class: 'muted small' }, plural(items.length, 'item')));
      // Drawing it anew would undo the owner's filter and paging.
      if (!body.contains(document.activeElement)) fill(body, longList(`Seen in ${label}`, items, seenText, row));
    },
  };
}

/** @param {SeenItem} item */
function row(item) {
  return h('li', { class: 'item' }, seenName(item), h('span', { class: 'muted small' }, item.count > 1 && `${item.count} times · `, relativeTime(item.lastAt)));
}
