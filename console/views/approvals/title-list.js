// Names requests in a dialog, without pushing its fields out of view.

import { h } from '../../lib/dom.js';
import { titleOf } from './request.js';

const SHOWN = 6;

/**
 * What a dialog decides, since it covers the cards.
 * @param {import('./request.js').Card[]} cards Of one agent.
 */
export function decidedRequests(cards) {
  const titles = cards.map(titleOf);
  return h('div', { class: 'decided' }, h('p', { class: 'muted small' }, `${cards[0].agentId} asks`),
    cards.length === 1 ? h('strong', {}, titles[0]) : titleList(titles));
}

/** @param {string[]} titles */
export function titleList(titles) {
  /** @param {string[]} some */
  const list = (some) => h('ul', { class: 'covered' }, some.map((title) => h('li', {}, title)));
  const rest = titles.slice(SHOWN);
  return h('div', {}, list(titles.slice(0, SHOWN)), rest.length > 0 && h('details', { class: 'covered-rest' }, h('summary', {}, `${rest.length} more`), list(rest)));
}
