// What a card says of its request, in full or compactly.

import { h } from '../../lib/dom.js';
import { relativeTime } from '../../lib/time.js';
import { icon } from '../../ui/icon.js';
import { notice, withCode } from '../../ui/notice.js';
import { verbBadge } from '../../ui/parts.js';
import { maskedPassword } from './password.js';
import { previewOf } from './preview.js';
import { asksOf } from './request.js';

/** @typedef {import('./request.js').Card} Card */

/**
 * The obstacles with no cause to name. The others show the gateway's message.
 * @type {Record<string, [import('../../ui/notice.js').Tone, string, string]>}
 */
const OBSTACLES = {
  preview_pending: ['neutral', 'Waiting for the preview.', 'You can approve this once it shows here.'],
  changed: ['danger', 'The target changed.', 'This preview is out of date, so the call cannot run.'],
  paused: ['neutral', 'Paused.', 'Resume Plexus to approve this.'],
};

/**
 * @param {Card} card
 * @param {string} titleId
 * @param {boolean} compact Only for a request with one ask.
 */
export function describe(card, titleId, compact) {
  const asks = asksOf(card);
  const options = { compact, obstacle: card.obstacle };
  const caption = compact ? 'Agent’s words, unchecked:' : 'In the agent’s own words, which Plexus has not checked';
  const purpose = card.agentPurpose && h('figure', { class: 'purpose' },
    h('figcaption', { class: 'muted small' }, caption), h('blockquote', {}, card.agentPurpose));
  if (compact) {
    const heading = h('div', { class: 'row' }, title(asks[0], titleId), h('span', { class: 'muted small' }, asks[0].preview ? asks[0].action : asks[0].id));
    return { heading, body: [previewOf(asks[0], options), maskedPassword(card.pendingId, asks[0]), purpose] };
  }
  const heading = h('div', { class: 'who' }, icon('agent'), h('span', { class: 'grow' }, h('strong', {}, card.agentId), ' asks'), relativeTime(card.createdAt));
  const parts = asks.map((ask, at) => h('div', { class: 'ask stack' },
    h('div', {},
      h('div', { class: 'row' }, title(ask, at === 0 ? titleId : null)),
      h('p', { class: 'muted small' }, ask.preview && `${ask.action} · `, ask.id)),
    previewOf(ask, options), maskedPassword(card.pendingId, ask)));
  return { heading, body: [...parts, purpose] };
}

/**
 * @param {import('./request.js').Ask} ask
 * @param {string | null} id
 */
const title = (ask, id) => [h('h2', { id }, ask.preview?.summary ?? ask.action), ...ask.verbs.map(verbBadge)];

/** @param {import('./request.js').Obstacle} obstacle */
export function obstacleNotice({ code, message }) {
  if (!OBSTACLES[code]) return notice('danger', h('strong', {}, withCode(message)));
  const [tone, lead, advice] = OBSTACLES[code];
  return notice(tone, h('strong', {}, `${lead} `), advice);
}

/** @param {NonNullable<Card['earlier']>} earlier */
export const earlierNotice = ({ message, at }) => notice('warn', withCode(message), ' (', relativeTime(at), ')');

/**
 * Whether the agent still waits, and what approving does.
 * @param {Card} card
 */
export function waitingWords(card) {
  const { agentWaiting, obstacle } = card;
  const state = agentWaiting ? 'The agent is waiting for your answer.' : 'The agent is not waiting right now.';
  const [ask, ...others] = asksOf(card);
  if (obstacle || others.length > 0) return state;
  if (ask.inputUnknown || ask.verbs.includes('read')) return `${state} Approving lets it make the call.`;
  return `${state} Approving ${agentWaiting ? '' : 'still '}runs this at once.`;
}
