// Asks how long an approval lasts, and says what else it approves.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { watch } from '../../lib/live.js';
import { fillIfChanged } from '../../lib/reconcile.js';
import { plural } from '../../lib/time.js';
import { windowChoices } from '../../lib/windows.js';
import { requirePresence } from '../../lock/presence.js';
import { dialog } from '../../ui/dialog.js';
import { field, select } from '../../ui/field.js';
import { errorSlot, notice } from '../../ui/notice.js';
import { folderLimit, targetsOf } from './folder-limit.js';
import { alwaysAsks, approvalPurpose, requestedCalls, titleOf } from './request.js';
import { decidedRequests, titleList } from './title-list.js';

/** @typedef {import('./request.js').Card} Card */

const WINDOWS = windowChoices('For ');
const STILL_ASKS = 'It still asks for a change that could not be undone, or that moves or deletes something excluded.';

/**
 * @param {Card[]} cards Of one agent.
 * @param {import('./list.js').Decide} decide
 * @param {import('./list.js').RequestList} list
 * @param {HTMLElement | null} [warning]
 */
export async function openWindowDialog(cards, decide, list, warning) {
  const calls = cards.flatMap(requestedCalls);
  const length = select(WINDOWS);
  const { paths, files, mayStillAsk } = await targetsOf(calls);
  const limit = paths && folderLimit(paths, files);
  const onlyOnce = cards.filter(alwaysAsks).map(titleOf);
  const requestedWindow = WINDOWS.find(({ value }) => cards.every(({ requestedTrustWindow }) => value === requestedTrustWindow?.kind));
  const actions = new Set(calls.map(({ action, windowCovers }) => (windowCovers ? `${action}: ${windowCovers}` : action)));
  const others = h('div', { role: 'status' });
  const errors = errorSlot();
  /** @type {string[]} The other requests that the dialog lists. */
  let listed = [];

  /** @param {string} [folder] */
  const decision = (folder) => ({
    action: /** @type {const} */ ('approve'),
    trustWindow: { kind: length.value },
    constraint: folder && { pathPrefix: { field: 'path', allow: [folder] } },
  });

  async function showOthers() {
    if (limit?.problem()) return fillIfChanged(others, notice('neutral', 'Name a folder that holds the request, to see what else this approves.'));
    const requests = cards.map(({ pendingId, revision }) => ({ pendingId, revision }));
    /** @type {{results: import('./outcome.js').Result[]}} */
    const { results } = await api.post('/decisions', { ...decision(limit?.folder()), requests, dryRun: true });
    const ids = results.filter(({ byWindow }) => byWindow).map(({ pendingId }) => pendingId);
    if (ids.some((id) => !list.views.has(id))) await list.refresh();
    fillIfChanged(others, othersNotice(ids.map((id) => list.views.get(id)?.card)));
    listed = ids;
  }

  await showOthers();
  const opened = dialog({
    title: cards.length === 1 ? 'Approve for a while' : `Approve ${plural(cards.length, 'request')} for a while`,
    body: [
      decidedRequests(cards),
      others,
      errors.element,
      warning,
      notice('warn', h('strong', {}, cards[0].agentId), ' can then do this with any input, and you will not be asked or see a preview:',
        h('ul', { class: 'covered' }, Array.from(actions, (action) => h('li', {}, action))),
        mayStillAsk && h('p', {}, STILL_ASKS)),
      onlyOnce.length > 0 && notice('neutral', h('strong', {}, 'Approved only this once, since such a call always asks:'), titleList(onlyOnce)),
      field('How long', length, [requestedWindow && `The agent asked: ${requestedWindow.label.toLowerCase()}. `, 'You can revoke it at any time under Agents.']),
      limit?.element,
    ],
    action: 'Approve',
    async onSubmit() {
      const problem = limit?.problem();
      if (problem) throw new Error(problem);
      const seen = listed;
      // The unlock dialog hides the list, which may grow meanwhile.
      if (await requirePresence(approvalPurpose(cards, true))) {
        await showOthers();
        if (listed.some((id) => !seen.includes(id))) throw new Error('More requests arrived while you unlocked. Check the list above, then approve again.');
      }
      const folder = limit?.folder();
      const words = length.value === 'until-revoked' ? 'until you revoke it' : length.selectedOptions[0].text.toLowerCase();
      return decide(decision(folder), `Approved ${words}${folder ? `, in ${folder}` : ''}.`);
    },
  });
  const closing = new AbortController();
  opened.closed.then(() => closing.abort());
  limit?.element.addEventListener('input', watch(['pending_changed', 'grant_resolved', 'call_changed'], showOthers, { signal: closing.signal, errors }));
  return opened;
}

/** @param {(Card | undefined)[]} cards The other waiting requests that the window settles. */
function othersNotice(cards) {
  if (cards.length === 0) return h('p', { class: 'muted' }, 'This approves no other waiting request.');
  const titles = cards.map((card) => (card ? `${titleOf(card)}${card.obstacle ? ' (cannot run as it is)' : ''}` : 'A request that has just arrived'));
  return notice('accent', h('strong', {}, `This also approves ${plural(cards.length, 'other waiting request')}:`), titleList(titles));
}
