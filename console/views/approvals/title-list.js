// Names requests in a dialog, without pushing its fields out of view.

import { h } from '../../lib/dom.js';

const SHOWN = 6;

/** @param {string[]} titles */
export function titleList(titles) {
  /** @param {string[]} some */
  const list = (some) => h('ul', { class: 'covered' }, some.map((title) => h('li', {}, title)));
  const rest = titles.slice(SHOWN);
  return h('div', {}, list(titles.slice(0, SHOWN)), rest.length > 0 && h('details', { class: 'covered-rest' }, h('summary', {}, `${rest.length} more`), list(rest)));
}
