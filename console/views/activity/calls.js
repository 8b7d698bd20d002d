// Display text for calls.

import { plural } from '../../lib/time.js';
import { approvalOf } from './decision.js';

/**
 * @typedef {object} Call
 * @property {string} id
 * @property {string} at
 * @property {string | null} agentId
 * @property {string | null} capabilityId
 * @property {string | null} verb
 * @property {string | null} summary
 * @property {string | null} subject
 * @property {unknown} input
 * @property {{at: string, approved: boolean} | null} decision
 * @property {keyof typeof RESULTS} result
 * @property {string | null} why
 * @property {string | null} changeId
 * @property {import('./events.js').AuditEvent[]} events
 */

/** Each result's label and tone, and its series in the chart. */
export const RESULTS = /** @type {const} */ ({
  waiting: ['Waiting for you', 'accent', 'open'],
  running: ['Running', 'accent', 'open'],
  done: ['Done', 'ok', 'done'],
  recorded: ['Recorded, not run', 'neutral', 'unrun'],
  failed: ['Failed', 'danger', 'failed'],
  stopped: ['Stopped', 'warn', 'failed'],
  unknown: ['Outcome unknown', 'danger', 'failed'],
  refused: ['Refused', 'warn', 'refused'],
  denied: ['You denied it', 'warn', 'refused'],
  withdrawn: ['Withdrawn', 'neutral', 'unrun'],
  expired: ['Not decided', 'neutral', 'unrun'],
  allowed: ['Allowed, not run', 'neutral', 'unrun'],
});

/**
 * The detail of the event that ended it, or else began it.
 * @param {Call} call
 */
export const detailOf = ({ events, result }) => (['waiting', 'running'].includes(result) ? events[0] : events.at(-1))?.detail ?? {};

/** @param {Call} call */
export const decisionEvent = ({ events }) => events.find(({ type }) => type === 'grant.approved' || type === 'grant.denied');

/**
 * What the call is, and what it is about. A summary may say both.
 * @param {Call} call
 * @param {import('./names.js').Names} names
 */
export function headOf(call, names) {
  const { summary, subject, capabilityId } = call;
  if (capabilityId) return { title: summary ?? names.capability(capabilityId), about: subject && !summary?.includes(subject) ? subject : '' };
  const { capabilities = [] } = detailOf(call);
  return { title: capabilities.length > 0 ? 'Ask for permission' : 'A call that named nothing', about: capabilities.map(names.capability).join(', ') };
}

/**
 * @param {Call} call
 * @param {import('./names.js').Names} names
 * @param {import('../changes/data.js').Change} [change] Known only while the tab is unlocked.
 * @returns {import('./table.js').Row}
 */
export function callRow(call, names, change) {
  const { id, at, agentId, capabilityId, result, why } = call;
  const [decision, { seenCount, pendingId, grantId, sites }] = [decisionEvent(call), detailOf(call)];
  const isPartlyUndone = change?.files.some(({ isUndone }) => isUndone);
  const isUnasked = call.verb !== 'read' && !pendingId && Boolean(grantId ?? sites);
  const [label, tone] = RESULTS[result];
  return {
    id,
    at,
    agentId,
    ...headOf(call, names),
    notes: [capabilityId && names.sourceOf(capabilityId), call.decision?.approved && decision && approvalOf(decision), isUnasked && 'Did not ask', seenCount > 1 && `Saw ${plural(seenCount, 'item')}`, why],
    result: change?.isUndone ? ['Undone', 'neutral'] : isPartlyUndone ? ['Partly undone', 'neutral'] : [label, tone],
  };
}
