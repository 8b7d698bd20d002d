// Says who decided, by which way, and for how long.

import { constraintText } from '../../lib/constraints.js';
import { formatTime } from '../../lib/time.js';
import { windowText } from '../../lib/windows.js';

/** @type {Record<string, string>} */
const CHANNELS = { console: 'in the console', cli: 'on the command line', api: 'through the owner API', http: 'over HTTP', mcp: 'over MCP' };

/**
 * Such as "You approved it for 1 hour".
 * @param {import('./events.js').AuditEvent} event
 */
export function approvalOf({ detail: { byWindow, trustWindow, site, until } = {} }) {
  const extent = site ? `and allowed ${site} until ${formatTime(until, { timeStyle: 'short' })}` : trustWindow && windowText(trustWindow);
  return [byWindow ? 'You approved it with another call' : 'You approved it', extent].filter(Boolean).join(' ');
}

/**
 * Such as "You approved it for 1 hour, in the console". Undefined for an event that nobody decided.
 * @param {import('./events.js').AuditEvent} event
 * @returns {string | undefined}
 */
export function decisionOf(event) {
  const { type, detail: { by, via, constraint } = {} } = event;
  const way = via && (CHANNELS[via] ?? `through ${via}`);
  if (type === 'grant.denied') return ['You denied it', way].filter(Boolean).join(' ');
  if (type !== 'grant.approved') return by && [by === 'owner' ? 'By you' : 'By the agent', way].filter(Boolean).join(' ');
  return [[approvalOf(event), way].filter(Boolean).join(', '), constraint && constraintText(constraint)].filter(Boolean).join('. ');
}
