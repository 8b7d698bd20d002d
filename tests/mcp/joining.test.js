'use strict';
// The identical call joins the same request or run, which happens at most once.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { AT_ONCE, Door, codeOf, textOf, until } = require('./client.js');

const WRITE = 'workspace_write';
const NOTE = { path: 'plan.md', content: 'Stake the tomatoes.' };
const STAND_INS = path.join(__dirname, '../../fixtures/stand-ins/bin');

/** Resolves, once the call is seen to wait, with its `result` to come. */
async function waiting(client, name, input, signal) {
  let waits = false;
  const result = client.call(name, input, {}, { onprogress: () => (waits = true), signal });
  await until('the call to wait', () => waits);
  return { result };
}

test('an undecided call says how to resume, and an approval keeps across a restart', async (t) => {
  const door = await Door.open(t, ['workspace.write']);
  const client = await door.client('http');
  const first = await client.call(WRITE, NOTE, { 'plexus/wait': 0.1 });
  assert.match(textOf(first), /^approval_required: Nothing has run.*again with the same arguments/);
  const again = await client.call(WRITE, { content: NOTE.content, purpose: 'Other words', path: NOTE.path }, AT_ONCE);
  const { pendingId } = await door.card();
  assert.deepEqual([first, again].map(({ _meta }) => _meta['plexus/pendingId']), [pendingId, pendingId]);
  await door.decide('approve');
  await door.restart();
  assert.equal(await door.begun(), 0);
  assert.equal((await client.call(WRITE, NOTE)).isError, false);
  assert.equal(codeOf(await client.call(WRITE, NOTE, AT_ONCE)), 'approval_required');
  assert.equal(await door.begun(), 1);
});

test('calls at the same time share one run, which another agent does not join', async (t) => {
  const door = await Door.open(t, ['workspace.write']);
  const calls = [];
  for (const transport of ['http', 'stdio', 'http']) calls.push(await waiting(await door.client(transport), WRITE, NOTE));
  const { pendingId } = await door.card();
  const other = await door.client('http', await door.enroll('bob', ['workspace.write']));
  const apart = (await other.call(WRITE, NOTE, AT_ONCE))._meta['plexus/pendingId'];
  await door.owner.post(`/pending/${pendingId}`, { action: 'approve' });
  const results = await Promise.all(calls.map(({ result }) => result));
  assert.equal(results[0].isError, false);
  assert.equal(new Set(results.map(({ _meta }) => _meta['plexus/auditId'])).size, 1);
  assert.deepEqual([await door.begun(), (await door.card()).pendingId], [1, apart]);
});

test('a denial made between two calls is told once', async (t) => {
  const door = await Door.open(t, ['workspace.write']);
  const client = await door.client('http');
  await client.call(WRITE, NOTE, AT_ONCE);
  await client.call(WRITE, NOTE, AT_ONCE);
  await door.decide('deny', 'Not today');
  assert.match(textOf(await client.call(WRITE, NOTE)), /^denied: .*Not today/);
  assert.deepEqual(await door.cards(), []);
  assert.equal(codeOf(await client.call(WRITE, NOTE, AT_ONCE)), 'approval_required');
});

test('a cancellation reaches its own session only, and then an approval starts nothing', async (t) => {
  const door = await Door.open(t, ['workspace.write']);
  const otherPat = await door.enroll('bob', []);
  const call = (session, name) => {
    const params = { name: WRITE, arguments: { ...NOTE, path: name }, _meta: { progressToken: 1 } };
    return door.fetch({ id: 1, method: 'tools/call', params }, { 'Mcp-Session-Id': session });
  };
  const cancel = (headers) => door.fetch({ method: 'notifications/cancelled', params: { requestId: 1 } }, headers);
  const [kept, cancelled] = [await call('one', 'kept.md'), await call('two', 'cancelled.md')];
  await cancel({ 'Mcp-Session-Id': 'one', Authorization: `Bearer ${otherPat}` });
  await cancel({ 'Mcp-Session-Id': 'two' });
  assert.match(await cancelled.text(), /was cancelled/);
  for (const { pendingId } of await door.cards()) await door.owner.post(`/pending/${pendingId}`, { action: 'approve' });
  assert.match(await kept.text(), /"isError":false/);
  await door.gateway.stop();
  assert.deepEqual(fs.readdirSync(door.gateway.path('workspace')), ['kept.md']);
});

