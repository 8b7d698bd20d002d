// Reads the waiting requests, and the outcomes of those that no longer wait.

import { ApiError, api } from '../../lib/api.js';

/** @typedef {import('./request.js').Card} Card */
/** @typedef {import('./outcome.js').Result} Result */

/** Inputs may run to megabytes, so a few new cards are fetched alone. More take one request for the whole list. */
const FETCHED_ALONE = 6;

/**
 * The waiting requests, oldest first. One that the page already has may be brief.
 * @param {(card: Card) => boolean} isKnown
 * @returns {Promise<Card[]>}
 */
export async function loadWaiting(isKnown) {
  /** @type {Card[]} */
  const heads = (await api.get('/pending?brief=true')).pending;
  if (heads.filter((head) => !isKnown(head)).length > FETCHED_ALONE) return (await api.get('/pending?seen=false')).pending.reverse();
  const cards = await Promise.all(heads.map((head) => (isKnown(head) ? head : loadCard(head.pendingId))));
  return cards.filter((card) => card !== null).reverse();
}

/**
 * Null if it no longer waits.
 * @param {string} id
 * @returns {Promise<Card | null>}
 */
const loadCard = (id) => api.get(`/pending/${id}`).catch((error) => {
  if (error instanceof ApiError && error.status === 404) return null;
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
