// Joins several owner routes into one object per source: its kind, settings, health and capabilities.

import { api } from './api.js';

/**
 * @typedef {object} Setting
 * @property {string} key
 * @property {string} help
 * @property {'folder' | 'folders' | 'program' | 'environment' | 'flag' | 'choice' | 'origins' | 'passwords' | 'secret' | 'loopbackUrl' | 'serverUrl' | 'headers' | 'text' | 'fingerprint' | 'variables' | 'words' | 'exclusions'} shape
 * @property {string[] | null} choices
 * @property {string | null} default
 * @property {boolean} required
 * @property {'grants' | 'approvals' | 'nothing'} changeEnds
 * @property {{source: string, key: string} | null} follows
 */

/**
 * @typedef {object} Kind
 * @property {string} kind
 * @property {string} label
 * @property {boolean} managed
 * @property {boolean} listsTools Its capabilities are the tools that a server lists.
 * @property {boolean} [isRemote] Set by `variantsOf`.
 * @property {import('./exclusions.js').Excludable | null} excludes
 * @property {string} defaultId
 * @property {Setting[]} settings
 * @property {{name: string, label: string, verb: string}[]} capabilities
 */

/**
 * @typedef {object} Capability
 * @property {string} id
 * @property {string} label
 * @property {string} verb
 * @property {boolean} exposed
 * @property {boolean} needsInput
 * @property {boolean} [takesFolders] An agent can be limited to folders in it.
 * @property {boolean} [takesOrigins] An agent can be limited to sites in it.
 */

/** @typedef {Record<string, any>} Values */

/** @typedef {{origin: string, reason: string, entry?: string}} RefusedHost `entry` would allow it. */

/**
 * @typedef {object} Source
 * @property {string} id
 * @property {string} label
 * @property {Kind} kind
 * @property {boolean} enabled
 * @property {Values} values The effective settings: saved, inherited from another source, or from an environment variable.
 * @property {Values} saved
 * @property {string} status
 * @property {boolean} needsSignIn
 * @property {boolean} [hasLogin]
 * @property {boolean} [lacksPermission] The system refused its latest call.
 * @property {string} [detail]
 * @property {{state: string, pid?: number, restarts: number, confinement: string | null, lastExit?: string, lastExitAt?: string}} worker
 * @property {Capability[]} capabilities
 * @property {{description: string, version: string | null}} [package] What Plexus installs for it.
 * @property {RefusedHost[]} [refusedHosts]
 * @property {string[]} [withheld] The tools whose changes the owner has yet to accept.
 */

/** @typedef {{kinds: Kind[], sources: Source[]}} Catalog */

export const VAULT_EDITOR = 'obsidian-edit';

const REMOTE_SETTINGS = ['url', 'headers', 'clientId'];
const ROUTES = ['/kinds', '/health', '/sources', '/source-settings', '/capabilities', '/exposure?disabled=1'];

/** @returns {Promise<Catalog>} */
export async function loadCatalog() {
  const [{ kinds }, health, managed, builtIn, { entries }, exposure] = await Promise.all(ROUTES.map((route) => api.get(route)));
  const [added, configured, offered, switches] = [managed.sources, builtIn.sources, entries, exposure.capabilities].map(byId);
  const kindsByName = new Map(kinds.map((/** @type {Kind} */ kind) => [kind.kind, kind]));

  /** @type {Source[]} */
  const sources = [];
  for (const state of health.sources) {
    const declared = added.get(state.id);
    const kind = /** @type {Kind | undefined} */ (kindsByName.get(declared?.kind ?? state.id));
    // The source was added or removed between two of the requests. A notice will trigger a reload.
    if (!kind || kind.managed !== Boolean(declared)) continue;
    const saved = declared ? { ...declared.route, secretRef: declared.secretRef } : configured.get(state.id)?.saved ?? {};
    const capabilities = state.capabilities.map((/** @type {string} */ id) => {
      const entry = offered.get(id);
      const name = id.slice(state.id.length + 1);
      const tool = { label: name, verb: saved.readTools?.includes(name) ? 'read' : 'write' };
      const ofKind = kind.listsTools ? tool : kind.capabilities.find((capability) => capability.name === name);
      return {
        id,
        label: entry?.label ?? ofKind?.label ?? id,
        verb: entry?.grants[0] ?? ofKind?.verb ?? 'execute',
        exposed: switches.get(id)?.enabled ?? false,
        needsInput: entry?.io.input?.required?.length > 0,
        takesFolders: switches.get(id)?.takesFolders,
        takesOrigins: switches.get(id)?.takesOrigins,
      };
    });
    const variant = variantsOf(kind).find(({ isRemote }) => isRemote === Boolean(saved.url)) ?? kind;
    sources.push({ ...state, kind: variant, values: configured.get(state.id)?.settings ?? saved, saved, capabilities });
  }
  return { kinds, sources: sources.sort((a, b) => a.label.localeCompare(b.label)) };
}

