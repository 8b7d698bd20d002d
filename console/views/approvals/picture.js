// The picture of the page that a call acts on. The console draws the marks, so the page cannot move or hide them.

import { api, query } from '../../lib/api.js';
import { fill, h, svg } from '../../lib/dom.js';
import { loadLock, onLockChange } from '../../lib/lock.js';
import { requirePresence } from '../../lock/presence.js';
import { button } from '../../ui/button.js';

/** @typedef {{x: number, y: number, width: number, height: number}} Mark In thousandths of the picture. */
/** @typedef {{image: Blob, marks: Mark[]}} Picture */

/** @type {WeakMap<object, Picture>} By preview, since a card is drawn again when its layout changes. */
const loaded = new WeakMap();
/** @type {WeakMap<Element, () => unknown>} For each frame whose picture waits for the owner to unlock. */
const onUnlock = new WeakMap();

onLockChange(() => document.querySelectorAll('.page-picture').forEach((frame) => onUnlock.get(frame)?.()), new AbortController().signal);

/**
 * The frame has its size from the start, so that no button moves when the picture comes.
 * @param {string} pendingId
 * @param {import('./request.js').RequestedCall} call
 */
export function pagePicture(pendingId, { id, hasPicture, preview }) {
  if (!hasPicture || !preview) return null;
  const frame = h('div', { class: 'page-picture', tabindex: -1 });
  const unlock = button('Unlock to see the page', { small: true, onClick: () => requirePresence('see the page').then(show) });
  const draw = async () => {
    if (!loaded.has(preview) && !(await loadLock()).unlocked) {
      if (!unlock.isConnected) fill(frame, unlock);
      return void onUnlock.set(frame, show);
    }
    onUnlock.delete(frame);
    const picture = loaded.get(preview) ?? (await load(pendingId, id));
    loaded.set(preview, picture);
    if (frame.matches(':focus-within')) frame.focus({ preventScroll: true });
    fill(frame, await withMarks(picture, preview.summary));
  };
  const show = () => draw().catch(() => fill(frame, h('p', { class: 'muted small' }, 'The picture of the page could not be loaded.')));
  // Hundreds of cards may wait.
  const observer = new IntersectionObserver((entries) => {
    if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
    observer.disconnect();
    show();
  }, { rootMargin: '600px' });
  observer.observe(frame);
  return frame;
}

/**
 * @param {string} pendingId
 * @param {string} capability
 * @returns {Promise<Picture>}
 */
async function load(pendingId, capability) {
  const { jpegBase64, marks } = await api.get(`/pending/${pendingId}/picture?${query({ capability })}`);
  const bytes = Uint8Array.from(atob(jpegBase64), (byte) => byte.charCodeAt(0));
  return { image: new Blob([bytes], { type: 'image/jpeg' }), marks };
}

/**
 * On a canvas, since the content security policy admits no image from data.
 * @param {Picture} picture
 * @param {string} summary
 */
async function withMarks({ image, marks }, summary) {
  const bitmap = await createImageBitmap(image);
  const { width, height } = bitmap;
  const label = marks.length > 0 ? `The page, with a box around the target of: ${summary}` : 'The page when the agent asked';
  const canvas = h('canvas', { width, height, role: 'img', 'aria-label': label });
  canvas.getContext('bitmaprenderer')?.transferFromImageBitmap(bitmap);
  const boxes = marks.flatMap((mark) => {
    const [across, down] = [width / 1000, height / 1000];
    const box = { x: mark.x * across, y: mark.y * down, width: Math.max(mark.width, 1) * across, height: Math.max(mark.height, 1) * down };
    return [svg('rect', { class: 'halo', ...box }), svg('rect', { class: 'mark', ...box })];
  });
  return [canvas, svg('svg', { viewBox: `0 0 ${width} ${height}`, 'aria-hidden': true }, boxes)];
}
