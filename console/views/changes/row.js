// One call's change, or all that one undo took back: a row that opens to show the files.

import { h, uniqueId } from '../../lib/dom.js';
import { fillIfChanged, showIf } from '../../lib/reconcile.js';
import { plural, relativeTime } from '../../lib/time.js';
import { button } from '../../ui/button.js';
import { disclosure } from '../../ui/disclosure.js';
import { longList } from '../../ui/long-list.js';
import { errorSlot, notice, withCode } from '../../ui/notice.js';
import { badge } from '../../ui/parts.js';
import { isUndo } from './data.js';
import { changedFiles } from './files.js';

/** @typedef {import('./data.js').Change} Change */
/** @typedef {import('./undo.js').UndoControls['undo']} Undo */

/**
 * @typedef {object} Entry
 * @property {Change[]} changes They share an audit id.
 * @property {Map<string, string>} labels Of sources, by id.
 * @property {number} undoCount Grows whenever something may have been undone.
 */

const NAMED_FILES = 3;
const RUN = 'This lists all that changed while the run lasted, which may include your own edits. So each file is undone by itself.';

/**
 * @param {Entry} entry
 * @param {Undo} undo
 * @returns {import('../../lib/reconcile.js').Component<Entry> & {open(): void}}
 */
export function changeRow({ changes, undoCount }, undo) {
  const [first] = changes;
  const title = changes.length > 1 ? `${isUndo(first) ? 'Undo' : 'Redo'} of ${plural(changes.length, 'change')}` : first.summary;
  const [verb, past] = isUndo(first) ? ['Redo', 'redone'] : ['Undo', 'undone'];
  const errors = errorSlot();
  const files = changes.length === 1 ? changedFiles(first, undo) : null;
  const body = h('div', { class: 'change-body stack tight' }, first.isRun && notice('neutral', RUN),
    files?.element ?? longList('changes', changes, ({ summary }) => summary, (change) => partItem(change, undo)));
  const name = h('bdi', { id: uniqueId() }, title);
  const arrow = disclosure(name, body);
  if (files) arrow.addEventListener('click', files.open);
  const [where, state] = [h('span'), h('span', { class: 'row' })];
  const purpose = `${verb.toLowerCase()} “${title.replace(/^(Undo|Redo)(:| of) /, '')}”`;
  const control = button(verb, { small: true, errors, onClick: () => undo(purpose, { auditId: first.auditId }) });
  control.setAttribute('aria-describedby', name.id);
  const head = h('div', { class: 'change-head' },
    h('div', { class: 'grow' }, h('h2', {}, arrow),
      h('p', { class: 'muted small' }, relativeTime(first.at), ' · ', first.agentId ? h('strong', {}, first.agentId) : 'You', ' · ', where),
      h('p', { class: 'muted small' }, fileNames(changes))),
    state, control);

  return {
    element: h('article', { class: 'change', 'aria-labelledby': name.id, tabindex: -1 }, head, errors.element, body),
    open: () => body.hidden && arrow.click(),
    update(next) {
      const isUndone = next.changes.every((change) => change.isUndone);
      const isPartly = next.changes.some((change) => change.isUndone || change.files.some((file) => file.isUndone));
      fillIfChanged(where, [...new Set(next.changes.map(({ source }) => next.labels.get(source) ?? source))].join(', '));
      fillIfChanged(state, first.isRun && badge('Run'), isPartly && badge(isUndone ? past[0].toUpperCase() + past.slice(1) : `Partly ${past}`, 'accent'));
      showIf(control, !first.isRun && !isUndone);
      if (next.undoCount !== undoCount) files?.refresh().then(errors.clear, errors.show);
      ({ undoCount } = next);
    },
  };
}

/**
 * @param {import('./data.js').ChangeList} list
 * @param {Entry['labels']} labels
 */
export function unlistedNotices({ unavailable }, labels) {
  return unavailable.map(({ source, message }) => notice('warn', h('strong', {}, `${labels.get(source) ?? source} could not list its changes. `), withCode(message)));
}

/**
 * One of the changes that an undo took back.
 * @param {Change} change
 * @param {Undo} undo
 */
function partItem(change, undo) {
  const files = changedFiles(change, undo);
  const arrow = disclosure(h('bdi', {}, change.summary), files.element);
  arrow.addEventListener('click', files.open);
  return h('li', { class: 'stack tight' }, arrow, files.element);
}

/**
 * Such as "5 files: a.md, b.md, c.md and more".
 * @param {Change[]} changes
 */
function fileNames(changes) {
  const listed = changes.flatMap(({ source, files }) => files.map(({ path }) => ({ id: `${source}/${path}`, path })));
  const paths = [...new Map(listed.map(({ id, path }) => [id, path])).values()];
  // One file may be in several changes, or twice in one, but that is known only of those listed.
  const count = changes.reduce((sum, { fileCount }) => sum + fileCount, 0) - (listed.length - paths.length);
  const named = paths.slice(0, NAMED_FILES);
  return [`${plural(count, 'file')}: `, named.map((path, at) => [at > 0 && ', ', h('bdi', {}, path)]), count > named.length && ' and more'];
}
