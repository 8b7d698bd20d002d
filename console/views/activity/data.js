// Loads one page of calls or events, as rows.

import { api, query } from '../../lib/api.js';
import { loadLock } from '../../lib/lock.js';
import { callRow, detailOf } from './calls.js';
import { eventRow } from './events.js';
import { asQuery } from './filters.js';

/** @typedef {import('./calls.js').Call} Call */
/** @typedef {Map<string, import('../changes/data.js').Change>} Changes By audit id. */
/** @typedef {{calls: Call[], next?: string | null, rows(changes: Changes): import('./table.js').Row[]}} Page */

const PAGE_ROWS = 50;
const PAGE_CHANGES = 500;
/** From a call's intent to the moment that its source starts to count its time. */
const SLACK_MS = 60_000;

/**
 * @param {import('./address.js').Place} place
 * @param {import('./names.js').Names} names
 * @returns {Promise<Page>}
 */
export async function loadPage({ filters, cursors }, names) {
  const asked = query({ ...asQuery(filters), limit: PAGE_ROWS, before: cursors.at(-1) });
  if (filters.show) {
    /** @type {{events: import('./events.js').AuditEvent[], next?: string}} */
    const { events, next } = await api.get(`/audit?${asked}`);
    return { calls: [], next, rows: () => events.map((event) => eventRow(event, names)) };
  }
  /** @type {{calls: Call[], next: string | null}} */
  const { calls, next } = await api.get(`/activity/calls?${asked}`);
  return { calls, next, rows: (changes) => calls.map((call) => callRow(call, names, changes.get(call.changeId ?? ''))) };
}

/**
 * The changes of these calls, which tell what was undone. A locked tab gets none.
 * @param {Call[]} calls
 * @returns {Promise<Changes>}
 */
export async function loadChanges(calls) {
  const spans = calls.filter(({ changeId }) => changeId).flatMap((call) => [Date.parse(call.at) - (detailOf(call).ms ?? 0) - SLACK_MS, Date.parse(call.at) + 1]);
  /** @type {Changes} */
  const found = new Map();
  if (spans.length === 0 || !(await loadLock()).unlocked) return found;
  const [since, until] = [Math.min(...spans), Math.max(...spans)].map((time) => new Date(time).toISOString());
  for (let before = ''; ;) {
    /** @type {import('../changes/data.js').ChangeList} */
    const { changes, next } = await api.get(`/changes?${query({ since, until, before, limit: PAGE_CHANGES })}`);
    for (const change of changes) found.set(change.auditId, change);
    if (!next) return found;
    before = next;
  }
}
