// Adding a source, and changing one.

import { api } from '../../lib/api.js';
import { fill, h, uniqueId } from '../../lib/dom.js';
import { VAULT_EDITOR, folderKey, formSettings, freeId, freeLabel, variantsOf } from '../../lib/sources.js';
import { whenUnlocked } from '../../lock/presence.js';
import { checkbox, field, input } from '../../ui/field.js';
import { toast } from '../../ui/notice.js';
import { showWarnings } from '../exclusions/status.js';
import { settingFields } from './fields.js';
import { formDialog } from './form-dialog.js';
import { sendEdit } from './install.js';
import { KIND_HELP, settingLabel, withFormLabels } from './labels.js';
import { oneByOne } from './passwords.js';
import { previewEdit } from './preview.js';
import { confirmExposure, editingStaysOn, exposureWarnings, schemeWarnings } from './warnings.js';

/** @typedef {import('../../lib/sources.js').Catalog} Catalog */
/** @typedef {import('../../lib/sources.js').Kind} Kind */
/** @typedef {import('../../lib/sources.js').Source} Source */
/** @typedef {import('../../lib/sources.js').Values} Values */

const FOLDER_NAME_CHARS = 120;
const SERVER_NOTE = 'Beyond that it sees only system files, its own program and a folder of its own. Plexus starts it now, to list its tools. '
  + 'Each counts as a write until you say otherwise.';
const REMOTE_NOTE = 'Plexus asks it now for its tools, or once you have signed in. Each counts as a write until you say otherwise.';

/** @param {Catalog} catalog */
export function addSource({ kinds, sources }) {
  const forms = kinds.filter(({ managed }) => managed).flatMap(variantsOf).sort((a, b) => formSettings(a).length - formSettings(b).length || a.label.localeCompare(b.label))
    .map((kind) => newSourceForm(kind, sources));
  let [chosen] = forms;
  const slot = h('div', {}, chosen.element);
  const name = uniqueId();
  const radios = forms.map((form) => {
    const onchange = () => fill(slot, (chosen = form).element);
    return checkbox(form.kind.label, { type: 'radio', name, checked: form === chosen, onchange }, KIND_HELP[form.kind.isRemote ? 'remote' : form.kind.kind]).element;
  });
  const body = [h('fieldset', { class: 'choices' }, h('legend', {}, 'What to add'), radios), slot];
  return formDialog({ title: 'Add a source', body, action: 'Continue', onSubmit: (signal) => chosen.submit(signal), addEntry: (key, entry) => chosen.addEntry(key, entry) });
}

/**
 * @param {Kind} kind
 * @param {Source[]} sources
 */
function newSourceForm(kind, sources) {
  const fields = settingFields(formSettings(kind), {}, {});
  const mainFolder = folderKey({ kind });
  const name = input({ placeholder: mainFolder ? 'The folder’s name' : freeLabel(kind.label, sources), maxlength: 200 });
  const id = input({ maxlength: 64, pattern: String.raw`\w[\w\-]*`, title: 'Letters, digits, _ and -' });
  /** @param {string} label */
  const idFor = (label) => freeId(slug(label) || kind.defaultId, sources);
  // The first vault gets the id that the manual's commands name.
  const isIdFromFolder = mainFolder && (kind.kind === 'workspace-dir' || idFor('') !== kind.defaultId);
  const suggest = () => (id.placeholder = isIdFromFolder && !name.value.trim() ? 'From the name' : idFor(name.value));
  suggest();

  /** @param {AbortSignal} signal */
  async function submit(signal) {
    const typed = checkedName(name.value, sources);
    const firstId = id.value || idFor(typed);
    const asked = { id: firstId, kind: kind.kind, route: fields.changes(firstId) };
    const { route, exactHosts } = await previewEdit(kind, asked, `add ${typed || 'a source'}`, signal);
    const label = typed || freeLabel(mainFolder ? nameAfterFolder(kind, route[mainFolder]) : kind.label, sources);
    const added = { ...asked, id: id.value || (isIdFromFolder ? idFor(label) : firstId), label, route };
    const serverNote = kind.isRemote ? REMOTE_NOTE : SERVER_NOTE;
    const note = kind.listsTools ? serverNote : 'You choose for each agent which of these it gets.';
    const warnings = [...exposureWarnings(kind, {}, route, exactHosts), ...schemeWarnings(kind, {}, asked.route, route)];
    if (!(await confirmExposure({ title: `Expose ${label}?`, action: 'Add source', warnings, capabilities: kind.capabilities, note }))) return false;
    await withFormLabels(kind, whenUnlocked(`add ${label}`, () => sendEdit('/sources', added, signal)));
    toast(`Added ${label}.`);
    return true;
  }

  const names = h('div', { class: 'pair' }, field('Name', name, 'What you see here.'), field('Id', id, 'What agents call it.'));
  return { kind, submit, addEntry: fields.addEntry, element: h('div', { class: 'stack', oninput: suggest }, fields.elements, names) };
}

