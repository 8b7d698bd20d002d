// One server that an import would add, with what it would be given.

import { h } from '../../lib/dom.js';
import { checkbox } from '../../ui/field.js';
import { withCode } from '../../ui/notice.js';
import { commandText } from '../expose/labels.js';

/** @typedef {{key: string, file: string, removal: string[]}} Entry */

/**
 * @typedef {object} Proposal
 * @property {string} id
 * @property {Entry[]} entries
 * @property {string[]} command
 * @property {string | null} address
 * @property {string | null} package
 * @property {string[]} secrets
 * @property {string[]} variables
 * @property {{path: string, setting: string, reason: string, isGuess: boolean}[]} folders
 * @property {string[]} domains
 * @property {{only: string[] | null, off: string[]}} tools
 * @property {string[]} notes
 * @property {string} digest
 */

/** @param {Proposal} proposal */
export function proposalView(proposal) {
  const { id, command: [command, ...args], address, secrets, variables, domains, tools, notes } = proposal;
  const box = checkbox(h('strong', {}, id), { checked: true }, `From ${proposal.entries.map(({ file }) => file).join(' and ')}`);
  const folders = proposal.folders.map(({ path, setting, reason, isGuess }) => (
    { path, ...checkbox(`${setting === 'read' ? 'Read' : 'Read and change'} ${path}`, { checked: !isGuess }, `It ${reason}.`) }));
  /** @type {[string, import('../../lib/dom.js').Child][]} */
  const facts = [
    ['Runs', command && h('code', {}, commandText({ command, args }))],
    ['Connects to', address],
    ['Installs', proposal.package],
    ['Secrets', secrets.join(', ')],
    [address ? 'Headers' : 'Variables', variables.join(', ')],
    ['Reaches', !address && (domains.join(', ') || 'No host, until you allow one')],
    ['Only tools', tools.only?.join(', ')],
    ['Tools off', tools.off.join(', ')],
  ];
  const details = h('div', { class: 'import-details stack tight' },
    h('dl', { class: 'facts' }, facts.filter(([, value]) => value).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)])),
    folders.map(({ element }) => element),
    notes.map((note) => h('p', { class: 'muted small' }, withCode(note))));
  return {
    proposal,
    element: h('li', {}, h('div', { class: 'stack tight', role: 'group', 'aria-label': id }, box.element, details)),
    isChosen: () => box.input.checked,
    folders: () => folders.filter(({ input }) => input.checked).map(({ path }) => path),
  };
}
