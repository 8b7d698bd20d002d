// Stored passwords, each a row with its name, its site and a write-only value.

import { h } from '../../lib/dom.js';
import { field, input, secretInput } from '../../ui/field.js';
import { domainText } from './labels.js';
import { removableRows } from './rows.js';

/** @typedef {Record<string, string | {origin: string, value: string}>} Passwords */

/**
 * @param {string} label
 * @param {Record<string, string>} saved Each name's origin.
 * @returns {import('./fields.js').Field}
 */
export function passwordsField(label, saved) {
  /** @type {ReturnType<typeof removableRows<{name: HTMLInputElement, site: HTMLInputElement, password: HTMLInputElement}>>} */
  const { rows, elements, append } = removableRows('Add a password', () => addRow('', '').focus());

  /**
   * @param {string} stored
   * @param {string} origin
   */
  function addRow(stored, origin) {
    const name = input({ value: stored, required: true, readonly: Boolean(stored), maxlength: 128, pattern: String.raw`[\w\-][\w.\-]*`, title: 'Letters, digits, ., _ and -' });
    const site = input({ value: domainText(origin), required: true, placeholder: 'example.com' });
    const password = secretInput({ required: !stored, pattern: String.raw`.*\S.*`, placeholder: stored ? 'Unchanged' : null });
    append({ name, site, password }, { name: stored || 'this password', className: 'secret-row with-site', fields: [field('Name', name), field('Site', site), field('Password', password)] });
    return name;
  }
  for (const [name, origin] of Object.entries(saved)) addRow(name, origin);

  const help = h('p', { class: 'muted small' }, 'An agent fills one in by its name, on exactly that site. Plexus keeps it on this computer, and never shows it again.');
  return {
    element: h('fieldset', { class: 'choices' }, h('legend', {}, label), help, elements),
    change() {
      const all = [...rows].map(({ name, site, password }) => {
        const origin = name.readOnly && site.value === domainText(saved[name.value]) ? saved[name.value] : site.value.trim();
        return /** @type {const} */ ([name.value, password.value ? { origin, value: password.value } : origin]);
      });
      const twice = all.find(([name], index) => all.findIndex(([other]) => other === name) < index);
      if (twice) throw new Error(`Two passwords are named ${twice[0]}.`);
      const isSame = all.length === Object.keys(saved).length && all.every(([name, entry]) => entry === saved[name]);
      return isSame ? undefined : Object.fromEntries(all);
    },
  };
}

/**
 * The gateway stores one password with each change, so several take a change each.
 * @param {Passwords} wanted
 * @param {Record<string, string>} saved
 * @returns {Passwords[]} At least one.
 */
export function oneByOne(wanted, saved) {
  const entries = Object.entries(wanted);
  const typed = entries.flatMap(([, entry], index) => (typeof entry === 'string' ? [] : [index]));
  if (typed.length < 2) return [wanted];
  return typed.map((storedNow) => Object.fromEntries(entries.flatMap(([name, entry], index) => {
    if (typeof entry === 'string' || index === storedNow) return [[name, entry]];
    if (index < storedNow) return [[name, entry.origin]];
    return Object.hasOwn(saved, name) ? [[name, saved[name]]] : [];
  })));
}
