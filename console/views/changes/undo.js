// Takes changes back, and says what came of it.

import { api } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { HOUR_MS, plural } from '../../lib/time.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { confirm } from '../../ui/dialog.js';
import { notice } from '../../ui/notice.js';
import { isUndo } from './data.js';
import { showLeftOver } from './left-over.js';

/**
 * @typedef {object} Conflict
 * @property {string} path
 * @property {string} cause
 * @property {string | null} before
 * @property {string | null} current
 * @property {string | null} changeDiff
 * @property {string | null} laterDiff
 */

/**
 * @typedef {object} UndoResult
 * @property {import('./data.js').Change} change
 * @property {string | null} file Of a run.
 * @property {'undone' | 'already_undone' | 'conflict' | 'needs_file' | 'failed'} status
 * @property {Conflict[]} [conflicts]
 * @property {string} [message]
 */

/** @typedef {{ok: boolean, auditId: string | null, results: UndoResult[], unavailable: {source: string, message: string}[]}} UndoReport */
/** @typedef {{auditId: string, files?: string[]} | {agentId: string, since: string}} UndoSelection */
/** @typedef {ReturnType<typeof undoControls>} UndoControls */

/**
 * @param {() => Promise<void>} refresh Loads the list again.
 */
export function undoControls(refresh) {
  const element = h('div', { class: 'undo-result', role: 'status', tabindex: -1 });

  /**
   * @param {string} purpose For the unlock dialog.
   * @param {UndoSelection} selection
   */
  async function undo(purpose, selection) {
    /** @type {UndoReport} */
    const report = await whenUnlocked(purpose, () => api.post('/undo', selection));
    await refresh();
    if (element.contains(document.activeElement)) element.focus({ preventScroll: true });
    const failed = report.unavailable.map(({ source, message }) => notice('danger', `Nothing was undone in ${source}, which cannot list its changes. ${message}`));
    fill(element, ...failed, resultNotice(report));
    const left = report.results.filter(({ status }) => status !== 'undone' && status !== 'already_undone');
    if (left.length > 0) showLeftOver(left, report.results.filter(({ status }) => status === 'undone').length);
  }

  /**
   * It offers the way back too, since a filter by agent hides the owner's undos.
   * @param {UndoReport} report
   */
  function resultNotice({ ok, auditId, results }) {
    const undone = results.filter(({ status }) => status === 'undone');
    if (results.length === 0) return ok && notice('neutral', 'There was nothing to undo.');
    if (!auditId) return results.every(({ status }) => status === 'already_undone') && notice('neutral', 'Nothing of it is left to take back.');
    const [{ change, file }] = undone;
    const what = undone.length > 1 ? plural(undone.length, 'change') : file ?? change.summary.replace(/^(Undo|Redo): /, '');
    const [done, back] = isUndo(change) ? ['Redone', 'Undo'] : ['Undone', 'Redo'];
    const onClick = () => undo(`${back.toLowerCase()} “${what}”`, { auditId });
    return notice('ok', h('div', { class: 'row' }, h('p', { class: 'grow' }, h('strong', {}, `${done}: `), h('bdi', {}, what)), button(back, { small: true, onClick })));
  }

  /** @param {string} agentId */
  function undoLastHour(agentId) {
    const since = new Date(Date.now() - HOUR_MS).toISOString();
    const body = [
      h('p', {}, 'This takes back each change that ', h('strong', {}, agentId), ' made in the last hour, newest first. Your own edits stay, and you can redo it.'),
      h('p', { class: 'muted' }, 'What a Claude Code or Codex run changed is left as it is. Undo that file by file.'),
    ];
    confirm({ title: `Undo the last hour of ${agentId}?`, body, action: 'Undo', onSubmit: () => undo(`undo the last hour of ${agentId}`, { agentId, since }) });
  }

  return { element, undo, undoLastHour, clear: () => fill(element) };
}
