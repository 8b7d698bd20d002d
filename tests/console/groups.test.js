'use strict';
// Deciding many requests at once.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { dialog, finish, press, sees, tick } = require('./manage.js');
const { WRITE, card, lines, nothingWaits, tickable, waitingIds, withAgent, writer } = require('./requests.js');
const { MARKUP, checkAccess, tabTo, until } = require('./rig.js');

const numbered = (count, folder = 'notes') => Array.from({ length: count }, (_, n) => `${folder}/${n}.md`);
const tickAll = (within) => within.getByRole('checkbox', { name: 'Tick all' }).click();

/** The body of the decision that `act` sends. */
async function decisionOf(page, act) {
  const [request] = await Promise.all([page.waitForRequest('**/decisions'), act()]);
  return request.postDataJSON();
}

test('twenty small writes are read and approved with two clicks, oldest first', async (t) => {
  const { gateway, owner, open, ask } = await withAgent(t);
  const paths = numbered(20);
  for (const path of paths) {
    gateway.write(`workspace/${path}`, `# ${path}\n\none\ntwo\nold\n`);
    await ask(path, `# ${path}\n\none\ntwo\nnew ${path}\n`, MARKUP);
  }
  const requests = (await owner.get('/pending')).pending.map(({ pendingId, revision }) => ({ pendingId, revision })).reverse();
  const page = await open('approvals');
  await tickable(page, 20);
  assert.deepEqual(await page.locator('.line.added .words').filter({ visible: true }).allTextContents(), paths.map((path) => `new ${path}`));
  await checkAccess(page);

  await tickAll(page);
  assert.deepEqual((await decisionOf(page, () => press(page, 'Approve 20'))).requests, requests);
  await sees(page, '20 done');
  for (const path of paths) assert.match(gateway.read(`workspace/${path}`), /new notes/);
  await nothingWaits(page);
});

test('a card that arrives after the ticks, or just before them, is not decided', async (t) => {
  const { owner, page, ask, exists } = await writer(t);
  for (const path of ['a.md', 'b.md']) await ask(path);
  await tickable(page, 2);
  await page.evaluate(`new MutationObserver((_, observer) => {
    const ticks = document.querySelectorAll('.tick');
    if (ticks.length === 4) { observer.disconnect(); ticks[0].click(); ticks[3].click(); }
  }).observe(document.body, { childList: true, subtree: true })`);
  const late = [await ask('just-before.md')];
  await sees(page, '2 of 3 ticked');
  late.push(await ask('after.md'));
  await tickable(page, 4);
  await press(page, 'Approve 2');
  await sees(page, '2 done');
  assert.deepEqual(await waitingIds(owner), late);
  assert.deepEqual(['a.md', 'b.md', 'just-before.md', 'after.md'].map(exists), [true, true, false, false]);
});

test('each agent has its own group, and the keyboard denies the ticked cards with one reason', async (t) => {
  const { gateway, owner, page, agent, ask } = await writer(t);
  const codex = await gateway.agent('codex', [WRITE]);
  const ids = [];
  for (const name of ['a', 'b', 'c']) {
    ids.push(await ask(`${name}.md`));
    await codex.call(WRITE, { path: `codex-${name}.md`, content: 'x' });
  }
  await tickable(page, 6);
  const group = page.getByRole('group', { name: 'Requests from claude' });
  assert.deepEqual(await group.getByRole('heading').allTextContents(), ['Create a.md', 'Create b.md', 'Create c.md']);
  await tabTo(page, group.getByRole('checkbox', { name: 'Tick all' }));
  await page.keyboard.press('Space');
  await tick(group, 'Tick: Create b.md', false);
  await tabTo(page, group.getByRole('button', { name: 'Deny 2…' }));
  await page.keyboard.press('Enter');
  await dialog(page, 'Deny 2 requests').getByLabel('Reason').fill('Not these');
  await page.keyboard.press('Enter');
  for (const id of [ids[0], ids[2]]) assert.equal((await agent.get(`/grants/status?pendingId=${id}&wait=60`)).reason, 'Not these');
  assert.equal((await waitingIds(owner)).length, 4);
});

test('a card that cannot run is left out of an approval, and can be denied', async (t) => {
  const { gateway, owner, page, ask } = await writer(t);
  gateway.write('workspace/folder/file', '');
  gateway.write('workspace/other/file', '');
  for (const path of ['a.md', 'folder', 'other']) await ask(path);
  await tickable(page, 3);
  await tickAll(page);
  await sees(page, '2 cannot be approved');
  await checkAccess(page);
  await press(page, 'Approve 1');
  await card(page, 'a.md').getByText('Done', { exact: true }).waitFor();
  await press(page, 'Deny 2…');
  await finish(dialog(page, 'Deny 2 requests'), 'Deny');
  assert.deepEqual(await waitingIds(owner), []);
});

