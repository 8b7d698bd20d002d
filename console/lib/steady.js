// Live updates that leave alone what has not changed, and with it the focus and the selection.

import { fill } from './dom.js';

/**
 * @template Item
 * @typedef {{element: HTMLElement, update(item: Item): void}} Part
 */

/**
 * Keeps one part for each item in `parent`, for as long as its key is there.
 * @template Item
 * @param {HTMLElement} parent
 * @param {(item: Item) => string} keyOf
 * @param {(item: Item) => Part<Item>} make
 * @returns {(items: Item[]) => void}
 */
export function keyed(parent, keyOf, make) {
  /** @type {Map<string, Part<Item>>} */
  const parts = new Map();
  return (items) => {
    const keys = new Set(items.map(keyOf));
    for (const [key, { element }] of parts) {
      if (keys.has(key)) continue;
      releaseFocus(element);
      element.remove();
      parts.delete(key);
    }
    items.forEach((item, place) => {
      const part = parts.get(keyOf(item)) ?? make(item);
      parts.set(keyOf(item), part);
      part.update(item);
      if (parent.children[place] !== part.element) parent.insertBefore(part.element, parent.children[place] ?? null);
    });
  };
}

/**
 * Like `fill`, unless the element would look the same. For content without listeners.
 * @param {HTMLElement} parent
 * @param {import('./dom.js').Child[]} children
 */
export function refill(parent, ...children) {
  const next = /** @type {HTMLElement} */ (parent.cloneNode());
  fill(next, ...children);
  if (!next.isEqualNode(parent)) parent.replaceChildren(...next.childNodes);
}

/**
 * @param {HTMLElement} element
 * @param {unknown} wanted
 */
export function showIf(element, wanted) {
  if (!wanted) releaseFocus(element);
  element.hidden = !wanted;
}

/**
 * Hands the focus to what surrounds an element that is going, so the keyboard keeps its place.
 * @param {HTMLElement} element
 */
function releaseFocus(element) {
  const around = element.parentElement?.closest('[tabindex="-1"]');
  if (element.contains(document.activeElement) && around instanceof HTMLElement) around.focus({ preventScroll: true });
}
