// Formats times, durations and counts.

import { h } from './dom.js';

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
const TICK_MS = 10_000;

/** @param {number} ms */
export const sleep = (ms) => (ms > 0 ? new Promise((done) => setTimeout(done, ms)) : Promise.resolve());

/**
 * "1 call", "2,000 calls".
 * @param {number} count
 * @param {string} noun
 */
export const plural = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

/**
 * "5 minutes", in the largest unit that fits.
 * @param {number} ms
 */
export function duration(ms) {
  const minutes = Math.round(ms / 60_000);
  const hours = Math.round(minutes / 60);
  if (ms < 59_500) return plural(Math.round(ms / 1000), 'second');
  if (minutes < 60) return plural(minutes, 'minute');
  return hours < 48 ? plural(hours, 'hour') : plural(Math.round(hours / 24), 'day');
}

/**
 * In the owner's locale, without the direction marks that some locales add.
 * @param {string | number} time
 * @param {Intl.DateTimeFormatOptions} [format]
 */
export function formatTime(time, format = { dateStyle: 'medium', timeStyle: 'medium' }) {
  return new Date(time).toLocaleString(undefined, format).replace(/\p{Cf}/gu, '');
}

/** @param {string} time */
function relative(time) {
  const ahead = Date.parse(time) - Date.now();
  if (ahead > 1000) return `in ${duration(ahead)}`;
  return ahead > -60_000 ? 'just now' : `${duration(-ahead)} ago`;
}

/**
 * "5 minutes ago" or "in 2 hours", which keeps itself current.
 * @param {string} time
 */
export const relativeTime = (time) => h('time', { class: 'relative', datetime: time, title: formatTime(time) }, relative(time));

setInterval(() => {
  for (const time of document.querySelectorAll('time.relative')) {
    time.textContent = relative(time.getAttribute('datetime') ?? '');
  }
}, TICK_MS);
