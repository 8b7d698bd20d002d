// A failure as one sentence. What a program printed is folded away, but for the line that names its error.

import { messageOf } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { disclosure } from '../../ui/disclosure.js';
import { errorSlot, notice, withCode } from '../../ui/notice.js';

const OUTPUT_FOLLOWS = /(?: Its (?:exit status|signal): [^.\n]*\.)? Its (?:error )?output ends:\n/;
/** Plexus adds these after the program's own lines. */
const ADVICE = /^(Its jail does not show|The server may write only|To change it without a trial)/;
/** The gateway wraps a worker's last words in its exit status. */
const LAST_WORDS = /^it [^(]*\([^;]*; it printed: (.*)\)$/s;
const ERROR_LINE = /^\s*(npm )?[\w.]*(error|exception)\b.*\S/i;

/**
 * The gateway words its advice for agents, who cannot follow it themselves.
 * @param {string} text
 */
export const forOwner = (text) => text.replace(/\b([Tt])he owner (can|must)\b/g, (_, initial, verb) => `${initial === 'T' ? 'You' : 'you'} ${verb}`)
  .replaceAll('The source\'s', 'Its');

/**
 * An error slot for an action that may start a program.
 * @param {(message: string) => import('../../lib/dom.js').Child} [remedyFor]
 * @returns {import('../../ui/notice.js').ErrorSlot}
 */
export function failureSlot(remedyFor) {
  const slot = errorSlot();
  return {
    ...slot,
    show(error) {
      slot.show(error);
      const message = messageOf(error);
      if (hasProgramOutput(message)) fill(slot.element, notice('danger', failureView(message, remedyFor?.(message))));
    },
  };
}

/** @param {string} message */
const hasProgramOutput = (message) => OUTPUT_FOLLOWS.test(message);

/**
 * A folder or a host that the server was kept from, with the key of the setting that would allow it.
 * @param {string} message
 */
export function missedBy(message) {
  const folder = /^Its jail does not show `(\/[^`]*)`/m.exec(message)?.[1];
  if (folder) return { noun: 'folder', key: 'read', entry: folder };
  const host = /Plexus kept it from reaching (https?:\/\/[^\s,]*[^\s,.])/.exec(message.split(OUTPUT_FOLLOWS)[0])?.[1];
  return host ? { noun: 'host', key: 'domains', entry: host } : undefined;
}

/**
 * @param {string} message
 * @param {import('../../lib/dom.js').Child} [remedy] A button.
 */
export function failureView(message, remedy) {
  const [sentence, ...parts] = message.replace(LAST_WORDS, '$1').replace(/^it /, 'It ').split(OUTPUT_FOLLOWS);
  const lines = parts.join('\n').split('\n').filter((line) => line.trim());
  const advice = lines.splice(lines.findLastIndex((line) => !ADVICE.test(line)) + 1);
  const named = lines.findLast((line) => ERROR_LINE.test(line) && line.includes(':')) ?? lines.at(-1);
  const output = lines.length > 1 && h('pre', { class: 'program-output', tabindex: 0 }, lines.join('\n'));
  return h('div', { class: 'stack tight' },
    h('div', { class: 'remedy' }, h('p', {}, withCode(forOwner(sentence)), named && [' It said: ', h('code', {}, named.trim())]), advice.length === 0 && remedy),
    advice.length > 0 && h('div', { class: 'remedy' }, h('p', {}, withCode(forOwner(advice.join(' ')))), remedy),
    output && [disclosure('All of its output', output), output]);
}
