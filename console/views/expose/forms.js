// Adding a source, and changing one.

import { Cancelled, api, messageOf } from '../../lib/api.js';
import { fill, h, uniqueId } from '../../lib/dom.js';
import { formSettings, freeId, variantsOf } from '../../lib/sources.js';
import { whenUnlocked } from '../../lock/presence.js';
import { dialog } from '../../ui/dialog.js';
import { checkbox, field, input } from '../../ui/field.js';
import { toast } from '../../ui/notice.js';
import { showWarnings } from '../exclusions/status.js';
import { settingFields } from './fields.js';
import { sendEdit } from './install.js';
import { confirmExposure, editingStaysOn, endedBy, exposureWarnings } from './warnings.js';
import { KIND_HELP, settingLabel } from './labels.js';
import { oneByOne } from './passwords.js';

/** @typedef {import('../../lib/sources.js').Catalog} Catalog */
/** @typedef {import('../../lib/sources.js').Kind} Kind */
/** @typedef {import('../../lib/sources.js').Source} Source */
/** @typedef {import('../../lib/sources.js').Values} Values */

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
  return dialog({ title: 'Add a source', body, action: 'Continue', onSubmit: () => chosen.submit() }).closed;
}

/**
 * @param {Kind} kind
 * @param {Source[]} sources
 */
function newSourceForm(kind, sources) {
  const fields = settingFields(formSettings(kind), {}, {});
  const name = input({ placeholder: kind.label, maxlength: 200 });
  const id = input({ maxlength: 64, pattern: String.raw`\w[\w\-]*`, title: 'Letters, digits, _ and -' });
  function suggest() {
    const folder = kind.kind === 'workspace-dir' && /([^/~]+)\/*$/.exec(fields.changes('').path ?? '')?.[1];
    name.placeholder = folder || kind.label;
    id.placeholder = freeId(slug(name.value || folder || '') || kind.defaultId, sources);
  }
  suggest();

  async function submit() {
    const [sourceId, label] = [id.value || id.placeholder, name.value.trim() || name.placeholder];
    const route = fields.changes(sourceId);
    const serverNote = kind.isRemote ? REMOTE_NOTE : SERVER_NOTE;
    const note = kind.listsTools ? serverNote : 'You choose for each agent which of these it gets.';
    const step = { title: `Expose ${label}?`, action: 'Add source', warnings: exposureWarnings(kind, {}, route), capabilities: kind.capabilities, note };
    if (!(await confirmExposure(step))) return false;
    await withFormLabels(kind, whenUnlocked(`add ${label}`, () => sendEdit('/sources', { id: sourceId, kind: kind.kind, label, route })));
    toast(`Added ${label}.`);
    return true;
  }

  const names = h('div', { class: 'pair' }, field('Name', name, 'What you see here.'), field('Id', id, 'What agents call it.'));
  return { kind, submit, element: h('div', { class: 'stack', oninput: suggest }, fields.elements, names) };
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
  const name = input({ value: label, required: true, maxlength: 200 });
  /** @type {string[]} */
  let warnings = [];
  async function onSubmit() {
    const changes = fields.changes(id);
    if (!(await confirmChanges(current(), changes, all()))) return false;
    const [first, ...later] = changes.passwords ? oneByOne(changes.passwords, values.passwords ?? {}) : [];
    warnings = await saveSettings(current(), { ...changes, passwords: first }, name.value === label ? undefined : name.value);
    for (const passwords of later) await saveSettings(current(), { passwords });
    toast(`Saved ${name.value}.`);
    return true;
  }
  dialog({ title: `${label} settings`, body: [kind.managed && field('Name', name), fields.elements], action: 'Save', onSubmit }).closed.then(() => showWarnings(warnings));
}

/**
 * @param {Source} source
 * @param {import('../../lib/sources.js').Setting} setting
 * @param {boolean} on
 */
export function setFlag(source, setting, on) {
  const changes = { [setting.key]: on };
  const onSubmit = async () => showWarnings(await saveSettings(source, changes));
  if (!on) return onSubmit();
  const title = `Turn on ${settingLabel(setting)} for ${source.label}?`;
  return confirmExposure({ title, action: 'Turn on', warnings: exposureWarnings(source.kind, source.values, changes), ends: endedBy(source.kind, changes), onSubmit });
}

/**
 * @param {Source} source
 * @param {Values} changes
 * @param {Source[]} sources
 */
function confirmChanges(source, changes, sources) {
  const warnings = exposureWarnings(source.kind, source.values, changes);
  const ends = endedBy(source.kind, changes);
  if (warnings.length === 0 && ends !== 'grants') return true;
  const followers = sources.filter(({ kind, saved }) =>
    kind.settings.some(({ key, follows }) => follows?.source === source.id && follows.key in changes && !saved[key]));
  const note = followers.length > 0 ? `This also applies to ${followers.map(({ label }) => label).join(' and ')}.` : undefined;
  if ('vaultPath' in changes) warnings.push(...editingStaysOn(source, sources));
  return confirmExposure({ title: `Change what ${source.label} reaches?`, action: 'Change it', warnings, note, ends });
}

/**
 * @param {Source} source
 * @param {Values} changes
 * @param {string} [label]
 * @returns {Promise<string[]>} The gateway's warnings about its exclusions.
 */
export async function saveSettings(source, changes, label) {
  const { id, kind } = source;
  const send = () => (kind.managed ? sendEdit(`/sources/${id}/reconfigure`, { label, route: changes }) : api.put(`/source-settings/${id}`, changes));
  const { warnings = [] } = await withFormLabels(kind, whenUnlocked(`change the settings of ${source.label}`, send));
  return warnings;
}

/**
 * Replaces setting keys in the gateway's error with the labels that the form shows.
 * @param {Kind} kind
 * @param {Promise<any>} sent
 */
async function withFormLabels(kind, sent) {
  try {
    return await sent;
  } catch (cause) {
    if (cause instanceof Cancelled) throw cause;
    const message = kind.settings.reduce((text, setting) => text.replace(`\`${setting.key}\``, settingLabel(setting)), messageOf(cause));
    throw new Error(message, { cause });
  }
}
