// The switch on a vault that lets agents edit it. A vault's own source cannot write, so a second one on its folder does.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { VAULT_EDITOR, editorsOf, folderOf, freeId, loadCatalog } from '../../lib/sources.js';
import { whenUnlocked } from '../../lock/presence.js';
import { toggle } from '../../ui/button.js';
import { errorSlot } from '../../ui/notice.js';
import { showWarnings } from '../exclusions/status.js';
import { switchSource } from './switches.js';
import { confirmExposure, exposureWarnings } from './warnings.js';

/** @typedef {import('../../lib/sources.js').Source} Source */

const NAME = 'Let agents edit notes';
const LABEL_CHARS = 190;

/**
 * @param {() => Source} current
 * @param {() => Source[]} all
 * @returns {import('../../lib/reconcile.js').Component<Source>}
 */
export function editingPanel(current, all) {
  const errors = errorSlot();
  const switchButton = toggle(NAME, false, (on) => switchEditing(current(), on), errors);
  const help = h('p', { class: 'muted small' }, 'An agent gets this only when you give it, under Agents.');
  return {
    element: h('div', { class: 'panel' }, h('h4', {}, 'Editing'), h('div', { class: 'item' }, h('span', { class: 'grow' }, NAME, help), switchButton), errors.element),
    update(vault) {
      switchButton.ariaChecked = String(editorsOf(vault, all()).some(({ enabled }) => enabled));
    },
  };
}

/**
 * Off disables the source and does not remove it, so that its changes can still be undone.
 * @param {Source} vault
 * @param {boolean} on
 */
async function switchEditing(vault, on) {
  // The page may not yet show a source that was just added.
  const { kinds, sources } = await loadCatalog();
  const editors = editorsOf(vault, sources);
  if (!on) return Promise.all(editors.map((editor) => switchSource(editor, false)));
  if (editors.length > 0) return editors.some(({ enabled }) => enabled) || switchSource(editors[0], true);

  const kind = /** @type {import('../../lib/sources.js').Kind} */ (kinds.find(({ kind }) => kind === VAULT_EDITOR));
  const label = `${[...vault.label].slice(0, LABEL_CHARS).join('')} editing`;
  const added = { id: freeId(kind.defaultId, sources), kind: kind.kind, label, route: { vaultPath: folderOf(vault) } };
  /** @type {string[] | undefined} */
  let afterwards;
  const confirmed = await confirmExposure({
    title: `Let agents edit ${vault.label}?`,
    action: 'Turn on',
    warnings: exposureWarnings(kind, {}, added.route),
    capabilities: kind.capabilities,
    note: 'No agent has these until you give them under Agents. What is excluded in the vault stays excluded.',
    onSubmit: async () => ({ warnings: afterwards } = await whenUnlocked(`let agents edit ${vault.label}`, () => api.post('/sources', added))),
  });
  showWarnings(afterwards);
  return confirmed;
}
