// The hosts that a source's program was kept from, each with a button that allows it.

import { h } from '../../lib/dom.js';
import { keyedList, showIf } from '../../lib/reconcile.js';
import { button } from '../../ui/button.js';
import { errorSlot, toast } from '../../ui/notice.js';
import { purposeFor, saveSettings } from './forms.js';
import { domainText } from './labels.js';
import { previewEdit } from './preview.js';
import { confirmExposure, domainWarnings } from './warnings.js';

/** @typedef {import('../../lib/sources.js').RefusedHost} RefusedHost */
/** @typedef {import('../../lib/sources.js').Source} Source */

/** @type {Record<string, string>} */
const REASONS = { private_address: 'It is on this computer or its network.', gateway_port: 'This is the port of Plexus itself.' };

/**
 * @param {() => Source} current
 * @returns {import('../../lib/reconcile.js').Component<Source>}
 */
export function refusedHostsPanel(current) {
  const list = h('ul', { class: 'items' });
  const show = keyedList(list, ({ origin, reason, entry }) => `${origin} ${reason} ${entry}`, (/** @type {RefusedHost} */ host) => hostRow(host, current));
  const element = h('div', { class: 'panel' }, h('h4', {}, 'Refused hosts'), list);
  return {
    element,
    update({ refusedHosts = [] }) {
      // In a fixed order, so that a new refusal moves few rows under the pointer.
      show([...refusedHosts].sort((a, b) => a.origin.localeCompare(b.origin)));
      showIf(element, refusedHosts.length > 0);
    },
  };
}

/**
 * @param {RefusedHost} host
 * @param {() => Source} current
 */
function hostRow({ origin, reason, entry }, current) {
  const words = h('span', { class: 'grow' }, h('code', {}, domainText(origin)), REASONS[reason] && h('p', { class: 'muted small' }, REASONS[reason]));
  const errors = errorSlot();
  const allow = entry ? button('Allow', { small: true, errors, onClick: () => confirmHost(entry, REASONS[reason], current) }) : null;
  if (allow) allow.ariaLabel = `Allow ${domainText(origin)}`;
  return { element: h('li', { class: 'switch-row stack tight' }, h('div', { class: 'item' }, words, allow), errors.element), update() {} };
}

/**
 * @param {string} entry
 * @param {string | undefined} reason
 * @param {() => Source} current
 */
async function confirmHost(entry, reason, current) {
  const { id, label, kind } = current();
  const withEntry = () => ({ domains: [...(current().values.domains ?? []), entry] });
  const { ends, exactHosts } = await previewEdit(kind, { id, route: withEntry() }, purposeFor(current()));
  async function onSubmit() {
    await saveSettings(current(), withEntry());
    toast(`${label} may now reach ${domainText(entry)}.`);
  }
  const warnings = [...domainWarnings([], [entry], exactHosts.domains), ...(reason ? [reason] : [])];
  const note = 'The program chose this host. Allow it only if you know why it is needed.';
  return confirmExposure({ title: `Let ${label} reach ${domainText(entry)}?`, action: 'Allow', warnings, note, ends, onSubmit });
}
