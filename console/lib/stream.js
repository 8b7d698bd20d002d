// Reads the gateway's event stream for as long as it is wanted, reconnecting as needed.

import { request } from './api.js';
import { sleep } from './time.js';

/** @typedef {{type: string} & Record<string, any>} Notice */

/** The gateway sends a comment every 15 s. */
const IDLE_TIMEOUT_MS = 40_000;
const RETRY_MS = { first: 250, most: 3000 };

/**
 * Emits the gateway's notices, plus `connected` after each connect (notices may have been missed) and `lost`.
 * @param {(notices: Notice[]) => void} emit
 * @param {AbortSignal} signal
 */
export async function followEvents(emit, signal) {
  let wait = RETRY_MS.first;
  while (!signal.aborted) {
    const opened = await read(emit, signal);
    if (!opened && !signal.aborted) emit([{ type: 'lost' }]);
    wait = opened ? RETRY_MS.first : Math.min(wait * 2, RETRY_MS.most);
    await sleep(wait);
  }
}

/**
 * Reads one connection to its end, and returns whether it opened.
 * @param {(notices: Notice[]) => void} emit
 * @param {AbortSignal} signal
 */
async function read(emit, signal) {
  const silence = new AbortController();
  const watchdog = () => setTimeout(() => silence.abort(), IDLE_TIMEOUT_MS);
  let timer = watchdog();
  let opened = false;
  try {
    const reply = await request('/events?console=1', { signal: AbortSignal.any([signal, silence.signal]) });
    opened = true;
    emit([{ type: 'connected' }]);
    for await (const notices of eventsOf(reply)) {
      clearTimeout(timer);
      timer = watchdog();
      emit(notices);
    }
  } catch {
    // However it broke, the next attempt shows whether the gateway is gone.
  }
  clearTimeout(timer);
  return opened;
}

/**
 * Yields the events in each chunk of a stream. A chunk may have none.
 * @param {Response} reply
 * @returns {AsyncGenerator<any[]>}
 */
export async function* eventsOf(reply) {
  const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let part; (part = (await reader?.read())?.value) !== undefined; ) {
    const lines = (rest + part).split('\n');
    rest = lines.pop() ?? '';
    yield lines.filter((line) => line.startsWith('data:')).map((line) => JSON.parse(line.slice(5)));
  }
}
