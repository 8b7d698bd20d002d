// The hosts that a source's program was kept from, each with a button that allows it.

import { h } from '../../lib/dom.js';
import { keyedList, showIf } from '../../lib/reconcile.js';
import { button } from '../../ui/button.js';
import { toast } from '../../ui/notice.js';
import { saveSettings } from './forms.js';
import { domainText } from './labels.js';
import { confirmExposure, domainWarnings, endedBy } from './warnings.js';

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
  const allow = entry ? button('Allow', { small: true, onClick: () => void confirmHost(entry, REASONS[reason], current) }) : null;
  if (allow) allow.ariaLabel = `Allow ${domainText(origin)}`;
  return { element: h('li', { class: 'item' }, words, allow), update() {} };
}

/**
 * @param {string} entry
 * @param {string | undefined} reason
 * @param {() => Source} current
 */
function confirmHost(entry, reason, current) {
  const { label, kind } = current();
  async function onSubmit() {
    await saveSettings(current(), { domains: [...(current().values.domains ?? []), entry] });
    toast(`${label} may now reach ${domainText(entry)}.`);
  }
  const warnings = [...domainWarnings([], [entry]), ...(reason ? [reason] : [])];
  const note = 'The program chose this host. Allow it only if you know why it is needed.';
  return confirmExposure({ title: `Let ${label} reach ${domainText(entry)}?`, action: 'Allow', warnings, note, ends: endedBy(kind, { domains: [] }), onSubmit });
}
