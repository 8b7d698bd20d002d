// An agent's latest changes to files, each with its diff and Undo.

import { query } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { watch } from '../../lib/live.js';
import { isLockNotice, onLockChange } from '../../lib/lock.js';
import { fillIfChanged, keyedList, showIf } from '../../lib/reconcile.js';
import { relativeTime } from '../../lib/time.js';
import { requirePresence } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { errorSlot } from '../../ui/notice.js';
import { byAuditId, isUndoNotice, loadIfUnlocked, mayChangeFiles } from '../changes/data.js';
import { changeRow, unlistedNotices } from '../changes/row.js';
import { undoControls } from '../changes/undo.js';
import { activityOf } from './data.js';
import { section } from './section.js';

const SHOWN_CHANGES = 5;
const THROTTLE_MS = 300;

/**
 * @param {string} agentId
 * @param {() => import('../../lib/sources.js').Source[]} sources
 * @param {AbortSignal} signal
 */
export function changedSection(agentId, sources, signal) {
  const errors = errorSlot();
  const undoing = undoControls(() => refresh());
  const [rows, missing, remark] = [h('div', { class: 'agent-changes', tabindex: -1 }), h('div', { class: 'stack tight unlisted', role: 'status' }), h('p', { class: 'muted grow' })];
  const showRows = keyedList(rows, ({ changes }) => changes[0].auditId, (/** @type {import('../changes/row.js').Entry} */ entry) => changeRow(entry, undoing.undo));
  const unlock = button('Unlock', { small: true, name: 'Unlock to see its changes', errors, onClick: () => requirePresence('see what changed').then(refresh) });
  const lastHour = button('Undo its last hour…', { small: true, onClick: () => undoing.undoLastHour(agentId) });
  const all = h('a', { class: 'button small', href: `#/changes?${query({ agentId })}` }, 'All its changes');
  for (const control of [unlock, lastHour, all]) control.hidden = true;
  // Any load may follow an undo, so each has the open rows look again.
  let undoCount = 0;

  async function load() {
    const page = await loadIfUnlocked({ agentId });
    const [groups, labels] = [byAuditId(page?.changes ?? []), new Map(sources().map(({ id, label }) => [id, label]))];
    undoCount++;
    showRows(groups.slice(0, SHOWN_CHANGES).map((changes) => ({ changes, labels, undoCount })));
    fillIfChanged(missing, page && unlistedNotices(page, labels));
    fillIfChanged(remark, page ? [summaryOf(groups.length, page.unavailable.length === 0), ' What it did in apps, on sites and through servers is in ',
      h('a', { href: activityOf(agentId) }, 'its activity'), '.'] : 'Changes show what your files hold, so signing in is not enough.');
    part.summarize(page ? latestOf(page) : 'Unlock to see');
    if (!page) undoing.clear();
    showIf(unlock, !page);
    for (const control of [lastHour, all]) showIf(control, groups.length > 0);
  }

  const refresh = watch((notice) => isLockNotice(notice) || isUndoNotice(notice) || (mayChangeFiles(notice) && notice.event.agentId === agentId), load, { signal, errors, throttleMs: THROTTLE_MS });
  onLockChange(refresh, signal);
  const part = section('What it changed', [unlock, lastHour, all], errors.element, undoing.element, missing, rows, remark);
  return part;
}

/** @param {import('../changes/data.js').ChangeList} list */
function latestOf({ changes: [last], unavailable }) {
  if (!last) return unavailable.length > 0 ? 'Not known' : 'No files';
  return ['Last change ', relativeTime(last.at)];
}

/**
 * @param {number} count
 * @param {boolean} isComplete
 */
function summaryOf(count, isComplete) {
  if (count > SHOWN_CHANGES) return `These are its last ${SHOWN_CHANGES} changes to files.`;
  return count === 0 && isComplete && 'Plexus keeps no change to a file by this agent.';
}
