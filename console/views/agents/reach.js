// What an agent can reach, by source and in plain words.

import { constraintText } from '../../lib/constraints.js';
import { h } from '../../lib/dom.js';
import { fillIfChanged, keyedList, showIf } from '../../lib/reconcile.js';
import { reaches } from '../../lib/sources.js';
import { disclosure } from '../../ui/disclosure.js';
import { badge, facts } from '../../ui/parts.js';
import { exclusionsOf } from '../exclusions/agent.js';
import { accessOf, accessRow, askingText, endOf, ownLimit } from './access.js';
import { lookUp } from './data.js';
import { isRead } from './limits.js';

/** @typedef {import('./access.js').Access} Access */
/** @typedef {import('./data.js').AgentState} AgentState */
/** @typedef {ReturnType<typeof reachOf>[number]} Reach */
/** @typedef {{mode: keyof typeof MODES, label: string, limits: string, grant?: import('./data.js').Grant}} Use */

/** Each way in which a capability can be used: its heading, and its part of a summary. */
const MODES = {
  acts: ['Without asking', 'acts without asking'],
  reads: ['Reads at once', 'reads'],
  once: ['Approved once', 'holds an approval'],
  asks: ['Asks you first', 'asks you first'],
  off: ['Switched off', 'switched off'],
};

/**
 * The sources that it has, or in which a limit or an exclusion waits for it.
 * @param {AgentState} state
 */
export function reachOf({ agent, sources, exclusions }) {
  const all = accessOf(agent, sources);
  return sources.flatMap((source) => {
    const access = all.filter(({ id }) => reaches([id], source.id));
    const limited = Object.entries(agent.constraints).filter(([id]) => reaches([id], source.id)).map(([id, limit]) => ({ ...lookUp(sources, id), limit }));
    const excluded = exclusionsOf(agent, source, { sources, exclusions });
    return access.length > 0 || limited.length > 0 || excluded ? [{ source, access, limited, excluded }] : [];
  });
}

/**
 * @param {Access} access
 * @returns {Use[]}
 */
function usesOf(access) {
  const { label, exposed, grants, limit } = access;
  if (!exposed) return [{ mode: 'off', label, limits: '' }];
  const text = (/** @type {(string | false | undefined)[]} */ ...parts) => [limit && constraintText(limit), ...parts].filter(Boolean).join('. ');
  /** @type {Use[]} */
  const granted = grants.map((grant) => ({ mode: grant.standing ? (isRead(access) ? 'reads' : 'acts') : 'once', label, limits: text(ownLimit(grant, limit)), grant }));
  const asking = askingText(access);
  return asking ? [...granted, { mode: 'asks', label, limits: text(asking.remark) }] : granted;
}

/** @param {Access[]} access */
function byMode(access) {
  const uses = access.flatMap(usesOf);
  return Object.entries(MODES).map(([mode, words]) => ({ mode, words, uses: uses.filter((use) => use.mode === mode) })).filter(({ uses }) => uses.length > 0);
}

/**
 * One line for a source, such as "Reads · asks you first · only in Inbox".
 * @param {Reach} reach
 */
export function reachSummary({ access }) {
  /** @param {Use[]} uses */
  const sharedLimits = (uses) => (new Set(uses.map(({ limits }) => limits)).size === 1 ? uses[0].limits.replace(/^./, (first) => first.toLowerCase()) : undefined);
  const ofAll = sharedLimits(access.flatMap(usesOf));
  const parts = byMode(access).map(({ mode, words, uses }, at) => {
    const where = !ofAll && (sharedLimits(uses) ?? 'partly limited');
    return h(mode === 'acts' ? 'strong' : 'span', { class: mode === 'acts' ? 'risk' : null }, mode === 'asks' && at > 0 ? 'asks you for the rest' : words[1], where && ` (${where})`);
  });
  if (ofAll) parts.push(h('span', { class: 'reach-limit' }, ofAll));
  return h('p', { class: 'reach-summary' }, parts.length > 0 ? parts.map((part, at) => [at > 0 && ' · ', part]) : 'not given');
}

/** @param {Reach} reach */
function reachFacts({ access, limited, excluded }) {
  const rows = byMode(access).map(({ mode, words, uses }) => {
    // Grants that were given together end within the same minute.
    const lines = [...Map.groupBy(uses, ({ limits, grant }) => `${limits} ${grant?.expiresAt.slice(0, 16)}`).values()].map((same) => {
      const [{ limits, grant }] = same;
      const terms = [limits && h('span', { class: 'reach-limit' }, limits), limits && grant && ' · ', grant && endOf(grant)];
      return h('div', {}, h('p', {}, same.map(({ label }) => label).join(', ')), (limits || grant) && h('p', { class: 'muted small' }, terms));
    });
    return /** @type {[string, HTMLElement]} */ ([words[0], h('div', { class: `stack tight ${mode === 'acts' ? 'risk' : ''}` }, lines)]);
  });
  const kept = limited.filter(({ id }) => !access.some((held) => held.id === id));
  const narrows = limited.some(isRead) && access.some((held) => isRead(held) && !held.limit);
  return [
    facts([...rows, ['Excluded', excluded], ['Not given, but limited', kept.length > 0 && kept.map(({ label, limit }) => h('p', {}, `${label}: ${constraintText(limit)}`))]]),
    narrows && h('p', { class: 'muted small' }, 'A limit on one read also narrows its searches and listings here.'),
  ];
}

/**
 * @param {Reach} first
 * @param {import('../../ui/notice.js').ErrorSlot} errors
 * @returns {import('../../lib/reconcile.js').Component<Reach>}
 */
export function reachRow({ source }, errors) {
  const [name, words, list] = [h('h3', { class: 'row' }), h('div', { class: 'stack tight' }), h('ul', { class: 'items' })];
  const showAccess = keyedList(list, ({ id }) => id, (/** @type {Access} */ access) => accessRow(access, errors));
  const each = h('div', { class: 'reach-each' }, disclosure(['Revoke or allow one by one', h('span', { class: 'sr-only' }, ` in ${source.label}`)], list), list);
  return {
    element: h('div', { class: 'reach stack tight', role: 'group', 'aria-label': `Reach in ${source.label}`, tabindex: -1 }, name, words, each),
    update(reach) {
      fillIfChanged(name, reach.source.label, reach.source.enabled && reach.source.status === 'unavailable' && reach.source.worker.state !== 'paused' && badge('Unavailable', 'warn'));
      fillIfChanged(words, reachFacts(reach));
      showAccess(reach.access);
      showIf(each, reach.access.length > 0);
    },
  };
}
