// Approvals: the requests that wait, and how the decided ones ended.

import { session } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { listen, watch } from '../../lib/live.js';
import { errorSlot } from '../../ui/notice.js';
import { pageHead } from '../../ui/parts.js';
import { hasKeptChange } from '../activity/events.js';
import { RequestList } from './list.js';
import { checkTargets } from './targets.js';

const SWEEP_MS = 1500;
const NOTICES = ['pending_changed', 'grant_resolved', 'call_changed', 'pause_changed', 'manifest_changed'];

/** @type {import('./card.js').CardView[]} The calls that still ran or had failed when the owner left this view. */
let unfinished = [];
session.onChange(() => (unfinished = []));

/**
 * @param {HTMLElement} root
 * @param {import('../../frame/routes.js').RouteContext} context
 */
export function mount(root, { signal }) {
  const errors = errorSlot();
  /** @type {RequestList} */
  const list = new RequestList(watch(NOTICES, () => list.load(), { signal, errors }));
  // It outlasts the cards, which leave soon after they are done.
  const changed = h('p', { class: 'muted approved-changes', hidden: true }, 'You can undo what you approved under ', h('a', { href: '#/changes' }, 'Changes'), '.');
  fill(root, pageHead('Approvals', 'See exactly what an agent will do, then decide.'), list.empty, list.element, errors.element, changed);
  listen(({ type, event }) => {
    if (type !== 'audit' || !hasKeptChange(event) || !event.detail.pendingId) return;
    changed.hidden = false;
    list.views.get(event.detail.pendingId)?.linkToChange(event.id);
  }, signal);
  list.restore(unfinished);
  checkTargets(list, signal);

  // After a touch, `:hover` sticks to what was touched.
  let pointerIsMouse = false;
  list.element.addEventListener('pointerover', ({ pointerType }) => (pointerIsMouse = pointerType !== 'touch'));
  const sweeper = setInterval(() => list.sweep(pointerIsMouse && list.element.matches(':hover')), SWEEP_MS);
  signal.addEventListener('abort', () => {
    clearInterval(sweeper);
    unfinished = session.exists() ? [...list.views.values()].filter((view) => view.outcome && !view.canLeave) : [];
  });
}
