// Offers a tool that now counts as a read to the agents that have it, since they would still ask.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { whenUnlocked } from '../../lock/presence.js';
import { checkbox } from '../../ui/field.js';
import { loadAgents, subsetRoute } from '../agents/data.js';

/**
 * @param {string} sourceId
 * @param {string[]} tools Those that may come to be reads.
 */
export async function offerToHolders(sourceId, tools) {
  const agents = tools.length > 0 ? await loadAgents() : [];
  const holders = agents.map(({ agentId, capabilities }) => ({ agentId, held: tools.filter((name) => capabilities.includes(`${sourceId}.${name}`)) }))
    .filter(({ held }) => held.length > 0)
    .map((holder) => ({ ...holder, ...checkbox(`Let ${holder.agentId} call ${holder.held.join(', ')} without asking`, { checked: true }) }));
  return {
    element: holders.length > 0 && h('fieldset', { class: 'choices' }, h('legend', {}, 'Agents that have it now'), holders.map(({ element }) => element)),
    /** @param {string[]} reads Those that did come to be reads. */
    async give(reads) {
      for (const { agentId, held, input } of holders) {
        const renew = held.filter((name) => reads.includes(name)).map((name) => `${sourceId}.${name}`);
        if (input.checked && renew.length > 0) await whenUnlocked(`let ${agentId} use ${renew.join(', ')}`, () => api.put(subsetRoute(agentId), { renew }));
      }
    },
  };
}
