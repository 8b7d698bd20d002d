// The end of an import: what was added, which tools count as reads, and how to replace the old entries.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { plural } from '../../lib/time.js';
import { whenUnlocked } from '../../lock/presence.js';
import { dialog } from '../../ui/dialog.js';
import { checkbox } from '../../ui/field.js';
import { notice } from '../../ui/notice.js';
import { failureView } from '../expose/failure.js';

/** @typedef {{proposal: import('./proposal.js').Proposal, capabilities: string[], warnings?: string[], error?: string}} Result */

/** @param {Result[]} results */
export async function showResults(results) {
  const added = results.filter(({ error }) => !error);
  const views = await Promise.all(added.map(addedView));
  async function onSubmit() {
    for (const { id, reads } of views) {
      const readTools = reads();
      if (readTools.length > 0) await whenUnlocked(`change the reads of ${id}`, () => api.post(`/sources/${id}/reconfigure`, { route: { readTools } }));
    }
  }
  const body = [
    results.map(({ proposal, error }) => error && notice('danger', h('strong', {}, proposal.id), failureView(error))),
    h('ul', { class: 'items boxed' }, views.map(({ element }) => element)),
    added.length > 0 && replacing(added),
  ];
  dialog({ title: `Added ${plural(added.length, 'server')}`, body, action: added.length > 0 ? 'Done' : undefined, onSubmit, closeLabel: 'Close', wide: true });
}

/** @param {Result} result */
async function addedView({ proposal: { id }, capabilities, warnings = [] }) {
  /** @type {{tools: {name: string, pinned?: any}[]}} */
  const { tools } = capabilities.length > 0 ? await api.get(`/sources/${id}/tools`) : { tools: [] };
  const hinted = tools.filter(({ name, pinned }) => pinned?.annotations?.readOnlyHint === true && capabilities.includes(`${id}.${name}`)).map(({ name }) => name);
  const box = checkbox(`Let agents call ${hinted.join(', ')} without asking`, {}, 'The server says that these only read. Plexus cannot check that.');
  const summary = capabilities.length > 0 ? plural(capabilities.length, 'tool') : 'no tools yet. If it needs a sign-in, its row has the button';
  return {
    id,
    element: h('li', {}, h('div', { class: 'stack tight', role: 'group', 'aria-label': id }, h('p', {}, h('strong', {}, id), `, with ${summary}.`),
      warnings.map((warning) => notice('warn', warning)), hinted.length > 0 && box.element)),
    reads: () => (box.input.checked ? hinted : []),
  };
}

/** @param {Result[]} added */
function replacing(added) {
  const entries = added.flatMap(({ proposal }) => proposal.entries);
  const files = [...new Set(entries.map(({ file }) => file))];
  /** @param {string} file */
  const keysIn = (file) => entries.filter((entry) => entry.file === file).map(({ key }) => key).join(', ');
  return h('div', { class: 'stack tight' },
    h('h3', {}, 'Replace them with Plexus'),
    h('p', {}, 'Under Agents, connect each client and tick these sources. You get the one entry that the client needs. Then remove the old entries, or it still reaches them unchecked:'),
    h('ul', {}, files.map((file) => h('li', {}, `${keysIn(file)}, from ${file}`))));
}
