import { api, hasStatus, session } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { runBusy, button } from '../ui/button.js';
import { replacePage } from '../ui/dialog.js';
import { field, secretInput } from '../ui/field.js';
import { errorSlot, notice, toasts, withCode } from '../ui/notice.js';
import { copyLine } from '../ui/parts.js';
import { brand } from './frame.js';

const WRONG_KEY = 'That is not the owner key of this Plexus.';
const RUN = 'plexus console';

/** How to sign in, by where the gateway keeps its state. It tells no path to a visitor who has not signed in. */
const HINTS = {
  default: { how: 'Run this in a terminal.', line: RUN, key: 'It is in `~/.plexus/connection-key`.' },
  variable: {
    how: 'Run this in a terminal that has the `PLEXUS_HOME` with which this Plexus was started.',
    line: RUN,
    key: 'It is in `$PLEXUS_HOME/connection-key`.',
  },
  demo: {
    how: 'This is the demo, which has a `plexus` command of its own. Copy that from a line in the demo’s terminal, and run it with `console` after it.',
    line: null,
    key: 'It is in `home/connection-key`, in the folder of that command.',
  },
  unknown: { how: 'Start Plexus if it has stopped, and run this in a terminal.', line: RUN, key: 'It is the file `connection-key` in the state folder.' },
};

/** @param {string} [why] A message that explains why sign-in is needed. */
export function showSignIn(why) {
  const key = secretInput({ placeholder: 'plx_live_…' });
  const submit = button('Sign in', { kind: 'primary', submit: true });
  const errors = errorSlot();
  const [command, keyFile] = [h('div', { class: 'stack' }), h('span')];
  const help = [keyFile, ' This page does not keep it.'];
  const form = h('form', { class: 'stack' }, field('Owner key', key, help), errors.element, submit);
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    runBusy(submit, () => signIn(key.value.trim()), errors);
  });

  document.title = 'Sign in · Plexus';
  const card = h('div', { class: 'card stack' },
    h('h1', {}, 'Sign in'),
    why && notice('accent', why),
    command,
    h('div', { class: 'or muted small' }, 'or'),
    form);
  replacePage(h('main', { class: 'sign-in' }, brand(), card), toasts);
  loadHint().then((hint) => {
    fill(command, h('p', { class: 'muted' }, withCode(hint.how), ' It opens the console, signed in.'), hint.line && copyLine(hint.line));
    fill(keyFile, withCode(hint.key));
  });
}

async function loadHint() {
  /** @type {{stateFolder: keyof typeof HINTS}} */
  const { stateFolder } = await api.get('/console/hint').catch(() => ({ stateFolder: 'unknown' }));
  return HINTS[stateFolder];
}

/** @param {string} key */
async function signIn(key) {
  // Only printable ASCII can be sent in a header.
  if (!/^[!-~]+$/.test(key)) throw new Error(WRONG_KEY);
  await session.begin({ key }).catch((error) => {
    throw hasStatus(error, 401) ? new Error(WRONG_KEY) : error;
  });
}
