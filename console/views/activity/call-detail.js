// One call, from its request to its end, with what it changed.

import { api } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { watch } from '../../lib/live.js';
import { formatTime } from '../../lib/time.js';
import { dialog } from '../../ui/dialog.js';
import { anyValue } from '../../ui/long-text.js';
import { errorSlot } from '../../ui/notice.js';
import { badge, facts, verbBadge } from '../../ui/parts.js';
import { callChange } from './call-change.js';
import { RESULTS, decisionEvent, detailOf, headOf } from './calls.js';
import { decisionOf } from './decision.js';
import { fullRecord, inputList, reportedFacts, sentence } from './record.js';
import { seenList } from './seen.js';

/** @typedef {import('./calls.js').Call} Call */

/**
 * @param {string} id
 * @returns {Promise<Call>}
 */
export const loadCall = (id) => api.get(`/activity/calls/${encodeURIComponent(id)}`);

/** @param {import('../../lib/live.js').Notice} notice */
export const isAboutCall = ({ type, event }) => type === 'call_changed' || (type === 'audit' && /^(invoke|grant)\b/.test(event.type));

/**
 * A call that has not ended is followed to its end.
 * @param {Call} call
 * @param {import('./names.js').Names} names
 */
export function showCall(call, names) {
  const [body, errors, open] = [h('div', { class: 'stack' }), errorSlot(), new AbortController()];
  const { title, about } = headOf(call, names);
  const shown = dialog({ title: about ? `${title}: ${about}` : title, wide: true, body: [errors.element, body] });
  shown.closed.then(() => open.abort());
  fill(body, parts(call, names, open.signal));
  async function follow() {
    const now = await loadCall(call.id);
    if (now.events.length !== call.events.length || now.result !== call.result) fill(body, parts((call = now), names, open.signal));
  }
  if (['waiting', 'running', 'allowed'].includes(call.result)) watch(isAboutCall, follow, { signal: open.signal, errors });
  return shown;
}

/**
 * @param {Call} call
 * @param {import('./names.js').Names} names
 * @param {AbortSignal} signal
 */
function parts(call, names, signal) {
  const { at, agentId, capabilityId, verb, input, result, why, changeId, events } = call;
  const [detail, decision] = [detailOf(call), decisionEvent(call)];
  const request = events.find(({ type }) => type === 'grant.requested');
  const purpose = events.map((event) => event.detail?.purpose).find(Boolean);
  const [label, tone] = RESULTS[result];
  const summary = facts([
    ['Agent', agentId],
    ['Source', capabilityId && names.sourceOf(capabilityId)],
    ['Capability', capabilityId && h('span', { class: 'row' }, capabilityId, verb && verbBadge(verb))],
    ['Asked you', request && formatTime(request.at)],
    ['Decision', decision ? [decisionOf(decision), h('div', { class: 'muted small' }, formatTime(decision.at))] : !request && unaskedText(call)],
    ['Result', h('span', { class: 'row' }, badge(label, tone), at !== request?.at && at !== decision?.at && formatTime(at))],
    ['Why', sentence(why)],
    ['The agent was told', detail.message !== why && sentence(detail.message)],
    ...reportedFacts(detail, input),
    ['The agent’s own words', purpose && anyValue(purpose)],
  ]);
  return [
    summary,
    result === 'waiting' && h('div', {}, h('a', { class: 'button primary', href: '#/approvals' }, 'Go to Approvals')),
    changeId && callChange(changeId, names, signal),
    inputList(input),
    seenList(detail),
    fullRecord(events),
  ];
}

/**
 * Why a write or execute did not ask.
 * @param {Call} call
 */
function unaskedText(call) {
  const { grantId, sites, pendingId } = detailOf(call);
  if (call.verb === 'read' || pendingId) return undefined;
  return sites ? `It did not ask, since you had allowed ${sites.join(', ')}.` : grantId && 'It did not ask, since you had allowed such calls.';
}
