// One request, from its arrival until the owner has seen how it ended.

import { api, hasStatus, query } from '../../lib/api.js';
import { fill, h, uniqueId } from '../../lib/dom.js';
import { fillIfChanged, showIf } from '../../lib/reconcile.js';
import { button } from '../../ui/button.js';
import { ClickGuard } from '../../ui/click-guard.js';
import { dialog } from '../../ui/dialog.js';
import { icon } from '../../ui/icon.js';
import { errorSlot, toast, withCode } from '../../ui/notice.js';
import { badge } from '../../ui/parts.js';
import { describe, earlierNotice, obstacleNotice, siteAndLength, waitingText } from './content.js';
import { openDenyDialog } from './deny-dialog.js';
import { isUnderWay, needsAttention, outcomeText } from './outcome.js';
import { isPartlyShown } from './preview.js';
import { alwaysAsks, lacksPreview, titleOf } from './request.js';
import { decidedRequests } from './title-list.js';
import { openWindowDialog } from './window-dialog.js';

/** @typedef {import('./request.js').Card} Card */
/** @typedef {import('./outcome.js').Outcome} Outcome */

/** These obstacles clear by themselves, so the card keeps its usual buttons. */
const TEMPORARY = ['preview_pending', 'paused'];
const RETRYABLE = ['preview_failed', 'cannot_run'];
/** @type {ReturnType<typeof outcomeText>} */
const REVISED = { label: 'What this would do has changed', tone: 'warn', icon: 'warning' };

export class CardView {
  /** @type {Outcome | null} Null while it waits. */
  outcome = null;
  wasApproved = false;
  /** How the owner approved it on this page, if that was for a while. */
  approvalNote = '';
  /** @type {Card | null} A newer revision, which the owner has yet to review. */
  #revised = null;
  #inGroup = false;
  #compact = false;
  /** @type {{close(): void, denies: boolean} | null} */
  #dialog = null;

  #titleId = uniqueId();
  #errors = errorSlot();
  #tick = h('input', { type: 'checkbox', class: 'tick', hidden: true });
  #heading = h('div', { class: 'grow' });
  #status = h('span', { class: 'request-status' });
  #alerts = h('div', { class: 'stack tight request-alerts' });
  #body = h('div', { class: 'request-body stack' });
  #waiting = h('p', { class: 'muted small request-waiting' });
  #siteTerms = h('p', { class: 'muted small site-terms', id: uniqueId() });
  #result = h('div', { class: 'request-result', role: 'status' });
  #expand = button('Full card', { kind: 'quiet', icon: 'chevron', iconOnly: true, onClick: () => this.list.change(() => this.#setCompact(!this.#compact)) });
  #approve = button('Approve once', { kind: 'primary', errors: this.#errors, onClick: () => this.#decide(this.card, { action: 'approve' }) });
  #allowSite = button('Allow this site', { errors: this.#errors, onClick: () => (this.#compact ? this.#confirmSite() : this.#approveForSite(this.card)) });
  #approveWindow = button('Approve for a while…', { errors: this.#errors, onClick: () => this.#openDialog(false) });
  #retry = button('Try again', { icon: 'restart', errors: this.#errors, onClick: () => this.#previewAgain() });
  #deny = button('Deny…', { errors: this.#errors, onClick: () => this.#openDialog(true) });
  #review = button('Review again', { onClick: () => this.list.change(() => this.#revised && this.#replace(this.#revised)) });
  #dismiss = button('Dismiss', { onClick: () => this.list.remove([this]) });
  #seeChange = h('a', { class: 'button', hidden: true }, 'See it in Changes');
  #actions = h('div', { class: 'row request-actions' }, this.#approve, this.#allowSite, this.#approveWindow, this.#retry, this.#deny);
  #banner = h('div', {}, this.#result, this.#review, this.#seeChange, this.#dismiss);
  #foot = h('div', { class: 'request-foot' }, this.#actions, this.#banner);
  #tickGuard = new ClickGuard([this.#tick], () => this.list.updateBar(this));

