// Has the gateway check an edit and say what it would change, before the owner is asked to confirm it.

import { request } from '../../lib/api.js';
import { whenUnlocked } from '../../lock/presence.js';
import { withFormLabels } from './labels.js';

/** @typedef {import('../../lib/sources.js').Values} Values */

/**
 * @typedef {object} Preview
 * @property {string} label
 * @property {Values} route The changes to save, with paths and domains as the gateway read them.
 * @property {Values} changed Those of them that make a difference.
 * @property {'grants' | 'standing' | 'approvals' | undefined} ends
 * @property {Record<string, string[]>} exactHosts For each list of domains, the entries that cover no subdomain.
 */

const READ_BY_GATEWAY = ['folder', 'folders', 'program', 'words', 'origins'];

/**
 * @param {import('../../lib/sources.js').Kind} kind
 * @param {{id: string, kind?: string, label?: string, route: Values}} edit With a `kind` it is an add.
 * @param {string} purpose
 * @param {AbortSignal} [signal]
 * @returns {Promise<Preview>}
 */
export async function previewEdit(kind, edit, purpose, signal) {
  const send = async () => (await request('/source-preview', { method: 'POST', body: edit, signal })).json();
  const { label, settings, changed: keys, ends, exactHosts } = await withFormLabels(kind, whenUnlocked(purpose, send));
  /** @type {Values[]} */
  const [route, changed] = [{}, {}];
  for (const { key, shape } of kind.settings.filter(({ key }) => edit.route[key] !== undefined)) {
    // A cleared setting may fall back on another source's, or on a variable.
    const value = READ_BY_GATEWAY.includes(shape) ? settings[key] ?? null : edit.route[key];
    route[key] = edit.route[key] === null ? null : value;
    if (keys.includes(key)) changed[key] = value;
  }
  return { label, route, changed, ends: ends ?? undefined, exactHosts };
}
