// The top of an agent's card and of its page: its name, its state, its buttons, and what needs the owner's eye now.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { keyedList, fillIfChanged, showIf } from '../../lib/reconcile.js';
import { reaches } from '../../lib/sources.js';
import { relativeTime } from '../../lib/time.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { confirm } from '../../ui/dialog.js';
import { errorSlot, toast } from '../../ui/notice.js';
import { badge } from '../../ui/parts.js';
import { isLost, lostNotices } from '../exclusions/lost.js';
import { viewAsAgent } from '../exclusions/view-as.js';
import { accessOf, runRow, runsWithoutApproval, siteRow } from './access.js';
import { connectAgent, editAgent } from './forms.js';

/** @typedef {import('./data.js').AgentState} AgentState */

/** @type {Record<string, [string, import('../../ui/notice.js').Tone]>} */
const STATUS = { pending: ['Not enrolled yet', 'accent'], active: ['Enrolled', 'ok'], revoked: ['Revoked', 'neutral'] };

/**
 * @param {AgentState} state
 * @param {HTMLElement} heading
 * @returns {import('../../lib/reconcile.js').Component<AgentState>}
 */
export function agentHead(state, heading) {
  const { agentId } = state.agent;
  const errors = errorSlot();
  const [status, since, runs] = [h('span', { class: 'row' }), h('p', { class: 'muted small' }), h('ul', { class: 'items runs' })];
  const showRuns = keyedList(runs, ({ runId }) => runId, (/** @type {import('./data.js').Run} */ run) => runRow(run, state.sources));
  const sites = h('ul', { class: 'items runs', 'aria-label': 'Allowed sites' });
  const showSites = keyedList(sites, ({ origin }) => origin, (/** @type {import('./data.js').SiteGrant} */ site) => siteRow(site, () => state.sources, errors));
  const suspensions = lostNotices();

  const view = button('View as this agent', { small: true, onClick: () => viewAsAgent(state.agent, state.sources) });
  const edit = button('Edit', { small: true, onClick: () => editAgent(state.sources, state.agent) });
  const again = button('Connect again', { small: true, onClick: () => void connectAgent(state.sources, state.agent) });
  const revoke = button('Revoke', { small: true, name: `Revoke ${agentId}`, onClick: () => void revokeAgent(agentId) });
  const forget = button('Remove', { small: true, errors, onClick: () => removeAgent(state.agent) });
  const head = h('div', { class: 'agent-head' },
    h('div', { class: 'grow' }, h('div', { class: 'row' }, heading, status), since), h('div', { class: 'row' }, edit, view, again, revoke, forget));

  return {
    element: h('div', { class: 'stack' }, head, errors.element, suspensions.element, runs, sites),
    update(next) {
      state = next;
      const { agent, sources, exclusions } = state;
      const live = agent.status !== 'revoked';
      const acts = agent.sites.length > 0 || accessOf(agent, sources).some((line) => runsWithoutApproval(line) && line.verb !== 'read');
      const lost = exclusions.filter((one) => live && isLost(one) && (one.agents.includes(agentId) || (one.forEveryAgent && reaches(agent.capabilities, one.source))));
      suspensions.show(lost, sources);
      fillIfChanged(status, badge(...STATUS[agent.status]), acts && badge('Acts without asking', 'warn'));
      fillIfChanged(since, live ? ['Connected ', relativeTime(agent.issuedAt)] : 'It can no longer reach anything. Its calls stay in Activity.');
      showRuns(agent.runs);
      showSites(agent.sites);
      for (const part of [edit, view, revoke]) showIf(part, live);
      showIf(forget, !live);
    },
  };
}

/** @param {import('./data.js').Agent} agent */
function removeAgent({ agentId, constraints, exclude }) {
  const onSubmit = () => whenUnlocked(`remove ${agentId}`, () => api.post('/agents/revoke', { agentId, delete: true }));
  if (Object.keys({ ...constraints, ...exclude }).length === 0) return onSubmit();
  const body = h('p', {}, 'Its limits and exclusions are forgotten. An agent that you connect under this name later starts without them.');
  return void confirm({ title: `Remove ${agentId}?`, body, action: 'Remove', danger: true, onSubmit });
}

/** @param {string} agentId */
function revokeAgent(agentId) {
  async function onSubmit() {
    await api.post('/agents/revoke', { agentId });
    toast(`Revoked ${agentId}.`);
  }
  const body = h('p', {}, 'It loses all its access at once. Its waiting requests end, and its background runs are stopped. You can connect it again later.');
  return confirm({ title: `Revoke ${agentId}?`, body, action: 'Revoke', danger: true, onSubmit });
}
