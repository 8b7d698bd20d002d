// What one call did to files: its diffs, and Undo.

import { h } from '../../lib/dom.js';
import { watch } from '../../lib/live.js';
import { isLockNotice, onLockChange } from '../../lib/lock.js';
import { fillIfChanged, keyedList, showIf } from '../../lib/reconcile.js';
import { requirePresence } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { errorSlot, notice } from '../../ui/notice.js';
import { isUndoNotice, loadIfUnlocked } from '../changes/data.js';
import { changeRow, unlistedNotices } from '../changes/row.js';
import { undoControls } from '../changes/undo.js';

const NOT_KEPT = 'This change can no longer be undone. It is over 30 days old, or made room for newer ones, or its source was removed.';

/**
 * @param {string} auditId
 * @param {import('./names.js').Names} names
 * @param {AbortSignal} signal
 */
export function callChange(auditId, names, signal) {
  const [rows, missing, errors] = [h('div', { class: 'card flush', hidden: true, tabindex: -1 }), h('div'), errorSlot()];
  const undoing = undoControls(() => refresh());
  const showRows = keyedList(rows, ({ changes }) => changes[0].key, (/** @type {import('../changes/row.js').Entry} */ entry) => {
    const row = changeRow(entry, undoing.undo);
    row.open();
    return row;
  });
  const unlock = button('Unlock to see its changes', { errors, onClick: () => requirePresence('see what changed').then(refresh) });
  const locked = h('div', { hidden: true }, unlock);
  let undoCount = 0;

  async function load() {
    const page = await loadIfUnlocked({ auditId });
    const changes = page?.changes ?? [];
    showIf(locked, !page);
    showIf(rows, changes.length > 0);
    undoCount++;
    showRows(changes.map((change) => ({ changes: [change], labels: names.sourceLabels, undoCount })));
    if (!page) undoing.clear();
    fillIfChanged(missing, page && changes.length === 0 && (page.unavailable.length > 0 ? unlistedNotices(page, names.sourceLabels) : notice('neutral', NOT_KEPT)));
  }

  const refresh = watch((notice) => isLockNotice(notice) || isUndoNotice(notice), load, { signal, errors });
  onLockChange(refresh, signal);
  return h('div', { class: 'stack tight', tabindex: -1 }, errors.element, locked, undoing.element, missing, rows);
}
