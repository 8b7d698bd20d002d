// Messages: in place, for errors, and in passing.

import { messageOf } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { icon } from './icon.js';

/** @typedef {'neutral' | 'accent' | 'ok' | 'warn' | 'danger'} Tone */
/** @typedef {{element: HTMLElement, show(error: unknown): void, clear(): void}} ErrorSlot */

const ICONS = /** @type {const} */ ({ neutral: 'info', accent: 'info', ok: 'check', warn: 'warning', danger: 'warning' });
const TOAST_MS = 6000;

/**
 * @param {Tone} tone
 * @param {import('../lib/dom.js').Child[]} content
 */
export const notice = (tone, ...content) => h('div', { class: `notice ${tone}` }, icon(ICONS[tone]), h('div', { class: 'grow' }, ...content));

/**
 * A place for an error, which takes no room until it has one.
 * @returns {ErrorSlot}
 */
export function errorSlot() {
  const element = h('div', { role: 'alert', hidden: true });
  return {
    element,
    show(error) {
      element.hidden = false;
      fill(element, notice('danger', messageOf(error)));
    },
    clear() {
      element.hidden = true;
      fill(element);
    },
  };
}

export const toasts = h('div', { class: 'toasts', role: 'status' });

/**
 * @param {string} message
 * @param {Tone} [tone]
 */
export function toast(message, tone = 'ok') {
  const shown = toasts.appendChild(notice(tone, message));
  setTimeout(() => shown.remove(), TOAST_MS);
}
