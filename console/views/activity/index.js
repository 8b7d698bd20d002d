// What agents did: one row for each call, or every event of the audit. Only one page is ever fetched or drawn.

import { api, query, request } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { watch } from '../../lib/live.js';
import { onLockChange } from '../../lib/lock.js';
import { fillIfChanged, showIf } from '../../lib/reconcile.js';
import { button } from '../../ui/button.js';
import { errorSlot } from '../../ui/notice.js';
import { pagerRow } from '../../ui/pager.js';
import { emptyState, pageHead } from '../../ui/parts.js';
import { isUndoNotice } from '../changes/data.js';
import { addressOf, readPlace } from './address.js';
import { isAboutCall } from './call-detail.js';
import { drawChart } from './chart.js';
import { loadChanges, loadPage } from './data.js';
import { detailOpener } from './detail.js';
import { asQuery, filterControls, periodOf } from './filters.js';
import { loadNames } from './names.js';
import { activityTable } from './table.js';

/** @typedef {import('./address.js').Place} Place */

const THROTTLE_MS = { list: 300, chart: 1000 };
/** A period moves on even while nothing happens. */
const TICK_MS = 60_000;
const DOWNLOAD_MS = 60_000;

/**
 * @param {HTMLElement} root
 * @param {import('../../frame/routes.js').RouteContext} context
 */
export function mount(root, { signal, params }) {
  let place = readPlace(params);
  /** @type {import('./data.js').Page | null} */
  let page = null;
  /** @type {import('./data.js').Changes} */
  let changes = new Map();
  /** @type {import('./names.js').Names | null} */
  let names = null;
  /** What the list and the chart on show were loaded for. */
  const drawn = { list: '', chart: '' };
  const wanted = () => ({ list: addressOf({ ...place, open: '' }), chart: JSON.stringify(place.filters) });

  /** @param {Partial<Place>} change */
  const go = (change) => location.assign(addressOf({ ...place, ...change }));
  const [errors, chartErrors, topErrors] = [errorSlot(), errorSlot(), errorSlot()];
  const controls = filterControls((filters) => {
    history.replaceState(null, '', addressOf({ filters, cursors: [], open: '' }));
    update(new URLSearchParams(query(filters)));
  });
  const chart = h('figure', { class: 'card chart' });
  const table = activityTable((open) => go({ open }));
  const empty = h('div');
  const pager = pagerRow(() => place.cursors.length > 0 && go({ cursors: place.cursors.slice(0, -1) }),
    () => page?.next && drawn.list === wanted().list && go({ cursors: [...place.cursors, page.next] }));
  const listing = h('div', { class: 'card flush' }, table.element, empty, pager.element);
  const save = button('Export', { icon: 'download', errors: topErrors, onClick: () => download(place.filters) });
  fill(root, pageHead('Activity', 'What your agents asked, what you decided, and how it ended.', save),
    h('div', { class: 'stack', tabindex: -1 }, topErrors.element, controls.element, chartErrors.element, chart, errors.element, listing));

  async function reloadNames() {
    controls.setNames((names = await loadNames()));
    return names;
  }
  const knownNames = async () => names ?? reloadNames();

  async function loadList() {
    const [asked, key] = [place, wanted().list];
    const loaded = await loadPage(asked, await knownNames()).catch((error) => {
      // The rows of other filters would pass for the answer.
      showIf(listing, drawn.list === wanted().list);
      throw error;
    });
    if (key !== wanted().list) return;
    const [rows, { next }] = [loaded.rows(changes), loaded];
    const hasOtherChanges = loaded.calls.some(({ changeId }) => changeId && !page?.calls.some((call) => call.changeId === changeId));
    page = loaded;
    if (hasOtherChanges) refreshUndone();
    table.show(rows);
    showIf(table.element, rows.length > 0);
    showIf(listing, true);
    fillIfChanged(empty, rows.length === 0 && emptyList(asked));
    pager.show(asked.cursors.length, Boolean(next));
    if (drawn.list && drawn.list !== key && pager.element.matches(':focus-within')) listing.scrollIntoView();
    drawn.list = key;
  }

  /** Apart from the list, which must not wait for a slow source. */
  async function loadUndone() {
    changes = await loadChanges(page?.calls ?? []);
    if (page) table.show(page.rows(changes));
  }

  async function loadChart() {
    const [{ filters }, key] = [place, wanted().chart];
    if (filters.show) return;
    const { bars, words } = periodOf(filters);
    const { buckets } = await api.get(`/activity/chart?${query({ ...asQuery(filters), buckets: bars })}`).catch((error) => {
      showIf(chart, drawn.chart === wanted().chart);
      throw error;
    });
    if (key !== wanted().chart) return;
    drawChart(chart, buckets, words);
    showIf(chart, true);
    drawn.chart = key;
  }

  /** @param {import('../../lib/live.js').Notice} notice */
  const changesList = (notice) => place.cursors.length === 0 && (place.filters.show ? notice.type === 'audit' : isAboutCall(notice));
  const refreshList = watch(changesList, loadList, { signal, errors, throttleMs: THROTTLE_MS.list });
  const refreshUndone = watch(isUndoNotice, loadUndone, { signal });
  const refreshChart = watch(isAboutCall, loadChart, { signal, errors: chartErrors, throttleMs: THROTTLE_MS.chart });
  watch(['agent_changed', 'manifest_changed'], () => reloadNames().then(refreshList), { signal });
  onLockChange(refreshUndone, signal);
  const ticker = setInterval(() => [refreshList(), refreshChart()], TICK_MS);
  signal.addEventListener('abort', () => clearInterval(ticker));
  const showDetail = detailOpener(knownNames, topErrors, signal);

  /** @param {URLSearchParams} now */
  function update(now) {
    const [before, was] = [place, wanted()];
    place = readPlace(now);
    controls.show(place.filters);
    if (place.filters.show) showIf(chart, false);
    if (was.list !== wanted().list) refreshList();
    if (was.chart !== wanted().chart) refreshChart();
    showDetail(place, !before.open && was.list === wanted().list);
  }

  update(params);
  return update;
}

/** @param {Place} place */
function emptyList({ filters, cursors }) {
  const isFiltered = cursors.length > 0 || Object.values({ ...filters, show: '' }).some(Boolean);
  if (isFiltered) return emptyState('activity', 'Nothing matches', 'Try a longer period, or fewer filters.');
  return emptyState('activity', 'No calls yet', 'Each call that an agent makes shows up here, whether it ran or was refused.',
    h('a', { class: 'button', href: '#/agents' }, 'Go to Agents'));
}

/**
 * A plain link could not carry the session's header.
 * @param {import('./filters.js').Filters} filters
 */
async function download(filters) {
  const name = filters.show ? 'audit' : 'activity';
  const href = URL.createObjectURL(await (await request(`/${name}/export?${query(asQuery(filters))}`)).blob());
  h('a', { href, download: `plexus-${name}-${new Date().toLocaleDateString('sv')}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}
