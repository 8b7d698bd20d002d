// The dialog of a form whose submit may start a program, and take minutes.

import { Cancelled } from '../../lib/api.js';
import { button } from '../../ui/button.js';
import { dialog } from '../../ui/dialog.js';
import { failureSlot, missedBy } from './failure.js';

/**
 * Closing it aborts the signal that `onSubmit` gets. Resolves to whether that succeeded.
 * @param {object} options
 * @param {string} options.title
 * @param {import('../../lib/dom.js').Child} options.body
 * @param {string} options.action
 * @param {(signal: AbortSignal) => Promise<boolean>} options.onSubmit
 * @param {(key: string, entry: string) => void} options.addEntry Puts what the program was kept from into a list of the form.
 */
export function formDialog({ onSubmit, addEntry, ...options }) {
  const stop = new AbortController();
  const errors = failureSlot((message) => {
    const missed = missedBy(message);
    return missed && button(`Add that ${missed.noun}`, { small: true, onClick: () => tryAgainWith(missed) });
  });

  /** @param {{key: string, entry: string}} missed */
  function tryAgainWith({ key, entry }) {
    addEntry(key, entry);
    element.querySelector('form')?.requestSubmit();
  }
  function submit() {
    errors.clear();
    return onSubmit(stop.signal).catch((error) => {
      if (!(error instanceof Cancelled)) errors.show(error);
      return false;
    });
  }
  const { element, closed } = dialog({ ...options, status: errors.element, onSubmit: submit });
  return closed.finally(() => stop.abort());
}
