// A waiting request, as `GET /pending/:id` gives it.

/**
 * @typedef {object} Preview
 * @property {string} summary
 * @property {{label: string, value: string}[]} facts
 * @property {string | null} diff
 * @property {string | null} text
 * @property {string | null} textLabel
 * @property {string[]} warnings
 * @property {boolean | null} launches
 * @property {boolean} alwaysAsks No approval for a while covers the call, and a warning says why.
 */

/** @typedef {{input?: Record<string, unknown> | null, preview?: Preview, previewError?: string, maskedInput?: string, hasPicture?: boolean}} Shown */
/** @typedef {Shown & {id: string, verbs: string[], constraint?: Record<string, any>, inputUnknown?: boolean}} Scope */

/**
 * Why a request cannot be approved now.
 * @typedef {object} Obstacle
 * @property {'preview_pending' | 'preview_failed' | 'changed' | 'cannot_run' | 'not_offered' | 'paused'} code
 * @property {string} message
 */

/**
 * @typedef {object} CardSummary
 * @property {string} pendingId
 * @property {number} revision
 * @property {string} agentId
 * @property {string} createdAt
 * @property {string} [agentPurpose]
 * @property {{kind: string, ms?: number}} [requestedTrustWindow]
 * @property {boolean} agentWaiting
 * @property {Obstacle} [obstacle]
 * @property {{outcome: 'denied' | 'changed' | 'ran', at: string, reason?: string, message: string}} [earlier]
 * @property {{id: string, summary: string, windowCovers?: string}[]} pendingNarration
 * @property {{since: string, sources: {source: string, label: string, count: number, examples: string[]}[], truncated: boolean}} [recentlyRead]
 * @property {{origin: string, minutes: number, terms: string}} [siteOffer]
 * @property {Scope[]} scopes
 */

/** @typedef {CardSummary & Shown} Card */

/** @typedef {Scope & {action: string, windowCovers?: string}} RequestedCall */

/**
 * Each thing that the request asks for, with its input, its preview and its name in plain words.
 * @param {Card} card
 * @returns {RequestedCall[]}
 */
export function requestedCalls({ agentId, scopes, pendingNarration, input, preview, previewError, maskedInput, hasPicture }) {
  return scopes.map((scope, at) => {
    const { summary, windowCovers } = pendingNarration[at];
    const action = summary.replace(`${agentId} asks: `, '').replace(` (${scope.id})`, '');
    return { input, preview, previewError, maskedInput, hasPicture, ...scope, action, windowCovers };
  });
}

/** @param {Card} card */
export const titleOf = (card) => requestedCalls(card).map(({ preview, action }) => preview?.summary ?? action).join('; ');

/**
 * What the unlock dialog says that it is for.
 * @param {Card[]} cards Of one agent.
 * @param {boolean} forAWhile
 */
export function approvalPurpose(cards, forAWhile) {
  const what = cards.length === 1 ? `“${titleOf(cards[0])}”` : `${cards.length} requests`;
  return `approve ${what} from ${cards[0].agentId}${forAWhile ? ' for a while' : ''}`;
}

/** @param {Card} card */
export const lacksPreview = (card) => requestedCalls(card).some(({ preview, inputUnknown }) => !preview && !inputUnknown);

/** @param {Card} card */
export const alwaysAsks = (card) => requestedCalls(card).some(({ preview }) => preview?.alwaysAsks);
