'use strict';
// The route's guards, revision 2026-07-28, and what `plexus mcp` does when things go wrong.

const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const { once } = require('node:events');
const http = require('node:http');
const { test } = require('node:test');
const { BINARY, Door, MODERN, until } = require('./client.js');

const PING = { id: 1, method: 'ping' };
const LIST_CHANGED = 'notifications/tools/list_changed';
const NOTE = { path: 'plan.md', content: 'Stake the tomatoes.' };
const MIB = 1024 * 1024;
const write = (id, input, _meta) => ({ id, method: 'tools/call', params: { name: 'workspace_write', arguments: input, _meta } });
const told = (stdio, method) => stdio.heard.filter((message) => message.method === method);

test('the route has the guards of every other', async (t) => {
  const door = await Door.open(t, [], { env: { PLEXUS_RATE_LIMIT: '3' } });
  for (const credential of ['', 'Bearer plx_agent_wrong', `Bearer ${door.gateway.key()}`]) {
    for (const body of [PING, undefined]) {
      const refused = await door.fetch(body, { Authorization: credential });
      assert.deepEqual([refused.status, refused.headers.get('WWW-Authenticate')], [401, 'Bearer realm="plexus"']);
    }
  }
  assert.equal((await door.audited('type=auth.refused')).length, 6);
  assert.equal((await door.fetch(PING, { Origin: 'http://site.invalid' })).status, 403);
  assert.equal((await door.fetch(' '.repeat(8 * MIB + 1))).status, 413);
  assert.equal((await (await door.fetch('{')).json()).error.code, -32700);
  assert.equal((await door.fetch('['.repeat(100_000))).status, 422);
  assert.equal((await door.fetch({ ...PING, params: { _meta: { padding: 'x'.repeat(5 * MIB) } } })).status, 200);
  const flood = await Promise.all(Array.from({ length: 100 }, () => door.fetch(PING)));
  assert.ok(flood.some(({ status }) => status === 429));
});

test('streams are bounded, tell only of their own list, and end with the credential', async (t) => {
  const door = await Door.open(t, ['workspace.read']);
  const streams = await Promise.all(Array.from({ length: 8 }, () => door.fetch()));
  assert.equal((await door.fetch()).status, 429);
  await door.owner.post('/exposure/workspace.write', { enabled: false });
  await door.enroll('ada', ['workspace.list']);
  for (const stream of streams) assert.equal(await stream.text(), ': listening\n\n');
});

test('2026-07-28 over HTTP needs no handshake, but headers that match', async (t) => {
  const door = await Door.open(t, ['workspace.read']);
  const send = (method, header = method) => door.fetch({ id: 1, method, params: { _meta: MODERN } }, { 'MCP-Protocol-Version': '2026-07-28', 'Mcp-Method': header });
  const { supportedVersions } = (await (await send('server/discover')).json()).result;
  for (const version of ['2025-03-26', '2025-06-18', '2025-11-25', '2026-07-28']) assert.ok(supportedVersions.includes(version));
  const { result } = await (await send('tools/list')).json();
  assert.deepEqual([result.resultType, result.cacheScope, result.tools.length], ['complete', 'private', 3]);
  assert.equal((await send('tools/list', 'ping')).status, 400);
});

test('2026-07-28 over stdio calls, cancels, and stays subscribed across a restart', async (t) => {
  const door = await Door.open(t, ['workspace.write']);
  const stdio = door.lines();
  stdio.send({ id: 'sub', method: 'subscriptions/listen', params: { _meta: MODERN, notifications: { toolsListChanged: true } } });
  await until('the acknowledgement', () => stdio.heard[0]);
  await door.owner.put('/agents/ada/subset', { capabilities: ['workspace.read', 'workspace.write'] });
  await until('a change', () => told(stdio, LIST_CHANGED)[0]);
  await door.restart();
  await until('a change that may have been missed', () => told(stdio, LIST_CHANGED)[1]);
  assert.deepEqual(told(stdio, LIST_CHANGED)[1], told(stdio, LIST_CHANGED)[0]);
  assert.equal(told(stdio, 'notifications/subscriptions/acknowledged').length, 1);

  stdio.send(write(1, NOTE, MODERN));
  const { pendingId } = await door.card();
  stdio.send({ method: 'notifications/cancelled', params: { requestId: 1 } });
  assert.equal((await door.outcome(pendingId, 60)).state, 'withdrawn');
  stdio.send(write(2, NOTE, MODERN));
  stdio.send({ id: 3, method: 'tools/call', params: { name: '道具', _meta: MODERN } });
  assert.equal((await stdio.answer(3)).error.code, -32602);
  await door.decide('approve');
  assert.equal((await stdio.answer(2)).result.resultType, 'complete');
  assert.equal(await stdio.end(), 0);
  assert.deepEqual([stdio.heard.flatMap(({ id }) => id ?? []), await door.begun()], [[3, 2], 1]);
});

test('stdio outlives a stopped gateway and a new enrollment', async (t) => {
  const door = await Door.open(t, ['workspace.list']);
  const client = await door.client('stdio');
  await door.gateway.stop();
  await assert.rejects(client.call('workspace_list', {}), /Nothing ran\. No gateway answers/);
  await door.gateway.serve();
  assert.equal((await client.call('workspace_list', {})).isError, false);
  await door.enroll('ada', ['obsidian.vault.search']);
  assert.equal((await client.call('obsidian_vault_search', { query: 'x' })).isError, false);
});

test('stdio never sends a call again whose answer was lost', async (t) => {
  const door = await Door.open(t, []);
  const received = [];
  const broken = http.createServer((request, reply) => {
    received.push(request.headers['mcp-method']);
    request.resume().on('end', () => (received.length === 1 ? reply.end('{"jsonrpc":"2.0","id":1,"result":{}}') : reply.destroy()));
  });
  await once(broken.listen(0, '127.0.0.1'), 'listening');
  t.after(() => broken.close());
  door.env.PLEXUS_GATEWAY = `http://127.0.0.1:${broken.address().port}`;
  const stdio = door.lines();
  // The call then goes over a connection that was used before, where HTTP clients like to retry.
  stdio.send(PING);
  await stdio.answer(1);
  stdio.send(write(2, NOTE));
  assert.match((await stdio.answer(2)).error.message, /may or may not have run/);
  await stdio.end();
  assert.deepEqual(received, ['ping', 'tools/call']);
});

test('a bad line costs only itself, and the last answer comes after the input has ended', async (t) => {
  const door = await Door.open(t, ['workspace.write']);
  const stdio = door.lines();
  for (const line of ['', 'not json', '[1]', '7']) stdio.send(line);
  stdio.send(write('big', { ...NOTE, content: 'x'.repeat(8 * MIB) }));
  stdio.send(PING);
  assert.equal(await stdio.end(), 0);
  const answers = stdio.heard.map(({ id, error }) => [id, error?.code]);
  assert.deepEqual(answers, [[null, -32700], [null, -32600], [null, -32600], ['big', -32600], [1, undefined]]);
  assert.match(stdio.heard[3].error.message, /8 MiB/);

  const stranger = spawnSync(BINARY, ['mcp'], { env: { ...door.env, PLEXUS_AGENT_ID: 'nobody' }, encoding: 'utf8' });
  assert.deepEqual([stranger.status, stranger.stdout], [2, '']);
  assert.match(stranger.stderr, /not enrolled/);
});
