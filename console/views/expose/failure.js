// A failure as one sentence. What a program printed is folded away, but for the line that names its error.

import { messageOf } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { disclosure } from '../../ui/disclosure.js';
import { errorSlot, notice, withCode } from '../../ui/notice.js';

const OUTPUT_FOLLOWS = /(?: Its (?:exit status|signal): [^.\n]*\.)? Its (?:error )?output ends:\n/;
/** Plexus adds these after the program's own lines. */
const ADVICE = /^(Its jail does not show|The server may write only|To change it without a trial)/;
const ERROR_LINE = /^\s*(npm )?[\w.]*(error|exception)\b.*\S/i;

/**
 * The gateway words its advice for agents, who cannot follow it themselves.
 * @param {string} text
 */
export const forOwner = (text) => text.replace(/\b([Tt])he owner (can|must)\b/g, (_, initial, verb) => `${initial === 'T' ? 'You' : 'you'} ${verb}`)
  .replaceAll('The source\'s', 'Its');

/**
 * An error slot for an action that may start a program.
 * @param {(message: string) => import('../../lib/dom.js').Child} [cureFor]
 * @returns {import('../../ui/notice.js').ErrorSlot}
 */
export function failureSlot(cureFor) {
  const slot = errorSlot();
  return {
    ...slot,
    show(error) {
      slot.show(error);
      const message = messageOf(error);
      if (hasProgramOutput(message)) fill(slot.element, notice('danger', failureView(message, cureFor?.(message))));
    },
  };
}

/** @param {string} message */
const hasProgramOutput = (message) => OUTPUT_FOLLOWS.test(message);

/**
 * The first folder that the server missed, if its jail hides one.
 * @param {string} message
 */
export const missedFolder = (message) => /^Its jail does not show `(\/[^`]*)`/m.exec(message)?.[1];

/**
 * @param {string} message
 * @param {import('../../lib/dom.js').Child} [cure] A button.
 */
export function failureView(message, cure) {
  const [sentence, ...parts] = message.split(OUTPUT_FOLLOWS);
  const lines = parts.join('\n').split('\n').filter((line) => line.trim());
  const advice = lines.splice(lines.findLastIndex((line) => !ADVICE.test(line)) + 1);
  const named = lines.findLast((line) => ERROR_LINE.test(line) && line.includes(':')) ?? lines.at(-1);
  const output = lines.length > 1 && h('pre', { class: 'program-output', tabindex: 0 }, lines.join('\n'));
  return h('div', { class: 'stack tight' },
    h('div', { class: 'cure' }, h('p', {}, withCode(forOwner(sentence)), named && [' It said: ', h('code', {}, named.trim())]), advice.length === 0 && cure),
    advice.length > 0 && h('div', { class: 'cure' }, h('p', {}, withCode(forOwner(advice.join(' ')))), cure),
    output && [disclosure('All of its output', output), output]);
}
