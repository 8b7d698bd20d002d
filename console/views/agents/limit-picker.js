// The part of an agent's form that limits it to folders or sites.

import { constraintText } from '../../lib/constraints.js';
import { fill, h } from '../../lib/dom.js';
import { without } from '../../lib/merge.js';
import { fillIfChanged, keyedList, showIf } from '../../lib/reconcile.js';
import { folderOf, reaches, sharesFolder } from '../../lib/sources.js';
import { button } from '../../ui/button.js';
import { checkbox, field, select } from '../../ui/field.js';
import { editorsBySource, typedRow } from '../exclusions/parts.js';
import { itemTree } from '../exclusions/tree.js';
import { lookUp } from './data.js';
import { ALL, CHANGES, hasSites, isRead, isSame, limitable, placesFor, relativeFolder, toConstraints, toLimits } from './limits.js';

/** @typedef {import('../../lib/sources.js').Source} Source */
/** @typedef {import('./limits.js').Constraints} Constraints */
/** @typedef {import('../exclusions/parts.js').Summarize} Summarize */
/** @typedef {{scope: string, text: string, lift(): void}} Entry */

const WORDS = { legend: 'Where it may work', help: 'Open a source to limit it to some folders or sites. Anywhere else it is refused, and you are not asked.', verb: 'Limit' };
const TYPED_FOLDER = { label: 'Or type a folder', placeholder: 'Projects/Garden', help: 'It need not exist yet. Letter case counts.' };
const TYPED_SITE = { label: 'Type a site', placeholder: 'shop.example', help: 'It must be among the source’s allowed sites too.' };

/**
 * @param {Source[]} sources
 * @param {{capabilities: string[], constraints: Constraints}} first
 */
export function limitPicker(sources, first) {
  const offered = sources.filter((source) => limitable(source).length > 0 || reaches(Object.keys(first.constraints), source.id));
  const picker = editorsBySource(WORDS, offered, (/** @type {Source} */ source, /** @type {Summarize} */ summarize) => limitEditor(source, first, summarize, share));

  /** A vault and its editing are two sources, but one folder to the owner. What it may not read there, it may not change. */
  function share() {
    for (const [source, editor] of picker.editors) {
      const isTwin = (/** @type {Source} */ other) => sharesFolder(other, source) && limitable(other).some(isRead);
      editor.suggest(picker.editors.filter(([other]) => isTwin(other)).map(([, twin]) => twin.ownFolders()).find(Boolean));
    }
  }
  share();
  return {
    element: picker.element,
    /** @param {string[]} capabilities */
    showFor(capabilities) {
      for (const [, editor] of picker.editors) editor.follow(capabilities);
      picker.showFor(capabilities);
    },
    /** @returns {{chosen: Constraints, changes: Constraints}} In `changes`, null lifts a constraint. */
    read() {
      const chosen = Object.assign({}, ...picker.editors.map(([, editor]) => editor.read()));
      const shown = Object.keys({ ...first.constraints, ...chosen }).filter((id) => offered.some((source) => reaches([id], source.id)));
      return { chosen, changes: Object.fromEntries(shown.filter((id) => !isSame(chosen[id], first.constraints[id])).map((id) => [id, chosen[id] ?? null])) };
    },
  };
}

/**
 * @param {Source} source
 * @param {{capabilities: string[], constraints: Constraints}} first
 * @param {Summarize} summarize
 * @param {() => void} onChoose
 */