test('a call whose connection dropped is joined, and its end is kept for the retry', { skip: process.platform === 'darwin' && 'a Mac would run its own Shortcuts' }, async (t) => {
  const env = { PATH: `${STAND_INS}:${process.env.PATH}`, PLEXUS_FAKE_SHORTCUTS: '0', PLEXUS_SHORTCUTS_LAUNCH: '1' };
  const door = await Door.open(t, ['shortcuts.run'], { env, standing: ['shortcuts.run'] });
  const input = { name: 'Choose a playlist', timeoutMs: 600_000 };
  const log = 'home/stand-ins/log.jsonl';
  const runs = () => (fs.existsSync(door.gateway.path(log)) ? door.gateway.read(log).split('\n').filter((line) => line.includes('"ran"')) : []);
  const dropping = new AbortController();
  const dropped = door.fetch({ id: 1, method: 'tools/call', params: { name: 'shortcuts_run', arguments: input } }, {}, dropping.signal);
  const { pid } = JSON.parse(await until('the shortcut to run', () => runs()[0]));
  dropping.abort();
  await assert.rejects(dropped);
  const client = await door.client('http');
  process.kill(pid, 'SIGKILL');
  const ended = await until('its end', async () => (await door.audited('type=invoke'))[0]);
  const retried = await client.call('shortcuts_run', input);
  assert.equal(retried._meta['plexus/auditId'], ended.id);
  assert.match(textOf(retried), /identical earlier call/);
  assert.equal(runs().length, 1);
});

/** A gateway whose `claude` ends once the workspace holds a file named as its prompt. */
async function coding(t) {
  const door = await Door.open(t, [], { env: { PLEXUS_FAKE_CODING: '0' } });
  const script = '#!/bin/sh\nname=$(tail -n 1)\necho "$name" >> begun\nuntil [ -e "$name" ]; do sleep 0.05; done\necho "did $name"\n';
  fs.mkdirSync(door.gateway.path('bin'));
  fs.writeFileSync(door.gateway.path('bin/claude'), script, { mode: 0o755 });
  door.gateway.env.PATH = `${door.gateway.path('bin')}:${process.env.PATH}`;
  await door.restart();
  await door.owner.post('/secrets/model', { value: 'made-up-key' });
  await door.owner.put('/source-settings/claudecode', { realLaunch: true, secretRef: 'model' });
  const client = await door.client('stdio', await door.enroll('ada', ['claudecode.run'], { standing: ['claudecode.run'] }));
  const begun = (prompt) => until('the run', () => fs.existsSync(door.gateway.path('workspace/begun')) && door.gateway.read('workspace/begun').includes(prompt));
  return { door, begun, run: (prompt, meta, more) => client.call('claudecode_run', { prompt, ...more }, meta) };
}

test('a long run is resumed by the identical call, also after a restart', async (t) => {
  const { door, begun, run } = await coding(t);
  const first = await run('one', AT_ONCE);
  assert.match(textOf(first), /^still_running: /);
  assert.equal((await run('one', AT_ONCE))._meta['plexus/runId'], first._meta['plexus/runId']);
  door.gateway.write('workspace/one', '');
  await until('its end', async () => (await door.owner.get('/runs')).runs.length === 0);
  await run('two', AT_ONCE);
  await begun('two');
  await door.restart();
  assert.match(textOf(await run('one')), /did one/);
  assert.equal(codeOf(await run('two')), 'outcome_unknown');
  assert.equal(await door.begun(), 2);
  assert.notEqual((await run('one'))._meta['plexus/runId'], first._meta['plexus/runId']);
  assert.equal(await door.begun(), 3);
});

test('stopRun ends a run, and never starts one', async (t) => {
  const { door, begun, run } = await coding(t);
  assert.match(textOf(await run('one', {}, { stopRun: true })), /No run with this input/);
  await run('one', AT_ONCE);
  await begun('one');
  assert.match(textOf(await run('one', {}, { stopRun: true })), /The agent cancelled this run/);
  assert.deepEqual([await door.begun(), (await door.owner.get('/runs')).runs], [1, []]);
});
