// An agent's first call: what to ask of it, and whether it has come.

import { api, query } from '../../lib/api.js';
import { reaches } from '../../lib/sources.js';
import { accessOf, askingText } from '../agents/access.js';
import { lookUp } from '../agents/data.js';

/** @typedef {import('../../lib/sources.js').Source} Source */
/** @typedef {import('../agents/data.js').Agent} Agent */
/** @typedef {{name: string, words: string, text: string}} Ask */

/**
 * @param {Source[]} sources
 * @param {string} id Of a capability.
 */
export const isAvailable = (sources, id) => lookUp(sources, id).exposed && sources.some((source) => reaches([id], source.id) && source.status !== 'unavailable');

/**
 * The capability of its latest call that succeeded. One from before it was connected again does not count.
 * @param {Agent} agent
 * @param {Source[]} sources
 */
export async function loadFirstCall({ agentId, issuedAt }, sources) {
  const { events: [event] } = await api.get(`/audit?${query({ type: 'invoke', outcome: 'ok', limit: 1, agentId })}`);
  return event && Date.parse(event.at) >= Date.parse(issuedAt) ? lookUp(sources, event.capabilityId) : null;
}

/**
 * @param {Agent} agent
 * @param {Source[]} sources
 * @param {string} command Runs Plexus as this agent.
 * @returns {Ask[]}
 */
export function firstAsks(agent, sources, command) {
  const usable = accessOf(agent, sources).filter(({ id }) => isAvailable(sources, id));
  const reads = usable.filter((access) => access.verb === 'read' && !askingText(access));
  const calls = reads.filter(({ needsInput }) => !needsInput).flatMap((access) => {
    if (!access.limit) return [{ ...access, input: '' }];
    // A call that names no path is outside a limit on it.
    const { pathPrefix, ...others } = access.limit;
    const isFolder = pathPrefix?.field === 'path' && Object.keys(others).length === 0;
    return isFolder ? [{ ...access, input: ` ${quote(`path=${pathPrefix.allow[0]}`)}` }] : [];
  });
  const [call] = calls;
  const what = call ?? reads[0] ?? usable[0];
  if (!what) return [];
  return [
    { name: 'For its chat', words: 'Ask it this, in its chat.', text: `Try the Plexus tool “${what.label}” on ${what.sourceLabel}, and tell me what you find.` },
    { name: 'For a terminal', words: `Or run this in a terminal${call ? '' : ', and then one of the commands that it lists'}.`, text: `${command} ${call ? call.id + call.input : 'list'}` },
  ];
}

/** @param {string} word For a POSIX shell. */
const quote = (word) => (/^[\w=/.-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`);
