// Packages that Plexus installs for a source: asking first, showing how it goes, and updating.

import { ApiError, Cancelled, request } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { fillIfChanged, showIf } from '../../lib/reconcile.js';
import { eventsOf } from '../../lib/stream.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { confirm, dialog } from '../../ui/dialog.js';
import { toast, withCode } from '../../ui/notice.js';
import { facts } from '../../ui/parts.js';
import { failureSlot } from './failure.js';

/** @typedef {import('../../lib/sources.js').Source} Source */

const NOTE = 'It is installed in a jail, with your own registry settings, and stays at that version until you update it.';

/**
 * Sends an add to `/sources`, or a reconfigure to its route. Unless `body.install` is set, it asks before an install.
 * Throws `Cancelled` if the owner declines or cancels.
 * @param {string} path
 * @param {{install?: boolean} & Record<string, unknown>} body
 * @param {AbortSignal} [signal]
 */
export async function sendEdit(path, body, signal) {
  try {
    return await postWithProgress(path, body, signal);
  } catch (error) {
    if (!(error instanceof ApiError && error.reason === 'install_required')) throw error;
    const question = { title: 'Install this package?', body: [h('p', {}, withCode(error.message)), h('p', { class: 'muted' }, NOTE)], action: 'Install' };
    if (!(await confirm(question))) throw new Cancelled();
  }
  return postWithProgress(path, { ...body, install: true }, signal);
}

/**
 * The gateway drops the work when the request is aborted.
 * @param {string} path
 * @param {unknown} body
 * @param {AbortSignal} [cancel]
 * @param {(line: string) => void} [onProgress] Replaces the dialog that shows the progress.
 * @returns {Promise<any>}
 */
export async function postWithProgress(path, body, cancel, onProgress) {
  const shown = progressDialog();
  const signal = AbortSignal.any([shown.signal, ...(cancel ? [cancel] : [])]);
  try {
    const response = await request(`${path}?progress=1`, { method: 'POST', body, signal });
    for await (const events of eventsOf(response)) {
      for (const { progress, reply } of events) {
        if (reply?.error) throw new ApiError(reply.error.message, response.status, reply.error.code, reply.error.detail?.reason);
        if (reply) return reply;
        (onProgress ?? shown.show)(progress);
      }
    }
    throw new ApiError('Plexus stopped before it had finished. Check that it is running, then try again.', 0);
  } catch (error) {
    throw signal.aborted ? new Cancelled() : error;
  } finally {
    shown.close();
  }
}

/** It opens with the first line. Closing it aborts the request, which cancels the install. */
function progressDialog() {
  const stop = new AbortController();
  const status = h('p', { role: 'status' });
  /** @type {ReturnType<typeof dialog> | undefined} */
  let open;
  return {
    signal: stop.signal,
    close: () => open?.accept(),
    /** @param {string} line */
    show(line) {
      status.textContent = line;
      if (open) return;
      open = dialog({ title: line, body: [status, h('p', { class: 'muted small' }, 'This can take a few minutes. Closing this cancels it.')] });
      open.closed.then((isDone) => isDone || stop.abort());
    },
  };
}

/** @param {Source} source */
export async function updatePackage({ id, label }) {
  const { package: name, from, to, withheld } = await whenUnlocked(`update ${label}`, () => postWithProgress(`/sources/${id}/update`, {}));
  const done = from === to ? `Reinstalled ${name} ${to}, the newest version that its command allows.` : from ? `Updated ${name} from ${from} to ${to}.` : `Installed ${name} ${to}.`;
  toast(withheld.length > 0 ? `${done} Its changed tools wait for your review.` : done);
}

/**
 * @param {() => Source} current
 * @returns {import('../../lib/reconcile.js').Component<Source>}
 */
export function packagePanel(current) {
  const [shown, errors] = [h('div', { class: 'grow' }), failureSlot()];
  const [install, update] = ['Install', 'Update'].map((label) => button(label, { small: true, errors, onClick: () => updatePackage(current()) }));
  const element = h('div', { class: 'panel' }, h('h4', {}, 'Package'), h('div', { class: 'panel-body' }, shown, install, update), errors.element);
  return {
    element,
    update({ package: wanted }) {
      showIf(element, Boolean(wanted));
      showIf(install, !wanted?.version);
      showIf(update, Boolean(wanted?.version));
      fillIfChanged(shown, facts([['Package', wanted?.description], ['Version', wanted?.version ?? 'Not installed']]));
    },
  };
}
