'use strict';
// Images reach a model as image content that fits, and a program as base64.

const assert = require('node:assert/strict');
const crypto = require('node:crypto');
const { test } = require('node:test');
const zlib = require('node:zlib');
const { Door, WRITE, codeOf, textOf } = require('./client.js');
const { follow } = require('./paging.js');
const { withBrowser } = require('./site.js');

const FILES = ['workspace.read', 'workspace.write'];
const MOST_BYTES = 750_000;

/** Grey noise, which does not compress. With no `rows`, only the header has this size. */
function png(width, height, rows = height) {
  const number = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const chunk = (type, data) => Buffer.concat([number(data.length), Buffer.from(type), data, number(zlib.crc32(data, zlib.crc32(type)))]);
  const pixels = Array.from({ length: rows }, () => [Buffer.of(0), crypto.randomBytes(width)]).flat();
  const header = chunk('IHDR', Buffer.concat([number(width), number(height), Buffer.of(8, 0, 0, 0, 0)]));
  return Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), header, chunk('IDAT', zlib.deflateSync(Buffer.concat(pixels))), chunk('IEND', Buffer.of())]);
}

test('an image is shown as it is if it fits, and a scaled one does not count as read', async (t) => {
  const door = await Door.open(t, FILES, { standing: ['workspace.write'] });
  const client = await door.client('stdio');
  const read = (bytes) => {
    door.gateway.write('workspace/a.png', bytes);
    return client.call('workspace_read', { path: 'a.png' });
  };
  const write = async () => codeOf(await client.call(WRITE, { path: 'a.png', content: 'AAAA', encoding: 'base64' }));
  const [small, large] = [png(480, 480), png(1000, 900)];
  const whole = await read(small);
  assert.deepEqual([whole.structuredContent, whole.content[1]], [undefined, { type: 'image', mimeType: 'image/png', data: small.toString('base64') }]);
  assert.equal(await write(), undefined);

  const scaled = await read(large);
  assert.ok(JSON.stringify(scaled).length < MOST_BYTES);
  assert.deepEqual(scaled.content.map(({ type }) => type), ['text', 'image']);
  assert.equal(await write(), 'partial_read');
  const { output } = await (await door.gateway.agent('program', FILES)).call('workspace.read', { path: 'a.png' });
  assert.ok(output.content === large.toString('base64') && output.encoding === 'base64');

  const [, cursor] = JSON.parse(scaled.content[0].text).content.match(/has 1000x900 pixels.*`cursor` set to "(.*)"/);
  const pages = await follow(client, 'workspace_read', { path: 'a.png', cursor });
  assert.ok(pages.map((page) => page.structuredContent.content).join('') === output.content);
  assert.equal(await write(), undefined);

  assert.match(textOf(await read(small.subarray(0, 9000))), /^unsupported_encoding: `a.png` is damaged.*`cursor`/);
  assert.match(textOf(await read(png(60_000, 60_000, 0))), /^too_large: .*64 million pixels/);
});

test('a screenshot is image content, and a long page comes in strips at its own width', async (t) => {
  const door = await Door.open(t, []);
  const url = await withBrowser(t, door, '<p>Stake the tomatoes in May, and order compost from the garden centre before the rain comes.'.repeat(300));
  const [navigate, screenshot] = ['browser-control.page.navigate', 'browser-control.page.screenshot'];
  const client = await door.client('http', await door.enroll('ada', [navigate, screenshot], { standing: [navigate] }));
  const opened = await client.call('browser-control_page_navigate', { url });
  assert.equal(opened.isError, false, textOf(opened));
  const [facts, image] = (await client.call('browser-control_page_screenshot', {})).content;
  assert.deepEqual(JSON.parse(facts.text), { url: `${url}/`, truncated: false });
  assert.deepEqual([image.type, image.mimeType], ['image', 'image/png']);
  assert.equal(Buffer.from(image.data, 'base64').toString('latin1', 1, 4), 'PNG');

  const full = await client.call('browser-control_page_screenshot', { fullPage: true });
  assert.ok(JSON.stringify(full).length < MOST_BYTES);
  const [, width, shown, strips] = full.content[0].text.match(/has (\d+)x8000 pixels, and is shown at (\d+)x\d+, in (\d) strips/).map(Number);
  assert.equal(shown, width, full.content[0].text);
  assert.equal(full.content.filter(({ type }) => type === 'image').length, strips);
});