/**
 * A server is a program or has a URL. Each of the two is shown as a kind, with its own settings.
 * @param {Kind} kind
 * @returns {Kind[]}
 */
export function variantsOf(kind) {
  if (!kind.settings.some(({ shape }) => shape === 'serverUrl')) return [kind];
  return [false, true].map((isRemote) => {
    const own = kind.settings.filter(({ key }) => key === 'readTools' || REMOTE_SETTINGS.includes(key) === isRemote);
    const settings = own.map((setting) => ({ ...setting, required: setting.shape === 'program' || setting.shape === 'serverUrl' }));
    return { ...kind, isRemote, settings, label: isRemote ? 'Remote server (MCP)' : kind.label };
  });
}

/**
 * `readTools` and the exclusions are left out, because each has a panel of its own.
 * @param {Kind} kind
 */
export const formSettings = ({ settings }) => settings.filter(({ key, shape }) => key !== 'readTools' && shape !== 'exclusions');

/**
 * What it excludes for every agent.
 * @param {Source} source
 * @returns {string[]}
 */
export const excludedIn = ({ values }) => values.exclude ?? [];

/**
 * @param {string[]} capabilities
 * @param {string} sourceId
 */
export const reaches = (capabilities, sourceId) => capabilities.some((id) => id.startsWith(`${sourceId}.`));

/** @param {any[]} items */
const byId = (items) => new Map(items.map((item) => [item.id, item]));

/**
 * The key of the setting that names the source's main folder. An upload folder does not count.
 * @param {{kind: Kind}} source
 */
export const folderKey = ({ kind }) => kind.settings.find(({ shape, changeEnds }) => shape === 'folder' && changeEnds === 'grants')?.key;

/**
 * @param {Source} source
 * @returns {string | undefined}
 */
export const folderOf = (source) => source.values[folderKey(source) ?? ''];

/** @type {(one: Source, other: Source) => boolean} */
export const sharesFolder = (one, other) => one !== other && Boolean(folderOf(one)) && folderOf(one) === folderOf(other);

/** @param {Source} source */
export const lacksFolder = (source) => folderKey(source) !== undefined && !folderOf(source);

/**
 * Whether it holds files that the owner chose, rather than an app's data.
 * @param {Source} source
 */
export const isUserSource = ({ kind }) => kind.managed || (formSettings(kind).length > 0 && formSettings(kind).every(({ shape }) => shape === 'folder'));

/**
 * @param {string} wanted
 * @param {Source[]} sources
 */
export const freeId = (wanted, sources) => firstFree(wanted, '-', (name) => sources.some(({ id }) => id === name));

/**
 * @param {string} wanted
 * @param {Source[]} sources
 */
export function freeLabel(wanted, sources) {
  const taken = new Set(sources.map(({ label }) => label.toLowerCase()));
  return firstFree(wanted, ' ', (label) => taken.has(label.toLowerCase()));
}

/**
 * @param {string} wanted
 * @param {string} separator Comes before the number that makes it free.
 * @param {(name: string) => boolean} isTaken
 */
function firstFree(wanted, separator, isTaken) {
  let name = wanted;
  for (let number = 2; isTaken(name); number++) name = `${wanted}${separator}${number}`;
  return name;
}

/** @param {Source} source */
export const isVault = ({ kind }) => kind.kind === 'obsidian-fs';

/**
 * The sources that edit this vault's folder. None for any other kind of source.
 * @param {Source} vault
 * @param {Source[]} sources
 */
export const editorsOf = (vault, sources) => sources.filter((other) => isVault(vault) && other.kind.kind === VAULT_EDITOR && folderOf(other) === folderOf(vault));

/**
 * Whether sources of this kind can edit, move and delete files, alone or in a batch.
 * @param {string} kind
 */
export const editsFiles = (kind) => [VAULT_EDITOR, 'workspace', 'workspace-dir'].includes(kind);
