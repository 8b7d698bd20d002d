// The fields that say how long access lasts.

import { h } from '../../lib/dom.js';
import { showIf } from '../../lib/reconcile.js';
import { plural } from '../../lib/time.js';
import { windowChoices } from '../../lib/windows.js';
import { checkbox, field, select } from '../../ui/field.js';

const WINDOWS = windowChoices().reverse();

export const AFTERWARDS = 'After that, the agent has to ask you, even to read.';

/**
 * @param {string} label
 * @param {string} [help]
 * @param {string} [byDefault] The label of a first option that sends no trust window, and so extends no grant.
 */
export function windowField(label, help, byDefault) {
  const control = select(byDefault ? [{ value: '', label: byDefault }, ...WINDOWS.filter((one) => one.label !== byDefault)] : WINDOWS);
  return { element: field(label, control, help), read: () => (control.value ? { kind: control.value } : undefined) };
}

/**
 * For an edit, in which a time may be meant for all that the agent has, or only for what is added.
 * @param {() => boolean} addsGrants
 * @param {{ended: number, live: number}} reads How many of the agent's reads have to ask, and how many do not.
 */
export function editedWindowField(addsGrants, reads) {
  const lasts = windowField('Access lasts', `A time counts from now. ${AFTERWARDS}`, 'As it is, and what I add until I revoke it');
  const onlyAdded = checkbox('Only for what I add', { checked: true }, 'Otherwise it holds for all that runs without asking.');
  // Where only some ask, the owner has probably revoked those.
  const renews = checkbox(`Also allow the ${plural(reads.ended, 'read')} that it has to ask for`, { checked: reads.live === 0 });
  const isForAll = () => Boolean(lasts.read()) && !(addsGrants() && onlyAdded.input.checked);
  function sync() {
    showIf(onlyAdded.element, lasts.read() && addsGrants());
    showIf(renews.element, isForAll() && reads.ended > 0);
  }
  sync();
  return {
    element: h('div', { class: 'stack tight', onchange: sync }, lasts.element, onlyAdded.element, renews.element),
    sync,
    read: () => ({ trustWindow: lasts.read(), isForAll: isForAll(), renewsEnded: isForAll() && renews.input.checked }),
  };
}
