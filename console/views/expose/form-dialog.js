// The dialog of a form whose submit may start a program, and take minutes.

import { Cancelled } from '../../lib/api.js';
import { button } from '../../ui/button.js';
import { dialog } from '../../ui/dialog.js';
import { failureSlot, missedFolder } from './failure.js';

/**
 * Closing it aborts the signal that `onSubmit` gets. Resolves to whether that succeeded.
 * @param {object} options
 * @param {string} options.title
 * @param {import('../../lib/dom.js').Child} options.body
 * @param {string} options.action
 * @param {(signal: AbortSignal) => Promise<boolean>} options.onSubmit
 * @param {(folder: string) => void} options.letRead Puts a folder that the program missed into the form.
 */
export function formDialog({ onSubmit, letRead, ...options }) {
  const stop = new AbortController();
  const errors = failureSlot((message) => {
    const folder = missedFolder(message);
    return folder && button('Add that folder', { small: true, onClick: () => tryAgainWith(folder) });
  });

  /** @param {string} folder */
  function tryAgainWith(folder) {
    letRead(folder);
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
