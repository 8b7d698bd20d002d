'use strict';
// The identical call joins the same request or run, which happens at most once.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { AT_ONCE, Door, TRANSPORTS, WRITE, codeOf, textOf, until, waiting } = require('./client.js');
const { journal } = require('./journal.js');

const NOTE = { path: 'plan.md', content: 'Stake the tomatoes.' };
const STAND_INS = path.join(__dirname, '../../fixtures/stand-ins/bin');

test('an undecided call says how to resume, its approval runs it, and the answer keeps across a restart', async (t) => {
  const door = await Door.open(t, ['workspace.write']);
  const client = await door.client('http');
  const first = await client.call(WRITE, NOTE, { 'plexus/wait': 0.1 });
  assert.match(textOf(first), /^approval_required: Nothing has run.*again with the same arguments/);
  const again = await client.call(WRITE, { content: NOTE.content, purpose: 'Other words', path: NOTE.path }, AT_ONCE);
  const { pendingId } = await door.card();
  assert.deepEqual([first, again].map(({ _meta }) => _meta['plexus/pendingId']), [pendingId, pendingId]);
  assert.deepEqual([first, again].map(({ _meta }) => _meta['plexus/joined']), [undefined, true]);
  assert.equal((await door.decide('approve')).state, 'done');
  assert.deepEqual([door.file(NOTE.path), await door.begun()], [NOTE.content, 1]);
  await door.restart();
  const answer = await client.call(WRITE, NOTE);
  assert.deepEqual([answer.isError, answer._meta['plexus/stored']], [false, true]);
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
  const told = results.map((result) => [result.isError, result.structuredContent.plexus, result._meta['plexus/joined'], /joined/.test(textOf(result))]);
  const joined = [false, { joined: true }, true, true];
  assert.deepEqual(told, [[false, undefined, undefined, false], joined, joined]);
  assert.equal(new Set(results.map(({ _meta }) => _meta['plexus/auditId'])).size, 1);
  assert.deepEqual([await door.begun(), (await door.card()).pendingId], [1, apart]);
});

for (const transport of TRANSPORTS) {
  test(`${transport}: under a standing grant, the same line from two clients is appended twice`, async (t) => {
    const { door, hold, taken } = await journal(t, { standing: true });
    const clients = [await door.client(transport), await door.client(transport)];
    const [release, calls] = [hold(), []];
    for (const client of clients) {
      calls.push(client.call('journal_append', { path: 'log.md', text: 'Watered.\n' }));
      await until('the server to take the call', () => taken() === calls.length);
    }
    release();
    const results = await Promise.all(calls);
    assert.equal(door.file('log.md'), 'Watered.\nWatered.\n');
    assert.deepEqual(results.map(({ structuredContent }) => structuredContent), [{ bytes: 9 }, { bytes: 18 }]);
    assert.equal(new Set(results.map(({ _meta }) => _meta['plexus/auditId'])).size, 2);
  });

  test(`${transport}: a call joins an approved one that is still running, and is told`, async (t) => {
    const { door, hold, taken } = await journal(t);
    const [client, line, release] = [await door.client(transport), { path: 'log.md', text: 'Watered.\n' }, hold()];
    const first = await waiting(client, 'journal_append', line);
    await door.approve((await door.card()).pendingId, { wait: 0 });
    await until('the server to take the call', taken);
    const second = await waiting(client, 'journal_append', line);
    release();
    assert.deepEqual((await first.result).structuredContent, { bytes: 9 });
    assert.deepEqual((await second.result).structuredContent, { bytes: 9, plexus: { joined: true } });
    assert.equal(door.file('log.md'), line.text);
  });
}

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
  await run('one', AT_ONCE, { timeoutMs: 90_000 });
  await begun('one');
  assert.match(textOf(await run('one', {}, { stopRun: 'true', timeoutMs: '90000' })), /The agent cancelled this run/);
  assert.deepEqual([await door.begun(), (await door.owner.get('/runs')).runs], [1, []]);
});
