// One agent's cards. With several, a bar above them decides the ticked ones together.

import { hasStatus } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { fillIfChanged, showIf } from '../../lib/reconcile.js';
import { plural } from '../../lib/time.js';
import { button } from '../../ui/button.js';
import { ClickGuard } from '../../ui/click-guard.js';
import { confirm } from '../../ui/dialog.js';
import { errorSlot, notice } from '../../ui/notice.js';
import { openDenyDialog } from './deny-dialog.js';
import { titleOf } from './request.js';
import { titleList } from './title-list.js';
import { openWindowDialog } from './window-dialog.js';

/** @typedef {import('./card.js').CardView} CardView */
/** @typedef {import('./request.js').Card} Card */

export class GroupView {
  /** @type {CardView[]} Oldest first. */
  views = [];
  #barTimer = 0;
  #errors = errorSlot();
  #tickAll = h('input', { type: 'checkbox', class: 'tick', 'aria-label': 'Tick all' });
  #summary = h('span', { class: 'muted small', role: 'status' });
  #approve = button('Approve', { kind: 'primary', errors: this.#errors, onClick: () => this.#approveTicked() });
  #approveWindow = button('For a while…', { errors: this.#errors, onClick: () => this.#approveForAWhile() });
  #deny = button('Deny…', { errors: this.#errors, onClick: () => this.#denyTicked() });
  #dismiss = button('Dismiss', { onClick: () => this.list.remove(this.views.filter((view) => view.needsAttention)) });
  approveGuard = new ClickGuard([this.#approve]);

  /**
   * @param {string} agentId
   * @param {import('./list.js').RequestList} list
   */
  constructor(agentId, list) {
    this.list = list;
    this.bar = h('div', { class: 'group-bar', hidden: true },
      h('div', { class: 'row' },
        h('label', { class: 'group-name' }, this.#tickAll, h('span', { class: 'grow' }, h('strong', {}, agentId), this.#summary)),
        h('div', { class: 'row group-actions' }, this.#dismiss, this.#approve, this.#approveWindow, this.#deny)),
      this.#errors.element);
    this.element = h('section', { class: 'card flush request-group', role: 'group', 'aria-label': `Requests from ${agentId}`, tabindex: -1 }, this.bar);
    this.#tickAll.addEventListener('click', () => this.#toggleAll());
  }

  /** Draws a single card in full, and several compactly. */
  update() {
    const several = this.views.length > 1;
    for (const view of this.views) view.setInGroup(several);
    showIf(this.bar, several);
    this.updateBar();
  }

  /** Debounced, because hundreds of cards may call it at once. */
  updateBarSoon() {
    this.#barTimer ||= setTimeout(() => this.updateBar());
  }

  updateBar() {
    clearTimeout(this.#barTimer);
    this.#barTimer = 0;
    const waiting = this.views.filter(({ outcome }) => !outcome);
    const ticked = waiting.filter((view) => view.ticked);
    const approvable = this.#approvable();
    const failed = this.views.filter((view) => view.needsAttention);
    this.#tickAll.checked = ticked.length > 0 && ticked.length === waiting.length;
    this.#tickAll.indeterminate = ticked.length > 0 && !this.#tickAll.checked;
    this.#tickAll.ariaDisabled = waiting.some((view) => view.canTick) ? null : 'true';
    this.approveGuard.setBlocked(approvable.length === 0);
    this.#approveWindow.ariaDisabled = approvable.length === 0 ? 'true' : null;
    this.#deny.ariaDisabled = ticked.length === 0 ? 'true' : null;
    fillIfChanged(this.#approve, `Approve ${approvable.length}`);
    fillIfChanged(this.#deny, `Deny ${ticked.length}…`);
    fillIfChanged(this.#dismiss, `Dismiss ${failed.length}`);
    showIf(this.#dismiss, failed.length > 1);
    fillIfChanged(this.#summary, ticked.length > 0 ? tickedText(ticked, waiting.length) : stateText(this.views));
  }

  #approvable() {
    return this.views.filter((view) => view.ticked && view.canApprove);
  }

  /** Ticks only the cards that have been on show for a moment. */
  #toggleAll() {
    const views = this.views.filter((view) => view.canTick);
    const on = views.some((view) => !view.ticked);
    for (const view of views) view.ticked = on;
    this.updateBar();
  }

  async #approveTicked() {
    const views = this.#approvable();
    const cards = views.map(({ card }) => card);
    const approve = () => this.#decide(cards, { action: 'approve' });
    const warning = truncationWarning(views);
    if (!warning) return approve();
    confirm({ title: `Approve ${plural(cards.length, 'request')}?`, body: warning, action: 'Approve anyway', onSubmit: approve });
  }

  async #approveForAWhile() {
    const views = this.#approvable();
    const cards = views.map(({ card }) => card);
    await openWindowDialog(cards, this.#decide.bind(this, cards), this.list, truncationWarning(views));
  }

  #denyTicked() {
    const cards = this.views.filter((view) => view.ticked).map(({ card }) => card);
    openDenyDialog(cards, this.#decide.bind(this, cards));
  }

  /**
   * @param {Card[]} cards
   * @param {import('./list.js').Decision} decision
   * @param {string} [note]
   */
  async #decide(cards, decision, note) {
    try {
      await this.list.decide(cards, decision, note);
    } catch (cause) {
      const isRefused = hasStatus(cause, 404, 409);
      throw isRefused ? new Error(`None of them was decided. ${cause.message}`, { cause }) : cause;
    }
  }
}

/** @param {CardView[]} views */
function truncationWarning(views) {
  const titles = views.filter((view) => view.isPartlyShown).map(({ card }) => titleOf(card));
  if (titles.length === 0) return null;
  return notice('warn', h('strong', {}, `${plural(titles.length, 'request')} ${titles.length === 1 ? 'is' : 'are'} not shown in full:`), titleList(titles));
}

/**
 * @param {CardView[]} ticked
 * @param {number} waiting
 */
function tickedText(ticked, waiting) {
  const blocked = ticked.filter((view) => !view.canApprove).length;
  const partial = ticked.filter((view) => view.canApprove && view.isPartlyShown).length;
  return [`${ticked.length} of ${waiting} ticked`, blocked && `${blocked} cannot be approved`, partial && `${partial} not shown in full`].filter(Boolean).join(' · ');
}

/**
 * Such as "3 done · 1 failed · 2 to decide".
 * @param {CardView[]} views
 */
function stateText(views) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { outcomeText } of views) {
    const state = outcomeText?.label.toLowerCase() ?? 'to decide';
    counts.set(state, (counts.get(state) ?? 0) + 1);
  }
  return Array.from(counts, ([state, count]) => `${count} ${state}`).join(' · ');
}
