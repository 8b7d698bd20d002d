// The parts that the details of a call and of an event share.

import { h } from '../../lib/dom.js';
import { plural } from '../../lib/time.js';
import { anyValue, longText } from '../../ui/long-text.js';
import { withCode } from '../../ui/notice.js';
import { facts } from '../../ui/parts.js';

/** @typedef {[string, import('../../lib/dom.js').Child]} Fact */

/** @param {string[]} lines */
const list = (lines) => lines.length > 0 && anyValue(lines.join('\n'));

/**
 * What sources report of a call, by key. A key with `null` is shown elsewhere, or only in the full record.
 * @type {Record<string, ((value: any, input: any) => Fact) | null>}
 */
const REPORTED = {
  created: (created) => ['File', created ? 'Created' : 'Replaced'],
  target: (target, input) => ['Where its link led', target !== input?.path && target],
  bytes: (bytes) => ['Size', plural(bytes, 'byte')],
  files: (count) => ['Changed', plural(count, 'file')],
  path: (path) => ['File', path],
  folder: (folder) => ['Folder', folder || 'The whole workspace'],
  exitCode: (code) => ['Exit code', code],
  changedCount: (count) => ['Changed', plural(count, 'file')],
  changed: (paths) => ['Among them', list(paths)],
  runsLater: (files) => ['Files that may run later', list(files.map((/** @type {unknown} */ file) => (typeof file === 'string' ? file : JSON.stringify(file))))],
  notSearched: (folders) => ['Not searched for such files', list(folders)],
  notKeptCount: (count) => ['Cannot be undone', plural(count, 'file')],
  filled: (labels) => ['Fields', list(labels)],
  used: (names) => ['Stored passwords', list(names)],
  summary: null, undoable: null, launched: null, timedOut: null, runsLaterCount: null, command: null, jail: null, shortcut: null, noteId: null, reminderId: null,
};

/**
 * What the source reported of a call.
 * @param {Record<string, any>} detail
 * @param {unknown} input
 * @returns {Fact[]}
 */
export function reportedFacts({ source }, input) {
  if (typeof source !== 'object') return [];
  return Object.entries(source).flatMap(([key, value]) => {
    if (!Object.hasOwn(REPORTED, key)) return [/** @type {Fact} */ ([key, anyValue(value)])];
    return REPORTED[key] && value !== '…' ? [REPORTED[key](value, input)] : [];
  });
}

/** @param {string | null | undefined} text */
export const sentence = (text) => text && (text.includes('\n') ? longText(text) : withCode(text));

/** @param {unknown} input */
export function inputList(input) {
  const sent = Object.entries(input && typeof input === 'object' ? input : {});
  return sent.length > 0 && h('div', { class: 'stack tight' }, h('h3', {}, 'Input'), facts(sent.map(([name, value]) => [name, anyValue(value)])));
}

/** @param {unknown} record */
export const fullRecord = (record) => h('details', { class: 'record' }, h('summary', {}, 'The full record'), longText(JSON.stringify(record, null, 2)));
