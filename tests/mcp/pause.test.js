'use strict';
// A pause refuses every call and stops wrapped servers, and resuming brings back what there was.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Door, TRANSPORTS, WRITE, codeOf, textOf, until, waiting } = require('./client.js');
const { journal } = require('./journal.js');

const NOTE = { path: 'plan.md', content: 'Stake the tomatoes.' };
const LINE = { path: 'log.md', text: 'Watered.\n' };

for (const transport of TRANSPORTS) {
  test(`${transport}: a pause refuses calls, also after a restart, and changes no grant or switch`, async (t) => {
    const door = await Door.open(t, ['workspace.list', 'workspace.read', 'workspace.write'], { standing: ['workspace.write'] });
    await door.owner.post('/exposure/workspace.list', { enabled: false });
    const client = await door.client(transport);
    const calls = [[WRITE, NOTE], ['workspace_read', { path: NOTE.path }]];
    const assertRefused = async () => {
      for (const call of calls) assert.match(textOf(await client.call(...call)), /^paused: The owner has paused/);
    };
    await door.owner.post('/pause');
    await assertRefused();
    await door.restart();
    await assertRefused();
    assert.deepEqual([await door.cards(), await door.begun()], [[], 0]);

    await door.owner.post('/resume');
    for (const call of calls) assert.equal((await client.call(...call)).isError, false);
    assert.deepEqual((await client.listTools()).tools.map(({ name }) => name), ['workspace_how-to-use', 'workspace_read', WRITE, 'more']);
  });

  test(`${transport}: a call waits through a pause, and can be approved only after it`, async (t) => {
    const door = await Door.open(t, ['workspace.write']);
    const { result } = await waiting(await door.client(transport), WRITE, NOTE);
    await door.owner.post('/pause');
    const { pendingId, obstacle } = await door.card();
    assert.deepEqual([obstacle.code, (await door.refusedDecision(pendingId, 'approve')).status], ['paused', 409]);
    await door.owner.post('/resume');
    await door.decide('approve');
    assert.deepEqual([(await result).isError, door.file(NOTE.path)], [false, NOTE.content]);
  });

  test(`${transport}: a pause stops a wrapped server in the middle of a call, which is not repeated`, async (t) => {
    const { door, hold, taken, isRunning } = await journal(t, { standing: true });
    const [client, release] = [await door.client(transport), hold()];
    const stopped = client.call('journal_append', LINE);
    await until('the server to take the call', taken);
    assert.ok(isRunning());
    await door.owner.post('/pause');
    await until('the server to end', () => !isRunning());
    assert.equal(codeOf(await stopped), 'outcome_unknown');
    release();
    assert.equal(codeOf(await client.call('journal_append', LINE)), 'paused');
    assert.deepEqual([isRunning(), door.file(LINE.path)], [false, undefined]);

    await door.owner.post('/resume');
    assert.equal((await client.call('journal_append', LINE)).isError, false);
    assert.deepEqual([door.file(LINE.path), taken()], [LINE.text, 2]);
  });
}
