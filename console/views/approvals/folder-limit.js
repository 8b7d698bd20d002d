// The fields that limit an approval to one folder.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { editsFiles } from '../../lib/sources.js';
import { parseDiff } from '../../ui/diff.js';
import { checkbox, field, input } from '../../ui/field.js';

/** @typedef {import('./request.js').RequestedCall} RequestedCall */
/** @typedef {{id: string, source: string, io?: {input: {properties?: {path?: {type?: string | string[]}}}}}} Entry */

/** These have no input `path`. A limit on that field holds for each path that they touch. */
const SEVERAL_PATHS = ['move', 'daily', 'batch'];
/** Plexus makes this itself, whatever the limit. */
const TRASH_IGNORE_FILE = '.trash/.gitignore';
const FILE_EXTENSION = /[^/]\.[a-z]\w{0,5}$/i;

/**
 * @param {RequestedCall[]} calls
 * @returns {Promise<{paths: string[][] | null, files: string[], mayStillAsk: boolean}>} `paths` is null unless a folder can narrow all the calls, since
 *   the gateway refuses it on any other capability. `files` are those of the paths that are known to be no folder.
 *   `mayStillAsk` is whether one changes files, which a grant does not always cover.
 */
export async function targetsOf(calls) {
  /** @type {[{entries: Entry[]}, {sources: {id: string, kind: string}[]}]} */
  const [{ entries }, { sources }] = await Promise.all([api.get('/capabilities'), api.get('/sources')]);
  const targets = calls.map((call) => {
    const entry = entries.find(({ id }) => id === call.id);
    if (!entry) return { paths: null, changesFiles: false };
    // A built-in source is named after its kind.
    const kind = sources.find(({ id }) => id === entry.source)?.kind ?? entry.source;
    const changesFiles = editsFiles(kind) && call.verbs.includes('write');
    const hasSeveral = changesFiles && SEVERAL_PATHS.includes(call.id.slice(entry.source.length + 1));
    return { paths: hasSeveral ? severalPaths(call) : onePath(call, entry), changesFiles };
  });
  const paths = targets.flatMap(({ paths }) => paths ?? []);
  const canLimit = targets.every(({ paths }) => paths) && !paths.some((path) => path.startsWith('/'));
  const withDiff = calls.filter(({ preview }) => preview?.diff).map(({ input }) => input?.path);
  const files = paths.filter((path) => withDiff.includes(path) || FILE_EXTENSION.test(path)).map((path) => segments(path).join('/'));
  return { paths: canLimit ? paths.map(segments) : null, files, mayStillAsk: targets.some(({ changesFiles }) => changesFiles) };
}

/**
 * @param {RequestedCall} call
 * @param {Entry} entry
 */
function onePath({ input }, { io }) {
  const field = io?.input.properties?.path;
  if (!field || ![field.type ?? 'string'].flat().includes('string')) return null;
  return typeof input?.path === 'string' ? [input.path] : [];
}

/**
 * Only the diff names a daily note, and the notes whose links follow a move.
 * @param {RequestedCall} call
 * @returns {string[]}
 */
function severalPaths({ input, preview }) {
  const parts = Array.isArray(input?.changes) ? input.changes : [input];
  const named = parts.flatMap((part) => [part?.path, part?.from, part?.to]);
  const written = preview?.diff ? parseDiff(preview.diff).map(({ path }) => path).filter((path) => path !== TRASH_IGNORE_FILE) : [];
  return [...named, ...written].filter((path) => typeof path === 'string');
}

/**
 * @param {string[][]} paths Those that the requests touch.
 * @param {string[]} files
 */
export function folderLimit(paths, files) {
  const folder = input({ value: sharedFolder(paths).join('/'), placeholder: 'drafts' });
  const where = field('Folder', folder, 'Counted from the top of the source. Anywhere else, the agent still has to ask.');
  const only = checkbox('Only in one folder', { onchange: () => (where.hidden = !only.input.checked) });
  const names = () => segments(folder.value.trim());
  where.hidden = true;
  return {
    element: h('div', { class: 'stack tight' }, only.element, where),
    folder: () => (only.input.checked ? names().join('/') : undefined),
    /** The validation error, if any. */
    problem() {
      if (!only.input.checked) return undefined;
      if (names().length === 0) return 'Name the folder, or untick “Only in one folder”.';
      const typed = names().join('/');
      if (files.includes(typed)) return `${typed} is a file. Name a folder that holds it.`;
      const outside = paths.find((path) => names().some((name, at) => path[at] !== name));
      return outside && `This request is for ${outside.join('/')}, which is not in that folder.`;
    },
  };
}

/** @param {string} path */
const segments = (path) => path.split('/').filter((name) => name && name !== '.');

/**
 * The deepest folder that holds all of these files.
 * @param {string[][]} paths
 */
function sharedFolder(paths) {
  const first = paths[0]?.slice(0, -1) ?? [];
  const end = first.findIndex((name, at) => paths.some((path) => path[at] !== name));
  return end < 0 ? first : first.slice(0, end);
}
