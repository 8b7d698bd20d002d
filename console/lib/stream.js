// Reads the gateway's event stream for as long as it is wanted, reconnecting as needed.

import { request } from './api.js';
import { pause } from './time.js';

/** @typedef {{type: string} & Record<string, any>} Notice */

/** The gateway sends a comment every 15 s. */
const SILENCE_MS = 40_000;
const RETRY_MS = { first: 250, most: 3000 };

/**
 * Besides the gateway's notices it tells `connected`, when some may have been missed, and `lost`.
 * @param {(notices: Notice[]) => void} tell
 * @param {AbortSignal} signal
 */
export async function follow(tell, signal) {
  let wait = RETRY_MS.first;
  while (!signal.aborted) {
    const opened = await read(tell, signal);
    if (!opened && !signal.aborted) tell([{ type: 'lost' }]);
    wait = opened ? RETRY_MS.first : Math.min(wait * 2, RETRY_MS.most);
    await pause(wait);
  }
}

/**
 * Reads one connection to its end, and says whether it ever opened.
 * @param {(notices: Notice[]) => void} tell
 * @param {AbortSignal} signal
 */
async function read(tell, signal) {
  const silence = new AbortController();
  const watchdog = () => setTimeout(() => silence.abort(), SILENCE_MS);
  let timer = watchdog();
  let opened = false;
  try {
    const reply = await request('/events?console=1', { signal: AbortSignal.any([signal, silence.signal]) });
    const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();
    opened = true;
    tell([{ type: 'connected' }]);
    let rest = '';
    for (let part; (part = (await reader?.read())?.value) !== undefined; ) {
      clearTimeout(timer);
      timer = watchdog();
      const lines = (rest + part).split('\n');
      rest = lines.pop() ?? '';
      tell(lines.filter((line) => line.startsWith('data:')).map((line) => JSON.parse(line.slice(5))));
    }
  } catch {
    // However it broke, the next attempt shows whether the gateway is gone.
  }
  clearTimeout(timer);
  return opened;
}
