// Loads each agent with its enrollment, subset, grants and runs.

import { api, hasStatus, query } from '../../lib/api.js';
import { watchExclusions } from '../../lib/exclusions.js';
import { listen, watch } from '../../lib/live.js';
import { loadCatalog } from '../../lib/sources.js';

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
/** @typedef {{sources: import('../../lib/sources.js').Source[], exclusions: import('../../lib/exclusions.js').Exclusion[]}} Context */
/** @typedef {Context & {agent: Agent}} AgentState */

const NOTICES = ['agent_changed', 'manifest_changed', 'grant_resolved', 'run_changed'];

/** @param {string} agent */
export const pageOf = (agent) => `#/agents?${query({ agent })}`;

/** @param {string} agentId */
export const activityOf = (agentId) => `#/activity?${query({ agentId })}`;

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
      if (hasStatus(error, 404)) return [];
      throw error;
    }
  }));
  return whole.flat();
}

/**
 * Calls `show` with every agent, now and after each change.
 * @param {(states: AgentState[]) => void} show
 * @param {{signal: AbortSignal, errors: import('../../ui/notice.js').ErrorSlot}} options
 */
export function watchAgents(show, { signal, errors }) {
  /** @type {Agent[] | null} */
  let agents = null;
  /** @type {Context} */
  const context = { sources: [], exclusions: [] };
  const draw = () => agents && show(agents.map((agent) => ({ ...context, agent })));
  const refresh = watch(NOTICES, async () => {
    [{ sources: context.sources }, agents] = await Promise.all([loadCatalog(), loadAgents()]);
    draw();
  }, { signal, errors });
  watchExclusions((now) => {
    context.exclusions = now;
    draw();
  }, signal);
  // Only an audit event shows that a grant has expired, or that a one-time approval was used.
  listen(({ type, event }) => {
    const holder = type === 'audit' && agents?.find(({ agentId }) => agentId === event.agentId);
    if (holder && holder.grants.some(({ trustWindow }) => trustWindow.kind !== 'until-revoked') && event.type !== 'invoke') refresh();
  }, signal);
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
