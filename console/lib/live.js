// Live updates. A browser allows six connections to an origin, so one tab reads the stream for all.

import { ApiError, hasStatus } from './api.js';
import { followEvents } from './stream.js';
import { sleep } from './time.js';

/** @typedef {import('./stream.js').Notice} Notice */

const NAME = 'plexus.events';
const THROTTLE_MS = 150;
const RETRY_MS = 3000;

/** @type {Set<(notice: Notice) => void>} */
const listeners = new Set();

/** @param {Notice[]} notices */
function deliver(notices) {
  for (const notice of notices) for (const listener of listeners) listener(notice);
}

/** @param {AbortSignal} signal */
export function connect(signal) {
  const tabs = new BroadcastChannel(NAME);
  tabs.onmessage = ({ data }) => deliver(data);
  signal.addEventListener('abort', () => tabs.close());
  /** @param {Notice[]} notices */
  const emit = (notices) => {
    if (signal.aborted) return;
    tabs.postMessage(notices);
    deliver(notices);
  };
  navigator.locks.request(NAME, { signal }, () => followEvents(emit, signal)).catch((error) => {
    if (!signal.aborted) throw error;
  });
}

/**
 * @param {(notice: Notice) => void} listener
 * @param {AbortSignal} signal
 */
export function listen(listener, signal) {
  if (signal.aborted) return;
  listeners.add(listener);
  signal.addEventListener('abort', () => listeners.delete(listener));
}

/**
 * Runs `load` now, after each of these notices and after a reconnection, never twice at once.
 * A load that fails is shown in `errors` and tried again.
 * @param {string[] | ((notice: Notice) => boolean)} wanted Notice types, or a predicate.
 * @param {() => Promise<unknown>} load
 * @param {{signal: AbortSignal, errors?: import('../ui/notice.js').ErrorSlot, throttleMs?: number}} options
 * @returns {() => Promise<void>} Loads again, and resolves when that is done.
 */
export function watch(wanted, load, { signal, errors, throttleMs = THROTTLE_MS }) {
  let last = Promise.resolve();
  let queued = false;
  let startedAt = -Infinity;
  let retry = 0;

  async function run() {
    await sleep(startedAt + throttleMs - performance.now());
    queued = false;
    clearTimeout(retry);
    if (signal.aborted) return;
    startedAt = performance.now();
    try {
      await load();
      errors?.clear();
    } catch (error) {
      if (!(error instanceof ApiError)) reportError(error);
      // The disconnected banner already reports an unreachable gateway.
      if (!hasStatus(error, 0)) errors?.show(error);
      retry = setTimeout(refresh, RETRY_MS);
    }
  }

  function refresh() {
    if (!queued) last = last.then(run);
    queued = true;
    return last;
  }

  listen((notice) => {
    if (notice.type === 'connected' || (Array.isArray(wanted) ? wanted.includes(notice.type) : wanted(notice))) refresh();
  }, signal);
  refresh();
  return refresh;
}
