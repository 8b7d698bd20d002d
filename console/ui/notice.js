// Inline notices, error slots and toasts.

import { ApiError, messageOf } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { listen } from '../lib/live.js';
import { icon } from './icon.js';

/** @typedef {'neutral' | 'accent' | 'ok' | 'warn' | 'danger'} Tone */
/** @typedef {{element: HTMLElement, show(error: unknown): void, clear(): void}} ErrorSlot */

const ICONS = /** @type {const} */ ({ neutral: 'info', accent: 'info', ok: 'check', warn: 'warning', danger: 'warning' });
const TOAST_MS = 6000;
const QUOTED = /(?<![^\s(])`([^`]+)`(?![^\s.,:;?)])/;

/**
 * The gateway's messages put names and commands in backticks. A backtick inside a word is not a delimiter.
 * @param {string} message
 */
export const withCode = (message) => message.split(QUOTED).map((part, index) => (index % 2 ? h('code', {}, part) : part));

/**
 * @param {Tone} tone
 * @param {import('../lib/dom.js').Child[]} content
 */
export const notice = (tone, ...content) => h('div', { class: `notice ${tone}` }, icon(ICONS[tone]), h('div', { class: 'grow' }, ...content));

/**
 * @param {unknown} error
 * @returns {boolean}
 */
const isUnanswered = (error) => (error instanceof ApiError ? error.status === 0 : error instanceof Error && isUnanswered(error.cause));

/**
 * A place for an error, which takes no room until it has one. That the gateway does not answer is shown until it does.
 * @returns {ErrorSlot}
 */
export function errorSlot() {
  const element = h('div', { role: 'alert', hidden: true });
  let shown = new AbortController();
  function clear() {
    shown.abort();
    element.hidden = true;
    fill(element);
  }
  return {
    element,
    clear,
    show(error) {
      shown.abort();
      shown = new AbortController();
      element.hidden = false;
      fill(element, notice('danger', withCode(messageOf(error))));
      if (isUnanswered(error)) listen(({ type }) => type === 'connected' && clear(), shown.signal);
    },
  };
}

export const toasts = h('div', { class: 'toasts', role: 'status' });

/**
 * @param {import('../lib/dom.js').Child} message
 * @param {Tone} [tone]
 */
export function toast(message, tone = 'ok') {
  const shown = toasts.appendChild(notice(tone, message));
  setTimeout(() => shown.remove(), TOAST_MS);
}
