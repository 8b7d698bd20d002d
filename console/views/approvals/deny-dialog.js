// Asks for the reason of a denial.

import { plural } from '../../lib/time.js';
import { dialog } from '../../ui/dialog.js';
import { field, input } from '../../ui/field.js';
import { decidedRequests } from './title-list.js';

const REASON_CHARACTERS = 2000;
const READ_AGAIN = 'The target changed after you asked. Read it again, then send a new request.';

/**
 * @param {import('./request.js').Card[]} cards Of one agent.
 * @param {import('./list.js').Decide} decide
 */
export function openDenyDialog(cards, decide) {
  const allChanged = cards.every(({ obstacle }) => obstacle?.code === 'changed');
  const reason = input({ autofocus: true, maxlength: REASON_CHARACTERS, spellcheck: 'true', value: allChanged ? READ_AGAIN : '' });
  return dialog({
    title: `Deny ${cards.length === 1 ? 'this request' : plural(cards.length, 'request')}`,
    body: [decidedRequests(cards), field('Reason (optional)', reason, `${cards[0].agentId} will read this, so you can say what to do instead.`)],
    action: 'Deny',
    danger: true,
    onSubmit: () => decide({ action: 'deny', reason: reason.value.trim() || undefined }),
  });
}
