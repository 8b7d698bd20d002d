// Display text for audit events.

import { formatTime, plural } from '../../lib/time.js';
import { windowText } from '../../lib/windows.js';
import { RESULTS } from './calls.js';
import { decisionOf } from './decision.js';

/** @typedef {import('./names.js').Names} Names */

/**
 * @typedef {object} AuditEvent
 * @property {string} id
 * @property {string} at
 * @property {string} type
 * @property {string} [agentId]
 * @property {string} [capabilityId]
 * @property {string[]} [verbs]
 * @property {string} [outcome]
 * @property {unknown} [input]
 * @property {Record<string, any>} [detail]
 */

/** @type {Record<string, string>} */
const TYPES = {
  'invoke.intent': 'Call started',
  'invoke.cancelled': 'Run stopped',
  'invoke.replayed': 'Stored answer given, nothing ran',
  'invoke.joined': 'Joined a call under way',
  'undo.intent': 'Undo started',
  undo: 'Undo',
  'grant.requested': 'Approval requested',
  'grant.approved': 'Request approved',
  'grant.denied': 'Request denied',
  'grant.withdrawn': 'Request withdrawn',
  'grant.declined': 'Request declined by Plexus',
  'grant.refused': 'Request refused',
  'grant.expired': 'Permission or request expired',
  'grant.revoked': 'Permission revoked',
  'grant.token': 'Token issued',
  'grant.token_revoked': 'Token revoked',
  'agent.connected': 'Agent connected',
  'agent.edited': 'Agent’s access changed',
  'agent.enrolled': 'Agent enrolled',
  'agent.session': 'Agent signed in',
  'agent.revoked': 'Agent revoked',
  'agent.rate_limited': 'Agent slowed down',
  'source.exposure': 'Exposure changed',
  'source.signed_out': 'Signed out of a server',
  'source.installed': 'Package installed',
  'source.host_refused': 'Host refused',
  'source.tools': 'Tools offered or withheld',
  'exclusion.followed': 'Exclusion followed a rename',
  'exclusion.lost': 'Excluded item lost, access suspended',
  'exclusion.found': 'Excluded item found again',
  'exclusion.gone': 'Excluded item confirmed gone',
  'auth.refused': 'Unknown caller refused',
  'lock.opened': 'Unlocked',
  'key.rotated': 'Owner key replaced',
  'gateway.started': 'Plexus started',
  'gateway.stopped': 'Plexus stopped',
  'gateway.paused': 'Plexus paused',
  'gateway.resumed': 'Plexus resumed',
  'gateway.clock_set_back': 'The clock was set back',
  'audit.pruned': 'Old activity dropped',
  'audit.thinned': 'Activity full, oldest reads dropped',
};

/** @type {Record<string, string>} */
const LOCK_CHANGES = {
  passphrase_set: 'Passphrase chosen',
  passphrase_changed: 'Passphrase changed',
  passphrase_reset: 'Passphrase reset with the recovery code',
  passkey_added: 'Passkey added',
  passkey_removed: 'Passkey removed',
};

const ACCESS_CHANGES = {
  added: 'Given',
  removed: 'Taken away',
  unasked: 'Runs without asking',
  mustAsk: 'Asks again',
  renewed: 'Renewed',
  limited: 'Limited',
  unlimited: 'Limit lifted',
  excluded: 'Kept private',
  lifted: 'No longer private',
};

/** @type {Record<string, string>} */
const LOCK_AT_START = { off: 'The owner lock is off', no_passphrase: 'No passphrase yet' };

/** @type {Record<string, [string, import('../../ui/notice.js').Tone]>} */
const OUTCOMES = { ok: ['Done', 'ok'], denied: ['Refused', 'warn'], error: ['Failed', 'danger'], unknown: ['Unknown', 'danger'] };

/** @type {Record<string, string>} */
const REASONS = {
  needs_approval: 'It needs your approval, even with a standing grant',
  no_match: 'The text to replace was not found',
  already_exists: 'Something already has that name',
};

/**
 * @param {AuditEvent} event
 * @param {Names} names
 */
export function titleOf(event, names) {
  const { type, capabilityId = '', detail } = event;
  if (isLockRefusal(event)) return 'Refused by the owner lock';
  if (type === 'auth.refused' && event.agentId) return 'Ended credential refused';
  if (type === 'lock.changed') return LOCK_CHANGES[detail?.change] ?? 'Owner lock changed';
  if (type === 'grant.approved' && detail?.site) return 'Request approved, and its site allowed';
  if (type === 'invoke') return names.capability(capabilityId) || 'Call';
  return TYPES[type] ?? type[0].toUpperCase() + type.slice(1).replace(/[._]/g, ' ');
}

/**
 * The caller had the owner key or a sign-in. A conflict is a passphrase that was set or changed first by another.
 * @param {AuditEvent} event
 */
const isLockRefusal = ({ type, detail }) => type === 'auth.refused' && ['owner_locked', 'conflict'].includes(detail?.code);

/**
 * Why the owner lock refused, if it did.
 * @param {AuditEvent} event
 */
