// A password on a card. The gateway sends it only once the owner asks to see it.

import { api } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { anyValue } from '../../ui/long-text.js';
import { facts } from '../../ui/parts.js';
import { requestedCalls } from './request.js';

/**
 * @param {string} pendingId
 * @param {import('./request.js').RequestedCall} call
 */
export function maskedPassword(pendingId, { id, maskedInput }) {
  if (!maskedInput) return null;
  const shown = h('div', { class: 'row', tabindex: -1 }, button('Show the password', { small: true, onClick: reveal }));
  async function reveal() {
    const card = await whenUnlocked('show the password', () => api.get(`/pending/${pendingId}?reveal=true`));
    fill(shown, revealed(requestedCalls(card).find((call) => call.id === id)?.input?.[maskedInput ?? '']));
    shown.focus();
  }
  return shown;
}

/**
 * A list of a form's fields is drawn field by field, since JSON would escape a password's quotes and backslashes.
 * @param {unknown} value
 */
function revealed(value) {
  if (!Array.isArray(value)) return anyValue(value);
  return h('div', { class: 'stack tight grow' }, value.map((field) => facts(Object.entries(field).map(([name, part]) => [name, anyValue(part)]))));
}
