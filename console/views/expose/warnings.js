// Warnings about what a change would newly expose, and the dialog that confirms the change.

import { h } from '../../lib/dom.js';
import { VAULT_EDITOR, editorsOf, folderOf } from '../../lib/sources.js';
import { confirm } from '../../ui/dialog.js';
import { notice } from '../../ui/notice.js';
import { verbBadge } from '../../ui/parts.js';
import { commandText, domainText, settingLabel } from './labels.js';

/** @typedef {import('../../lib/sources.js').Kind} Kind */
/** @typedef {import('../../lib/sources.js').Setting} Setting */
/** @typedef {import('../../lib/sources.js').Values} Values */
/** @typedef {import('./preview.js').Preview['exactHosts']} ExactHosts */

const ENDS = {
  grants: 'This ends the access that agents now hold to this source. They will have to ask you again.',
  standing: 'This ends every standing grant for this source, and any waiting request or unused approval. Agents will have to ask you again.',
  approvals: 'This ends any waiting request or unused approval for this source.',
};

/**
 * @param {Kind} kind
 * @param {Values} before
 * @param {Values} changes A null clears its setting.
 * @param {ExactHosts} [exactHosts]
 * @returns {string[]} Empty if the changes only narrow.
 */
export function exposureWarnings(kind, before, changes, exactHosts = {}) {
  if (kind.isRemote) return remoteWarnings(before, changes);
  if (kind.listsTools) return serverWarnings(before, changes, exactHosts);
  if (kind.kind === VAULT_EDITOR && changes.vaultPath) return [`Agents that you give it to can change, move and delete notes and attachments in ${changes.vaultPath}.`];
  const changed = kind.settings.filter(({ key }) => key in changes);
  const own = changed.flatMap((setting) => settingWarning(setting, before[setting.key], changes[setting.key], exactHosts[setting.key]) ?? []);
  return [...(kind.kind === 'browser-control' ? browserWarnings(before, { ...before, ...changes }, exactHosts.origins) : []), ...own];
}

/**
 * @param {Setting} setting
 * @param {any} old
 * @param {any} next
 * @param {string[]} [exact]
 */
function settingWarning(setting, old, next, exact) {
  switch (setting.shape) {
    case 'folder':
      if (!next) return null;
      if (setting.changeEnds === 'nothing') return `Plexus takes the plugin’s vault to be ${next}. What is excluded in other vaults does not apply to it.`;
      if (setting.key === 'uploadDir') return `Any file in ${next} can be uploaded to a website.`;
      return `Everything in ${next}, and in the folders inside it, comes within reach.`;
    case 'flag':
      if (!next) return null;
      if (setting.key !== 'realLaunch') return `${setting.help}.`;
      return 'Calls that you approve, or later allow without asking, will really run on this computer. Until now they were only recorded.';
    case 'secret':
      return next ? 'Calls will use this key, with all the access that it gives.' : old && 'Calls will use your own login, if there is one.';
    case 'passwords': {
      const given = Object.entries(next ?? {}).filter(([name, entry]) => entry !== old?.[name]);
      return given.length > 0 ? `Agents can sign in as you on ${given.map(([, entry]) => domainText(entry.origin ?? entry)).join(', ')}.` : null;
    }
    case 'origins':
      if (setting.key === 'trustedOrigins') return addedHosts(old, next, exact).map((hosts) => `In your own browser, a card will offer to allow a whole site for 15 minutes on ${hosts}.`);
      return setting.key === 'domains' ? domainWarnings(old, next, exact) : null;
    case 'fingerprint':
      return old && (next ? 'Whatever has this certificate will get your API key.' : 'Plexus will trust the next certificate that it meets at this address.');
    case 'folders':
      return (next ?? []).filter((/** @type {string} */ folder) => !old?.includes(folder)).map((/** @type {string} */ folder) => `It can read everything in ${folder}.`);
    case 'loopbackUrl':
      return `Calls, and the key, go to ${next ?? setting.default}.`;
    case 'variables':
    case 'words':
      return `${settingLabel(setting)} change what the program does, and may change where it sends your files.`;
    default:
      return null;
  }
}

/**
 * A different program inherits all of the old one's access, so every warning is repeated for it.
 * @param {Values} saved
 * @param {Values} changes
 * @param {ExactHosts} exactHosts
 * @returns {string[]}
 */
function serverWarnings(saved, changes, exactHosts) {
  const after = { ...saved, ...changes };
  const isOther = 'command' in changes || 'args' in changes;
  const before = isOther ? {} : saved;
  /** @type {(key: string, held: string[]) => string[]} */
  const added = (key, held) => (after[key] ?? []).filter((/** @type {string} */ folder) => !held.includes(folder));
  const { read = [], write = [] } = before;
  const variables = isOther || 'env' in changes ? Object.entries(after.env ?? {}) : [];
  const [plain, secret] = ['string', 'object'].map((type) => variables.filter(([, value]) => typeof value === type).map(([name]) => name).join(', '));
  return [
    isOther && `Plexus will run this program in a sandbox: ${commandText(after)}`,
    ...added('read', [...read, ...write]).map((folder) => `It can read everything in ${folder}.`),
    ...added('write', write).map((folder) => `It can read, change and delete everything in ${folder}, even without a call that you approved.`),
    ...domainWarnings(before.domains, after.domains, exactHosts.domains),
    after.network && !before.network && 'It can use the network, this computer’s own services included, and send anywhere what it reads.',
    secret && `It gets the secret in ${secret}, with all the access that it gives.`,
    plain && `It gets the variables ${plain}, which may change what it does.`,
  ].filter(Boolean);
}

