// Keeps the native host running, and gives each of its lines to the gateway a browser session.

import { Browser } from './browser.js';
import { join, split } from './parts.js';

const HOST = 'plexus.browser_control';
const RETRY_MS = 2000;

/**
 * The host numbers its lines, and drops what is said late on an old one.
 * @typedef {{ kind: 'opened', line: number } | { kind: 'closed' }
 *   | { kind: 'part', text: string, last: boolean }} FromHost
 */

/** @type {chrome.runtime.Port | undefined} */
let port;
/** @type {Browser | undefined} */
let browser;
/** The last session's clean-up. A stopped service worker may have left some to do. */
let tidied = Browser.reset();

/** @param {string} [trouble] */
function showBadge(trouble) {
  void chrome.action.setBadgeText({ text: trouble ? 'off' : 'on' });
  void chrome.action.setBadgeBackgroundColor({ color: trouble ? '#6e7781' : '#1a7f37' });
  void chrome.action.setTitle({ title: `Plexus: ${trouble ?? 'connected to the gateway'}` });
}

/** @param {string} why */
function endLine(why) {
  const ended = browser;
  browser = undefined;
  if (ended) tidied = ended.close();
  showBadge(why);
}

/**
 * @param {chrome.runtime.Port} host
 * @param {number} line
 */
function startLine(host, line) {
  browser = new Browser(tidied, (message) => {
    if (port !== host) return;
    for (const part of split(JSON.stringify(message))) host.postMessage({ line, ...part });
  });
  showBadge();
}

function connect() {
  if (port) return;
  const host = chrome.runtime.connectNative(HOST);
  port = host;
  let whole = join();
  host.onMessage.addListener((/** @type {FromHost} */ message) => {
    if (message.kind === 'part') {
      const text = whole(message);
      if (text !== undefined) browser?.receive(JSON.parse(text));
      return;
    }
    whole = join();
    endLine('waiting for a gateway in extension mode');
    if (message.kind === 'opened') startLine(host, message.line);
  });
  host.onDisconnect.addListener(() => {
    port = undefined;
    const cause = chrome.runtime.lastError?.message ?? 'The native host ended.';
    endLine(`${cause} Run "plexus browser install-host".`);
    setTimeout(connect, RETRY_MS);
  });
}

// With no port open Chrome stops this worker and its timers. These events start it again.
chrome.alarms.onAlarm.addListener(connect);
chrome.runtime.onStartup.addListener(connect);
chrome.action.onClicked.addListener(connect);
void chrome.alarms.create('connect', { periodInMinutes: 0.5 });
connect();
