// Loads each agent with its enrollment, subset, grants and runs.

import { ApiError, api } from '../../lib/api.js';

/**
 * @typedef {object} Subset
 * @property {string[]} capabilities
 * @property {string[]} standing
 * @property {Record<string, any>} constraints
 * @property {Record<string, string[]>} [exclude] By source.
 */

/** @typedef {{agentId: string, capabilityId: string, expiresAt: string, trustWindow: {kind: string}, standing: boolean, constraint?: any}} Grant */
/** @typedef {{agentId: string, origin: string, capabilities: string[], expiresAt: string}} SiteGrant */
/** @typedef {{runId: string, agentId: string, capabilityId: string, startedAt: string}} Run */
/** @typedef {Subset & {agentId: string, status: string, issuedAt: string, grants: Grant[], sites: SiteGrant[], runs: Run[]}} Agent */

/** @param {string} agentId */
export const subsetRoute = (agentId) => `/agents/${encodeURIComponent(agentId)}/subset`;

/** @returns {Promise<Agent[]>} */
export async function loadAgents() {
  const [{ agents }, { grants, sites = [] }, { runs }] = await Promise.all([api.get('/agents/enrollments'), api.get('/grants'), api.get('/runs')]);
  const whole = await Promise.all(agents.map(async (/** @type {Agent} */ agent) => {
    /** @param {{agentId: string}} item */
    const isIts = ({ agentId }) => agentId === agent.agentId;
    try {
      return { ...agent, ...(await api.get(subsetRoute(agent.agentId))), grants: grants.filter(isIts), sites: sites.filter(isIts), runs: runs.filter(isIts) };
    } catch (error) {
      // Deleted since it was listed.
      if (error instanceof ApiError && error.status === 404) return [];
      throw error;
    }
  }));
  return whole.flat();
}

/**
 * A capability's labels, with fallbacks if its source has been removed.
 * @param {import('../../lib/sources.js').Source[]} sources
 * @param {string} id
 */
export function lookUp(sources, id) {
  const source = sources.find((source) => id.startsWith(`${source.id}.`));
  const capability = source?.capabilities.find((capability) => capability.id === id);
  return { id, label: id, verb: '', exposed: false, needsInput: true, ...capability, sourceLabel: source?.label ?? 'A removed source' };
}
