// One request. Nothing that happens elsewhere changes its size: news is laid over its buttons.

import { ApiError, api } from '../../lib/api.js';
import { fill, h, uniqueId } from '../../lib/dom.js';
import { relativeTime } from '../../lib/time.js';
import { button } from '../../ui/button.js';
import { icon } from '../../ui/icon.js';
import { errorSlot } from '../../ui/notice.js';
import { verbBadge } from '../../ui/parts.js';
import { askReason, askWindow } from './decisions.js';
import { previewOf } from './preview.js';
import { asksOf } from './request.js';

/** @typedef {import('./request.js').Card} Card */

/** Long enough that a click meant for what was there before does not land on Approve. */
const ARMING_MS = 600;

/**
 * Null if it no longer waits.
 * @param {string} id
 * @returns {Promise<Card | null>}
 */
export const fetchCard = (id) => api.get(`/pending/${id}`).catch((error) => {
  if (error instanceof ApiError && error.status === 404) return null;
  throw error;
});

export class CardView {
  element = h('article', { class: 'card flush request', tabindex: -1, 'aria-labelledby': uniqueId() });
  /** @type {'waiting' | 'changed' | 'settled'} */
  state = 'waiting';
  #body = h('div', { class: 'request-body stack' });
  #actions = h('div', { class: 'row' });
  #news = h('div');
  #errors = errorSlot();
  #arming = 0;
  /** @type {{close(): void} | null} */
  #dialog = null;
  #denying = false;

  /**
   * @param {Card} card
   * @param {() => void} onResize Told when the owner has it redrawn, which moves the cards below.
   */
  constructor(card, onResize) {
    this.card = card;
    this.onResize = onResize;
    fill(this.element, this.#body, h('div', { class: 'request-foot' }, this.#actions, this.#news), this.#errors.element);
    this.#show(card);
  }

  /** Ignores clicks on Approve for a moment, because the card has just appeared or moved. */
  disarm() {
    const approve = this.#actions.firstElementChild;
    approve?.setAttribute('aria-disabled', 'true');
    clearTimeout(this.#arming);
    this.#arming = setTimeout(() => approve?.removeAttribute('aria-disabled'), ARMING_MS);
  }

  markChanged() {
    if (this.state !== 'waiting') return;
    const review = async () => {
      const card = await fetchCard(this.card.pendingId);
      if (!card) return this.settle('No longer waiting');
      if (this.state === 'changed') this.#show(card);
      this.onResize();
      this.element.focus();
    };
    this.#cover('changed', 'warn', icon('warning'), h('span', { class: 'grow' }, 'What this would do has changed.'),
      button('Review again', { onClick: review, errors: this.#errors }));
  }

  /**
   * @param {string} outcome
   * @param {import('../../ui/notice.js').Tone} [tone]
   */
  settle(outcome, tone = 'neutral') {
    this.#cover('settled', tone, icon(tone === 'ok' ? 'check' : 'close'), outcome);
  }

  /**
   * @param {'changed' | 'settled'} state
   * @param {import('../../ui/notice.js').Tone} tone
   * @param {import('../../lib/dom.js').Child[]} content
   */
  #cover(state, tone, ...content) {
    this.state = state;
    this.#closeDialog();
    if (this.element.matches(':focus-within')) this.element.focus({ preventScroll: true });
    this.#body.inert = this.#actions.inert = true;
    fill(this.#news, h('div', { class: `notice ${tone} news`, role: 'status' }, ...content));
  }

  /** A denial holds whatever has changed, so its dialog stays, and with it the reason being typed. */
  #closeDialog() {
    if (this.state === 'settled' || (this.state === 'changed' && !this.#denying)) this.#dialog?.close();
  }

  /** @param {Card} card */
  #show(card) {
    this.card = card;
    this.state = 'waiting';
    this.#body.inert = this.#actions.inert = false;
    const errors = this.#errors;
    const decide = this.#decide.bind(this);
    /** @param {typeof askReason | typeof askWindow} ask */
    const opening = (ask) => async () => {
      this.#dialog = await ask(card, decide);
      this.#denying = ask === askReason;
      this.#closeDialog();
    };
    fill(this.#news);
    fill(this.#body, describe(card, this.element.getAttribute('aria-labelledby')));
    fill(this.#actions,
      button('Approve once', { kind: 'primary', errors, onClick: () => decide({ action: 'approve' }, 'Approved once') }),
      button('Approve for a while…', { errors, onClick: opening(askWindow) }),
      button('Deny…', { errors, onClick: opening(askReason) }));
    this.disarm();
  }

  /** @type {import('./decisions.js').Decide} */
  async #decide(decision, outcome) {
    const { pendingId, revision } = this.card;
    try {
      await api.post(`/pending/${pendingId}`, { ...decision, revision });
      this.settle(outcome, decision.action === 'approve' ? 'ok' : 'neutral');
    } catch (error) {
      const status = error instanceof ApiError && error.status;
      if (status === 409) this.markChanged();
      else if (status !== 404) throw error;
      else if (this.state !== 'settled') this.settle('No longer waiting');
    }
  }
}

/**
 * @param {Card} card
 * @param {string | null} titleId
 */
function describe(card, titleId) {
  const who = h('div', { class: 'who' }, icon('agent'), h('span', { class: 'grow' }, h('strong', {}, card.agentId), ' asks'), relativeTime(card.createdAt));
  const purpose = card.agentPurpose && h('figure', { class: 'purpose' },
    h('figcaption', { class: 'muted small' }, 'In the agent’s own words, which Plexus has not checked'),
    h('blockquote', {}, card.agentPurpose));
  const asks = asksOf(card).map((ask, at) => h('div', { class: 'ask stack' },
    h('div', {},
      h('div', { class: 'row' }, h('h2', { id: at === 0 ? titleId : null }, ask.preview?.summary ?? ask.action), ask.verbs.map(verbBadge)),
      h('p', { class: 'muted small' }, ask.preview && `${ask.action} · `, ask.id)),
    previewOf(ask)));
  return [who, asks, purpose];
}