/**
 * @param {Values} saved
 * @param {Values} changes
 * @returns {string[]}
 */
function remoteWarnings(saved, changes) {
  const { url, headers } = { ...saved, ...changes };
  const names = Object.keys(headers ?? {}).join(', ');
  const host = URL.canParse(url) ? new URL(url).host : 'that address';
  return [
    ...('url' in changes ? [`All that agents put in its calls goes to ${host}.`] : []),
    ...(names && ('url' in changes || 'headers' in changes) ? [`${host} gets the headers ${names}, with any key in them.`] : []),
  ];
}

/**
 * The new entries in one phrase, or nothing if there are none.
 * @param {string[] | null} [before]
 * @param {string[] | null} [after]
 * @param {string[]} [exact] The entries that cover no subdomain.
 */
function addedHosts(before, after, exact = []) {
  const added = (after ?? []).filter((entry) => !before?.includes(entry));
  return added.length > 0 ? [added.map((entry) => `${domainText(entry)}${exact.includes(entry) ? '' : ' with its subdomains'}`).join(', ')] : [];
}

/**
 * @param {string[] | null} [before]
 * @param {string[] | null} [after]
 * @param {string[]} [exact]
 */
export const domainWarnings = (before, after, exact) => addedHosts(before, after, exact).map((hosts) => `It can reach ${hosts}, and send there what it reads.`);

/**
 * For an entry such as `127.0.0.1:3000`, which was typed with no scheme and is most likely a plain http server.
 * @param {Kind} kind
 * @param {Values} before
 * @param {Values} typed
 * @param {Values} read As the gateway read it.
 */
export function schemeWarnings(kind, before, typed, read) {
  return kind.settings.filter(({ shape }) => shape === 'origins').flatMap(({ key }) => {
    /** @type {string[]} */
    const added = (read[key] ?? []).filter((/** @type {string} */ entry) => !before[key]?.includes(entry) && !typed[key]?.includes(entry));
    return added.filter((entry) => domainText(entry).startsWith('https:'))
      .map((entry) => `Only ${entry} is allowed. If that server has no TLS, write ${entry.replace('https', 'http')}.`);
  });
}

/**
 * The mode and the domains only mean something together.
 * @param {Values} before
 * @param {Values} after
 * @param {string[]} [exact]
 */
function browserWarnings(before, after, exact) {
  /** @param {Values} values */
  const isOpen = ({ mode, origins }) => mode === 'launch' && !origins?.length;
  if (isOpen(after)) return isOpen(before) ? [] : ['With no domains listed, agents can open any website in the separate Chrome.'];
  const sameBrowser = before.mode === after.mode;
  if (sameBrowser && isOpen(before)) return [];
  const [added] = addedHosts(sameBrowser ? before.origins : [], after.origins, exact);
  if (after.mode === 'launch') return added ? [`Agents can open ${added}.`] : [];
  if (added) return [`Agents can act as you, with your logins and open tabs, on ${added}.`];
  return sameBrowser ? [] : ['Agents will use your own Chrome, and act as you on any domain that you allow later.'];
}

/**
 * For a vault that is about to leave its folder, which the source that edits it does not.
 * @param {import('../../lib/sources.js').Source} vault
 * @param {import('../../lib/sources.js').Source[]} sources
 */
export function editingStaysOn(vault, sources) {
  return editorsOf(vault, sources).filter(({ enabled }) => enabled).map((editor) => `${editor.label} stays on for ${folderOf(editor)} until you switch it off.`);
}

/** @param {{label: string, verb: string}[]} capabilities */
export function capabilityList(capabilities) {
  return h('ul', { class: 'items boxed' }, capabilities.map(({ label, verb }) => h('li', { class: 'item' }, h('span', { class: 'grow' }, label), verbBadge(verb))));
}

/**
 * @param {object} step
 * @param {string} step.title
 * @param {string} step.action
 * @param {string[]} [step.warnings]
 * @param {{label: string, verb: string}[]} [step.capabilities]
 * @param {HTMLElement | false} [step.choices]
 * @param {string} [step.note]
 * @param {keyof typeof ENDS} [step.ends]
 * @param {() => unknown} [step.onSubmit]
 */
export function confirmExposure({ title, action, warnings = [], capabilities = [], choices, note, ends, onSubmit }) {
  const body = [
    warnings.map((warning) => notice('warn', warning)),
    capabilities.length > 0 && h('div', { class: 'stack tight' }, h('p', {}, 'Agents that you give it to will be able to:'), capabilityList(capabilities)),
    choices,
    note && h('p', { class: 'muted' }, note),
    ends && h('p', { class: 'muted' }, ENDS[ends]),
  ];
  return confirm({ title, action, body, onSubmit });
}
