// Switching a source or a capability. Off happens at once; on asks first.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { folderOf } from '../../lib/sources.js';
import { confirm } from '../../ui/dialog.js';
import { toast } from '../../ui/notice.js';
import { askFirst, widenings } from './reach.js';

/** @typedef {import('../../lib/sources.js').Capability} Capability */
/** @typedef {import('../../lib/sources.js').Source} Source */

/**
 * A built-in source cannot be disabled, so its switch stands for those of its capabilities.
 * @param {Source} source
 */
export const isOn = ({ kind, enabled, capabilities }) => (kind.managed ? enabled : capabilities.some(({ exposed }) => exposed));

/**
 * @param {Source} source
 * @param {boolean} on
 */
export function switchSource(source, on) {
  const { id, kind, label, capabilities } = source;
  const act = () => (kind.managed ? api.post(`/sources/${id}/${on ? 'enable' : 'disable'}`) : expose(capabilities, on));
  return on ? askToExpose(label, source, capabilities, act) : act();
}

/**
 * @param {Source} source
 * @param {Capability} capability
 * @param {boolean} on
 */
export function switchCapability(source, capability, on) {
  const act = () => expose([capability], on);
  return on ? askToExpose(`“${capability.label}” in ${source.label}`, source, [capability], act) : act();
}

/**
 * @param {Capability[]} capabilities
 * @param {boolean} enabled
 */
async function expose(capabilities, enabled) {
  for (const { id } of capabilities) await api.post(`/exposure/${encodeURIComponent(id)}`, { enabled });
}

/**
 * @param {string} name
 * @param {Source} source
 * @param {Capability[]} capabilities
 * @param {() => unknown} onSubmit
 */
function askToExpose(name, source, capabilities, onSubmit) {
  const folder = folderOf(source);
  const warnings = folder ? [`This reaches everything in ${folder}.`] : [];
  if (source.kind.listsTools) warnings.push(...widenings(source.kind, {}, source.values));
  return askFirst({ title: `Expose ${name}?`, action: 'Expose', warnings, capabilities, note: 'Agents that had it before get it back at once.', onSubmit });
}

/** @param {Source} source */
export function removeSource({ id, label }) {
  async function onSubmit() {
    await api.delete(`/sources/${id}`);
    toast(`Removed ${label}.`);
  }
  const body = h('p', {}, 'Every agent loses its access to it, and calls under way are stopped. Your files stay as they are.');
  return confirm({ title: `Remove ${label}?`, body, action: 'Remove', danger: true, onSubmit });
}
