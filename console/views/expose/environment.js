// A program's variables, or a server's headers: plain ones as lines, and secret ones in write-only rows.

import { h } from '../../lib/dom.js';
import { field, input, secretInput, textarea } from '../../ui/field.js';
import { removableRows } from './rows.js';

/** @typedef {Record<string, string | {secretRef: string}>} Environment */

const VARIABLES = {
  noun: 'Variable',
  sign: /=/,
  name: { pattern: String.raw`[A-Za-z_]\w*`, title: 'Letters, digits and _', placeholder: 'API_TOKEN' },
  advice: 'Give a token as a secret, which Plexus also keeps from agents.',
};

export const HEADERS = {
  noun: 'Header',
  sign: /[=:]/,
  name: { pattern: String.raw`[\w\-]+`, title: 'Letters, digits and -', placeholder: 'Authorization' },
  advice: 'Give a key as a secret, with the header’s whole value, such as “Bearer abc”. A server with a sign-in needs none.',
};

/** @param {string} text */
export function parseVariables(text, style = VARIABLES) {
  return Object.fromEntries(text.split('\n').filter((line) => line.trim()).map((line) => {
    const sign = line.search(style.sign);
    if (sign < 1) throw new Error(`Write each ${style.noun.toLowerCase()} as NAME=value.`);
    return [line.slice(0, sign).trim(), line.slice(sign + 1)];
  }));
}

/**
 * A typed secret is stored under its source's name, so that replacing it changes no other source.
 * @param {string} label
 * @param {Environment} saved
 * @returns {import('./fields.js').Field}
 */
export function environmentField(label, saved, style = VARIABLES) {
  const plain = Object.entries(saved).filter(([, value]) => typeof value === 'string');
  const text = textarea({ value: plain.map((pair) => pair.join('=')).join('\n'), rows: 2, spellcheck: 'false' });
  const first = text.value;
  /** @type {ReturnType<typeof removableRows<{name: HTMLInputElement, secret: HTMLInputElement, stored?: string}>>} */
  const { rows, elements, append } = removableRows('Add a secret', () => addRow('').focus());

  /**
   * @param {string} variable
   * @param {string} [stored]
   */
  function addRow(variable, stored) {
    const name = input({ value: variable, required: true, readonly: Boolean(stored), ...style.name });
    const secret = secretInput({ required: !stored, pattern: String.raw`.*\S.*`, placeholder: stored && 'Unchanged' });
    append({ name, secret, stored }, { name: variable || 'this secret', className: 'secret-row', fields: [field(style.noun, name), field('Secret', secret)] });
    return name;
  }
  for (const [variable, value] of Object.entries(saved)) if (typeof value !== 'string') addRow(variable, value.secretRef);

  const typed = () => [...rows].filter(({ secret }) => secret.value);
  const help = `One NAME=value on each line. [withheld] keeps the saved value. ${style.advice}`;
  return {
    element: h('div', { class: 'stack tight' }, field(label, text, help), elements),
    change(sourceId) {
      const all = [
        ...(text.value === first ? plain : Object.entries(parseVariables(text.value, style))),
        ...[...rows].map(({ name, secret, stored }) => [name.value, { secretRef: secret.value ? { name: secretName(sourceId, name.value), value: secret.value.trim() } : stored }]),
      ];
      const twice = all.find(([name], index) => all.findIndex(([other]) => other === name) < index);
      if (twice) throw new Error(`The ${style.noun.toLowerCase()} ${twice[0]} is given twice.`);
      const isSame = text.value === first && typed().length === 0 && all.length === Object.keys(saved).length;
      return isSame ? undefined : Object.fromEntries(all);
    },
  };
}

/**
 * An id has no dot, so two sources cannot come to the same name.
 * @param {string} sourceId
 * @param {string} variable
 */
const secretName = (sourceId, variable) => `${sourceId}.${variable}`;
