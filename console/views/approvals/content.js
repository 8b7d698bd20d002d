// The content of a card, in the full or the compact layout.

import { h } from '../../lib/dom.js';
import { formatTime, plural, relativeTime } from '../../lib/time.js';
import { icon } from '../../ui/icon.js';
import { notice, withCode } from '../../ui/notice.js';
import { verbBadge } from '../../ui/parts.js';
import { maskedPassword } from './password.js';
import { pagePicture } from './picture.js';
import { previewOf } from './preview.js';
import { requestedCalls } from './request.js';

/** @typedef {import('./request.js').Card} Card */

/**
 * The obstacles with fixed text. The others show the gateway's message.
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
 * @param {boolean} compact Only for a request with one call.
 */
export function describe(card, titleId, compact) {
  const calls = requestedCalls(card);
  const options = { compact, obstacle: card.obstacle };
  const caption = compact ? 'Agent’s words, unchecked:' : 'In the agent’s own words, which Plexus has not checked';
  const purpose = card.agentPurpose && h('figure', { class: 'purpose' },
    h('figcaption', { class: 'muted small' }, caption), h('blockquote', {}, card.agentPurpose));
  const read = card.recentlyRead && recentlyReadNotice(card.recentlyRead);
  if (compact) {
    const heading = h('div', { class: 'row' }, title(calls[0], titleId), h('span', { class: 'muted small' }, calls[0].preview ? calls[0].action : calls[0].id));
    return { heading, body: [previewOf(calls[0], options), pagePicture(card.pendingId, calls[0]), maskedPassword(card.pendingId, calls[0]), read, purpose] };
  }
  const heading = h('div', { class: 'who' }, icon('agent'), h('span', { class: 'grow' }, h('strong', {}, card.agentId), ' asks'), relativeTime(card.createdAt));
  const parts = calls.map((call, at) => h('div', { class: 'ask stack' },
    h('div', {},
      h('div', { class: 'row' }, title(call, at === 0 ? titleId : null)),
      h('p', { class: 'muted small' }, call.preview && `${call.action} · `, call.id)),
    previewOf(call, options), pagePicture(card.pendingId, call), maskedPassword(card.pendingId, call)));
  return { heading, body: [...parts, read, purpose] };
}

/**
 * @param {import('./request.js').RequestedCall} call
 * @param {string | null} id
 */
const title = (call, id) => [h('h2', { id }, call.preview?.summary ?? call.action), ...call.verbs.map(verbBadge)];

/**
 * One line, which opens to name the items.
 * @param {NonNullable<Card['recentlyRead']>} read
 */
function recentlyReadNotice({ since, sources, truncated }) {
  const lines = sources.map(({ label, count, examples }) =>
    h('li', {}, `${plural(count, 'item')} in ${label}`, examples.length > 0 && `${count > examples.length ? ', such as' : ':'} ${examples.join(', ')}`));
  const lead = h('strong', {}, 'This could send data out. ');
  if (lines.length === 0) return h('p', { class: 'muted small' }, lead, 'Plexus could not tell what the agent has lately read.');
  const start = formatTime(since, { weekday: 'short', hour: 'numeric', minute: '2-digit' });
  const items = plural(sources.reduce((sum, { count }) => sum + count, 0), 'item');
  return h('details', { class: 'recently-read small' },
    h('summary', {}, lead, `The agent has lately read ${truncated ? 'at least ' : ''}${items} in ${sources.map(({ label }) => label).join(', ')}.`),
    h('p', {}, `Since ${start}:`), h('ul', { class: 'covered' }, lines));
}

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
export function waitingText(card) {
  const { agentWaiting, obstacle } = card;
  const state = agentWaiting ? 'The agent is waiting for your answer.' : 'The agent is not waiting right now.';
  const [call, ...others] = requestedCalls(card);
  if (obstacle || others.length > 0) return state;
  if (call.inputUnknown || call.verbs.includes('read')) return `${state} Approving lets it make the call.`;
  return `${state} Approving ${agentWaiting ? '' : 'still '}runs this at once.`;
}

/**
 * Such as "book.example.com for 15 minutes". Any scheme but `https` is shown, and any port.
 * @param {NonNullable<Card['siteOffer']>} offer
 */
export const siteAndLength = ({ origin, minutes }) => `${origin.replace(/^https:\/\//, '')} for ${plural(minutes, 'minute')}`;
