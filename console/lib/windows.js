// The trust windows that the owner can choose, and their words.

import { duration } from './time.js';

const UNTIL_REVOKED = 'until-revoked';

/** @type {Record<string, string>} Shortest first. */
const LENGTHS = { '1h': '1 hour', '1d': '1 day', '7d': '7 days' };

/**
 * The options of a select, shortest first.
 * @param {string} [lead] What comes before each length, such as "For ".
 */
export const windowChoices = (lead = '') =>
  [...Object.entries(LENGTHS).map(([value, length]) => ({ value, label: lead + length })), { value: UNTIL_REVOKED, label: 'Until I revoke it' }];

/**
 * Such as "for 1 hour".
 * @param {{kind: string, ms?: number}} window
 */
export function windowText({ kind, ms = 0 }) {
  if (kind === 'once') return 'once';
  return kind === UNTIL_REVOKED ? 'until revoked' : `for ${LENGTHS[kind] ?? duration(ms)}`;
}
