// How exclusions stand: their list, and the warnings that follow a save.

import { h } from '../../lib/dom.js';
import { dialog } from '../../ui/dialog.js';
import { notice, withCode } from '../../ui/notice.js';
import { badge } from '../../ui/parts.js';

/** @typedef {import('../../lib/exclusions.js').Exclusion} Exclusion */

/** @type {Record<string, [string, import('../../ui/notice.js').Tone]>} */
const STATES = { unchecked: ['Not checked', 'neutral'], unmatched: ['Matches nothing', 'warn'], renamed: ['Renamed', 'neutral'], lost: ['Lost', 'danger'] };

/**
 * @param {string} sourceId
 * @param {string} what
 * @param {Exclusion[]} exclusions
 * @param {string} [scope] Whom it holds for.
 */
export function exclusionLine(sourceId, what, exclusions, scope) {
  const { state = 'ok', message } = exclusions.find((one) => one.source === sourceId && one.what === what) ?? {};
  // The badges of these two say as much as their messages.
  const remark = message && !['lost', 'unmatched'].includes(state) && h('p', { class: 'muted small' }, withCode(message));
  return h('li', {}, h('div', { class: 'row' }, h('span', {}, what), scope && h('span', { class: 'muted small' }, scope), STATES[state] && badge(...STATES[state])), remark);
}

/** @param {string[]} [warnings] */
export const warningNotices = (warnings = []) => warnings.map((warning) => notice('warn', withCode(warning)));

/**
 * A dialog rather than a toast, since the owner may believe that something is hidden when it is not.
 * @param {string[]} [warnings]
 */
export function showWarnings(warnings = []) {
  if (warnings.length > 0) dialog({ title: 'Saved, but check this', body: warningNotices(warnings) });
}
