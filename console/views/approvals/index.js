// The requests that wait, oldest first, so that a new one arrives below all the others.

import { api } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { listen, watch } from '../../lib/live.js';
import { errorSlot } from '../../ui/notice.js';
import { emptyState, pageHead } from '../../ui/parts.js';
import { CardView, fetchCard } from './card.js';

const SWEEP_MS = 1000;
/** @type {Record<string, [string, import('../../ui/notice.js').Tone]>} */
const OUTCOMES = { approved: ['Approved', 'ok'], denied: ['Denied', 'neutral'], expired: ['No longer waiting', 'neutral'] };

/**
 * @param {HTMLElement} root
 * @param {import('../../frame/routes.js').Visit} visit
 */
export function mount(root, { signal }) {
  /** @type {Map<string, CardView>} */
  const cards = new Map();
  const list = h('div', { class: 'stack requests' });
  const errors = errorSlot();
  const empty = h('div', { class: 'card', hidden: true, tabindex: -1 }, emptyState('check', 'Nothing is waiting',
    'When an agent needs your approval to change or run something, its request shows up here.'));
  fill(root, pageHead('Approvals', 'See exactly what an agent will do, then decide.'), empty, list, errors.element);

  const disarmAll = () => cards.forEach((view) => view.disarm());

  async function load() {
    /** @type {{pending: import('./request.js').Head[]}} */
    const { pending } = await api.get('/pending?brief=true');
    const revisions = new Map(pending.reverse().map(({ pendingId, revision }) => [pendingId, revision]));
    for (const [id, view] of cards) {
      const revision = revisions.get(id);
      if (revision === undefined && view.state !== 'settled') view.settle('No longer waiting');
      if (revision !== undefined && revision > view.card.revision) view.markChanged();
    }
    for (const id of revisions.keys()) {
      const card = cards.has(id) || signal.aborted ? null : await fetchCard(id);
      if (!card) continue;
      const view = new CardView(card, disarmAll);
      cards.set(id, view);
      empty.hidden = true;
      list.append(view.element);
    }
    empty.hidden = cards.size > 0;
  }

  /** The settled cards as of the last sweep, so that each outcome is on show for a moment. */
  let due = new Set();

  /** A settled card keeps its place for as long as the pointer is on a card that would move. */
  function sweep() {
    const settled = [...cards.values()].filter(({ state }) => state === 'settled');
    const held = document.querySelector('dialog') || (pointerIsMouse && list.matches(':hover') && settled.length < cards.size);
    if (!held) settled.filter((view) => due.has(view)).forEach(remove);
    due = new Set(settled);
  }

  /** @param {CardView} view */
  function remove({ card, element }) {
    const heir = element.nextElementSibling ?? element.previousElementSibling ?? empty;
    const hadFocus = element.matches(':focus-within');
    cards.delete(card.pendingId);
    element.remove();
    empty.hidden = cards.size > 0;
    disarmAll();
    if (hadFocus && heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  }

  // After a touch, `:hover` sticks to what was touched.
  let pointerIsMouse = false;
  list.addEventListener('pointerover', ({ pointerType }) => (pointerIsMouse = pointerType !== 'touch'));
  const sweeper = setInterval(sweep, SWEEP_MS);
  signal.addEventListener('abort', () => clearInterval(sweeper));
  listen(({ type, pendingId, decision }) => {
    const view = type === 'grant_resolved' && cards.get(pendingId);
    if (view && view.state !== 'settled') view.settle(...(OUTCOMES[decision] ?? OUTCOMES.expired));
  }, signal);
  watch(['pending_changed', 'grant_resolved'], load, { signal, errors });
}
