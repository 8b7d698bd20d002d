'use strict';
// What the tests of the Approvals view share.

const fs = require('node:fs');
const { start, until } = require('./rig.js');

const WRITE = 'workspace.write';

/** A rig with the agent `claude`. `write` gives its reply, and `ask` the id of the request that it leaves waiting. */
async function withAgent(t, options) {
  const rig = await start(t, options);
  const agent = await rig.gateway.agent('claude', [WRITE, 'shortcuts.run', 'apple-notes.notes.create']);
  const write = (path, content = 'new\n', purpose = undefined) => agent.call(WRITE, { path, content }, purpose);
  const ask = async (...call) => (await write(...call)).error.pendingId;
  return { ...rig, agent, write, ask, exists: (path) => fs.existsSync(rig.gateway.path(`workspace/${path}`)) };
}

/** The same, with the view open. */
async function writer(t, options) {
  const rig = await withAgent(t, options);
  return { ...rig, page: await rig.open('approvals') };
}

const card = (page, name) => page.getByRole('article', { name });
const lines = (within, kind) => within.locator(`.line.${kind} .words`).allTextContents();
const factsOf = async (within) => Object.fromEntries(await within.locator('dt').evaluateAll((all) => all.map((dt) => [dt.innerText, dt.nextSibling.innerText])));
const nothingWaits = (page) => page.getByText('Nothing is waiting').waitFor();
const waitingIds = async (owner) => (await owner.get('/pending?brief=true')).pending.map(({ pendingId }) => pendingId).reverse();

/** Waits until this many cards have been on show for long enough to be ticked. */
const tickable = (within, count) => until(`${count} cards to tick`, async () => (await within.locator('article .tick:not([aria-disabled])').count()) === count);

/** Suspends the workspace's worker, and gives the function that lets it go on. */
async function suspendWorker(owner) {
  const { pid } = await until('the worker to run', async () => {
    const { worker } = (await owner.get('/health')).sources.find(({ id }) => id === 'workspace');
    return worker.state === 'running' && worker;
  });
  process.kill(pid, 'SIGSTOP');
  return (signal = 'SIGCONT') => process.kill(pid, signal);
}

module.exports = { WRITE, card, factsOf, lines, nothingWaits, suspendWorker, tickable, waitingIds, withAgent, writer };
