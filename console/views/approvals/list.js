// The cards on the page, grouped by agent. Groups and cards are oldest first, and every change goes through `change`.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { whenUnlocked } from '../../lock/presence.js';
import { emptyState } from '../../ui/parts.js';
import { CardView } from './card.js';
import { GroupView } from './group.js';
import { changeInPlace } from './layout.js';
import { loadOutcomes, loadWaiting } from './load.js';
import { alwaysAsks, approvalPurpose } from './request.js';

/** @typedef {import('./request.js').Card} Card */
/** @typedef {{action: 'approve' | 'deny'} & Record<string, unknown>} Decision */
/** @typedef {(decision: Decision, note?: string) => Promise<void>} Decide */

/** @type {import('./outcome.js').Outcome} */
const FORGOTTEN = { state: 'unknown', message: 'Plexus no longer has a record of this call. See Activity.' };

export class RequestList {
  /** @type {Map<string, CardView>} */
  views = new Map();
  /** @type {Map<string, GroupView>} */
  #groups = new Map();
  /** @type {Set<CardView>} Cards that were already removable at the last sweep. The delay keeps each outcome visible for a moment. */
  #due = new Set();
  element = h('div', { class: 'stack requests' });
  empty = h('div', { class: 'card', hidden: true, tabindex: -1 }, emptyState('check', 'Nothing is waiting',
    'When an agent needs your approval to change or run something, its request shows up here.'));

  /** @param {() => Promise<void>} refresh Schedules another `load`. */
  constructor(refresh) {
    this.refresh = refresh;
  }

  async load() {
    const waiting = await loadWaiting(({ pendingId, revision }) => revision <= (this.views.get(pendingId)?.knownRevision ?? -1));
    const ids = new Set(waiting.map(({ pendingId }) => pendingId));
    const left = [...this.views.values()].filter((view) => !view.hasEnded && !ids.has(view.card.pendingId));
    const known = new Set(this.views.keys());
    const outcomes = await loadOutcomes(left.map(({ card }) => card.pendingId));
    this.change(() => {
      for (const view of left) view.setOutcome(outcomes.get(view.card.pendingId) ?? (view.wasApproved ? FORGOTTEN : { state: 'expired' }));
      for (const card of waiting) {
        if (known.has(card.pendingId)) this.views.get(card.pendingId)?.update(card);
        else this.#add(card);
      }
    });
  }

  /** @param {CardView[]} views Decided cards from an earlier visit to this view. */
  restore(views) {
    if (views.length === 0) return;
    this.change(() => {
      for (const { card, outcome, wasApproved, approvalNote } of views) Object.assign(this.#add(card), { outcome, wasApproved, approvalNote });
    });
  }

  /** @param {() => void} change */
  change(change) {
    const guards = [...this.views.values(), ...this.#groups.values()].map(({ approveGuard }) => approveGuard);
    changeInPlace(this.element, guards, () => {
      change();
      for (const group of this.#groups.values()) group.update();
      this.empty.hidden = this.views.size > 0;
    });
  }

  /** @param {CardView} view Its tick has changed, or can now be set. */
  updateBar({ card }) {
    this.#groups.get(card.agentId)?.updateBarSoon();
  }

  /**
   * Sends these ids and revisions, and no others, however long the owner takes to unlock.
   * @param {Card[]} cards In the order that their calls are to run.
   * @param {Decision} decision
   * @param {string} [note] Shown beside each outcome.
   */
  async decide(cards, decision, note = '') {
    const requests = cards.map(({ pendingId, revision }) => ({ pendingId, revision }));
    const send = () => api.post('/decisions', { ...decision, requests, wait: 0 });
    try {
      /** @type {{results: import('./outcome.js').Result[]}} */
      const { results } = await (decision.action === 'deny' ? send() : whenUnlocked(approvalPurpose(cards, 'trustWindow' in decision || 'site' in decision), send));
      this.change(() => {
        for (const { pendingId, outcome } of results) {
          const view = this.views.get(pendingId);
          if (view && decision.action === 'approve') Object.assign(view, { wasApproved: true, approvalNote: alwaysAsks(view.card) ? '' : note });
          view?.setOutcome(outcome);
        }
      });
    } catch (error) {
      await this.refresh();
      throw error;
    }
    // A call may have ended before the reply came.
    this.refresh();
  }

  /**
   * Removes the ended cards that need no attention.
   * @param {boolean} pointerIsOnList If so, nothing is removed unless every card is, so that no card moves under the pointer.
   */
  sweep(pointerIsOnList) {
    const ended = [...this.views.values()].filter((view) => view.canLeave);
    const held = document.querySelector('dialog') || (pointerIsOnList && ended.length < this.views.size);
    const leaving = held ? [] : ended.filter((view) => this.#due.has(view));
    this.#due = new Set(ended);
    if (leaving.length > 0) this.remove(leaving);
    if (!held && this.element.style.minHeight) this.change(() => (this.element.style.minHeight = ''));
  }

  /** @param {CardView[]} leaving */
  remove(leaving) {
    const all = [...this.#groups.values()].flatMap(({ views }) => views);
    const focused = document.activeElement;
    const next = all.slice(all.indexOf(leaving[0])).find((view) => !leaving.includes(view)) ?? all.findLast((view) => !leaving.includes(view));
    this.change(() => leaving.forEach((view) => this.#remove(view)));
    if (focused && !focused.isConnected) (next?.element ?? this.empty).focus({ preventScroll: true });
  }

  /** @param {Card} card */
  #add(card) {
    const view = new CardView(card, this);
    const group = this.#groups.get(card.agentId) ?? new GroupView(card.agentId, this);
    if (group.views.length === 0) this.element.append(group.element);
    this.#groups.set(card.agentId, group);
    this.views.set(card.pendingId, view);
    group.views.push(view);
    group.element.append(view.element);
    return view;
  }

  /** @param {CardView} view */
  #remove(view) {
    const { pendingId, agentId } = view.card;
    const group = this.#groups.get(agentId);
    this.views.delete(pendingId);
    view.element.remove();
    if (!group) return;
    group.views = group.views.filter((other) => other !== view);
    if (group.views.length > 0) return;
    group.element.remove();
    this.#groups.delete(agentId);
  }
}
