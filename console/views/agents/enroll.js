// The last step of connecting an agent: its enrollment command, its enrollment status and its client's set-up.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { watch } from '../../lib/live.js';
import { fillIfChanged, showIf } from '../../lib/reconcile.js';
import { relativeTime } from '../../lib/time.js';
import { dialog } from '../../ui/dialog.js';
import { notice } from '../../ui/notice.js';
import { copyLine } from '../../ui/parts.js';
import { warningNotices } from '../exclusions/status.js';
import { clientSteps, loadSetup } from './clients.js';

/** @typedef {import('./clients.js').ClientSetup & {enroll: string}} Setup */

/** @param {{agentId: string, expiresAt: string, setup: Setup, warnings?: string[]}} connected */
export function showEnrollment({ agentId, expiresAt, setup, warnings }) {
  const line = h('div', { class: 'stack tight', role: 'group', 'aria-label': 'Enrollment line' },
    h('p', {}, 'First run this line yourself, in a terminal. It saves the agent’s credential on this computer.'),
    copyLine(setup.enroll),
    h('p', { class: 'muted small' }, 'It works once, is shown only here, and expires ', relativeTime(expiresAt), '.'));
  const state = h('div', { role: 'status' });
  const client = clientSteps(agentId, setup);
  const { closed } = dialog({ title: `Enroll ${agentId}`, body: h('div', { class: 'stack', tabindex: -1 }, warningNotices(warnings), line, state, client), wide: true });

  const open = new AbortController();
  const refresh = watch(['agent_changed'], async () => {
    const { agents } = await api.get('/agents/enrollments');
    const status = agents.find((/** @type {{agentId: string}} */ agent) => agent.agentId === agentId)?.status;
    const waits = status === 'pending' && Date.now() < Date.parse(expiresAt);
    showIf(line, waits);
    showIf(client, waits || status === 'active');
    if (waits) fillIfChanged(state, notice('neutral', `Waiting for ${agentId} to enroll…`));
    else if (status === 'active') fillIfChanged(state, notice('ok', `${agentId} has enrolled, and can make calls.`));
    else fillIfChanged(state, notice('warn', 'This line no longer works. Connect the agent again for a new one.'));
  }, { signal: open.signal });
  const expiry = setTimeout(refresh, Date.parse(expiresAt) - Date.now() + 1000);
  closed.then(() => {
    open.abort();
    clearTimeout(expiry);
  });
}

/** @param {string} agentId */
export async function showClientSetup(agentId) {
  dialog({ title: `Set up the client of ${agentId}`, body: clientSteps(agentId, await loadSetup(agentId)), wide: true });
}
