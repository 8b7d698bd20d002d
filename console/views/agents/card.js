// One agent.

import { api } from '../../lib/api.js';
import { h, uniqueId } from '../../lib/dom.js';
import { keyedList, fillIfChanged, showIf } from '../../lib/reconcile.js';
import { reaches } from '../../lib/sources.js';
import { relativeTime } from '../../lib/time.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { confirm } from '../../ui/dialog.js';
import { disclosure } from '../../ui/disclosure.js';
import { errorSlot, toast } from '../../ui/notice.js';
import { badge } from '../../ui/parts.js';
import { exclusionsOf } from '../exclusions/agent.js';
import { isLost, lostNotices } from '../exclusions/lost.js';
import { viewAsAgent } from '../exclusions/view-as.js';
import { accessOf, accessRow, runRow, runsWithoutApproval, siteRow } from './access.js';
import { connectAgent, editAgent } from './forms.js';
import { seenSection } from './seen.js';

/** @typedef {import('./access.js').Access} Access */
/** @typedef {import('./data.js').Agent} Agent */

/** A longer list starts collapsed. */
const OPEN_ROWS = 9;

/** @type {Record<string, [string, import('../../ui/notice.js').Tone]>} */
const STATUS = { pending: ['Not enrolled yet', 'accent'], active: ['Enrolled', 'ok'], revoked: ['Revoked', 'neutral'] };

/**
 * @param {Agent} agent
 * @param {() => import('../../lib/sources.js').Source[]} sources
 * @param {() => import('../../lib/exclusions.js').Exclusion[]} exclusions
 * @param {AbortSignal} signal
 * @returns {import('../../lib/reconcile.js').Component<Agent>}
 */
export function agentCard(agent, sources, exclusions, signal) {
  const { agentId } = agent;
  const errors = errorSlot();
  const name = h('h2', { id: uniqueId() }, agentId);
  const [status, since, summary] = [h('span', { class: 'row' }), h('p', { class: 'muted small' }), h('span')];
  const [runs, list] = [h('ul', { class: 'items runs' }), h('ul', { class: 'items' })];
  const showRuns = keyedList(runs, ({ runId }) => runId, (/** @type {import('./data.js').Run} */ run) => runRow(run, sources()));
  const sites = h('ul', { class: 'items runs', 'aria-label': 'Allowed sites' });
  const showSites = keyedList(sites, ({ origin }) => origin, (/** @type {import('./data.js').SiteGrant} */ site) => siteRow(site, sources, errors));
  const showAccess = keyedList(list, ({ id }) => id, (/** @type {Access} */ access) => accessRow(access, errors));
  const reach = h('div', { class: 'agent-reach' }, disclosure(summary, list, agent.capabilities.length <= OPEN_ROWS), list);
  const [suspensions, excluded] = [lostNotices(), h('div', { class: 'stack tight' })];

  const view = button('View as this agent', { small: true, onClick: () => viewAsAgent(agent, sources()) });
  const edit = button('Edit', { small: true, onClick: () => editAgent(sources(), agent) });
  const again = button('Connect again', { small: true, onClick: () => void connectAgent(sources(), agent) });
  const revoke = button('Revoke', { small: true, name: `Revoke ${agentId}`, onClick: () => void revokeAgent(agentId) });
  const forget = button('Remove', { small: true, errors, onClick: () => removeAgent(agentId) });
  const head = h('div', { class: 'agent-head' },
    h('div', { class: 'grow' }, h('div', { class: 'row' }, name, status), since), h('div', { class: 'row' }, edit, view, again, revoke, forget));

  return {
    element: h('article', { class: 'card stack agent', 'aria-labelledby': name.id, tabindex: -1 },
      head, errors.element, suspensions.element, runs, sites, reach, excluded, seenSection(agentId, sources, signal)),
    update(next) {
      agent = next;
      const live = agent.status !== 'revoked';
      const access = accessOf(agent, sources());
      const acts = agent.sites.length > 0 || access.some((line) => runsWithoutApproval(line) && line.verb !== 'read');
      const lost = exclusions().filter((one) => live && isLost(one) && (one.agents.includes(agentId) || (one.forEveryAgent && reaches(agent.capabilities, one.source))));
      suspensions.show(lost, sources());
      fillIfChanged(excluded, exclusionsOf(agent, sources(), exclusions()));
      showIf(excluded, live && excluded.hasChildNodes());
      fillIfChanged(status, badge(...STATUS[agent.status]), acts && badge('Acts without asking', 'warn'));
      fillIfChanged(since, live ? ['Connected ', relativeTime(agent.issuedAt)] : 'It can no longer reach anything. Its calls stay in Activity.');
      fillIfChanged(summary, summaryOf(access));
      showRuns(agent.runs);
      showSites(agent.sites);
      showAccess(access);
      for (const part of [edit, view, revoke, reach]) showIf(part, live);
      showIf(forget, !live);
    },
  };
}

/** @param {Access[]} access */
function summaryOf(access) {
  const allowed = access.filter(runsWithoutApproval).length;
  const off = access.filter(({ exposed }) => !exposed).length;
  const asking = access.length - allowed - off;
  const parts = [allowed && `${allowed} allowed`, asking && `${asking} with your approval`, off && `${off} switched off`];
  return `Access: ${parts.filter(Boolean).join(', ') || 'none'}`;
}

/** @param {string} agentId */
const removeAgent = (agentId) => whenUnlocked(`remove ${agentId}`, () => api.post('/agents/revoke', { agentId, delete: true }));

/** @param {string} agentId */
function revokeAgent(agentId) {
  async function onSubmit() {
    await api.post('/agents/revoke', { agentId });
    toast(`Revoked ${agentId}.`);
  }
  const body = h('p', {}, 'It loses all its access at once. Its waiting requests end, and its background runs are stopped. You can connect it again later.');
  return confirm({ title: `Revoke ${agentId}?`, body, action: 'Revoke', danger: true, onSubmit });
}
