'use strict';
// What an approval for a while covers, and what it leaves to the owner.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { AN_HOUR, AT_ONCE, Door, TRANSPORTS, WRITE, ask, codeOf, textOf, waiting } = require('./client.js');

const note = (path) => ({ path, content: `The agent wrote ${path}.` });
const [A, B] = [note('a.md'), note('b.md')];

async function open(t, transport, capability = 'workspace.write') {
  const door = await Door.open(t, [capability]);
  return { door, client: await door.client(transport) };
}

for (const transport of TRANSPORTS) {
  test(`${transport}: a window never overwrites an edit made while a card waited`, async (t) => {
    const { door, client } = await open(t, transport);
    const [a, b] = [await ask(client, WRITE, A), await ask(client, WRITE, B)];
    door.gateway.write('workspace/b.md', 'My edit.');
    const results = await door.approve(a, AN_HOUR);
    assert.deepEqual(results.map(({ pendingId, outcome }) => [pendingId, outcome.state, outcome.reason]), [[a, 'done', undefined], [b, 'failed', 'changed_since_approval']]);
    assert.equal(codeOf(await client.call(WRITE, B, AT_ONCE)), 'changed_since_approval');

    const again = await ask(client, WRITE, B);
    assert.notEqual(again, b);
    assert.equal(await ask(client, WRITE, B), again);
    assert.equal((await door.card()).earlier.outcome, 'changed');
    assert.equal(door.file('b.md'), 'My edit.');
    assert.equal((await client.call(WRITE, note('c.md'), AT_ONCE)).isError, false);
  });

  test(`${transport}: a window runs the cards that it covers, which then cannot be decided`, async (t) => {
    const { door, client } = await open(t, transport);
    const notes = Array.from({ length: 20 }, (_, index) => note(`${index}.md`));
    const ids = [];
    for (const input of notes) ids.push(await ask(client, WRITE, input));
    const { result } = await waiting(client, WRITE, notes[19]);
    const foreseen = await door.approve(ids[0], { ...AN_HOUR, dryRun: true, wait: 0 });
    assert.deepEqual([foreseen.filter(({ byWindow }) => byWindow).length, await door.begun()], [19, 0]);

    const results = await door.approve(ids[0], AN_HOUR);
    assert.deepEqual(results.map(({ pendingId, outcome }) => [pendingId, outcome.state]), ids.map((id) => [id, 'done']));
    assert.deepEqual(notes.map(({ path }) => ({ path, content: door.file(path) })), notes);
    assert.deepEqual([(await result).isError, await door.cards()], [false, []]);
    for (const action of ['deny', 'approve']) assert.equal((await door.refusedDecision(ids[1], action)).status, 404);
    for (const input of notes.slice(0, 19)) assert.equal((await client.call(WRITE, input)).structuredContent.plexus.stored, true);
    assert.equal(await door.begun(), 20);
  });

  for (const restarts of [false, true]) {
    test(`${transport}: a denied call never runs on a later window${restarts ? ', across restarts' : ''}`, async (t) => {
      const { door, client } = await open(t, transport);
      const meanwhile = () => restarts && door.restart();
      const [a, b] = [await ask(client, WRITE, A), await ask(client, WRITE, B)];
      await door.owner.post(`/pending/${b}`, { action: 'deny', reason: 'Not that one' });
      await meanwhile();
      await door.approve(a, AN_HOUR);
      await meanwhile();
      assert.equal((await client.call(WRITE, A, AT_ONCE)).isError, false);
      assert.match(textOf(await client.call(WRITE, B, AT_ONCE)), /^denied: .*Not that one/);
      await meanwhile();
      await ask(client, WRITE, { content: B.content, purpose: 'Other words', path: B.path });
      assert.equal((await door.card()).earlier.outcome, 'denied');
      assert.deepEqual([door.file('b.md'), await door.begun()], [undefined, 1]);
    });
  }

  test(`${transport}: turning on Real launch ends a window given in record mode`, async (t) => {
    const { door, client } = await open(t, transport, 'shortcuts.run');
    const [first, other] = [{ name: 'Café timer' }, { name: 'Echo', input: 'hello' }];
    const [{ outcome }] = await door.approve(await ask(client, 'shortcuts_run', first), AN_HOUR);
    assert.match(outcome.message, /Recorded, not run/);
    assert.equal((await client.call('shortcuts_run', other, AT_ONCE)).structuredContent.launched, false);

    await door.owner.put('/source-settings/shortcuts', { realLaunch: true });
    assert.deepEqual((await door.owner.get('/grants')).grants, []);
    for (const input of [first, other]) await ask(client, 'shortcuts_run', input);
    assert.deepEqual((await door.cards()).map(({ preview }) => preview.launches), [true, true]);
    assert.equal(await door.begun(), 2);
  });
}
