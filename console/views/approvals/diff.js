import { h } from '../../lib/dom.js';
import { plural } from '../../lib/time.js';
import { COMPACT, longLines, splitLines } from '../../ui/long-text.js';

/** @typedef {import('../../ui/long-text.js').Line} Line */

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;

/**
 * The lines of a unified diff, without the file names that precede its first hunk.
 * @param {string} diff
 */
function parse(diff) {
  /** @type {Line[]} */
  const lines = [];
  let [before, after] = [0, 0];
  const all = splitLines(diff);
  for (const line of all.slice(Math.max(0, all.findIndex((line) => HUNK.test(line))))) {
    const hunk = HUNK.exec(line);
    const text = line.slice(1);
    if (hunk) {
      const skipped = Number(hunk[2]) - Math.max(after, 1);
      if (skipped > 0) lines.push({ kind: 'note', text: plural(skipped, 'unchanged line') });
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
    } else if (line.startsWith('+')) lines.push({ kind: 'added', text, number: after++ });
    else if (line.startsWith('-')) lines.push({ kind: 'removed', text, number: before++ });
    else if (line.startsWith(' ')) {
      lines.push({ kind: 'same', text, number: after++ });
      before++;
    } else lines.push({ kind: 'note', text: line.replace(/^\\ /, '') });
  }
  return lines;
}

/** @param {Line | undefined} line */
const isChange = (line) => line?.kind === 'added' || line?.kind === 'removed';

/**
 * The lines that change, each run with the line before and after it, unless that is empty. The numbers show what is left out.
 * @param {string} diff
 */
export function compactDiffView(diff) {
  /** @type {(line: Line, at: number, all: Line[]) => boolean} */
  const isKept = (line, at, all) => {
    if (line.kind === 'note') return at > 0;
    return isChange(line) || (line.text !== '' && [all[at - 1], all[at + 1]].some(isChange));
  };
  return longLines(parse(diff).filter(isKept), COMPACT);
}

/** @param {string} diff */
export function diffView(diff) {
  const lines = parse(diff);
  /** @param {string} kind */
  const count = (kind) => h('span', { class: `tally ${kind}` }, `${lines.filter((line) => line.kind === kind).length.toLocaleString('en')} ${kind}`);
  const view = longLines(lines);
  view.prepend(h('div', { class: 'caption row' }, h('span', { class: 'grow' }, 'Lines that change'), count('added'), count('removed')));
  return view;
}
