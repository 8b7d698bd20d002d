'use strict';
// An answer that no caller heard is given once, says that it is stored, and is a success only while it holds.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { AT_ONCE, Door, TRANSPORTS, WRITE, ask, codeOf, textOf, until, waiting } = require('./client.js');
const { CLOSED, journal } = require('./journal.js');

const [IDLE, BUSY] = ['idle', 'busy'].map((content) => ({ path: 'status.md', content }));
const LINE = { path: 'log.md', text: 'Watered.\n' };

/** Under a standing grant, a write whose caller is gone before it ends. */
async function unheard(t, transport) {
  const door = await Door.open(t, ['workspace.write'], { standing: ['workspace.write'] });
  const client = await door.client(transport);
  const runs = async () => (await door.owner.get('/runs')).runs.length;
  const [resume, sent] = [await door.suspendWorker(), Date.now()];
  const drop = door.droppable(transport, WRITE, IDLE);
  await until('the write to begin', () => door.begun());
  await drop();
  await until('the gateway to miss its caller', runs);
  resume();
  await until('its end', async () => (await runs()) === 0);
  assert.equal(door.file(IDLE.path), 'idle');
  return { door, client, sent, ended: Date.now() };
}

for (const transport of TRANSPORTS) {
  test(`${transport}: the retry of a dropped write gets its answer once, with when it ran`, async (t) => {
    const { door, client, sent, ended } = await unheard(t, transport);
    const retried = await client.call(WRITE, IDLE);
    const { ranAt } = retried.structuredContent.plexus;
    assert.deepEqual([retried.isError, retried.structuredContent.plexus], [false, { stored: true, ranAt }]);
    assert.deepEqual([retried._meta['plexus/stored'], retried._meta['plexus/ranAt']], [true, ranAt]);
    assert.ok(sent <= Date.parse(ranAt) && Date.parse(ranAt) <= ended, ranAt);
    assert.match(textOf(retried), /stored answer/);
    assert.equal(await door.begun(), 1);

    const next = await client.call(WRITE, IDLE);
    assert.deepEqual([next.isError, next.structuredContent.plexus, next._meta['plexus/stored']], [false, undefined, undefined]);
    assert.equal(await door.begun(), 2);
  });

  test(`${transport}: a dropped write is no success once another has replaced it`, async (t) => {
    const { door, client } = await unheard(t, transport);
    assert.equal((await client.call(WRITE, BUSY)).isError, false);
    const outdated = await client.call(WRITE, IDLE);
    assert.deepEqual([outdated.isError, codeOf(outdated), door.file(IDLE.path)], [true, 'changed_since_run', 'busy']);
    assert.deepEqual([(await client.call(WRITE, IDLE)).isError, door.file(IDLE.path)], [false, 'idle']);
  });

  test(`${transport}: an approved write is no success once the owner has edited its file`, async (t) => {
    const door = await Door.open(t, ['workspace.write']);
    const client = await door.client(transport);
    await door.approve(await ask(client, WRITE, IDLE));
    door.gateway.write('workspace/status.md', 'My edit.');
    assert.equal(codeOf(await client.call(WRITE, IDLE)), 'changed_since_run');
    await ask(client, WRITE, IDLE);
    assert.deepEqual([(await door.card()).earlier.outcome, door.file(IDLE.path)], ['ran', 'My edit.']);
  });
}

const INTERLUDES = {
  '': () => {},
  ', across a restart': (door) => door.restart(),
  ', across a pause': (door) => door.owner.post('/pause').then(() => door.owner.post('/resume')),
};

for (const [across, interlude] of Object.entries(INTERLUDES)) {
  test(`a wrapped tool's success is not given after a later change of the same path${across}`, async (t) => {
    const { door, taken } = await journal(t);
    const client = await door.client('stdio');
    const [idle, busy] = ['idle', 'busy'].map((text) => ({ path: 'status.md', text }));
    for (const input of [idle, LINE, busy]) await door.approve(await ask(client, 'journal_replace', input));
    await interlude(door);
    const outdated = await client.call('journal_replace', idle, AT_ONCE);
    assert.equal(codeOf(outdated), 'changed_since_run', textOf(outdated));
    for (const input of [LINE, busy]) assert.equal((await client.call('journal_replace', input)).structuredContent.plexus.stored, true);
    assert.deepEqual([door.file('status.md'), taken()], ['busy', 3]);
  });
}

const SCHEMAS = {
  'a closed output schema': CLOSED,
  'an output schema that refers to a closed one': { type: 'object', $ref: '#/$defs/result', $defs: { result: CLOSED } },
  'an output schema that is a choice of closed ones': { type: 'object', anyOf: [CLOSED, { ...CLOSED, properties: { why: { type: 'string' } }, required: ['why'] }] },
};

for (const [kind, outputSchema] of Object.entries(SCHEMAS)) {
  test(`a wrapped tool's stored and joined answers fit ${kind}`, async (t) => {
    const { door } = await journal(t, { outputSchema });
    for (const transport of TRANSPORTS) {
      const client = await door.client(transport);
      await door.approve(await ask(client, 'journal_replace', LINE));
      const stored = await client.call('journal_replace', LINE);
      await ask(client, 'journal_replace', LINE);
      const { result } = await waiting(client, 'journal_replace', LINE);
      const [joined] = await Promise.all([result, door.decide('approve')]);
      assert.deepEqual([stored._meta['plexus/stored'], joined._meta['plexus/joined']], [true, true]);
      assert.deepEqual([stored.structuredContent.bytes, joined.structuredContent.bytes], [9, 9]);
      if (outputSchema !== CLOSED) continue;
      assert.equal(client.tools.find(({ name }) => name === 'journal_replace').outputSchema.additionalProperties, false);
      assert.deepEqual([stored.structuredContent.plexus.stored, joined.structuredContent.plexus.joined], [true, true]);
    }
  });
}
