// A source's folders, calendars or other items. Nothing is asked of the source until a level is opened.

import { Cancelled, api, query } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { disclosure } from '../../ui/disclosure.js';
import { longList } from '../../ui/long-list.js';
import { errorSlot, notice } from '../../ui/notice.js';

/** @typedef {import('../../lib/exclusions.js').Item} Item */

/** The tags' group holds items, but is none itself. */
const TAG_GROUP = 'tags';
const collator = new Intl.Collator(undefined, { numeric: true });

/** @param {Item} item */
const rank = ({ kind, isExpandable }) => (kind === TAG_GROUP ? 0 : isExpandable ? 1 : 2);

/**
 * @param {import('../../lib/sources.js').Source} source
 * @param {(item: Item, outer: Item[]) => HTMLElement} draw `outer` has the items that hold it.
 * @param {{agentId?: string, onlyFolders?: boolean}} [options] With `agentId`, only what that agent can see.
 * @returns {{element: HTMLElement, open(): void}}
 */
export function itemTree(source, draw, { agentId, onlyFolders } = {}) {
  /**
   * @param {Item[]} outer
   * @param {Map<string | null, Item[]>} [known] An app's items by parent, which all came with the first answer.
   */
  function level(outer, known) {
    const holder = outer.at(-1);
    const name = holder?.name ?? source.label;
    const element = h('div', { class: 'tree-level', tabindex: -1 });
    let isOpened = false;

    /**
     * @param {Item[]} items
     * @param {Map<string | null, Item[]>} nested
     */
    function list(items, nested) {
      if (items.length === 0) return h('p', { class: 'muted small' }, onlyFolders ? 'No folders here.' : 'Nothing here.');
      const sorted = items.toSorted((a, b) => rank(a) - rank(b) || collator.compare(a.name, b.name));
      return longList(name, sorted, (item) => item.name, (item) => row(item, outer, nested));
    }

    async function load() {
      if (element.contains(document.activeElement)) element.focus();
      fill(element, h('p', { class: 'muted small', role: 'status' }, 'Loading…'));
      try {
        const route = `/sources/${source.id}/items?${query({ inside: holder?.what, agentId })}`;
        const { items, truncated } = await whenUnlocked(`see what is in ${source.label}`, () => api.get(route));
        const nested = byParent(onlyFolders ? items.filter((/** @type {Item} */ { kind }) => kind === 'folder') : items);
        const cut = truncated && notice('warn', `Only the first ${items.length.toLocaleString('en')} are listed.`);
        fill(element, cut, list(nested.get(null) ?? [], nested));
      } catch (error) {
        const errors = errorSlot();
        if (!(error instanceof Cancelled)) errors.show(error);
        fill(element, errors.element, button(error instanceof Cancelled ? 'Unlock to list it' : 'Try again', { small: true, onClick: load }));
      }
    }

    function open() {
      if (isOpened) return;
      isOpened = true;
      if (holder && known) fill(element, list(known.get(holder.id) ?? [], known));
      else load();
    }
    return { element, open };
  }

  /**
   * @param {Item} item
   * @param {Item[]} outer
   * @param {Map<string | null, Item[]>} nested
   * @returns {HTMLElement}
   */
  function row(item, outer, nested) {
    const label = item.kind === TAG_GROUP ? h('span', {}, item.name) : draw(item, outer);
    const kind = !onlyFolders && !['file', 'tag', 'domain', TAG_GROUP].includes(item.kind) && h('span', { class: 'muted small tree-kind' }, item.kind);
    if (!item.isExpandable && !nested.has(item.id)) return h('li', {}, h('div', { class: 'tree-row leaf' }, label, kind));
    const inner = level([...outer, item], item.isExpandable ? undefined : nested);
    const arrow = disclosure(h('span', { class: 'sr-only' }, `Open ${item.name}`), inner.element);
    arrow.addEventListener('click', inner.open);
    return h('li', {}, h('div', { class: 'tree-row' }, arrow, label, kind), inner.element);
  }

  const top = level([]);
  // Focusable, so that the keyboard can scroll a tree that has no controls.
  return { element: h('div', { class: 'tree', role: 'group', 'aria-label': `Inside ${source.label}`, tabindex: 0 }, top.element), open: top.open };
}

/**
 * Those whose parent is not among them are under `null`.
 * @param {Item[]} items
 */
function byParent(items) {
  const ids = new Set(items.map(({ id }) => id));
  return Map.groupBy(items, ({ parent }) => (parent !== null && ids.has(parent) ? parent : null));
}