  approveGuard = new ClickGuard([this.#approve, this.#allowSite]);
  element = h('article', { class: 'request', tabindex: -1, 'aria-labelledby': this.#titleId },
    h('div', { class: 'request-main' },
      h('div', { class: 'request-head' }, this.#tick, this.#heading, this.#status, this.#expand), this.#alerts, this.#body, this.#waiting, this.#siteTerms),
    this.#foot, this.#errors.element);

  /**
   * Nothing is drawn until `setInGroup`, which chooses the full or compact layout.
   * @param {Card} card
   * @param {import('./list.js').RequestList} list
   */
  constructor(card, list) {
    this.card = card;
    this.list = list;
    this.#allowSite.classList.add('allow-site');
    this.#allowSite.setAttribute('aria-describedby', this.#siteTerms.id);
    this.#tick.addEventListener('click', (event) => this.canTick || event.preventDefault());
    this.#tick.addEventListener('change', () => list.updateBar(this));
    this.#restartGuards();
  }

  get canApprove() {
    return !this.outcome && !this.#revised && !this.card.obstacle;
  }

  /** False just after it arrives or changes, when the owner cannot have read it. */
  get canTick() {
    return !this.outcome && this.#tickGuard.isReady;
  }

  get ticked() {
    return this.#tick.checked;
  }

  set ticked(on) {
    this.#tick.checked = on;
  }

  get isPartlyShown() {
    return isPartlyShown(this.#body);
  }

  get hasEnded() {
    return this.outcome !== null && !isUnderWay(this.outcome);
  }

  get needsAttention() {
    return this.outcome !== null && needsAttention(this.outcome, this.wasApproved);
  }

  /** Whether it has ended without needing attention, and so is removed automatically. */
  get canLeave() {
    return this.hasEnded && !this.needsAttention;
  }

  get outcomeText() {
    return this.outcome && outcomeText(this.outcome, this.card, this.wasApproved);
  }

  /** The highest revision that the page has, drawn or not. */
  get knownRevision() {
    return (this.#revised ?? this.card).revision;
  }

  /** @param {boolean} inGroup Whether its agent has other cards. */
  setInGroup(inGroup) {
    if (inGroup === this.#inGroup && this.#body.hasChildNodes()) return;
    this.#inGroup = inGroup;
    this.ticked = false;
    // A card that the owner is using keeps its layout.
    const inUse = this.#dialog !== null || this.element.matches(':hover, :focus-within');
    this.#setCompact(inGroup && this.card.scopes.length === 1 && !inUse);
  }

  /** @param {Card} latest Brief, unless its revision is above `knownRevision`. */
  update(latest) {
    if (this.outcome) return;
    if (latest.revision > this.knownRevision) {
      if (lacksPreview(this.card)) return this.#replace(latest);
      this.#revised = latest;
      this.ticked = false;
      this.#render();
    }
    const { agentWaiting, obstacle, earlier } = latest;
    const before = this.card;
    if (JSON.stringify([agentWaiting, obstacle, earlier]) === JSON.stringify([before.agentWaiting, before.obstacle, before.earlier])) return;
    this.card = { ...before, agentWaiting, obstacle, earlier };
    if (this.#revised) this.#revised = { ...this.#revised, agentWaiting, obstacle, earlier };
    if (before.obstacle && !obstacle) this.#restartGuards();
    this.#render();
  }

  /** @param {Outcome} outcome */
  setOutcome(outcome) {
    if (outcome.state === 'waiting') return;
    this.wasApproved ||= isUnderWay(outcome);
    // Replies can arrive out of order, so a final outcome is never overwritten.
    if (!this.hasEnded) this.outcome = outcome;
    this.ticked = false;
    this.#errors.clear();
    this.#render();
  }

  /** @param {string} auditId Of the call, whose change can be undone. */
  linkToChange(auditId) {
    this.#seeChange.href = `#/changes?${query({ auditId })}`;
    // Otherwise a later render shows it. Hundreds of compact cards may end at once.
    if (this.hasEnded && !this.#foot.hidden) this.list.change(() => this.#render());
  }

  /** Clears the tick too: one set earlier is not consent to what the card shows now. */
  #restartGuards() {
    this.ticked = false;
    this.#tickGuard.restart();
    this.approveGuard.restart();
  }

  /** @param {Card} card */
  #replace(card) {
    this.card = card;
    this.#revised = null;
    this.#restartGuards();
    this.#setCompact(this.#compact);
  }

  /** @param {boolean} compact */
  #setCompact(compact) {
    this.#compact = compact;
    const { heading, body } = describe(this.card, this.#titleId, compact);
    fill(this.#heading, heading);
    fill(this.#body, ...body);
    const offer = this.card.siteOffer;
    fill(this.#allowSite, offer && `Allow ${siteAndLength(offer)}${compact ? '…' : ''}`);
    fill(this.#siteTerms, offer && `Allowing the site runs this and the agent’s other requests there, with no more cards. ${offer.terms}`);
    this.#tick.ariaLabel = `Tick: ${titleOf(this.card)}`;
    this.#render();
  }

  #render() {
    const { card, outcome, outcomeText } = this;
    const obstacle = outcome ? undefined : card.obstacle;
    const needsChoice = obstacle !== undefined && !TEMPORARY.includes(obstacle.code);
    const banner = outcomeText ?? (this.#revised && REVISED);
    const needsReview = banner === REVISED;

    // First, since it gives the focus back to a button that may be about to go.
    this.#closeStaleDialog();
    this.element.classList.toggle('compact', this.#compact);
    this.#expand.ariaExpanded = String(!this.#compact);
    showIf(this.#expand, this.#inGroup && card.scopes.length === 1);
    showIf(this.#tick, this.#inGroup);
    showIf(this.#status, this.#compact);
    showIf(this.#waiting, !this.#compact);
    fillIfChanged(this.#status, outcomeText ? badge(outcomeText.label, outcomeText.tone) : card.agentWaiting ? 'Agent waiting' : 'Agent not waiting');
    if (!outcome) {
      fillIfChanged(this.#alerts, obstacle && obstacleNotice(obstacle), card.earlier && earlierNotice(card.earlier));
      fillIfChanged(this.#waiting, waitingText(card));
    } else if (!this.canLeave) fill(this.#alerts);

    this.#tickGuard.setBlocked(outcome !== null);
    this.approveGuard.setBlocked(obstacle !== undefined);
    this.#approveWindow.ariaDisabled = obstacle ? 'true' : null;
    // Once it has ended, the hidden buttons keep their layout, so that the card keeps its height.
    if (!outcome) {
      showIf(this.#approve, !needsChoice);
      showIf(this.#approveWindow, !needsChoice && !alwaysAsks(card));
      showIf(this.#allowSite, !needsChoice && card.siteOffer);
      showIf(this.#retry, obstacle && RETRYABLE.includes(obstacle.code));
    }
    showIf(this.#siteTerms, !this.#compact && card.siteOffer && !this.#allowSite.hidden);
    showIf(this.#review, needsReview);
    showIf(this.#seeChange, this.hasEnded && this.#seeChange.hasAttribute('href'));
    showIf(this.#dismiss, this.needsAttention);
    showIf(this.#foot, !this.#compact || !this.#allowSite.hidden || needsChoice || needsReview || this.needsAttention || (this.canLeave && !this.#foot.hidden));
    this.#showBanner(banner);
  }

  /** @param {ReturnType<typeof outcomeText> | null} banner Overlays the buttons. */
  #showBanner(banner) {
    const dims = banner === REVISED || this.canLeave;
    const losesFocus = (banner && this.#actions.matches(':focus-within')) || (dims && this.#body.matches(':focus-within'));
    if (losesFocus) this.element.focus({ preventScroll: true });
    this.#actions.inert = this.#waiting.inert = this.#siteTerms.inert = banner !== null;
    this.#body.inert = this.#alerts.inert = dims;
    this.#banner.className = banner ? `notice ${banner.tone} outcome-banner` : 'no-outcome-banner';
    fillIfChanged(this.#result, banner && [icon(banner.icon), h('div', { class: 'grow' },
      h('strong', {}, `${banner.label}.`), banner.more && ` ${banner.more}`,
      banner.cause && [' ', h('bdi', {}, withCode(banner.cause))], this.approvalNote && ` ${this.approvalNote}`)]);
  }

  /** A denial is valid for any revision, so its dialog stays open and keeps the reason being typed. */
  #closeStaleDialog() {
    if (this.outcome || (!this.canApprove && !this.#dialog?.denies)) this.#dialog?.close();
  }

  /** @param {boolean} denies */
  async #openDialog(denies) {
    const { card, list } = this;
    const decide = this.#decide.bind(this, card);
    this.#track(denies ? openDenyDialog([card], decide) : await openWindowDialog([card], decide, list), denies);
  }

  /**
   * @param {ReturnType<typeof dialog>} opened
   * @param {boolean} denies
   */
  #track({ close, closed }, denies) {
    this.#dialog = { close, denies };
    closed.then(() => (this.#dialog = null));
    this.#closeStaleDialog();
  }

  /**
   * @param {Card} shown
   * @param {import('./list.js').Decision} decision
   * @param {string} [note]
   */
  async #decide(shown, decision, note) {
    try {
      await this.list.decide([shown], decision, note);
    } catch (error) {
      // The list has loaded again, and the card itself may now say why.
      const isStale = hasStatus(error, 404, 409);
      const isExplained = this.outcome || (decision.action === 'approve' && !this.canApprove);
      if (!isStale || !isExplained) throw error;
    }
  }

  /** A compact card has no room for the terms. */
  #confirmSite() {
    const { card } = this;
    if (!card.siteOffer) return;
    const body = [decidedRequests([card]), h('p', {}, this.#siteTerms.textContent)];
    this.#track(dialog({ title: `Allow ${siteAndLength(card.siteOffer)}?`, body, action: 'Allow', onSubmit: () => this.#approveForSite(card) }), false);
  }

  /** @param {Card} card */
  async #approveForSite(card) {
    if (card.siteOffer) await this.#decide(card, { action: 'approve', site: true }, `Allowed ${siteAndLength(card.siteOffer)}.`);
  }

  async #previewAgain() {
    await api.post('/previews', { pendingIds: [this.card.pendingId] });
    await this.list.refresh();
    if (!this.outcome && RETRYABLE.includes(this.card.obstacle?.code ?? '')) toast('It still cannot run.', 'warn');
  }
}
