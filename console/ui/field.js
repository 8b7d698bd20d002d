// Inputs, and the labels around them.

import { fill, h, uniqueId } from '../lib/dom.js';

/** @typedef {import('../lib/dom.js').Props} Props */
/** @typedef {import('../lib/dom.js').Child} Child */

/** @param {Props} [props] */
export const input = (props) => h('input', { class: 'input', type: 'text', autocomplete: 'off', spellcheck: 'false', ...props });

/**
 * For every secret. It asks password managers neither to save nor to fill it, since an agent may drive this browser.
 * Browsers ignore `autocomplete="off"` on a password, but leave a one-time code alone.
 * @param {Props} [props]
 */
export function secretInput(props) {
  return input({ type: 'password', required: true, autocomplete: 'one-time-code', 'data-1p-ignore': true, 'data-bwignore': true, 'data-lpignore': 'true', ...props });
}

/** @param {Props} [props] */
export const textarea = (props) => h('textarea', { class: 'input', rows: 3, ...props });

/**
 * @param {readonly {value: string, label: string}[]} choices
 * @param {Props} [props]
 */
export const select = (choices, props) => h('select', { class: 'input', ...props }, choices.map(({ value, label }) => h('option', { value }, label)));

/**
 * @param {Child} label
 * @param {HTMLElement} control
 * @param {Child} [help]
 */
export function field(label, control, help) {
  control.id ||= uniqueId();
  const hint = help ? h('p', { class: 'muted small', id: uniqueId() }, help) : null;
  if (hint) control.setAttribute('aria-describedby', hint.id);
  return h('div', { class: 'field' }, h('label', { for: control.id }, label), control, hint);
}

/**
 * A checkbox, or with `type: 'radio'` a radio button, inside its label.
 * @param {Child} label
 * @param {Props} [props]
 * @param {Child} [help]
 */
export function checkbox(label, props, help) {
  const box = h('input', { type: 'checkbox', ...props });
  const hint = help ? h('span', { class: 'muted small' }, help) : null;
  return { input: box, element: h('label', { class: 'check' }, box, h('span', { class: 'grow' }, label, hint)) };
}

/**
 * A `keydown` listener for an input whose Enter must not submit the form around it.
 * @param {() => void} action
 */
export const onEnter = (action) => (/** @type {KeyboardEvent} */ event) => {
  if (event.key !== 'Enter' || event.isComposing) return;
  event.preventDefault();
  action();
};

/**
 * Fills a filter. Its selected value stays in the list, since records outlive agents and sources.
 * @param {HTMLSelectElement} list
 * @param {string} any
 * @param {string[]} values
 */
export function setOptions(list, any, values, chosen = list.value) {
  const all = [...new Set(['', chosen, ...values])].sort();
  if (all.length === list.length && all.every((value, at) => value === list.options[at].value)) return;
  fill(list, all.map((value) => h('option', { value }, value || any)));
  list.value = chosen;
}
