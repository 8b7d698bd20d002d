'use strict';
// Many calls at once slow down or wait, and none is refused.

const assert = require('node:assert/strict');
const { setMaxListeners } = require('node:events');
const { test } = require('node:test');
const { Door, TRANSPORTS, WRITE, textOf, until } = require('./client.js');

const READS = 2000;
/** Calls a second. */
const RATE = 120;
const BURST_SECONDS = 5;
const NOTES = Array.from({ length: 100 }, (_, index) => ({ path: `${index}.md`, content: `Note ${index}` }));

// The SDK adds a listener for each request that waits for room in the pipe.
setMaxListeners(READS);

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const failures = (results) => results.filter(({ isError }) => isError).map(textOf);
const written = (door) => NOTES.map(({ path }) => ({ path, content: door.file(path) }));

const PACES = {
  async 'one after another'(read) {
    const results = [];
    while (results.length < READS) results.push(await read());
    return results;
  },
  'all at once': (read) => Promise.all(times(READS, read)),
};

for (const [pace, send] of Object.entries(PACES)) {
  test(`reads over stdio, ${pace}, slow down to the rate limit`, async (t) => {
    const door = await Door.open(t, ['workspace.read'], { env: { PLEXUS_RATE_LIMIT: String(RATE) } });
    door.gateway.write('workspace/plan.md', 'Stake the tomatoes.');
    const [client, began] = [await door.client('stdio'), performance.now()];
    const results = await send(() => client.call('workspace_read', { path: 'plan.md' }));
    assert.deepEqual(failures(results), []);
    assert.ok(performance.now() - began > (READS / RATE - BURST_SECONDS) * 1000, 'the reads were not held to the rate');
    assert.deepEqual(await door.audited('type=agent.rate_limited'), []);
  });
}

test('calls over stdio use up the allowance that plain HTTP is refused without', async (t) => {
  const door = await Door.open(t, ['workspace.read'], { env: { PLEXUS_RATE_LIMIT: '1' } });
  door.gateway.write('workspace/plan.md', 'Stake the tomatoes.');
  const client = await door.client('stdio');
  await Promise.all(times(BURST_SECONDS + 1, () => client.call('workspace_read', { path: 'plan.md' })));
  // No more than a burst, so one is refused only if the reads have used it up.
  const plain = await Promise.all(times(BURST_SECONDS, (id) => door.fetch({ id, method: 'ping' })));
  assert.ok(plain.some(({ status }) => status === 429));
});

for (const transport of TRANSPORTS) {
  test(`${transport}: parallel writes all become cards, and one decision answers them all`, async (t) => {
    const door = await Door.open(t, ['workspace.write']);
    const client = await door.client(transport);
    const answered = [];
    const calls = NOTES.map(async (note) => answered.push(await client.call(WRITE, note)));
    const cards = await until('a card for each', async () => {
      assert.deepEqual(answered, []);
      const ready = (await door.cards()).filter(({ agentWaiting, preview }) => agentWaiting && preview);
      return ready.length === NOTES.length && ready;
    });
    await door.owner.post('/decisions', { action: 'approve', requests: cards.map(({ pendingId, revision }) => ({ pendingId, revision })) });
    await Promise.all(calls);
    assert.deepEqual([failures(answered), written(door)], [[], NOTES]);
  });

  test(`${transport}: parallel writes under a standing grant all run`, async (t) => {
    const door = await Door.open(t, ['workspace.write'], { standing: ['workspace.write'] });
    const client = await door.client(transport);
    const results = await Promise.all(NOTES.map((note) => client.call(WRITE, note)));
    assert.deepEqual([failures(results), written(door)], [[], NOTES]);
  });
}
