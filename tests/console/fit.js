'use strict';
// Whether a page fits a phone, with the usual text size and with twice that.
/* global document, getComputedStyle, NodeFilter */

const assert = require('node:assert/strict');

const PHONE = { width: 400, height: 800 };
/** Chromium's own settings for the size of text. */
const USUAL = { standard: 16, fixed: 13 };
const LARGE = { standard: 32, fixed: 26 };

/**
 * Runs in the page, and lists what scrolls sideways, is cut or breaks inside a word.
 * Paths, ids and very long words may break, and an ellipsis may shorten text of the usual size.
 */
function misfits(isLarge) {
  const WORD = /(?<!\S)[A-Za-z][a-z’]{1,11}(?=[.,:…?]?(\s|$))/g;
  const top = [...document.querySelectorAll('dialog[open]')].at(-1) ?? document.body;
  const found = [document.documentElement, top].filter((box) => box.scrollWidth > box.clientWidth).map((box) => `${box.tagName} scrolls sideways`);
  const range = document.createRange();
  const lineCount = () => new Set(Array.from(range.getClientRects(), ({ bottom }) => Math.round(bottom))).size;

  for (const texts = document.createTreeWalker(top, NodeFilter.SHOW_TEXT); texts.nextNode();) {
    const { currentNode: text, currentNode: { data, parentElement: parent } } = texts;
    if (!data.trim() || !parent.checkVisibility({ visibilityProperty: true }) || parent.closest('.sr-only')) continue;
    range.selectNode(text);
    const { left, right, width } = range.getBoundingClientRect();
    // A space at the end of a line hangs over the edge.
    const { whiteSpace, fontSize } = getComputedStyle(parent);
    const slack = whiteSpace === 'pre-wrap' ? parseFloat(fontSize) * 0.7 : 1;
    for (let box = parent; box && width > 0; box = box.parentElement) {
      const style = getComputedStyle(box);
      if (style.textOverflow === 'ellipsis' && !isLarge) break;
      if (style.overflowX === 'visible' && !box.matches('button, .badge, .notice, .card')) continue;
      const edges = box.getBoundingClientRect();
      if (left < edges.left - 1 || right > edges.right + slack) found.push(`“${data.slice(0, 40)}” runs out of ${box.tagName}.${box.className}`);
    }
    if (lineCount() < 2) continue;
    for (const { 0: word, index } of data.matchAll(WORD)) {
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      if (lineCount() > 1) found.push(`“${word}” breaks in ${parent.tagName}.${parent.className}`);
    }
  }
  return [...new Set(found)];
}

/** Leaves the page as it was. */
async function checkFit(page) {
  const size = page.viewportSize();
  const chromium = await page.context().newCDPSession(page);
  await page.setViewportSize(PHONE);
  assert.deepEqual(await page.evaluate(misfits, false), [], 'at 400 px');
  await chromium.send('Page.setFontSizes', { fontSizes: LARGE });
  assert.equal(await page.evaluate('getComputedStyle(document.body).fontSize'), '28px');
  assert.deepEqual(await page.evaluate(misfits, true), [], 'at 400 px with large text');
  await chromium.send('Page.setFontSizes', { fontSizes: USUAL });
  await page.setViewportSize(size);
}

module.exports = { checkFit };
