// Display text for kinds, settings and their values. One that is not listed is shown by its own name.

import { Cancelled, messageOf } from '../../lib/api.js';
import { h } from '../../lib/dom.js';

/** @typedef {import('../../lib/sources.js').Setting} Setting */

/** @type {Record<string, string>} */
const SETTINGS = {
  args: 'Arguments',
  authorizedDir: 'Folder',
  baseUrl: 'Address',
  certificate: 'Certificate',
  clientId: 'Client id',
  command: 'Program',
  domains: 'Allowed domains',
  env: 'Variables',
  headers: 'Headers',
  mode: 'Browser',
  network: 'Network',
  origins: 'Allowed domains',
  passwords: 'Passwords',
  path: 'Folder',
  read: 'Folders to read',
  realLaunch: 'Real launch',
  secretRef: 'API key',
  trustedOrigins: 'Trusted domains',
  uploadDir: 'Upload folder',
  url: 'Address',
  vaultPath: 'Vault folder',
  write: 'Folders to change',
};

/**
 * In place of the gateway's help, which is written for the command line.
 * @type {Record<string, string>}
 */
const HELP = {
  certificate: 'The SHA-256 fingerprint of the plugin’s certificate. Leave it empty to save the first one that Plexus meets',
  domains: 'The hosts that it may reach. A bare domain such as example.com means https, so write http://localhost:3000 for a local server',
  origins: 'With none, the separate Chrome may open any website, and your own Chrome none. A bare domain such as example.com means https',
};

/** @type {Record<string, {label: string, help?: string}>} */
const CHOICES = {
  launch: { label: 'A separate, empty Chrome', help: 'It has none of your logins.' },
  attach: { label: 'Your Chrome, by remote debugging', help: 'Turn that on at chrome://inspect/#remote-debugging.' },
  extension: { label: 'Your Chrome, by the extension', help: 'Set it up with “plexus browser install-host”.' },
};

/** @type {Record<string, string>} */
export const KIND_HELP = {
  mcp: 'Run a stdio MCP server in a sandbox, and offer its tools.',
  'obsidian-edit': 'Edit, move and delete notes, with undo. Needs no plugin. Add the vault too, for reading.',
  'obsidian-fs': 'Read and search your notes. Needs no plugin. You can switch on editing afterwards.',
  'obsidian-rest': 'Read and write notes through Obsidian’s Local REST API plugin.',
  remote: 'Offer the tools of a server at a web address, with a key or a sign-in.',
  'workspace-dir': 'Read, edit, move and delete the files in one folder, with undo.',
};

/** @param {Setting} setting */
export const settingLabel = ({ key }) => SETTINGS[key] ?? key;

/** @param {Setting} setting */
export const settingHelp = ({ key, help }) => `${HELP[key] ?? help}.`;

/**
 * Replaces setting keys in the gateway's error with the labels that the form shows.
 * @param {import('../../lib/sources.js').Kind} kind
 * @param {Promise<any>} sent
 */
export async function withFormLabels(kind, sent) {
  try {
    return await sent;
  } catch (cause) {
    if (cause instanceof Cancelled) throw cause;
    const message = kind.settings.reduce((text, setting) => text.replace(`\`${setting.key}\``, settingLabel(setting)), messageOf(cause));
    throw new Error(message, { cause });
  }
}

/**
 * As the owner would type it: a bare domain means https. An address, `localhost` or an unusual port keeps its scheme,
 * since people take that for http.
 * @param {string} origin
 */
export const domainText = (origin) => origin.replace(/^https:\/\/(?=[^:[]*\.[a-z][^.:]*(:443)?$)/, '');

/**
 * A word with a space or a sign is quoted, so that it shows where each one ends.
 * @param {import('../../lib/sources.js').Values} values
 */
export const commandText = ({ command, args = [] }) => [command, ...args].map((word) => (/^[\w./:@=+,-]+$/.test(word) ? word : JSON.stringify(word))).join(' ');

/** @param {string} choice */
export const choiceText = (choice) => CHOICES[choice] ?? { label: choice };

/**
 * Variables show only their names, since a value may be a credential.
 * @param {Setting} setting
 * @param {import('../../lib/sources.js').Values} values
 * @returns {import('../../lib/dom.js').Child} Null if the row should be left out.
 */
export function valueText({ key, shape, default: fallback }, values) {
  const value = values[key] ?? fallback;
  switch (shape) {
    case 'choice':
      return choiceText(value).label;
    case 'origins':
      return value?.map(domainText).join(', ') || ((key === 'origins' ? values.mode === 'launch' : values.network) ? 'Any website' : 'None');
    case 'passwords':
      return Object.entries(value ?? {}).map(([name, origin]) => `${name} on ${domainText(origin)}`).join('\n') || null;
    case 'secret':
      return value ? 'Stored' : null;
    case 'fingerprint':
    case 'text':
      return value ? h('code', {}, value) : null;
    case 'folders':
      return value?.join('\n') || 'None';
    case 'environment':
    case 'headers':
    case 'variables':
      return Object.keys(value ?? {}).join(', ') || null;
    case 'words':
      return value?.join(' ') || null;
    default:
      return value ? h('code', {}, value) : 'Not chosen';
  }
}
