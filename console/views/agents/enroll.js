// The end of connecting: the line that the agent runs, and word that it has.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { watch } from '../../lib/live.js';
import { refill, showIf } from '../../lib/steady.js';
import { relativeTime } from '../../lib/time.js';
import { dialog } from '../../ui/dialog.js';
import { notice } from '../../ui/notice.js';
import { copyLine } from '../../ui/parts.js';

const DEFAULT_GATEWAY = 'http://127.0.0.1:7077';

/** @param {{agentId: string, code: string, expiresAt: string, enrollUrl: string}} connected */
export function showEnrollment({ agentId, code, expiresAt, enrollUrl }) {
  const { origin } = new URL(enrollUrl);
  const setUp = h('div', { class: 'stack tight' },
    h('p', {}, 'Paste this line to your agent, or run it in the agent’s terminal.'),
    copyLine(`plexus enroll ${code}${origin === DEFAULT_GATEWAY ? '' : ` --gateway ${origin}`}`),
    h('p', { class: 'muted small' }, 'It works once, is shown only here, and expires ', relativeTime(expiresAt), '.'));
  const state = h('div', { role: 'status' });
  const { closed } = dialog({ title: `Enroll ${agentId}`, body: h('div', { class: 'stack', tabindex: -1 }, setUp, state), wide: true });

  const open = new AbortController();
  const refresh = watch(['agent_changed'], async () => {
    const { agents } = await api.get('/agents/enrollments');
    const status = agents.find((/** @type {{agentId: string}} */ agent) => agent.agentId === agentId)?.status;
    const waits = status === 'pending' && Date.now() < Date.parse(expiresAt);
    showIf(setUp, waits);
    if (waits) refill(state, notice('neutral', `Waiting for ${agentId} to enroll…`));
    else if (status === 'active') refill(state, notice('ok', `${agentId} has enrolled, and can make calls.`));
    else refill(state, notice('warn', 'This line no longer works. Connect the agent again for a new one.'));
  }, { signal: open.signal });
  const expiry = setTimeout(refresh, Date.parse(expiresAt) - Date.now() + 1000);
  closed.then(() => {
    open.abort();
    clearTimeout(expiry);
  });
}
