'use strict';
// Follows cut results to their end, as a model would.

const assert = require('node:assert/strict');
const { textOf } = require('./client.js');

const DEFAULT_LIMIT = 40_000;

/** Numbered lines of 50 bytes or so. */
const lines = (count) => Array.from({ length: count }, (_, n) => `Line ${n + 1} says to "stake" the tomatoes in May.\n`).join('');

/** A client gives its model either the text or the structured content. */
function fits(result, limit = DEFAULT_LIMIT) {
  for (const shown of [textOf(result), JSON.stringify(result.structuredContent ?? {})]) {
    assert.ok(Buffer.byteLength(shown) <= limit, `${Buffer.byteLength(shown)} bytes: ${shown.slice(0, 200)}`);
  }
}

/** Every page and part of one call's result. `beforeNext` runs between them. */
async function follow(client, name, input, { limit, beforeNext } = {}) {
  const meta = limit && { 'plexus/resultBytes': limit };
  const results = [await client.call(name, input, meta)];
  for (;;) {
    const last = results.at(-1);
    fits(last, limit);
    const part = textOf(last).match(/tool `more` with `part` set to (\w+\.\d+)/)?.[1];
    const cursor = last.structuredContent?.nextCursor;
    if (part && last.structuredContent) assert.equal(last.structuredContent.plexus.nextPart, part);
    if (!part && !cursor) return results;
    await beforeNext?.();
    results.push(await (part ? client.call('more', { part }) : client.call(name, { ...input, cursor }, meta)));
  }
}

module.exports = { fits, follow, lines };
