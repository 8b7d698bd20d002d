// The two decisions that need more than a click.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { dialog } from '../../ui/dialog.js';
import { checkbox, field, input, select } from '../../ui/field.js';
import { notice } from '../../ui/notice.js';
import { asksOf } from './request.js';

/** @typedef {import('./request.js').Card} Card */
/** @typedef {(decision: Record<string, unknown>, outcome: string) => Promise<void>} Decide */

const REASON_CHARACTERS = 2000;
const WINDOWS = [
  { value: '1h', label: 'For 1 hour' },
  { value: '1d', label: 'For 1 day' },
  { value: '7d', label: 'For 7 days' },
  { value: 'until-revoked', label: 'Until I revoke it' },
];

/**
 * @param {Card} card
 * @param {Decide} decide
 */
export function askReason({ agentId }, decide) {
  const reason = input({ maxlength: REASON_CHARACTERS, spellcheck: 'true' });
  return dialog({
    title: 'Deny this request',
    body: field('Reason (optional)', reason, `${agentId} will read this, so you can say what to do instead.`),
    action: 'Deny',
    danger: true,
    onSubmit: () => decide({ action: 'deny', reason: reason.value.trim() || undefined }, 'Denied'),
  });
}

/**
 * @param {Card} card
 * @param {Decide} decide
 */
export async function askWindow(card, decide) {
  const asks = asksOf(card);
  const length = select(WINDOWS);
  const limit = (await takePaths(asks)) ? folderLimit(asks) : null;
  const wished = WINDOWS.find(({ value }) => value === card.requestedTrustWindow?.kind);
  const actions = h('ul', { class: 'covered' }, asks.map(({ action }) => h('li', {}, action)));
  return dialog({
    title: 'Approve for a while',
    body: [
      notice('warn', h('strong', {}, card.agentId), ' can then do this with any input, and you will not be asked or see a preview:', actions),
      field('How long', length, [wished && `The agent asked: ${wished.label.toLowerCase()}. `, 'You can revoke it at any time under Agents.']),
      limit?.element,
    ],
    action: 'Approve',
    onSubmit() {
      const folder = limit?.chosen();
      const constraint = folder && { pathPrefix: { field: 'path', allow: [folder] } };
      const words = length.value === 'until-revoked' ? 'until you revoke it' : length.selectedOptions[0].text.toLowerCase();
      return decide({ action: 'approve', trustWindow: { kind: length.value }, constraint }, `Approved ${words}${folder ? `, in ${folder}` : ''}`);
    },
  });
}

/**
 * Whether a folder can narrow all of these. On any other capability it would refuse every call.
 * @param {import('./request.js').Ask[]} asks
 */
async function takePaths(asks) {
  /** @type {{entries: {id: string, io?: {input: {properties?: object}}}[]}} */
  const { entries } = await api.get('/capabilities');
  return asks.every(({ id, input }) => {
    const properties = entries.find((entry) => entry.id === id)?.io?.input.properties ?? {};
    return 'path' in properties && !String(input?.path).startsWith('/');
  });
}

/** @param {string} path */
const segments = (path) => path.split('/').filter((name) => name && name !== '.');

/** @param {import('./request.js').Ask[]} asks */
function folderLimit(asks) {
  const paths = asks.flatMap(({ input }) => (typeof input?.path === 'string' ? [segments(input.path)] : []));
  const folder = input({ value: paths[0]?.slice(0, -1).join('/'), placeholder: 'drafts' });
  const where = field('Folder', folder, 'Counted from the top of the source. Anywhere else, the agent still has to ask.');
  const only = checkbox('Only in one folder', { onchange: () => (where.hidden = !only.input.checked) });
  where.hidden = true;
  return {
    element: h('div', { class: 'stack tight' }, only.element, where),
    chosen() {
      if (!only.input.checked) return undefined;
      const names = segments(folder.value.trim());
      if (names.length === 0) throw new Error('Name the folder, or untick “Only in one folder”.');
      const outside = paths.find((path) => names.some((name, at) => path[at] !== name));
      if (outside) throw new Error(`This request is for ${outside.join('/')}, which is not in that folder.`);
      return names.join('/');
    },
  };
}
