// Tells the popups of driven tabs from the owner's new tabs, and repeats what the gate blocked:
// a popup's load under the gateway's eyes, and the owner's as it was.

import { ignore, listen } from './cdp.js';

/** @import { Gate } from './gate.js' */
/** @import { Sessions } from './sessions.js' */
/** @import { Targets } from './targets.js' */

const BLOCKED = 'net::ERR_BLOCKED_BY_CLIENT';

export class Popups {
  #gate;
  #sessions;
  #targets;
  /** @type {Set<number>} Tabs with a session, and their popups. */
  #driven = new Set();
  /** @type {Set<number>} Popups that only the gate stops so far. */
  #held = new Set();
  /** @type {Set<number>} Tabs that have been told apart. */
  #sorted = new Set();
  /** @type {Set<number>} The owner's new tabs, whose first load the gate may catch. */
  #bystanders = new Set();
  #seeded;

  /**
   * @param {Gate} gate
   * @param {Sessions} sessions
   * @param {Targets} targets
   * @param {AbortSignal} signal
   */
  constructor(gate, sessions, targets, signal) {
    this.#gate = gate;
    this.#sessions = sessions;
    this.#targets = targets;
    this.#seeded = this.#seed();
    const { webNavigation, tabs } = chrome;
    // This comes before any other news of the tab's navigation. `openerTabId` would not do:
    // it names whichever tab was in front.
    listen(webNavigation.onCreatedNavigationTarget, signal, ({ tabId, sourceTabId }) => {
      if (this.#driven.has(sourceTabId)) this.#hold(tabId, sourceTabId);
      else this.#pass(tabId);
    });
    listen(webNavigation.onBeforeNavigate, signal, ({ tabId, frameId, url }) => {
      if (frameId === 0) this.#pass(tabId);
      if (this.#driven.has(tabId)) gate.suspect(url).catch(ignore);
    });
    listen(webNavigation.onCommitted, signal, ({ tabId, frameId, url }) => {
      if (frameId === 0 && url !== 'about:blank') this.#bystanders.delete(tabId);
      if (this.#driven.has(tabId)) gate.suspect(url).catch(ignore);
    });
    listen(webNavigation.onErrorOccurred, signal, ({ tabId, frameId, error }) => {
      if (frameId === 0 && error === BLOCKED) this.#repeat(tabId).catch(ignore);
    });
    listen(tabs.onReplaced, signal, (tabId) => this.#pass(tabId));
    listen(tabs.onRemoved, signal, (tabId) => {
      for (const set of [this.#held, this.#sorted, this.#bystanders]) set.delete(tabId);
      this.forget(tabId);
      gate.cover(tabId).catch(ignore);
    });
  }

  /**
   * Holds this tab's popups from now on.
   * @param {number} tabId
   */
  async watch(tabId) {
    await this.#seeded;
    this.#pass(tabId);
    this.#bystanders.delete(tabId);
    this.#driven.add(tabId);
    const frames = (await chrome.webNavigation.getAllFrames({ tabId })) ?? [];
    await this.#gate.suspect(...frames.map(({ url }) => url));
  }

  /** @param {number} tabId */
  forget(tabId) {
    if (this.#held.has(tabId)) return;
    if (this.#driven.delete(tabId) && this.#driven.size === 0) this.#gate.lift().catch(ignore);
  }

  /**
   * Hands a held popup from the gate to Fetch. False if it was not held.
   * @param {number} tabId
   */
  async release(tabId) {
    if (!this.#held.has(tabId)) return false;
    // The gateway must know the opener before it is asked about a request.
    await this.#targets.refresh();
    await this.#sessions.intercept(tabId);
    // Fetch does not see a load that began before it.
    await chrome.debugger.sendCommand({ tabId }, 'Page.stopLoading');
    if (!this.#held.delete(tabId)) return false;
    await this.#gate.exempt(tabId);
    return true;
  }

  async #seed() {
    const open = (await chrome.tabs.query({})).flatMap(({ id }) => id ?? []);
    for (const tabId of open) this.#sorted.add(tabId);
    await this.#gate.exempt(...open);
  }

  /**
   * @param {number} tabId
   * @param {number} openerTabId
   */
  #hold(tabId, openerTabId) {
    for (const set of [this.#driven, this.#held, this.#sorted]) set.add(tabId);
    this.#targets.noteOpener(tabId, openerTabId);
    this.#gate.cover(tabId).catch(ignore);
  }

  /** @param {number} tabId */
  #pass(tabId) {
    if (this.#sorted.has(tabId)) return;
    this.#sorted.add(tabId);
    if (this.#gate.isUp) this.#bystanders.add(tabId);
    this.#gate.exempt(tabId).catch(ignore);
  }

  /** @param {number} tabId */
  async #repeat(tabId) {
    if (this.#bystanders.delete(tabId)) {
      await this.#gate.exempt(tabId);
      await chrome.tabs.reload(tabId);
    } else if (await this.release(tabId)) {
      // This reload keeps the opener and the referrer, and posts a form again without a prompt.
      await chrome.debugger.sendCommand({ tabId }, 'Page.reload');
    }
  }
}
