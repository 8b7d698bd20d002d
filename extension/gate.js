// Blocks the first page load of a new tab that a driven page may have opened.
//
// An extension hears of a popup only after its request has left, so the rule must be there before.
// It cannot name the opener. It names the tabs that are exempt, and the hosts that start the load.

import { ignore } from './cdp.js';

const RULE_ID = 1;
/** A gesture lets a page open a popup for five seconds. */
const WIDE_MS = 10_000;

export class Gate {
  /** @type {Set<number>} */
  #exempt = new Set();
  /** @type {Set<string>} Those that driven tabs have shown. With none, there is no rule. */
  #hosts = new Set();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #wideUntil;
  #isClosed = false;
  /** The condition that Chrome has, as JSON. */
  #applied = 'null';
  #updated = Promise.resolve();

  static remove() {
    return chrome.declarativeNetRequest.updateSessionRules({ removeRuleIds: [RULE_ID] });
  }

  get isUp() {
    return this.#condition() !== null;
  }

  /** @param {number[]} tabIds */
  exempt(...tabIds) {
    for (const tabId of tabIds) this.#exempt.add(tabId);
    return this.#update();
  }

  /** @param {number} tabId */
  cover(tabId) {
    this.#exempt.delete(tabId);
    return this.#update();
  }

  /** @param {string[]} urls */
  suspect(...urls) {
    for (const url of urls) if (/^https?:/.test(url)) this.#hosts.add(new URL(url).hostname);
    return this.#update();
  }

  /** For a while, blocks whoever starts the load: a sandboxed frame has no host to name. */
  widen() {
    clearTimeout(this.#wideUntil);
    this.#wideUntil = setTimeout(() => {
      this.#wideUntil = undefined;
      this.#update().catch(ignore);
    }, WIDE_MS);
    return this.#update();
  }

  lift() {
    clearTimeout(this.#wideUntil);
    this.#wideUntil = undefined;
    this.#hosts.clear();
    return this.#update();
  }

  async close() {
    this.#isClosed = true;
    await this.lift().catch(ignore);
  }

  /** @returns {chrome.declarativeNetRequest.RuleCondition | null} */
  #condition() {
    const isWide = this.#wideUntil !== undefined;
    if (this.#isClosed || (!isWide && this.#hosts.size === 0)) return null;
    return {
      resourceTypes: ['main_frame'],
      excludedTabIds: [...this.#exempt],
      initiatorDomains: isWide ? undefined : [...this.#hosts],
    };
  }

  /** Resolves once Chrome has the rule as it should be now. */
  #update() {
    this.#updated = this.#updated.catch(ignore).then(async () => {
      const condition = this.#condition();
      const wanted = JSON.stringify(condition);
      if (wanted === this.#applied) return;
      await chrome.declarativeNetRequest.updateSessionRules({
        removeRuleIds: [RULE_ID],
        addRules: condition ? [{ id: RULE_ID, action: { type: 'block' }, condition }] : [],
      });
      this.#applied = wanted;
    });
    return this.#updated;
  }
}
