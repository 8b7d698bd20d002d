// Choosing a folder on the gateway's disk.

import { api, hasStatus, query } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { dialog } from '../../ui/dialog.js';
import { checkbox } from '../../ui/field.js';
import { longList } from '../../ui/long-list.js';
import { errorSlot, notice } from '../../ui/notice.js';

/** @typedef {{path: string, folders: string[], truncated: boolean, unusable?: string}} Listing */

/**
 * @param {string} [path] Without one, the home folder.
 * @returns {Promise<Listing>}
 */
const list = (path) => whenUnlocked('see your folders', () => api.get(`/folders?${query({ path })}`));

/**
 * Falls back on the home folder, and then on the root, if a folder cannot be listed.
 * @param {(string | undefined)[]} paths
 * @returns {Promise<Listing>}
 */
function firstListed([path, ...others]) {
  return list(path).catch((error) => (others.length > 0 && hasStatus(error, 400) ? firstListed(others) : Promise.reject(error)));
}

/**
 * Resolves to nothing if the owner cancels.
 * @param {string} typed Where to begin.
 */
export async function browseForFolder(typed) {
  let shown = await firstListed([typed, undefined, '/']);
  let latest = 0;
  const errors = errorSlot();
  const where = h('code', { class: 'grow', role: 'status' });
  const folders = h('div', { class: 'folder-list', tabindex: -1 });
  const up = button('Up', { small: true, name: 'Up one folder', errors, onClick: () => go(shown.path.replace(/\/[^/]*$/, '') || '/') });
  const hidden = checkbox('Show hidden folders', { onchange: draw });

  /** @param {string} path */
  async function go(path) {
    const [number, listing] = [++latest, await list(path)];
    if (number !== latest) return;
    shown = listing;
    if (folders.contains(document.activeElement)) folders.focus();
    draw();
  }
  function draw() {
    const { path, truncated } = shown;
    const names = shown.folders.filter((name) => hidden.input.checked || !name.startsWith('.'));
    /** @param {string} name */
    const row = (name) => h('li', {}, button(name, { kind: 'quiet', icon: 'folder', errors, onClick: () => go(`${path.replace(/\/$/, '')}/${name}`) }));
    fill(where, path);
    up.ariaDisabled = String(path === '/');
    fill(folders, truncated && notice('warn', 'It holds too much to list it all. Type the path if your folder is missing.'),
      names.length > 0 ? longList('Folders', names, (name) => name, row) : h('p', { class: 'muted' }, 'No folders in here.'));
    folders.scrollTop = 0;
  }
  function onSubmit() {
    errors.clear();
    if (shown.unusable) throw new Error(`${shown.path} ${shown.unusable}. Choose a folder inside it.`);
  }
  draw();
  const body = [h('div', { class: 'item' }, up, where), folders, hidden.element];
  return (await dialog({ title: 'Choose a folder', body, action: 'Choose this folder', onSubmit, status: errors.element }).closed) ? shown.path : undefined;
}
