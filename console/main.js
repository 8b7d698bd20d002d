// Shows the console if there is a session, and otherwise the sign-in page.

import { showFrame } from './frame/frame.js';
import { showSignIn } from './frame/sign-in.js';
import { applyTheme } from './frame/theme.js';
import { hasStatus, messageOf, session } from './lib/api.js';
import { RELYING_PARTY } from './lib/passkeys.js';

const LINK = '#code=';

/** @type {AbortController | null} */
let frame = null;

/** @param {string} [why] */
function show(why) {
  if (!session.exists()) {
    showSignIn(why ?? (frame ? 'You are signed out.' : undefined));
    frame?.abort();
    frame = null;
  } else if (!frame) {
    frame = new AbortController();
    showFrame(frame.signal);
  }
}

/** Signs in with the one-time code in the URL, after removing it from the history. */
async function followLink() {
  const code = location.hash.slice(LINK.length);
  history.replaceState(null, '', location.pathname);
  frame?.abort();
  frame = null;
  try {
    await session.begin({ code });
  } catch (error) {
    const refused = hasStatus(error, 401);
    show(refused ? 'That link has expired or was already used.' : messageOf(error));
  }
}

function start() {
  applyTheme();
  addEventListener('storage', applyTheme);
  session.onChange(() => show());
  addEventListener('hashchange', () => location.hash.startsWith(LINK) && followLink());
  if (location.hash.startsWith(LINK)) followLink();
  else show();
}

// Passkeys do not work at an address, and each origin would need a sign-in of its own.
if (location.hostname === RELYING_PARTY) start();
else location.replace(Object.assign(new URL(location.href), { hostname: RELYING_PARTY }));
