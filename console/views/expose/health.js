// How a source and its worker are doing.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { lacksFolder } from '../../lib/sources.js';
import { fillIfChanged, showIf } from '../../lib/reconcile.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { notice, toast, withCode } from '../../ui/notice.js';
import { badge, facts } from '../../ui/parts.js';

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
  const { enabled, status, worker, capabilities, withheld = [] } = source;
  if (!enabled || (capabilities.length > 0 && !capabilities.some(({ exposed }) => exposed))) return badge('Off');
  if (worker.state === 'paused') return badge('Paused', 'warn');
  if (worker.state === 'failed') return badge('Failed', 'danger');
  if (worker.state === 'backoff') return badge('Restarting', 'warn');
  if (source.needsSignIn) return badge('Signed out', 'warn');
  if (status === 'unavailable') return lacksFolder(source) ? badge('Not set up') : badge('Unavailable', 'warn');
  if (withheld.length > 0) return badge('To review', 'warn');
  if (status === 'degraded') return badge('Degraded', 'warn');
  if (status === 'unknown' || worker.state === 'starting') return badge('Starting');
  return badge(worker.state === 'running' ? 'Running' : 'Ready', 'ok');
}

/**
 * The problem and its remedy, or a note on a healthy source.
 * @param {Source} source
 */
export const healthNotice = ({ enabled, status, detail }) => enabled && detail && notice(status === 'ok' ? 'neutral' : 'warn', withCode(detail));

/** @param {string | null} confinement */
function sandboxText(confinement) {
  if (confinement === null) return 'Applied when it starts';
  return confinement === 'none' ? badge('Not confined', 'danger') : ['Confined ', h('span', { class: 'muted' }, `(${confinement})`)];
}

/**
 * @param {() => Source} current
 * @param {import('../../ui/notice.js').ErrorSlot} errors
 * @returns {import('../../lib/reconcile.js').Component<Source>}
 */
export function workerPanel(current, errors) {
  const shown = h('div', { class: 'grow' });
  const restart = button('Restart', {
    icon: 'restart',
    small: true,
    errors,
    async onClick() {
      const { id, label } = current();
      await whenUnlocked(`restart ${label}`, () => api.post(`/sources/${id}/restart`));
      toast(`Restarted ${label}.`);
    },
  });
  return {
    element: h('div', { class: 'panel' }, h('h4', {}, 'Health'), h('div', { class: 'panel-body' }, shown, restart)),
    update({ enabled, worker }) {
      showIf(restart, enabled && worker.state !== 'paused');
      fillIfChanged(shown, facts([
        ['Worker', [STATES[worker.state] ?? worker.state, worker.pid ? h('span', { class: 'muted' }, ` (process ${worker.pid})`) : null]],
        ['Sandbox', sandboxText(worker.confinement)],
        ['Restarts', worker.restarts],
        ['Last error', worker.lastExit && withCode(worker.lastExit)],
      ]));
    },
  };
}
