// The exclusions of one agent: their part of its form, and their list on its page.

import { h } from '../../lib/dom.js';
import { merged, without } from '../../lib/merge.js';
import { excludedIn, reaches, sharesFolder } from '../../lib/sources.js';
import { exclusionEditor } from './editor.js';
import { editorsBySource } from './parts.js';
import { exclusionLine } from './status.js';

/** @typedef {import('../../lib/sources.js').Source} Source */
/** @typedef {Record<string, string[]>} BySource */

/**
 * A source's id may be `constructor`.
 * @param {BySource | undefined} lists
 * @param {string} id
 */
export const listOf = (lists, id) => (lists && Object.hasOwn(lists, id) ? lists[id] : []);

/**
 * @param {Source[]} sources
 * @param {BySource | undefined} first
 */
export function exclusionPicker(sources, first) {
  const words = { legend: 'What it may see there', help: 'Open a source, and untick what is private. For this agent it will not exist.', verb: 'Exclude from' };
  /** @type {(source: Source, summarize: import('./parts.js').Summarize) => ReturnType<typeof exclusionEditor>} */
  const makeEditor = (source, summarize) => {
    const onChange = (/** @type {string[]} */ chosen) => summarize(chosen.length > 0 && `${chosen.length} excluded`);
    return exclusionEditor(source, listOf(first, source.id), { inherited: excludedIn(source), onChange });
  };
  const picker = editorsBySource(words, sources.filter(({ kind }) => kind.excludes), makeEditor);
  return {
    element: picker.element,
    showFor: picker.showFor,
    /** @returns {BySource} */
    read: () => Object.fromEntries(picker.editors.map(([source, editor]) => [source.id, editor.read()])),
  };
}

/**
 * The lists that the owner changed, with those changes made to what they hold now.
 * @param {BySource | undefined} shown
 * @param {BySource} chosen
 * @param {BySource | undefined} now
 * @returns {BySource}
 */
export function changedLists(shown, chosen, now) {
  const changed = Object.entries(chosen).filter(([id, list]) => list.length !== listOf(shown, id).length || without(list, listOf(shown, id)).length > 0);
  return Object.fromEntries(changed.map(([id, list]) => [id, merged(listOf(shown, id), list, listOf(now, id))]));
}

/**
 * @param {BySource | undefined} shown
 * @param {BySource} chosen
 */
export const liftsAny = (shown, chosen) => Object.entries(chosen).some(([id, list]) => without(listOf(shown, id), list).length > 0);

/**
 * Null if nothing is excluded for it in this source.
 * @param {import('../agents/data.js').Agent} agent
 * @param {Source} source
 * @param {import('../agents/data.js').Context} context
 */
export function exclusionsOf({ capabilities, exclude }, source, { sources, exclusions }) {
  const twins = sources.filter((other) => sharesFolder(other, source) && reaches(capabilities, source.id));
  const inherited = reaches(capabilities, source.id) ? excludedIn(source) : [];
  const lines = [
    ...without(listOf(exclude, source.id), inherited).map((what) => exclusionLine(source.id, what, exclusions)),
    ...inherited.map((what) => exclusionLine(source.id, what, exclusions, 'for every agent')),
    ...twins.flatMap((twin) => [...new Set([...listOf(exclude, twin.id), ...excludedIn(twin)])].map((what) => exclusionLine(twin.id, what, exclusions, `as in ${twin.label}`))),
  ];
  return lines.length > 0 ? h('ul', { class: 'plain-list' }, lines) : null;
}
