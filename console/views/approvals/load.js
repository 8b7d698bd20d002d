// Reads the waiting requests, and the outcomes of those that no longer wait.

import { api, hasStatus } from '../../lib/api.js';

/** @typedef {import('./request.js').Card} Card */
/** @typedef {import('./outcome.js').Result} Result */

/** Inputs may run to megabytes, so up to this many new cards are fetched one by one. Beyond that the whole list is fetched. */
const MAX_SINGLE_FETCHES = 6;

/**
 * The waiting requests, oldest first. One that the page already has may be brief.
 * @param {(card: Card) => boolean} isKnown
 * @returns {Promise<Card[]>}
 */
export async function loadWaiting(isKnown) {
  /** @type {Card[]} */
  const summaries = (await api.get('/pending?brief=true')).pending;
  if (summaries.filter((summary) => !isKnown(summary)).length > MAX_SINGLE_FETCHES) return (await api.get('/pending?seen=false')).pending.reverse();
  const cards = await Promise.all(summaries.map((summary) => (isKnown(summary) ? summary : loadCard(summary.pendingId))));
  return cards.filter((card) => card !== null).reverse();
}

/**
 * Null if it no longer waits.
 * @param {string} id
 * @returns {Promise<Card | null>}
 */
const loadCard = (id) => api.get(`/pending/${id}`).catch((error) => {
  if (hasStatus(error, 404)) return null;
  throw error;
});

/**
 * Leaves out the ids that the gateway has forgotten.
 * @param {string[]} pendingIds
 * @returns {Promise<Map<string, import('./outcome.js').Outcome>>}
 */
export async function loadOutcomes(pendingIds) {
  /** @type {Result[]} */
  const results = pendingIds.length > 0 ? (await api.post('/outcomes', { pendingIds, wait: 0 })).results : [];
  return new Map(results.map(({ pendingId, outcome }) => [pendingId, outcome]));
}
