// A form field for each shape of setting.

import { h, uniqueId } from '../../lib/dom.js';
import { button } from '../../ui/button.js';
import { checkbox, field, input, secretInput, textarea } from '../../ui/field.js';
import { errorSlot } from '../../ui/notice.js';
import { HEADERS, environmentField, parseVariables } from './environment.js';
import { browseForFolder } from './folder-browser.js';
import { choiceText, domainText, settingHelp, settingLabel } from './labels.js';
import { passwordsField } from './passwords.js';

/** @typedef {import('../../lib/sources.js').Setting} Setting */
/** @typedef {import('../../lib/sources.js').Values} Values */

/**
 * `change` gives the value to save, or `undefined` if the owner left the field alone.
 * @typedef {{element: HTMLElement, change(sourceId: string): unknown, addLine?(line: string): void}} Field
 */

/**
 * @param {Setting[]} settings
 * @param {Values} values
 * @param {Values} saved
 */
export function settingFields(settings, values, saved) {
  const fields = settings.map((setting) => ({ key: setting.key, ...fieldFor(setting, values[setting.key], saved[setting.key]) }));
  return {
    elements: fields.map(({ element }) => element),
    /**
     * @param {string} key Of a list.
     * @param {string} entry
     */
    addEntry: (key, entry) => fields.find((field) => field.key === key)?.addLine?.(entry),
    /**
     * @param {string} sourceId
     * @returns {Values}
     */
    changes: (sourceId) => Object.fromEntries(fields.map(({ key, change }) => [key, change(sourceId)]).filter(([, value]) => value !== undefined)),
  };
}

/**
 * @param {Setting} setting
 * @param {any} value
 * @param {any} saved
 * @returns {Field}
 */
function fieldFor(setting, value, saved) {
  const { required, follows } = setting;
  switch (setting.shape) {
    case 'flag': {
      const box = checkbox(settingLabel(setting), { checked: value === true }, `${setting.help}.`);
      return { element: box.element, change: () => (box.input.checked === (value === true) ? undefined : box.input.checked) };
    }
    case 'choice':
      return choiceField(setting, value ?? setting.default);
    case 'secret':
      return secretField(setting, Boolean(value));
    case 'origins':
      return textField(setting, textarea({ value: value?.map(domainText).join('\n'), spellcheck: 'false' }), (text) => text.split(/[\s,]+/).filter(Boolean),
        `${settingHelp(setting)} One on each line.`);
    case 'words':
      return textField(setting, textarea({ value: value?.join('\n'), spellcheck: 'false' }), lines, `${setting.help}. One on each line.`);
    case 'variables': {
      const text = Object.entries(value ?? {}).map((pair) => pair.join('=')).join('\n');
      return textField(setting, textarea({ value: text, spellcheck: 'false' }), parseVariables, `${setting.help}. One NAME=value on each line. [withheld] keeps the saved value.`);
    }
    case 'environment':
      return environmentField(settingLabel(setting), value ?? {});
    case 'headers':
      return environmentField(settingLabel(setting), value ?? {}, HEADERS);
    case 'passwords':
      return passwordsField(settingLabel(setting), value ?? {});
    case 'folders':
      return folderField(setting, textarea({ value: value?.join('\n'), rows: 2, spellcheck: 'false' }));
    case 'folder': {
      const placeholder = follows ? `The ${follows.source} folder` : 'A path, such as ~/Documents/Notes';
      return folderField(setting, input({ value: follows ? saved : value, placeholder, required }));
    }
    default:
      return textField(setting, input({ value, placeholder: setting.default, required }), (text) => text.trim() || null);
  }
}

/**
 * @param {Setting} setting
 * @param {HTMLInputElement | HTMLTextAreaElement} control
 * @param {(text: string) => unknown} parse
 * @returns {Required<Field>}
 */
function textField(setting, control, parse, help = settingHelp(setting)) {
  const first = control.value;
  const isSame = () => control.value === first || !(control.value + first).trim();
  return {
    element: field(settingLabel(setting), control, help),
    change: () => (isSame() ? undefined : parse(control.value)),
    addLine: (line) => (control.value = [...new Set([...lines(control.value), line])].join('\n')),
  };
}

/**
 * Paths are sent as they were pasted, since only the gateway can tell whether a space or a quote is part of a name.
 * @param {Setting} setting
 * @param {HTMLInputElement | HTMLTextAreaElement} control
 * @returns {Field}
 */
function folderField(setting, control) {
  const isList = setting.shape === 'folders';
  const text = isList ? textField(setting, control, lines, `${setting.help}. One on each line.`) : textField(setting, control, (text) => lines(text)[0] ?? null);
  async function onClick() {
    const path = await browseForFolder(lines(control.value).at(-1) ?? '');
    if (path && isList) text.addLine(path);
    else if (path) control.value = path;
  }
  const errors = errorSlot();
  const row = h('div', { class: 'with-button' });
  control.replaceWith(row);
  row.append(control, button('Browse', { name: `Browse for ${settingLabel(setting)}`, errors, onClick }));
  text.element.append(errors.element);
  return text;
}

/**
 * @param {Setting} setting
 * @param {string} first
 * @returns {Field}
 */
function choiceField(setting, first) {
  const name = uniqueId();
  const radios = (setting.choices ?? []).map((choice) => {
    const { label, help } = choiceText(choice);
    return checkbox(label, { type: 'radio', name, value: choice, checked: choice === first }, help);
  });
  return {
    element: h('fieldset', { class: 'choices' }, h('legend', {}, settingLabel(setting)), radios.map(({ element }) => element)),
    change: () => radios.find(({ input: radio }) => radio.checked && radio.value !== first)?.input.value,
  };
}

/**
 * Write-only. The key is stored under its source's name, so that replacing it changes no other source.
 * @param {Setting} setting
 * @param {boolean} stored
 * @returns {Field}
 */
function secretField(setting, stored) {
  const key = secretInput({ required: setting.required && !stored, placeholder: stored ? 'Leave empty to keep the stored key' : null });
  const drop = stored && !setting.required ? checkbox('Stop using the stored key') : null;
  const help = `${setting.required ? 'From Obsidian’s Settings > Local REST API, without the word Bearer.' : 'Optional, in place of your login.'} Plexus keeps it on this computer, and never shows it again.`;
  return {
    element: h('div', { class: 'stack tight' }, field(settingLabel(setting), key, help), drop?.element),
    change(sourceId) {
      if (key.value.trim()) return { name: `${sourceId}-key`, value: key.value.trim() };
      return drop?.input.checked ? null : undefined;
    },
  };
}

/** @param {string} text */
const lines = (text) => text.split('\n').filter((line) => line.trim());