test('a tick does not outlast the obstacle that its card had', async (t) => {
  const { owner, page, ask } = await writer(t);
  for (const path of ['a.md', 'b.md']) await ask(path);
  await owner.post('/pause');
  await sees(card(page, 'b.md'), 'Paused');
  await tickable(page, 2);
  await tickAll(page);
  await sees(page, '2 cannot be approved');
  await owner.post('/resume');
  await sees(page, '2 to decide');
});

test('a large change says that it is not all shown, and a card opens in full', async (t) => {
  const { page, ask, exists } = await writer(t);
  await ask('small.md');
  await ask('large.md', 'line\n'.repeat(40));
  await tickable(page, 2);
  const large = card(page, 'large.md');
  await sees(large, '28 more lines not shown');
  await tickAll(page);
  await press(page, 'Approve 2');
  await sees(dialog(page, 'Approve 2 requests?'), '1 request is not shown in full');
  await sees(dialog(page, 'Approve 2 requests?'), 'Create large.md');
  await checkAccess(page);
  await finish(dialog(page, 'Approve 2 requests?'), 'Cancel');
  assert.equal(exists('large.md'), false);

  await press(large, 'Full card');
  await sees(large, 'Exact input');
  await press(large, 'Show more');
  assert.equal((await lines(large, 'added')).length, 40);
  await press(page, 'Approve 2');
  await sees(page, '2 done');
});

test('none of a group is approved if one no longer waits, and failures stay', async (t) => {
  const { gateway, owner, context, page, ask, exists } = await writer(t);
  await context.route('**/previews', (route) => route.abort());
  const ids = [];
  for (const path of numbered(4)) ids.push(await ask(path));
  await tickable(page, 4);
  await tickAll(page);
  await context.route('**/decisions', async (route) => {
    await owner.post(`/pending/${ids[0]}`, { action: 'deny' });
    await route.continue();
  }, { times: 1 });
  await press(page, 'Approve 4');
  await sees(page, 'None of them was decided');
  assert.deepEqual(await waitingIds(owner), ids.slice(1));

  for (const path of numbered(3).slice(1)) gateway.write(`workspace/${path}`, 'mine\n');
  await press(page, 'Approve 3');
  await sees(page, '2 failed · 1 done');
  assert.equal(exists('notes/3.md'), true);
  await checkAccess(page);
  await page.mouse.move(5, 5);
  await until('only the failures to stay', async () => (await page.getByRole('article').count()) === 2);
  await press(page, 'Dismiss 2');
  await nothingWaits(page);
});

test('a window lists the other cards that it settles, within its folder', async (t) => {
  const { gateway, owner, open, ask } = await withAgent(t);
  const paths = numbered(18);
  for (const path of paths) await ask(path);
  const outside = [await ask('elsewhere/a.md'), await ask('elsewhere/b.md')];
  const page = await open('approvals');
  await press(card(page, 'notes/0.md'), 'Full card');
  await press(page, 'Approve for a while…');
  const asked = dialog(page, 'Approve for a while');
  await sees(asked, 'also approves 19 other waiting requests');
  await sees(asked, 'Create notes/1.md');
  await checkAccess(page);
  await asked.getByLabel('Only in one folder').check();
  await sees(asked, 'also approves 17 other waiting requests');
  paths.push('notes/late.md');
  await ask('notes/late.md');
  await sees(asked, 'also approves 18 other waiting requests');
  assert.equal((await waitingIds(owner)).length, 21);

  await finish(asked, 'Approve');
  await sees(page, '19 done');
  for (const path of paths) assert.equal(gateway.read(`workspace/${path}`), 'new\n');
  assert.deepEqual(await waitingIds(owner), outside);
});

test('the ticked cards can be approved for a while, in the folder that they share', async (t) => {
  const { page, ask, write } = await writer(t);
  for (const path of ['notes/june/a.md', 'notes/july/b.md']) await ask(path);
  await tickable(page, 2);
  await tickAll(page);
  await press(page, 'For a while…');
  const asked = dialog(page, 'Approve 2 requests for a while');
  await sees(asked, 'This approves no other waiting request');
  await asked.getByLabel('Only in one folder').check();
  assert.equal(await asked.getByLabel('Folder', { exact: true }).inputValue(), 'notes');
  await finish(asked, 'Approve');
  await nothingWaits(page);
  assert.equal((await write('notes/c.md')).ok, true);
});

test('512 cards load in one request, and are approved together', async (t) => {
  const { context, open, ask, exists } = await withAgent(t);
  const paths = numbered(512);
  for (const path of paths) await until('room under the rate limit', () => ask(path));
  const fetchedAlone = [];
  context.on('request', (request) => request.url().includes('/pending/') && fetchedAlone.push(request.url()));
  const page = await open('approvals');
  await tickable(page, 512);
  assert.deepEqual(fetchedAlone, []);
  await page.locator('.group-bar .tick').click();
  await page.locator('.group-bar .primary:not([aria-disabled])').click();
  await page.locator('.empty').waitFor();
  assert.ok(paths.every(exists));
});
