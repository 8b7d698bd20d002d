// The names that the owner knows agents, sources and capabilities by.

import { api } from '../../lib/api.js';

/** @typedef {Awaited<ReturnType<typeof loadNames>>} Names */

/** @param {string} capabilityId */
const sourceId = (capabilityId) => capabilityId.split('.')[0];

/** What has since been removed keeps its id. */
export async function loadNames() {
  /** @type {[{agents: string[]}, {capabilities: {id: string, label: string}[]}, {sources: {id: string, label: string}[]}]} */
  const [{ agents }, { capabilities }, { sources }] = await Promise.all([api.get('/activity/agents'), api.get('/exposure'), api.get('/health')]);
  const [capabilityLabels, sourceLabels] = [capabilities, sources].map((all) => new Map(all.map(({ id, label }) => [id, label])));
  return {
    agents,
    sourceLabels,
    /** Each source that has a capability, with those. */
    sources: sources.map((source) => ({ ...source, capabilities: capabilities.filter(({ id }) => sourceId(id) === source.id) })).filter((source) => source.capabilities.length > 0),
    /** @param {string} id */
    capability: (id) => capabilityLabels.get(id) ?? id,
    /** @param {string} id */
    source: (id) => sourceLabels.get(id) ?? id,
    /** @param {string} capabilityId */
    sourceOf: (capabilityId) => sourceLabels.get(sourceId(capabilityId)),
  };
}
