// Text of any length, drawn a portion at a time. It never scrolls inside a box: with macOS's hidden
// scroll bars, the owner could not tell that there is more.

import { fill, h } from '../lib/dom.js';
import { plural } from '../lib/time.js';
import { button } from './button.js';

/** @typedef {{text: string, kind?: string, number?: number}} Line */

/** The first portion, where many texts share a page. */
export const COMPACT = { lines: 12, characters: 1200 };
const FIRST = { lines: 30, characters: 3000 };
const NEXT = { lines: 500, characters: 40_000 };
const PIECE = /.{1,1500}/gsu;
/** @type {Record<string, string>} */
const SIGNS = { added: '+', removed: '−' };

/**
 * Lines end as the gateway's diffs end them: at LF, CRLF or a lone CR. A CR stays, to be shown.
 * @param {string} text
 */
export const splitLines = (text) => text.replace(/\n$/, '').split(/\n|(?<=\r)(?!\n)/);

/**
 * @param {Line} line
 * @returns {Line[]}
 */
const pieces = (line) => (line.text.match(PIECE) ?? ['']).map((text, at) => (at === 0 ? { ...line, text } : { text, kind: line.kind }));

/** @param {Line} line */
function draw({ text, kind = '', number }) {
  const gutter = kind && [h('span', { class: 'number', 'aria-hidden': true }, number), h('span', { class: 'sign' }, SIGNS[kind])];
  return h('div', { class: `line ${kind}` }, gutter, h('span', { class: 'words' }, text));
}

/**
 * @param {Line[]} lines
 * @param {typeof FIRST} [first] How much is drawn at once.
 */
export function longLines(lines, first = FIRST) {
  const all = lines.flatMap(pieces);
  const shown = h('div', { class: 'lines', tabindex: -1 });
  const left = h('span');
  const foot = h('div', { class: 'more row' }, button('Show more', { small: true, onClick: () => show(NEXT) }), left);
  let next = 0;

  /** @param {typeof FIRST} portion */
  function show(portion) {
    const end = Math.min(all.length, next + portion.lines);
    for (let characters = 0; next < end && characters < portion.characters; next++) {
      characters += all[next].text.length;
      shown.append(draw(all[next]));
    }
    fill(left, `${plural(all.length - next, 'more line')} not shown`);
    if (next < all.length) return;
    if (foot.matches(':focus-within')) shown.focus({ preventScroll: true });
    foot.remove();
  }

  const element = h('div', { class: 'long-text' }, shown, foot);
  show(first);
  return element;
}

/**
 * @param {string} text
 * @param {typeof FIRST} [first]
 */
export const longText = (text, first) => longLines(splitLines(text).map((line) => ({ text: line })), first);

/**
 * @param {string} label
 * @param {string} text
 * @param {typeof FIRST} [first]
 */
export function labelledText(label, text, first) {
  const view = longText(text, first);
  view.prepend(h('div', { class: 'caption' }, label));
  return view;
}

/**
 * Short text is shown inline. Other text goes in a box, so that its lines cannot be mistaken for the console's own.
 * @param {unknown} value
 */
export function anyValue(value) {
  const text = typeof value === 'string' ? value || '""' : JSON.stringify(value, null, 2);
  return text.length > 300 || text.includes('\n') ? longText(text) : text;
}