function limitEditor(source, first, summarize, onChoose) {
  const { places, others } = toLimits(source, first.constraints, first.capabilities);
  const [isSites, capabilities] = [hasSites(source), limitable(source)];
  const only = isSites ? 'only on' : 'only in';
  let ticked = first.capabilities;
  /** Whether the owner has decided on its limits, now or when they gave it. */
  let isDecided = reaches([...first.capabilities, ...Object.keys(first.constraints)], source.id);
  /** @type {(() => void)[]} */
  const rows = [];

  /** @param {string} scope */
  const nameOf = (scope) => ({ [ALL]: 'Everything', [CHANGES]: isSites ? 'Actions' : 'Changes' })[scope] ?? lookUp([source], scope).label;

  /**
   * @param {string} scope
   * @param {string} place
   * @param {boolean} isAllowed
   */
  function choose(scope, place, isAllowed) {
    const list = [...without(places.get(scope) ?? [], [place]), ...(isAllowed ? [place] : [])];
    if (list.length > 0) places.set(scope, list);
    else places.delete(scope);
    isDecided = true;
    sync();
    onChoose();
  }

  /** @param {import('../../lib/exclusions.js').Item} item */
  function draw({ name, what }) {
    const { place } = relativeFolder(`./${what}`);
    const box = checkbox(name, { onchange: () => choose(scopes.value, place, box.input.checked) });
    function syncRow() {
      const list = places.get(scopes.value) ?? [];
      const disabled = list.some((outer) => place.startsWith(`${outer}/`));
      const checked = disabled || list.includes(place);
      Object.assign(box.input, { disabled, checked, indeterminate: !checked && list.some((inner) => inner.startsWith(`${place}/`)) });
    }
    rows.push(syncRow);
    syncRow();
    return box.element;
  }

  /** @returns {Entry[]} */
  function entries() {
    const ofPlaces = [...places].flatMap(([scope, list]) => list.map((place) => ({ scope, text: `${only} ${place}`, lift: () => choose(scope, place, false) })));
    const ofOthers = Object.keys(others).map((scope) => ({
      scope,
      text: (constraintText(others[scope]) || 'Only with a path').replace('Only', 'only'),
      lift() {
        delete others[scope];
        sync();
      },
    }));
    return [...ofPlaces, ...ofOthers];
  }

  /** @param {Entry} entry */
  function entryRow({ scope, text, lift }) {
    const words = h('span', { class: 'grow' }, h('span', { class: 'muted' }, `${nameOf(scope)}: `), text);
    return { element: h('li', { class: 'item' }, words, button('Lift', { kind: 'quiet', small: true, name: `Lift ${nameOf(scope)}: ${text}`, onClick: lift })), update() {} };
  }

  function sync() {
    for (const syncRow of rows) syncRow();
    const all = entries();
    showEntries(all);
    const free = source.capabilities.filter((one) => ticked.includes(one.id) && !others[one.id] && !(capabilities.includes(one) && placesFor(places, one)));
    fillIfChanged(state, all.length === 0 ? 'Nothing is limited here.' : free.length > 0 && `No limit of its own: ${free.map(({ label }) => label).join(', ')}.`);
    const whole = places.size === 1 && free.length === 0 && Object.keys(others).length === 0 && places.get(ALL);
    summarize(all.length > 0 && (whole ? `${only} ${whole.join(' or ')}` : 'partly limited'));
  }

  const hasBoth = capabilities.some(isRead) && !capabilities.every(isRead);
  const scopes = select([], { onchange: sync });
  const tree = isSites ? null : itemTree(source, draw, { onlyFolders: true });
  const typed = typedRow(isSites ? TYPED_SITE : TYPED_FOLDER, 'Add', (text) => choose(scopes.value, isSites ? text : relativeFolder(pastedPath(text), folderOf(source)).place, true));
  const [state, list] = [h('p', { class: 'muted small', role: 'status' }), h('ul', { class: 'items boxed excluded', 'aria-label': 'Limits here' })];
  const showEntries = keyedList(list, ({ scope, text }) => `${scope} ${text}`, entryRow);
  const adding = h('div', { class: 'stack tight' }, field('What to limit', scopes, `${isSites ? '' : 'Tick its folders below. '}Where two limits cover the same thing, only the more specific one counts.`), tree?.element, typed.element);
  showIf(adding, capabilities.length > 0);

  return {
    element: h('div', { class: 'stack tight', role: 'group', 'aria-label': `Limits in ${source.label}`, tabindex: -1 }, adding, list, state),
    open: () => capabilities.length > 0 && tree?.open(),
    ownFolders: () => (isDecided ? places.get(ALL) : undefined),
    /** @param {string[]} [folders] They hold until the owner decides otherwise. */
    suggest(folders) {
      if (isDecided) return;
      if (folders) places.set(ALL, folders);
      else places.delete(ALL);
      sync();
    },
    /** @param {string[]} now The ticked capabilities. */
    follow(now) {
      ticked = now;
      const values = [ALL, ...(hasBoth ? [CHANGES] : []), ...capabilities.map(({ id }) => id).filter((id) => now.includes(id))];
      if (!isSame(values, [...scopes.options].map(({ value }) => value))) {
        const chosen = scopes.value;
        fill(scopes, values.map((value) => h('option', { value, selected: value === chosen }, nameOf(value))));
      }
      sync();
    },
    read() {
      typed.flush();
      const stored = JSON.stringify(first.constraints);
      const outside = !isSites && [...places.values()].flat().find((place) => !relativeFolder(place).isInside && !stored.includes(JSON.stringify(place)));
      if (outside) throw new Error(`“${outside}” is not a folder inside ${source.label}. Lift that limit, and give one such as Projects/Garden.`);
      return toConstraints(source, { places, others }, [...ticked, ...Object.keys(first.constraints)]);
    },
  };
}

/**
 * A full path without the quotes, escapes or `file://` that a terminal or Finder gave it. Any other text stays as it is.
 * @param {string} text
 */
function pastedPath(text) {
  const quoted = /^(['"])(\/.*)\1$/.exec(text);
  if (quoted) return quoted[2].replaceAll(String.raw`'\''`, "'");
  if (text.startsWith('/')) return text.replace(/\\(.)/g, '$1');
  try {
    return text.startsWith('file:///') ? decodeURIComponent(text.slice('file://'.length)) : text;
  } catch {
    return text.slice('file://'.length);
  }
}
