// A titled part of an agent's page, and its tile at the top, which sums it up and leads to it.

import { h, uniqueId } from '../../lib/dom.js';
import { fillIfChanged } from '../../lib/reconcile.js';

/** @typedef {import('../../lib/dom.js').Child} Child */

/**
 * @param {string} title
 * @param {Child} actions Beside the title.
 * @param {Child[]} body
 * @returns {{element: HTMLElement, tile: HTMLElement, summarize(...words: Child[]): void}}
 */
export function section(title, actions, ...body) {
  const [heading, summary] = [h('h2', { id: uniqueId(), class: 'grow' }, title), h('strong', {}, '…')];
  const element = h('section', { class: 'card stack agent-section', 'aria-labelledby': heading.id, tabindex: -1 },
    h('div', { class: 'row' }, heading, h('div', { class: 'row' }, actions)), ...body);
  function onclick() {
    element.scrollIntoView();
    element.focus({ preventScroll: true });
  }
  return {
    element,
    tile: h('button', { type: 'button', class: 'card agent-tile', onclick }, h('span', { class: 'muted small' }, title), summary),
    summarize: (...words) => fillIfChanged(summary, ...words),
  };
}
