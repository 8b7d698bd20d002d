// One agent in the list, with a line for each source that it has.

import { h, uniqueId } from '../../lib/dom.js';
import { fillIfChanged, showIf } from '../../lib/reconcile.js';
import { facts } from '../../ui/parts.js';
import { pageOf } from './data.js';
import { agentHead } from './head.js';
import { reachOf, reachSummary } from './reach.js';

/** @typedef {import('./data.js').AgentState} AgentState */

/**
 * @param {AgentState} first
 * @returns {import('../../lib/reconcile.js').Component<AgentState>}
 */
export function agentCard(first) {
  const { agentId } = first.agent;
  const name = h('h2', { id: uniqueId() }, h('a', { href: pageOf(agentId) }, agentId));
  const [head, summary] = [agentHead(first, name), h('div')];
  const more = h('a', { class: 'small', href: pageOf(agentId), 'aria-describedby': name.id }, 'What it can reach, saw and changed');
  return {
    element: h('article', { class: 'card stack agent', 'aria-labelledby': name.id, tabindex: -1 }, head.element, summary, h('p', {}, more)),
    update(state) {
      head.update(state);
      const rows = reachOf(state).map((reach) => /** @type {const} */ ([reach.source.label, [
        reachSummary(reach),
        reach.excluded && h('div', { class: 'reach-excluded small' }, h('span', { class: 'muted' }, 'Excluded'), reach.excluded),
      ]]));
      fillIfChanged(summary, rows.length > 0 ? facts(rows) : h('p', { class: 'muted' }, 'It can reach nothing.'));
      showIf(summary, state.agent.status !== 'revoked');
    },
  };
}
