// The tools of an MCP server: which count as reads, and accepting their changes.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { fillIfChanged, showIf } from '../../lib/reconcile.js';
import { plural } from '../../lib/time.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { dialog } from '../../ui/dialog.js';
import { checkbox } from '../../ui/field.js';
import { longLines } from '../../ui/long-text.js';
import { notice, toast } from '../../ui/notice.js';
import { badge } from '../../ui/parts.js';
import { failureSlot, failureView } from './failure.js';
import { offerToHolders } from './holders.js';
import { jsonDiff } from './json-diff.js';
import { confirmExposure } from './warnings.js';

/** @typedef {import('../../lib/sources.js').Source} Source */

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {'pinned' | 'changed' | 'new' | 'gone'} state
 * @property {boolean} read
 * @property {Record<string, unknown>} [pinned]
 * @property {Record<string, unknown>} [current]
 * @property {string} [digest]
 */

const STATES = { pinned: 'Accepted', changed: 'Changed', new: 'New', gone: 'Gone' };
const SUMMARY_CHARS = 160;

/**
 * Only a click asks for the tools, since that starts the server.
 * @param {() => Source} current
 * @returns {import('../../lib/reconcile.js').Component<Source>}
 */
export function toolsPanel(current) {
  const [words, waiting, errors] = [h('p'), h('div'), failureSlot()];
  const reads = button('Choose reads', { small: true, errors, onClick: () => chooseReads(current) });
  const review = button('Review changes', { small: true, errors, onClick: () => reviewChanges(current()) });
  return {
    element: h('div', { class: 'panel' }, h('h4', {}, 'Tools'), words, waiting, h('div', { class: 'row' }, reads, review), errors.element),
    update({ capabilities, enabled, withheld = [] }) {
      const count = capabilities.filter(({ verb }) => verb === 'read').length;
      fillIfChanged(words, `${plural(count, 'read')} and ${plural(capabilities.length - count, 'write')}. A tool counts as a write until you say otherwise.`);
      fillIfChanged(waiting, notice('warn', `Withheld from agents until you accept the server’s changes: ${withheld.join(', ')}.`));
      showIf(waiting, withheld.length > 0);
      showIf(review, enabled);
    },
  };
}

/**
 * @param {Source} source
 * @returns {Promise<{tools: Tool[], stale?: string}>} `stale` says why the server gave no fresh list.
 */
const toolsOf = ({ id }) => api.get(`/sources/${id}/tools`);

/** @param {() => Source} current */
async function chooseReads(current) {
  const { id, label } = current();
  const boxes = (await toolsOf(current())).tools.filter(({ pinned }) => pinned).map((tool) => ({ tool, ...checkbox(tool.name, { checked: tool.read }, summaryOf(tool)) }));
  async function onSubmit() {
    const touched = boxes.filter(({ tool, input }) => input.checked !== tool.read).map(({ tool }) => tool);
    if (touched.length === 0) return true;
    const added = touched.filter(({ read }) => !read).map(({ name }) => name);
    const warnings = [`Agents that you give ${added.join(', ')} to will not have to ask you first. Plexus cannot check that a tool only reads.`];
    const offer = await offerToHolders(id, added);
    const title = `Count ${plural(added.length, 'more tool')} as reading?`;
    if (added.length > 0 && !(await confirmExposure({ title, action: 'Count as reading', warnings, choices: offer.element }))) return false;
    await whenUnlocked(`change the reads of ${label}`, () => {
      /** @type {string[]} */
      const saved = current().values.readTools ?? [];
      const kept = saved.filter((name) => !touched.some((tool) => tool.name === name));
      return api.post(`/sources/${id}/reconfigure`, { route: { readTools: [...kept, ...added] } });
    });
    await offer.give(added);
    toast(`Saved ${label}.`);
    return true;
  }
  const body = [
    h('p', { class: 'muted' }, 'Tick the tools that change nothing. The descriptions are the server’s own word.'),
    h('ul', { class: 'items boxed' }, boxes.map(({ element }) => h('li', { class: 'item' }, element))),
  ];
  dialog({ title: `Reads of ${label}`, body, action: 'Save', onSubmit, wide: true });
}

/** @param {Tool} tool */
function summaryOf({ pinned }) {
  const characters = [...(typeof pinned?.description === 'string' ? pinned.description : '')];
  return characters.slice(0, SUMMARY_CHARS).join('') + (characters.length > SUMMARY_CHARS ? '…' : '');
}

/**
 * What is accepted is what this dialog drew: the gateway refuses a digest that is out of date.
 * @param {Source} source
 */
async function reviewChanges(source) {
  const { tools, stale } = await toolsOf(source);
  const changes = tools.filter(({ state }) => state !== 'pinned').map(changeView);
  if (changes.length === 0 && stale) throw new Error(`The tools could not be checked. ${stale}`);
  if (changes.length === 0) return toast(`No tool of ${source.label} has changed.`);
  const reads = changes.filter(({ tool }) => tool.read && tool.state !== 'gone');
  const offer = await offerToHolders(source.id, reads.map(({ tool }) => tool.name));
  async function onSubmit() {
    const ticked = changes.filter(({ input }) => input.checked).map(({ tool }) => [tool.name, tool.digest]);
    if (ticked.length === 0) throw new Error('Tick the changes that you accept.');
    await whenUnlocked(`accept the changes to ${source.label}`, () => api.post(`/sources/${source.id}/tools/accept`, { tools: Object.fromEntries(ticked) }));
    await offer.give(reads.filter(({ input }) => input.checked).map(({ tool }) => tool.name));
    toast(`Accepted ${plural(ticked.length, 'change')}.`);
  }
  const body = [
    h('p', { class: 'muted' }, 'Agents read these texts and may follow them. A change that you leave unticked stays withheld.'),
    stale && notice('warn', failureView(`This is the server’s last list. ${stale}`)),
    changes.map(({ element }) => element),
    offer.element,
  ];
  dialog({ title: `Changes to ${source.label}`, body, action: 'Accept', onSubmit, wide: true });
}

/** @param {Tool} tool */
function changeView(tool) {
  const { name, state, read, pinned = {}, current = {} } = tool;
  const lines = jsonDiff(pinned, current);
  const box = checkbox(`Accept ${name}`, {}, read && state !== 'gone' && 'It will count as a read, and run without asking.');
  const element = h('div', { class: 'stack tight', role: 'group', 'aria-label': name },
    h('div', { class: 'item' }, h('h3', { class: 'grow' }, name), badge(STATES[state], state === 'gone' ? 'neutral' : 'warn')),
    lines.length > 0 ? longLines(lines) : h('p', { class: 'muted' }, 'The difference cannot be shown. It may lie in a secret that the definition holds.'),
    box.element);
  return { tool, input: box.input, element };
}
