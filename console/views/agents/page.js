// One agent's page: what it can reach, what it saw and what it changed.

import { api } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { keyedList, showIf } from '../../lib/reconcile.js';
import { plural } from '../../lib/time.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { dialog } from '../../ui/dialog.js';
import { errorSlot, notice } from '../../ui/notice.js';
import { emptyState } from '../../ui/parts.js';
import { warningNotices } from '../exclusions/status.js';
import { changedSection } from './changed.js';
import { activityOf, watchAgents } from './data.js';
import { showClientSetup } from './enroll.js';
import { agentHead } from './head.js';
import { reachOf, reachRow } from './reach.js';
import { section } from './section.js';
import { seenSection } from './seen.js';

/** @typedef {import('./data.js').AgentState} AgentState */

/**
 * @param {HTMLElement} root
 * @param {string} agentId
 * @param {AbortSignal} signal
 */
export function mountPage(root, agentId, signal) {
  const errors = errorSlot();
  const activity = h('a', { href: activityOf(agentId) }, 'Its activity');
  const missing = h('div', { class: 'stack', hidden: true }, h('h1', {}, agentId), h('div', { class: 'card' },
    emptyState('agent', 'No agent has this name', 'It may have been removed. Its calls stay in Activity.')));
  const body = h('div');
  let parts = new AbortController();
  const show = keyedList(body, () => agentId, (/** @type {AgentState} */ state) => agentPage(state, AbortSignal.any([signal, (parts = new AbortController()).signal])));
  fill(root, h('div', { class: 'stack', tabindex: -1 },
    h('nav', { class: 'row agent-links', 'aria-label': agentId }, h('a', { href: '#/agents' }, 'All agents'), activity), errors.element, missing, body));

  watchAgents((states) => {
    const own = states.filter(({ agent }) => agent.agentId === agentId);
    if (own.length === 0) parts.abort();
    show(own);
    showIf(missing, own.length === 0);
  }, { signal, errors });
}

/**
 * @param {AgentState} state
 * @param {AbortSignal} signal
 * @returns {import('../../lib/reconcile.js').Component<AgentState>}
 */
function agentPage(state, signal) {
  const { agentId } = state.agent;
  const errors = errorSlot();
  const head = agentHead(state, h('h1', {}, agentId));
  const [list, nothing] = [h('div', { class: 'reaches' }), h('p', { class: 'muted' }, 'Nothing.')];
  const showReach = keyedList(list, ({ source }) => source.id, (/** @type {import('./reach.js').Reach} */ reach) => reachRow(reach, errors));
  const check = button('Check limits and exclusions', { small: true, errors, onClick: () => checkNames(agentId) });
  const setUp = button('Set up its client', { small: true, errors, onClick: () => showClientSetup(agentId) });
  const sources = () => state.sources;
  const reaching = section('What it can reach', [check, setUp], errors.element, nothing, list);
  const sections = [reaching, seenSection(agentId, sources, signal), changedSection(agentId, sources, signal)];
  return {
    element: h('article', { class: 'stack', 'aria-label': agentId, tabindex: -1 }, head.element,
      h('div', { class: 'agent-tiles' }, sections.map(({ tile }) => tile)), sections.map(({ element }) => element)),
    update(next) {
      state = next;
      const reach = reachOf(state);
      head.update(state);
      showReach(reach);
      reaching.summarize(plural(reach.filter(({ access }) => access.some(({ exposed }) => exposed)).length, 'source'));
      showIf(nothing, state.agent.capabilities.length === 0);
      showIf(check, Object.keys({ ...state.agent.constraints, ...state.agent.exclude }).length > 0);
      showIf(setUp, state.agent.status !== 'revoked');
    },
  };
}

/** @param {string} agentId */
async function checkNames(agentId) {
  const { warnings } = await whenUnlocked('look into your sources', () => api.post(`/agents/${encodeURIComponent(agentId)}/check`));
  dialog({ title: `Limits and exclusions of ${agentId}`, body: warnings ? warningNotices(warnings) : notice('ok', 'Plexus found nothing wrong with them.') });
}
