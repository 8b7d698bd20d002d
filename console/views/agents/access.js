// The rows of an agent: its capabilities with their grants, its sites, and its background runs.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { constraintText } from '../../lib/constraints.js';
import { fillIfChanged, showIf } from '../../lib/reconcile.js';
import { relativeTime } from '../../lib/time.js';
import { button } from '../../ui/button.js';
import { confirm } from '../../ui/dialog.js';
import { verbBadge } from '../../ui/parts.js';
import { lookUp } from './data.js';
import { isSame } from './limits.js';
import { renewRead } from './renew.js';

/** @typedef {import('../../lib/sources.js').Source} Source */
/** @typedef {import('./data.js').Agent} Agent */
/** @typedef {import('./data.js').Grant} Grant */
/** @typedef {ReturnType<typeof accessOf>[number]} Access */

/**
 * @param {Agent} agent
 * @param {Source[]} sources
 */
export function accessOf({ agentId, capabilities, grants, sites, constraints }, sources) {
  return capabilities.map((id) => ({
    ...lookUp(sources, id),
    agentId,
    limit: constraints[id],
    grants: grants.filter(({ capabilityId }) => capabilityId === id),
    hasSite: sites.some((site) => site.capabilities.includes(id)),
  }));
}

/** @param {Access} access */
export const runsWithoutApproval = ({ exposed, grants }) => exposed && grants.some(({ standing }) => standing);

/** @param {Grant} grant */
export const endOf = ({ trustWindow, expiresAt }) => (trustWindow.kind === 'until-revoked' ? ['until revoked'] : ['ends ', relativeTime(expiresAt)]);

/**
 * What an approval limited the grant to, beyond the agent's own limit. False if nothing.
 * @param {Grant} grant
 * @param {unknown} limit
 */
export const ownLimit = ({ constraint }, limit) => Boolean(constraint) && !isSame(constraint, limit) && constraintText(constraint);

/**
 * Null if no call has to ask.
 * @param {Access} access
 */
export function askingText({ grants, limit, hasSite }) {
  const standing = grants.filter((grant) => grant.standing);
  if (standing.some((grant) => !ownLimit(grant, limit))) return null;
  if (standing.length > 0) return { sentence: 'Otherwise it asks you', remark: 'Outside its grant' };
  return hasSite ? { sentence: 'Asks you, except on the sites above', remark: 'Except on the sites above' } : { sentence: 'Asks you each time' };
}

/** @param {Access} access */
function grantsView(access) {
  const { verb, exposed, grants, limit } = access;
  if (!exposed) return h('p', { class: 'muted' }, verb ? 'Switched off for all agents' : 'No longer offered');
  const held = grants.map((grant) => {
    const what = grant.standing && verb !== 'read' ? h('strong', { class: 'risk' }, 'Without asking') : grant.standing ? 'Allowed' : 'Approved once';
    const own = ownLimit(grant, limit);
    return h('p', {}, what, h('span', { class: 'muted' }, ', ', endOf(grant)), own && h('span', { class: 'limit' }, own));
  });
  const asking = askingText(access);
  return [held, asking && h('p', { class: 'muted' }, asking.sentence), limit && h('p', { class: 'limit' }, constraintText(limit))];
}

/**
 * @param {Access} access
 * @param {import('../../ui/notice.js').ErrorSlot} errors
 * @returns {import('../../lib/reconcile.js').Component<Access>}
 */
export function accessRow(access, errors) {
  const [name, terms] = [h('div', { class: 'item access-name' }), h('div', { class: 'terms small' })];
  const revoke = button('Revoke', { kind: 'quiet', small: true, errors, onClick: () => api.post('/revoke', { agentId: access.agentId, capabilityId: access.id }) });
  const renew = button('Allow', { kind: 'quiet', small: true, onClick: () => renewRead(access.agentId, access) });
  return {
    element: h('li', { class: 'access', tabindex: -1 }, name, terms, h('div', { class: 'row end' }, revoke, renew)),
    update(next) {
      access = next;
      const { label, sourceLabel, verb, grants, exposed } = access;
      fillIfChanged(name, h('div', { class: 'grow' }, label), verb && verbBadge(verb));
      fillIfChanged(terms, grantsView(access));
      revoke.ariaLabel = `Revoke ${label} in ${sourceLabel}`;
      renew.ariaLabel = `Allow ${label} in ${sourceLabel}`;
      showIf(revoke, grants.length > 0);
      showIf(renew, grants.length === 0 && verb === 'read' && exposed);
    },
  };
}

/**
 * @param {import('./data.js').SiteGrant} grant
 * @param {() => Source[]} sources
 * @param {import('../../ui/notice.js').ErrorSlot} errors
 * @returns {import('../../lib/reconcile.js').Component<import('./data.js').SiteGrant>}
 */
export function siteRow({ agentId, origin }, sources, errors) {
  const words = h('div', { class: 'grow' });
  const end = button('End now', { small: true, name: `End now: ${origin}`, errors, onClick: () => api.post('/revoke', { agentId, site: origin }) });
  return {
    element: h('li', { class: 'item run' }, words, end),
    update({ capabilities, expiresAt }) {
      const labels = capabilities.map((id) => lookUp(sources(), id).label).join(', ');
      fillIfChanged(words, h('strong', {}, origin), ', ends ', relativeTime(expiresAt), h('p', { class: 'small' }, `Without asking: ${labels}`));
    },
  };
}

/**
 * @param {import('./data.js').Run} run
 * @param {Source[]} sources
 */
export function runRow({ agentId, capabilityId, startedAt }, sources) {
  const { label, sourceLabel } = lookUp(sources, capabilityId);
  const onClick = () => void confirm({
    title: `Stop “${label}”?`,
    body: h('p', {}, `This stops all such runs of ${agentId}, which must ask you before the next. What a run has already changed stays changed.`),
    action: 'Stop',
    danger: true,
    onSubmit: () => api.post('/revoke', { agentId, capabilityId }),
  });
  const words = h('div', { class: 'grow' }, `${label} in ${sourceLabel}`, h('p', { class: 'small' }, 'Running in the background, started ', relativeTime(startedAt)));
  return { element: h('li', { class: 'item run' }, words, button('Stop', { small: true, name: `Stop ${label}`, onClick })), update() {} };
}
