// How a source and its worker are doing.

import { api } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { lacksFolder } from '../../lib/sources.js';
import { fillIfChanged, showIf } from '../../lib/reconcile.js';
import { plural, relativeTime } from '../../lib/time.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { disclosure } from '../../ui/disclosure.js';
import { notice, toast } from '../../ui/notice.js';
import { badge, facts } from '../../ui/parts.js';
import { failureSlot, failureView, forOwner } from './failure.js';

/** @typedef {import('../../lib/sources.js').Source} Source */

/** @type {Record<string, string>} */
const STATES = {
  idle: 'Idle. It starts when an agent calls.',
  starting: 'Starting',
  running: 'Running',
  backoff: 'Crashed, and about to start again',
  failed: 'Stopped. Plexus tries it again every 30 seconds.',
  disabled: 'Switched off',
  paused: 'Stopped until you resume Plexus',
};

/** @param {Source} source */
export function healthBadge(source) {
  const { enabled, status, worker, capabilities, withheld = [], refusedHosts = [] } = source;
  if (!enabled || (capabilities.length > 0 && !capabilities.some(({ exposed }) => exposed))) return badge('Off');
  if (worker.state === 'paused') return badge('Paused', 'warn');
  if (worker.state === 'failed') return badge('Failed', 'danger');
  if (worker.state === 'backoff') return badge('Restarting', 'warn');
  if (source.needsSignIn) return badge('Signed out', 'warn');
  if (source.lacksPermission) return badge('Not permitted', 'warn');
  if (status === 'unavailable') return lacksFolder(source) ? badge('Not set up') : badge('Unavailable', 'warn');
  if (withheld.length > 0) return badge('To review', 'warn');
  if (refusedHosts.length > 0) return badge(`${plural(refusedHosts.length, 'host')} refused`, 'warn');
  if (status === 'degraded') return badge('Degraded', 'warn');
  if (status === 'unknown' || worker.state === 'starting') return badge('Starting');
  return badge(worker.state === 'running' ? 'Running' : 'Ready', 'ok');
}

/** @param {string | null} confinement */
function sandboxText(confinement) {
  if (confinement === null) return 'Applied when it starts';
  return confinement === 'none' ? badge('Not confined', 'danger') : ['Confined ', h('span', { class: 'muted' }, `(${confinement})`)];
}

/** @param {Source} source */
export async function restartSource({ id, label }) {
  await whenUnlocked(`restart ${label}`, () => api.post(`/sources/${id}/restart`));
  toast(`Restarted ${label}.`);
}

/**
 * Tries it for real, as `plexus doctor` does. Throws what is wrong.
 * @param {Source} source
 */
export async function testSource({ id, label }) {
  /** @type {{findings: {ok: boolean, detail: string}[]}} */
  const { findings } = await whenUnlocked(`test ${label}`, () => api.post(`/sources/${id}/diagnose`));
  const faults = findings.filter(({ ok }) => !ok).map(({ detail }) => forOwner(detail));
  if (faults.length > 0) throw new Error([...new Set(faults)].join(' '));
  toast(`The test found nothing wrong with ${label}.`);
}

/**
 * @param {() => Source} current
 * @returns {import('../../lib/reconcile.js').Component<Source> & {lastError: HTMLElement}} `lastError` belongs at the top of the row.
 */
export function workerPanel(current) {
  const [shown, lastExit, errors] = [h('div', { class: 'grow' }), h('div', { class: 'stack tight' }), failureSlot()];
  const lastError = h('div');
  const buttons = h('div', { class: 'row' },
    button('Test', { small: true, errors, onClick: () => testSource(current()) }),
    button('Restart', { icon: 'restart', small: true, errors, onClick: () => restartSource(current()) }));
  let [drawnExit, drawnStatus] = ['', ''];
  return {
    lastError,
    element: h('div', { class: 'panel' }, h('h4', {}, 'Health'), h('div', { class: 'panel-body' }, shown, buttons), lastExit, errors.element),
    update(source) {
      const { enabled, worker, status } = source;
      showIf(buttons, enabled && worker.state !== 'paused');
      fillIfChanged(shown, facts([
        ['Worker', [STATES[worker.state] ?? worker.state, worker.pid ? h('span', { class: 'muted' }, ` (process ${worker.pid})`) : null]],
        ['Sandbox', sandboxText(worker.confinement)],
        ['Restarts', worker.restarts],
      ]));
      const exit = `${worker.lastExitAt} ${isDown(source)} ${isToldAbove(source)}`;
      if (exit !== drawnExit) {
        fill(lastError, isDown(source) && lastExitView(source));
        fill(lastExit, !isDown(source) && lastExitView(source));
        showIf(lastExit, lastExit.hasChildNodes());
      }
      if (status === 'ok' && drawnStatus !== 'ok') errors.clear();
      [drawnExit, drawnStatus] = [exit, status];
    },
  };
}

/** @param {Source} source */
const isDown = ({ worker }) => ['backoff', 'failed'].includes(worker.state);

/** @param {Source} source */
const isToldAbove = ({ worker, detail }) => Boolean(worker.lastExit && detail?.includes(worker.lastExit));

/**
 * It is an error only while the worker is down. Afterwards its cause is folded away.
 * @param {Source} source
 */
function lastExitView(source) {
  const { lastExit, lastExitAt } = source.worker;
  if (!lastExit || !lastExitAt || isToldAbove(source)) return null;
  const cause = failureView(lastExit);
  if (isDown(source)) return notice('danger', h('strong', {}, 'Last error, ', relativeTime(lastExitAt)), cause);
  return [disclosure(h('span', { class: 'muted' }, 'Why it stopped ', relativeTime(lastExitAt)), cause), cause];
}
