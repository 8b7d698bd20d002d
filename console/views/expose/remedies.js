// What is wrong with a source, and the button that mends it.

import { fill, h } from '../../lib/dom.js';
import { button } from '../../ui/button.js';
import { dialog } from '../../ui/dialog.js';
import { notice, toast } from '../../ui/notice.js';
import { copyLine } from '../../ui/parts.js';
import { failureSlot, failureView } from './failure.js';
import { editSource, saveSettings } from './forms.js';
import { restartSource, testSource } from './health.js';
import { updatePackage } from './install.js';
import { confirmExposure } from './warnings.js';

/** @typedef {import('../../lib/sources.js').Source} Source */
/** @typedef {(current: () => Source, all: () => Source[], match: string[]) => unknown} Action */

/**
 * The gateway's advice names a command, which each of these buttons stands for. The first that fits is shown.
 * @type {[RegExp, string, Action][]}
 */
const REMEDIES = [
  [/--certificate (\w+)/, 'Review the certificate', (current, _, [, fingerprint]) => acceptCertificate(current(), fingerprint)],
  [/--api-key-stdin|plexus source secret/, 'Enter the key', editSource],
  [/--base-url/, 'Change the address', editSource],
  [/plexus source update/, 'Install it', (current) => updatePackage(current())],
  [/plexus source restart/, 'Try again', (current) => restartSource(current())],
  [/plexus browser install-host/, 'Set up the extension', showExtensionSetup],
  [/^No folder is set|The owner can restore/, 'Choose a folder', editSource],
  [/give its full path/, 'Change the program', editSource],
];

/**
 * Also shows a note on a healthy source.
 * @param {() => Source} current
 * @param {() => Source[]} all
 * @returns {import('../../lib/reconcile.js').Component<Source>}
 */
export function healthNotice(current, all) {
  const element = h('div', { class: 'stack tight' });
  let drawn = '';

  /** @param {Source} source */
  function draw({ status, detail = '', needsSignIn, lacksPermission }) {
    if (needsSignIn) return notice('warn', 'Its server asks you to sign in.');
    const errors = failureSlot();
    const [pattern, label, act] = (status !== 'ok' && REMEDIES.find(([pattern]) => pattern.test(detail))) || [];
    let view;
    if (pattern && label && act) {
      const onClick = () => act(current, all, pattern.exec(detail) ?? []);
      view = failureView(detail.split(/(?<=\.) (?=[A-Z`])/)[0], button(label, { small: true, errors, onClick }));
    } else {
      view = failureView(detail, lacksPermission && button('Check again', { small: true, errors, onClick: () => testSource(current()) }));
    }
    return [notice(status === 'ok' ? 'neutral' : 'warn', view), errors.element];
  }
  return {
    element,
    update(source) {
      const now = source.enabled && source.detail ? `${source.status} ${source.detail}` : '';
      if (now !== drawn) fill(element, now && draw(source));
      drawn = now;
    },
  };
}

/**
 * @param {Source} source
 * @param {string} certificate
 */
function acceptCertificate(source, certificate) {
  async function onSubmit() {
    await saveSettings(source, { certificate });
    toast(`Saved the certificate of ${source.label}.`);
  }
  const warnings = ['Accept it only if you renewed the plugin’s certificate. Whatever has this one will get your API key.'];
  const choices = h('p', {}, 'Its SHA-256 fingerprint is ', h('code', {}, certificate));
  return confirmExposure({ title: `Accept a new certificate for ${source.label}?`, action: 'Accept', warnings, choices, onSubmit });
}

function showExtensionSetup() {
  const body = [h('p', {}, 'Keep Chrome open, with the extension loaded. To set it up, run this once in a terminal. It shows what to load in Chrome.'), copyLine('plexus browser install-host')];
  dialog({ title: 'Set up the extension', body });
}
