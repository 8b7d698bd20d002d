// Loads changes, and gathers those that one call or one undo made.

import { ApiError, api, query } from '../../lib/api.js';
import { loadLock } from '../../lib/lock.js';

/**
 * @typedef {object} ChangedFile
 * @property {string} path
 * @property {'created' | 'modified' | 'removed' | 'moved' | 'trashed'} change
 * @property {string | null} to
 * @property {boolean} isUndone
 * @property {string | null} diff Only from `loadChange`, as is `note`.
 * @property {string | null} note Why there is no diff, or not all of it.
 */

/**
 * @typedef {object} Change
 * @property {string} source
 * @property {string} at
 * @property {string} key
 * @property {string} auditId
 * @property {string | null} agentId Null for an undo, which is the owner's.
 * @property {string} action
 * @property {string} summary
 * @property {ChangedFile[]} files The first of them.
 * @property {number} fileCount
 * @property {boolean} isRun
 * @property {boolean} isUndone
 */

/** @typedef {{changes: Change[], next: string | null, unavailable: {source: string, message: string}[]}} ChangeList */
/** @typedef {{agentId?: string, auditId?: string}} Filter */
/** @typedef {import('../../lib/live.js').Notice} Notice */

const PAGE_CHANGES = 25;
const MOST_CHANGES = 500;

/**
 * Null while the tab is locked. The lock is asked first, since a refused request would be audited.
 * @param {Filter} filter
 * @param {string} [before]
 */
export async function loadIfUnlocked(filter, before) {
  if (!(await loadLock()).unlocked) return null;
  return loadPage(filter, before).catch((error) => {
    if (error instanceof ApiError && error.code === 'owner_locked') return null;
    throw error;
  });
}

/**
 * A page never ends within an undo of many changes, since its one button acts on all of them.
 * @param {Filter} filter
 * @param {string} [before]
 */
async function loadPage(filter, before) {
  /** @type {(before: string | undefined, limit: number) => Promise<ChangeList>} */
  const load = (before, limit) => api.get(`/changes?${query({ ...filter, before, limit })}`);
  const page = await load(before, PAGE_CHANGES);
  const last = page.changes.at(-1);
  while (page.next && last?.action === 'undo') {
    const { changes, next } = await load(page.next, MOST_CHANGES);
    const end = changes.findLastIndex(({ auditId }) => auditId === last.auditId) + 1;
    if (end === 0) break;
    page.changes.push(...changes.slice(0, end));
    page.next = end < changes.length ? changes[end - 1].key : next;
    if (end < changes.length) break;
  }
  return page;
}

/**
 * With all its files, and their diffs.
 * @param {Change} change
 * @returns {Promise<Change>}
 */
export const loadChange = ({ source, key }) => api.get(`/sources/${source}/change?${query({ key })}`);

/** @param {Change[]} changes */
export const byAuditId = (changes) => [...Map.groupBy(changes, ({ auditId }) => auditId).values()];

/**
 * Whether taking it back makes an agent's change again. The undo of an undo is named "Redo: …".
 * @param {Change} change
 */
export const isUndo = ({ action, summary }) => action === 'undo' && !summary.startsWith('Redo: ');

/** @param {Notice} notice */
export const isUndoNotice = ({ type, event }) => type === 'audit' && event.type === 'undo';

/**
 * A call that failed counts too, since a run may have changed files first.
 * @param {Notice} notice
 */
export const mayChangeFiles = ({ type, event }) => type === 'audit' && event.type === 'invoke' && Boolean(event.intentId);
