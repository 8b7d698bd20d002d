// What I expose: every source, with its capabilities, settings and health.

import { loadCurrent } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { watchExclusions } from '../../lib/exclusions.js';
import { watch } from '../../lib/live.js';
import { isUserSource, loadCatalog } from '../../lib/sources.js';
import { keyedList } from '../../lib/reconcile.js';
import { button } from '../../ui/button.js';
import { errorSlot } from '../../ui/notice.js';
import { pageHead } from '../../ui/parts.js';
import { importServers } from '../import/index.js';
import { addSource } from './forms.js';
import { sourceRow } from './source.js';

/** @typedef {import('../../lib/sources.js').Source} Source */

/** A missing folder or program is only noticed when someone asks for health. */
const PROBE_MS = 10_000;

/** @param {Source} source */
const acts = ({ capabilities }) => capabilities.some(({ verb }) => verb === 'execute');

/** @type {[string, (source: Source) => boolean][]} */
const GROUPS = [
  ['Your folders and sources', isUserSource],
  ['Tools that act for you', (source) => !isUserSource(source) && acts(source)],
  ['Apps', (source) => !isUserSource(source) && !acts(source)],
];

/**
 * @param {HTMLElement} root
 * @param {import('../../frame/routes.js').RouteContext} context
 */
export function mount(root, { signal }) {
  /** @type {Source[]} */
  let sources = [];
  /** @type {import('../../lib/exclusions.js').Exclusion[]} */
  let exclusions = [];
  const errors = errorSlot();
  const groups = GROUPS.map(([title, holds]) => {
    const list = h('div', { class: 'card flush' });
    const show = keyedList(list, ({ id, kind }) => `${id} ${kind.kind}`, (/** @type {Source} */ source) => sourceRow(source, () => sources, () => exclusions));
    return { holds, show, element: h('div', { class: 'stack tight', hidden: true, tabindex: -1 }, h('h2', { class: 'group-title' }, title), list) };
  });
  const add = button('Add a source', { kind: 'primary', icon: 'plus', errors, onClick: async () => void addSource(await loadCatalog()) });
  fill(root, pageHead('What I expose', 'What is switched on here is all that you can give to an agent.', button('Import MCP servers', { onClick: importServers }), add),
    h('div', { class: 'stack roomy' }, errors.element, groups.map(({ element }) => element)));

  function draw() {
    for (const { holds, show, element } of groups) {
      show(sources.filter(holds));
      element.hidden = !sources.some(holds);
    }
  }
  const refresh = watch(['manifest_changed', 'source_status', 'pause_changed'], async () => {
    ({ sources } = await loadCurrent(loadCatalog));
    draw();
  }, { signal, errors });
  watchExclusions((now) => {
    // They load faster than the sources, whose older state would put a switch back.
    const hasChanged = JSON.stringify(now) !== JSON.stringify(exclusions);
    exclusions = now;
    if (hasChanged) draw();
  }, signal);
  const probing = setInterval(() => document.hidden || refresh(), PROBE_MS);
  signal.addEventListener('abort', () => clearInterval(probing));
}