export function lockRefusalOf(event) {
  if (!isLockRefusal(event)) return undefined;
  const { code, reason, route = '' } = event.detail ?? {};
  if (code === 'conflict') return 'Another passphrase was set already';
  if (reason === 'wrong_proof') return route.endsWith('/reset') ? 'Wrong recovery code' : 'Wrong passphrase or passkey';
  return reason === 'no_passphrase' ? 'No passphrase was chosen yet' : 'Tried without unlocking';
}

/**
 * What an event says about the owner lock.
 * @param {AuditEvent} event
 * @returns {(string | undefined)[]}
 */
function lockFacts(event) {
  const { type, detail = {} } = event;
  if (isLockRefusal(event)) return [lockRefusalOf(event), detail.route];
  if (type === 'gateway.started') return [LOCK_AT_START[detail.ownerLock]];
  if (!type.startsWith('lock.')) return [];
  const proof = detail.with && `With ${detail.with === 'passkey' ? 'a passkey' : 'the passphrase'}`;
  return [proof, detail.passkey, detail.credential === 'key' ? 'On the command line or through the API' : 'In the console'];
}

/**
 * The exclusion that an event is about, and its new name if it has one.
 * @param {AuditEvent} event
 * @returns {string | undefined}
 */
export function exclusionOf({ type, detail: { source, what, to } = {} }) {
  if (!type.startsWith('exclusion.')) return undefined;
  return to ? `${what} is now ${to.what}${to.source === source ? '' : ` in ${to.source}`}` : what;
}

/**
 * Why a call failed, in plain words, if its code has some.
 * @param {AuditEvent} event
 * @returns {string | undefined}
 */
export const reasonOf = ({ type, detail: { reason } = {} }) => (type === 'invoke' && Object.hasOwn(REASONS, reason) ? REASONS[reason] : undefined);

/**
 * What an undo was asked for, or what it came to.
 * @param {AuditEvent} event
 * @returns {string | undefined}
 */
export function undoOf({ type, detail: { changesBy, since, files, undone, changes = [] } = {} }) {
  if (type === 'undo.intent') return changesBy ? `The changes of ${changesBy} since ${formatTime(since)}` : files?.join(', ');
  if (type !== 'undo') return undefined;
  const conflicts = changes.filter((/** @type {{status: string}} */ { status }) => status === 'conflict').length;
  return `${plural(undone, 'change')} taken back${conflicts > 0 ? `, ${plural(conflicts, 'conflict')}` : ''}`;
}

/**
 * Whether the event's id leads to something in Changes.
 * @param {AuditEvent} event
 */
export const hasKeptChange = ({ type, detail }) => (type === 'undo' ? detail?.undone > 0 : type === 'invoke' && detail?.source?.undoable === true);

/**
 * In a call's record, `source` is no id: it holds what the source reported.
 * @param {AuditEvent} event
 */
export const sourceOf = ({ detail }) => (typeof detail?.source === 'string' ? detail.source : undefined);

/**
 * What an edit of an agent changed, a sentence for each kind of change.
 * @param {AuditEvent} event
 * @param {Names} names
 */
export function accessChangesOf({ type, detail: { changed, trustWindow } = {} }, names) {
  if (type !== 'agent.edited' || !changed) return [];
  /** @param {string | {source: string, what: string}} item */
  const name = (item) => (typeof item === 'string' ? `${names.capability(item)} (${names.sourceOf(item) ?? 'removed'})` : `${item.what} (${names.source(item.source)})`);
  const sentences = Object.entries(ACCESS_CHANGES).filter(([key]) => changed[key]).map(([key, label]) =>
    `${label}${['unasked', 'renewed'].includes(key) ? ` ${windowText(trustWindow)}` : ''}: ${changed[key].map(name).join(', ')}`);
  return sentences.length > 0 ? sentences : ['Nothing changed'];
}

/**
 * @param {AuditEvent} event
 * @returns {import('./table.js').Row['result']}
 */
export function resultOf({ outcome = '', detail }) {
  if (detail?.code === 'approval_required' || detail?.reason === 'needs_approval') return ['Asked you', 'accent'];
  if (outcome !== 'ok') return OUTCOMES[outcome];
  if (detail?.flag === 'program_failed') return OUTCOMES.error;
  return detail?.source?.launched === false ? [RESULTS.recorded[0], 'neutral'] : OUTCOMES.ok;
}

/**
 * @param {AuditEvent} event
 * @param {Names} names
 * @returns {import('./table.js').Row}
 */
export function eventRow(event, names) {
  const { id, at, type, agentId, capabilityId, input, detail } = event;
  const { path, from, url, query, name, title } = Object(input);
  const about = [detail?.source?.summary, detail?.summary, path, from, url, query, name, title].find((value) => typeof value === 'string');
  const source = sourceOf(event);
  const notes = [
    decisionOf(event), ...lockFacts(event), ...accessChangesOf(event, names), exclusionOf(event), undoOf(event), detail?.origin, reasonOf(event),
    capabilityId && type !== 'invoke' && names.capability(capabilityId), capabilityId && names.sourceOf(capabilityId), source && names.source(source),
  ];
  return { id, at, agentId, title: titleOf(event, names), about, notes, result: resultOf(event) };
}
