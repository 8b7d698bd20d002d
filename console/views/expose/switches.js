// Switching a source or a capability. Off happens at once; on asks first.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { editsFiles, folderOf } from '../../lib/sources.js';
import { whenUnlocked } from '../../lock/presence.js';
import { confirm } from '../../ui/dialog.js';
import { notice, toast } from '../../ui/notice.js';
import { showWarnings } from '../exclusions/status.js';
import { previewEdit } from './preview.js';
import { confirmExposure, editingStaysOn, exposureWarnings } from './warnings.js';

/** @typedef {import('../../lib/sources.js').Capability} Capability */
/** @typedef {import('../../lib/sources.js').Source} Source */

/**
 * A built-in source with every capability switched off counts as off.
 * @param {Source} source
 */
export const isOn = ({ kind, enabled, capabilities }) => enabled && (kind.managed || capabilities.some(({ exposed }) => exposed));

/**
 * The switches of its capabilities stay as they are, unless they alone keep it off.
 * @param {Source} source
 * @param {boolean} on
 */
export function switchSource(source, on) {
  const { id, enabled, label, capabilities } = source;
  if (!on) return api.post(`/sources/${id}/disable`);
  const exposed = capabilities.filter(({ exposed }) => exposed);
  const toExpose = exposed.length > 0 || source.kind.managed ? [] : capabilities;
  // `enabled` may be out of date just after it was switched off.
  const enabling = enabled && toExpose.length > 0 ? [] : [() => api.post(`/sources/${id}/enable`)];
  return confirmSwitchOn(label, source, [...exposed, ...toExpose], [...enabling, ...toExpose.map(exposing)]);
}

/**
 * @param {Source} source
 * @param {Capability} capability
 * @param {boolean} on
 */
export function switchCapability(source, capability, on) {
  if (!on) return api.post(exposureRoute(capability), { enabled: false });
  return confirmSwitchOn(`“${capability.label}” in ${source.label}`, source, [capability], [exposing(capability)]);
}

/** @param {Capability} capability */
const exposureRoute = ({ id }) => `/exposure/${encodeURIComponent(id)}`;

/** @param {Capability} capability */
const exposing = (capability) => () => api.post(exposureRoute(capability), { enabled: true });

/**
 * @param {string} name
 * @param {Source} source
 * @param {Capability[]} capabilities
 * @param {(() => Promise<{warnings?: string[]}>)[]} requests
 */
async function confirmSwitchOn(name, source, capabilities, requests) {
  /** @type {string[]} */
  const afterwards = [];
  async function onSubmit() {
    for (const send of requests) afterwards.push(...((await whenUnlocked(`expose ${name}`, send)).warnings ?? []));
  }
  const folder = folderOf(source);
  const warnings = folder ? [`This reaches everything in ${folder}.`] : [];
  if (source.kind.listsTools) {
    const preview = source.values.domains?.length > 0 ? await previewEdit(source.kind, { id: source.id, route: {} }, `expose ${name}`) : null;
    warnings.push(...exposureWarnings(source.kind, {}, source.values, preview?.exactHosts));
  }
  const confirmed = await confirmExposure({ title: `Expose ${name}?`, action: 'Expose', warnings, capabilities, note: 'Agents that had it before get it back at once.', onSubmit });
  showWarnings(afterwards);
  return confirmed;
}

/**
 * @param {Source} source
 * @param {Source[]} sources
 */
export function removeSource(source, sources) {
  const { id, label, kind } = source;
  async function onSubmit() {
    await whenUnlocked(`remove ${label}`, () => api.delete(`/sources/${id}`));
    toast(`Removed ${label}.`);
  }
  const keepsChanges = editsFiles(kind.kind) || kind.kind === 'obsidian-rest';
  const body = [
    h('p', {}, 'Every agent loses its access to it, and calls under way are stopped. Its keys are deleted, unless another source uses them. Your files stay as they are.'),
    keepsChanges && notice('warn', 'You will no longer be able to undo its changes. To keep that, switch it off instead.'),
    source.values.command && notice('warn', 'What the server has stored in its own folder, such as a memory server’s notes, is deleted. To keep that, switch it off instead.'),
    editingStaysOn(source, sources).map((warning) => notice('warn', warning)),
  ];
  return confirm({ title: `Remove ${label}?`, body, action: 'Remove', danger: true, onSubmit });
}