/**
 * @param {Kind} kind
 * @param {string} path
 */
function nameAfterFolder(kind, path) {
  const folder = [...(path.split('/').at(-1) ?? '').trim()].slice(0, FOLDER_NAME_CHARS).join('');
  return folder && kind.kind === VAULT_EDITOR ? `${folder} editing` : folder || kind.label;
}

/**
 * Empty if the owner typed none.
 * @param {string} typed
 * @param {Source[]} others
 */
function checkedName(typed, others) {
  const name = typed.trim().replace(/\s+/g, ' ');
  if (name && freeLabel(name, others) !== name) throw new Error(`Another source is named ${name}. Give this one a name of its own.`);
  return name;
}

/** @param {string} name */
const slug = (name) => (name.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase().match(/[a-z0-9]+/g) ?? []).join('-').slice(0, 40);

/**
 * Only the fields that the owner touched are saved, so a change made elsewhere meanwhile stays.
 * @param {() => Source} current
 * @param {() => Source[]} all
 */
export function editSource(current, all) {
  const { id, kind, label, values, saved } = current();
  const fields = settingFields(formSettings(kind).filter(({ shape }) => shape !== 'flag'), values, saved);
  const name = input({ value: label, maxlength: 200 });
  /** @type {string[]} */
  let warnings = [];
  /** @param {AbortSignal} signal */
  async function onSubmit(signal) {
    const newLabel = name.value === label ? undefined : checkedName(name.value, all().filter((other) => other.id !== id));
    const { passwords, ...typed } = fields.changes(id);
    const [first, ...later] = passwords ? oneByOne(passwords, values.passwords ?? {}) : [];
    const preview = await previewEdit(kind, { id, label: newLabel, route: { ...typed, passwords: first } }, purposeFor(current()), signal);
    const changed = { ...preview.changed, ...(passwords && { passwords }) };
    if (!(await confirmChanges(current(), typed, { ...preview, changed }, all()))) return false;
    warnings = await saveSettings(current(), preview.route, newLabel, signal);
    for (const step of later) await saveSettings(current(), { passwords: step }, undefined, signal);
    toast(`Saved ${preview.label}.`);
    return true;
  }
  const body = [kind.managed && field('Name', name), fields.elements];
  formDialog({ title: `${label} settings`, body, action: 'Save', onSubmit, addEntry: fields.addEntry }).then(() => showWarnings(warnings));
}

/**
 * @param {Source} source
 * @param {import('../../lib/sources.js').Setting} setting
 * @param {boolean} on
 */
export async function setFlag(source, setting, on) {
  const route = { [setting.key]: on };
  const onSubmit = async () => showWarnings(await saveSettings(source, route));
  if (!on) return onSubmit();
  const { ends } = await previewEdit(source.kind, { id: source.id, route }, purposeFor(source));
  const title = `Turn on ${settingLabel(setting)} for ${source.label}?`;
  return confirmExposure({ title, action: 'Turn on', warnings: exposureWarnings(source.kind, source.values, route), ends, onSubmit });
}

/**
 * @param {Source} source
 * @param {Values} typed
 * @param {import('./preview.js').Preview} preview
 * @param {Source[]} sources
 */
function confirmChanges(source, typed, { changed, ends, exactHosts }, sources) {
  const warnings = [...exposureWarnings(source.kind, source.values, changed, exactHosts), ...schemeWarnings(source.kind, source.values, typed, changed)];
  if (warnings.length === 0 && ends !== 'grants') return true;
  const followers = sources.filter(({ kind, saved }) =>
    kind.settings.some(({ key, follows }) => follows?.source === source.id && follows.key in changed && !saved[key]));
  const note = followers.length > 0 ? `This also applies to ${followers.map(({ label }) => label).join(' and ')}.` : undefined;
  if ('vaultPath' in changed) warnings.push(...editingStaysOn(source, sources));
  return confirmExposure({ title: `Change what ${source.label} reaches?`, action: 'Change it', warnings, note, ends });
}

/** @param {Source} source */
export const purposeFor = ({ label }) => `change the settings of ${label}`;

/**
 * @param {Source} source
 * @param {Values} changes
 * @param {string} [label]
 * @param {AbortSignal} [signal]
 * @returns {Promise<string[]>} The gateway's warnings about its exclusions.
 */
export async function saveSettings(source, changes, label, signal) {
  const { id, kind } = source;
  signal?.throwIfAborted();
  const send = () => (kind.managed ? sendEdit(`/sources/${id}/reconfigure`, { label, route: changes }, signal) : api.put(`/source-settings/${id}`, changes));
  const { warnings = [] } = await withFormLabels(kind, whenUnlocked(purposeFor(source), send));
  return warnings;
}
