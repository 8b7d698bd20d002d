// One event of the audit.

import { api, query } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { formatTime } from '../../lib/time.js';
import { dialog } from '../../ui/dialog.js';
import { anyValue } from '../../ui/long-text.js';
import { badge, facts, verbBadge } from '../../ui/parts.js';
import { decisionOf } from './decision.js';
import { accessChangesOf, exclusionOf, hasKeptChange, lockRefusalOf, reasonOf, resultOf, sourceOf, titleOf, undoOf } from './events.js';
import { fullRecord, inputList, reportedFacts, sentence } from './record.js';
import { seenList } from './seen.js';

/**
 * @param {string} id
 * @returns {Promise<import('./events.js').AuditEvent>}
 */
export const loadEvent = async (id) => (await api.get(`/audit/${encodeURIComponent(id)}`)).event;

/**
 * @param {import('./events.js').AuditEvent} event
 * @param {import('./names.js').Names} names
 */
export function showEvent(event, names) {
  const { at, agentId, capabilityId, verbs, input, detail = {} } = event;
  const [result, source, changes] = [resultOf(event), sourceOf(event), accessChangesOf(event, names)];
  // What the agent was told about waiting means nothing to the owner.
  const why = detail.code === 'approval_required' ? 'It needed your approval.' : lockRefusalOf(event) ?? detail.message ?? reasonOf(event) ?? detail.reason;
  const summary = facts([
    ['When', formatTime(at)],
    ['Agent', agentId],
    ['Capability', capabilityId && h('span', { class: 'row' }, capabilityId, verbs?.map(verbBadge))],
    ['Source', source && names.source(source)],
    ['Changed', changes.length > 0 && changes.map((change) => h('div', {}, change))],
    ['Exclusion', exclusionOf(event)],
    ['Undo', undoOf(event)],
    ['Result', result && badge(...result)],
    ['Decided', decisionOf(event)],
    ['Why', sentence(why)],
    ...reportedFacts(detail, input),
    ['The agent’s own words', detail.purpose && anyValue(detail.purpose)],
  ]);
  return dialog({
    title: titleOf(event, names),
    wide: true,
    body: [
      summary,
      hasKeptChange(event) && h('div', {}, h('a', { class: 'button small', href: `#/changes?${query({ auditId: event.id })}` }, 'See it in Changes')),
      inputList(input),
      seenList(detail),
      fullRecord(event),
    ],
  });
}
