// One list of exclusions: a tree to untick, a field to type in, and the list itself.

import { h } from '../../lib/dom.js';
import { matcher } from '../../lib/exclusions.js';
import { without } from '../../lib/merge.js';
import { fillIfChanged, keyedList, showIf } from '../../lib/reconcile.js';
import { button } from '../../ui/button.js';
import { checkbox } from '../../ui/field.js';
import { typedRow } from './parts.js';
import { itemTree } from './tree.js';

/** @typedef {import('../../lib/exclusions.js').Item} Item */

const FILES = { label: 'Or type a path or a #tag', placeholder: 'Journal/2026', help: 'It need not exist yet. A tag hides each note that has it.' };
const TYPED = {
  folder: FILES,
  vault: FILES,
  names: { label: 'Or type a name', placeholder: 'Personal', help: 'It need not exist yet.' },
  domains: { label: 'Or type a domain', placeholder: 'bank.example', help: 'Its subdomains are hidden too.' },
};

/**
 * @param {import('../../lib/sources.js').Source} source
 * @param {string[]} first
 * @param {{inherited?: string[], onChange?: (chosen: string[]) => void}} [options] `inherited` holds for every agent, and is not changed here.
 * @returns {{element: HTMLElement, open(): void, read(): string[]}} `open` asks the source for its items.
 */
export function exclusionEditor(source, first, { inherited = [], onChange } = {}) {
  const kind = source.kind.excludes ?? 'names';
  const matchInherited = matcher(kind, inherited);
  let chosen = first;
  let match = matcher(kind, chosen);
  /** @type {(() => void)[]} */
  const rows = [];

  /**
   * @param {Item} item
   * @param {Item[]} outer
   */
  function draw(item, outer) {
    const onchange = () => choose(box.input.checked ? without(chosen, match(item).namedBy) : [...chosen, item.what]);
    const box = checkbox(item.name, { onchange });
    const isInherited = [...outer, item].map(matchInherited).some(({ namedBy, isInside }) => namedBy.length > 0 || isInside);
    function sync() {
      const { namedBy, isInside, holdsSome } = match(item);
      const disabled = isInherited || isInside || outer.some((holder) => match(holder).namedBy.length > 0);
      const checked = !disabled && namedBy.length === 0;
      Object.assign(box.input, { disabled, checked, indeterminate: checked && (holdsSome || matchInherited(item).holdsSome) });
    }
    rows.push(sync);
    sync();
    return box.element;
  }

  /** @param {string} what */
  function entry(what) {
    const lift = button('Lift', { kind: 'quiet', small: true, name: `Lift ${what}`, onClick: () => choose(without(chosen, [what])) });
    return { element: h('li', { class: 'item' }, h('span', { class: 'grow' }, what), lift), update() {} };
  }

  /** @param {string[]} next */
  function choose(next) {
    chosen = [...new Set(next)];
    match = matcher(kind, chosen);
    for (const sync of rows) sync();
    showEntries(chosen);
    fillIfChanged(count, chosen.length === 0 ? 'Nothing is excluded here.' : `Excluded here: ${chosen.length}`);
    onChange?.(chosen);
  }

  const tree = itemTree(source, draw);
  const typed = typedRow(TYPED[kind], 'Exclude', (what) => choose([...chosen, what]));
  const [count, list] = [h('p', { class: 'muted small', role: 'status' }), h('ul', { class: 'items boxed excluded', 'aria-label': 'Excluded here' })];
  const showEntries = keyedList(list, (what) => what, entry);
  const forAll = h('p', { class: 'muted small' }, `Excluded for every agent, under What I expose: ${inherited.join(', ')}`);
  showIf(forAll, inherited.length > 0);
  choose(first);

  return {
    element: h('div', { class: 'stack tight', role: 'group', 'aria-label': `Exclusions in ${source.label}`, tabindex: -1 },
      tree.element, typed.element, count, list, forAll),
    open: tree.open,
    read() {
      // What was typed but not yet added was meant to be private too.
      typed.flush();
      return chosen;
    },
  };
}
