// Modal dialogs. The browser keeps the focus inside, closes on Escape and gives the focus back.

import { h, uniqueId } from '../lib/dom.js';
import { runBusy, button } from './button.js';
import { errorSlot } from './notice.js';

/**
 * @typedef {object} DialogOptions
 * @property {string} title
 * @property {import('../lib/dom.js').Child} body
 * @property {string} [action] The label of the button that submits. Without it there is only Close.
 * @property {() => unknown} [onSubmit] The dialog stays open if this throws, or returns `false`.
 * @property {import('../lib/dom.js').Child} [status] Shown above the buttons, however long the body is.
 * @property {string} [closeLabel]
 * @property {boolean} [danger]
 * @property {boolean} [secondary] The body holds the main button.
 * @property {boolean} [persistent] Only a submit closes it: not Escape, a change of view or the end of the session.
 * @property {boolean} [wide]
 */

/**
 * @param {DialogOptions} options
 * @returns {{element: HTMLDialogElement, close(): void, accept(): void, closed: Promise<boolean>}} `closed` is true after a submit or `accept`.
 */
export function dialog({ title, body, action, onSubmit, status, closeLabel = action ? 'Cancel' : 'Close', danger, secondary, persistent, wide }) {
  const errors = errorSlot();
  const heading = h('h2', { id: uniqueId() }, title);
  /** @type {() => void} */
  const close = () => element.close();
  /** @type {() => void} */
  const accept = () => element.close('submitted');
  const submit = action ? button(action, { kind: danger ? 'danger' : secondary ? undefined : 'primary', submit: true }) : null;
  const buttons = h('div', { class: 'row' }, !persistent && button(closeLabel, { onClick: close }), submit);
  const form = h('form', {}, heading,
    h('div', { class: 'dialog-body stack' }, body),
    h('div', { class: 'dialog-foot stack tight' }, status, errors.element, buttons));
  const element = h('dialog', { class: wide ? 'wide' : null, 'aria-labelledby': heading.id, closedby: persistent ? 'none' : null }, form);

  const finish = async () => {
    if ((await onSubmit?.()) !== false) accept();
  };
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    if (submit) await runBusy(submit, finish, errors);
    // With large text on a phone, the foot scrolls with the body.
    errors.element.scrollIntoView({ block: 'nearest' });
  });
  const closed = new Promise((resolve) => {
    element.addEventListener('close', () => {
      const submitted = element.returnValue === 'submitted';
      // Not every browser knows `closedby`.
      if (persistent && !submitted) return element.showModal();
      element.remove();
      resolve(submitted);
    });
  });
  document.body.append(element);
  element.showModal();
  return { element, close, accept, closed };
}

/**
 * Resolves to whether the owner confirmed and `onSubmit` succeeded.
 * @param {DialogOptions & {action: string}} options
 */
export const confirm = (options) => dialog(options).closed;

export function closeDialogs() {
  for (const open of document.querySelectorAll('dialog')) if (open.getAttribute('closedby') !== 'none') open.close();
}

/**
 * Replaces the page. Its dialogs are closed rather than removed, so that whatever waits for one ends.
 * @param {HTMLElement[]} parts
 */
export function replacePage(...parts) {
  closeDialogs();
  for (const part of document.querySelectorAll('body > :not(dialog)')) part.remove();
  document.body.prepend(...parts);
}
