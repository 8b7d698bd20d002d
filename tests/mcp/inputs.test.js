'use strict';
// Inputs as clients send them, and what the tool list says of each tool.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const net = require('node:net');
const { once } = require('node:events');
const { test } = require('node:test');
const released = require('../../fixtures/released-tools.json');
const { Door, ask, codeOf, textOf } = require('./client.js');
const { scriptedServer } = require('./scripted.js');

/** A client that has these tools, of a server that is added as `added`. */
async function withServer(t, tools, readTools = []) {
  const door = await Door.open(t, []);
  const { route } = scriptedServer(door.gateway, 'server', tools);
  const { registered } = await door.owner.post('/sources', { id: 'added', kind: 'mcp', route: { ...route, readTools } });
  return { door, client: await door.client('http', await door.enroll('ada', registered)) };
}

test('a number in a string counts as that number, also against a limit', async (t) => {
  const constraints = { 'workspace.read': { allow: { field: 'maxLines', values: [1] } } };
  const door = await Door.open(t, ['workspace.read', 'workspace.write', 'codex.run'], { constraints, env: { PLEXUS_FAKE_CODING: '1' } });
  door.gateway.write('workspace/2', 'one\ntwo\nthree\n');
  const client = await door.client('stdio');
  const read = (input) => client.call('workspace_read', { path: '2', maxLines: '1', ...input });
  assert.equal((await read({ startLine: '2' })).structuredContent.content, 'two\n');
  assert.equal(codeOf(await read({ maxLines: '2' })), 'grant_required');
  assert.match(textOf(await read({ startLine: '2nd' })), /^invalid_input: .*`startLine` must be a whole number/);

  const run = (input) => client.call('codex_run', { prompt: 'Dig.', timeoutMs: '9000', ...input }, { 'plexus/wait': '0' });
  assert.equal(codeOf(await run({ stopRun: 'false' })), 'approval_required');
  assert.deepEqual((await door.card()).input, { prompt: 'Dig.', timeoutMs: 9000 });
});

test("an added server's tool gets the converted input, and both spellings are one call", async (t) => {
  const properties = { count: { $ref: '#/$defs/count' }, id: { type: ['string', 'integer'] }, flags: { type: 'array', items: { type: 'boolean' } } };
  const inputSchema = { type: 'object', properties, $defs: { count: { anyOf: [{ type: 'integer' }, { type: 'null' }] } } };
  const { door, client } = await withServer(t, { set: { definition: { inputSchema } } });
  const typed = { count: 2, id: '7', flags: [true] };
  const pending = await ask(client, 'added_set', { count: '2', id: '7', flags: '["true"]' });
  assert.deepEqual((await door.card()).input, typed);
  assert.equal(await ask(client, 'added_set', typed), pending);
  assert.equal((await door.decide('approve')).state, 'done');
  assert.equal(codeOf(await client.call('added_set', { count: '18446744073709551617' })), 'invalid_input');
});

test('an output schema is listed only if it is 2020-12', async (t) => {
  const result = { content: [], structuredContent: { pair: [1] } };
  const tool = (more) => ({ definition: { outputSchema: { type: 'object', ...more } }, result });
  const tools = {
    current: tool({ $schema: 'https://json-schema.org/draft/2020-12/schema' }),
    draft7: tool({ $schema: 'http://json-schema.org/draft-07/schema#' }),
    tuple: tool({ properties: { pair: { items: [{ type: 'number' }] } } }),
    unnamed: tool({ properties: { items: { type: 'array' } } }),
  };
  const { client } = await withServer(t, tools, Object.keys(tools));
  assert.deepEqual(client.tools.filter((each) => each.outputSchema).map(({ name }) => name), ['added_current', 'added_unnamed']);
  assert.deepEqual((await client.call('added_draft7', {})).structuredContent, result.structuredContent);
});

test('the tools of two vaults say which one they belong to', async (t) => {
  const door = await Door.open(t, []);
  fs.mkdirSync(door.gateway.path('work'));
  await door.owner.post('/sources', { id: 'work', kind: 'obsidian-fs', label: 'Office notes', route: { vaultPath: door.gateway.path('work') } });
  const { tools } = await door.client('http', await door.enroll('ada', ['obsidian.vault.read', 'work.vault.read']));
  const { entries } = await door.owner.get('/capabilities');
  for (const name of ['vault.read', 'vault.how-to-cite']) {
    for (const [source, start] of [['obsidian', /^\[obsidian[\]:]/], ['work', /^\[work: Office notes\] /]]) {
      const id = `${source}.${name}`;
      assert.match(tools.find((tool) => tool.name === id.replaceAll('.', '_')).description, start);
      assert.match(entries.find((entry) => entry.id === id).describe, start);
    }
  }
});

test("the first release's tools take half of their bytes then, and guides describe their results", async (t) => {
  const closed = net.createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(closed, 'listening');
  t.after(() => closed.close());
  const door = await Door.open(t, []);
  await door.owner.post('/secrets/key', { value: 'a key that opens nothing' });
  await door.owner.post('/sources', { kind: 'obsidian-rest', route: { baseUrl: `https://127.0.0.1:${closed.address().port}` }, secretRef: 'key' });
  const client = await door.client('http', await door.enroll('ada', released.capabilities));
  const bytes = Buffer.byteLength(JSON.stringify(client.tools));
  assert.ok(bytes <= released.listBytes / 2, `${bytes} bytes`);

  const guides = client.tools.filter(({ name }) => name.includes('how-to'));
  const texts = (await Promise.all(guides.map(({ name }) => client.call(name)))).map(textOf);
  // Codex cuts a longer result.
  assert.deepEqual(texts.filter((each) => Buffer.byteLength(each) > 11_000), []);
  const text = texts.join('\n');
  for (const id of released.capabilities) assert.ok(text.includes(`\n- \`${id}\`: \`{`), id);
  assert.match(text, /`apple-contacts\.contacts\.search`: `\{contacts: Array<\{id: string/);
  assert.match(text, /\n {2}- `birthday`: `YYYY-MM-DD`/);
  assert.doesNotMatch(text, /\n- `workspace\.delete`: `\{/);
});
