// The steps that add Plexus to an agent's client, for each kind of client.

import { api } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { segments } from '../../ui/button.js';
import { withCode } from '../../ui/notice.js';
import { copyLine } from '../../ui/parts.js';

/** @typedef {{kind: 'command' | 'settings', claudeCode: string, codex: string}} Start */
/** @typedef {{call: string, claudeCode: string, codex: string, json: object, start: Start}} ClientSetup */

const CLIENTS = [
  { value: 'claudeCode', label: 'Claude Code' },
  { value: 'codex', label: 'Codex' },
  { value: 'desktop', label: 'Claude Desktop' },
  { value: 'other', label: 'Another client' },
];
const SETTINGS_FILES = { claudeCode: '~/.claude/settings.json', codex: '~/.codex/config.toml' };

/**
 * @param {string} agentId
 * @returns {Promise<ClientSetup>}
 */
export const loadSetup = (agentId) => api.get(`/agents/${encodeURIComponent(agentId)}/setup`);

/**
 * @param {string} agentId Its name may tell which client to show first.
 * @param {ClientSetup} setup
 */
export function clientSteps(agentId, setup) {
  const shown = h('div', { class: 'stack' });
  const show = (/** @type {string} */ client) => fill(shown, client === 'claudeCode' || client === 'codex' ? terminalSteps(client, setup) : configSteps(client === 'desktop', setup));
  const first = ['codex', 'desktop'].find((client) => agentId.toLowerCase().includes(client)) ?? 'claudeCode';
  show(first);
  return h('div', { class: 'stack client-steps' }, h('div', { class: 'row' }, h('p', {}, 'Its client is'), segments('Client', CLIENTS, first, show)), shown);
}

/**
 * @param {string} name
 * @param {string} words
 * @param {string | false} [line]
 */
const step = (name, words, line) => h('div', { class: 'stack tight', role: 'group', 'aria-label': name }, h('p', {}, withCode(words)), line && copyLine(line));

/**
 * @param {'claudeCode' | 'codex'} client
 * @param {ClientSetup} setup
 */
function terminalSteps(client, setup) {
  const start = setup.start.kind === 'command'
    ? 'Then start it in its project’s folder, in a jail that hides the rest.'
    : `Then let its own sandbox keep it out of Plexus’s folders. Merge this into \`${SETTINGS_FILES[client]}\`.`;
  return [step('MCP set-up', 'Add Plexus to it, in a terminal. This holds no secret.', setup[client]), step('Starting the agent', start, setup.start[client])];
}

/**
 * @param {boolean} isDesktop
 * @param {ClientSetup} setup
 */
function configSteps(isDesktop, { json, start }) {
  const where = isDesktop ? 'In Claude Desktop, open Settings, Developer, Edit Config, and merge this into `claude_desktop_config.json`.' : 'Merge this into the client’s JSON config.';
  const canJail = !isDesktop && start.kind === 'command';
  return [
    step('MCP set-up', `${where} It holds no secret.`, JSON.stringify(json, null, 2)),
    step('Starting the agent', `Then quit ${isDesktop ? 'Claude Desktop' : 'the client'} and open it again.${canJail ? ' If it can run commands, start it in a jail, with its own command in place of `CLIENT`.' : ''}`,
      canJail && start.codex.replace(/codex$/, 'CLIENT')),
  ];
}
