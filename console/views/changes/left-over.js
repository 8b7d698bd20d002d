// The changes that an undo could not take back, each with its cause. A conflict shows both versions.

import { h } from '../../lib/dom.js';
import { plural } from '../../lib/time.js';
import { dialog } from '../../ui/dialog.js';
import { diffView, parseDiff } from '../../ui/diff.js';
import { longList } from '../../ui/long-list.js';
import { labelledText } from '../../ui/long-text.js';
import { notice, withCode } from '../../ui/notice.js';

/** @typedef {import('./undo.js').UndoResult} UndoResult */

/**
 * @param {UndoResult[]} left
 * @param {number} undone How many others were taken back.
 */
export function showLeftOver(left, undone) {
  const body = [
    undone > 0 && notice('ok', `${plural(undone, 'other change')} ${undone === 1 ? 'was' : 'were'} taken back.`),
    h('div', { class: 'left-over' }, longList('changes not taken back', left, ({ change }) => change.summary, resultItem)),
  ];
  dialog({ title: `${plural(left.length, 'change')} ${left.length === 1 ? 'was' : 'were'} not taken back`, body, wide: true });
}

/** @param {UndoResult} result */
function resultItem({ change, status, conflicts = [], message = '' }) {
  return h('li', { class: 'stack tight' }, h('h3', {}, change.summary),
    status === 'conflict' && notice('warn', h('strong', {}, 'It conflicts with a later edit. '), 'Nothing of this change was taken back, and none of its files was touched.'),
    status === 'needs_file' && notice('neutral', 'A run may include your own edits. Open it in the list, and undo it file by file.'),
    status === 'failed' && notice('danger', withCode(message)),
    conflicts.map(conflictView));
}

/** @param {import('./undo.js').Conflict} conflict */
function conflictView({ path, cause, before, current, changeDiff, laterDiff }) {
  /** @type {(diff: string | null, title: string) => HTMLElement | null} */
  const diff = (diff, title) => (diff ? diffView(parseDiff(diff)[0].lines, title) : null);
  const versions = [before !== null && labelledText('Before the change', before), current !== null && labelledText('Now', current)].filter(Boolean);
  return h('div', { class: 'stack tight conflict' },
    h('p', {}, h('bdi', { class: 'file-name' }, path), ': ', withCode(cause)),
    diff(changeDiff, 'What the change did'), diff(laterDiff, 'What has changed since'),
    versions.length > 0 && h('div', { class: 'versions' }, versions));
}
