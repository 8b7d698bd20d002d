'use strict';

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { test } = require('node:test');
const { MARKUP, checkAccess, start, tabTo, until } = require('./rig.js');

const rows = (page) => page.locator('tbody tr');
const counted = (page, count) => until(`${count} rows`, async () => (await rows(page).count()) === count);

/** One call each that is done, fails, asks and is refused. */
async function someCalls({ gateway }) {
  gateway.write('workspace/a.md', 'text');
  const claude = await gateway.agent('claude', ['workspace.read', 'workspace.write']);
  await claude.call('workspace.read', { path: 'a.md' });
  await claude.call('workspace.read', { path: MARKUP }, `${MARKUP}\u202E`);
  await claude.call('workspace.write', { path: 'b.md', content: MARKUP });
  await (await gateway.agent('codex', ['workspace.read'])).call(MARKUP, {});
  return claude;
}

test('calls appear as they happen, in the list and the chart, with bookkeeping on request', async (t) => {
  const rig = await start(t);
  const page = await rig.open('activity');
  await page.getByText('No calls yet').waitFor();
  await checkAccess(page);

  await someCalls(rig);
  await counted(page, 4);
  assert.deepEqual(await rows(page).locator('.badge').allTextContents(), ['Refused', 'Asked you', 'Failed', 'Done']);
  await rows(page).first().getByRole('button', { name: MARKUP }).waitFor();
  for (const text of ['4 calls', '1 done', '1 asked you', '1 refused', '1 failed']) await page.getByRole('figure').getByText(text).waitFor();
  assert.ok((await page.locator('.bar .refused').first().boundingBox()).height > 10);
  await checkAccess(page);

  await page.getByRole('button', { name: 'Everything' }).click();
  await page.getByRole('button', { name: 'Plexus started' }).waitFor();
  await page.getByRole('button', { name: 'Approval requested' }).waitFor();
});

test('a decision says who made it and by which way', async (t) => {
  const { gateway, owner, open } = await start(t);
  const agent = await gateway.agent('claude', ['workspace.write']);
  const write = () => agent.call('workspace.write', { path: 'a.md', content: 'text' });
  await write();
  const page = await open('approvals');
  await page.getByRole('button', { name: 'Approve once' }).click();
  await page.getByText('Nothing is waiting').waitFor();
  await write();
  await owner.post('/pause');
  await owner.post('/resume');

  await page.getByRole('link', { name: 'Activity' }).click();
  await page.getByRole('button', { name: 'Everything' }).click();
  const row = (title) => rows(page).filter({ hasText: title });
  await row('Stored answer given, nothing ran').waitFor();
  for (const title of ['Plexus paused', 'Plexus resumed']) await row(title).getByText('By you through the owner API').waitFor();
  await row('Request approved').click();
  await page.getByRole('dialog').getByText('By you in the console').waitFor();
});

test('filters narrow the list, the chart and the export, and survive a reload', async (t) => {
  const rig = await start(t);
  await someCalls(rig);
  const page = await rig.open('activity');
  await page.getByLabel('Agent').selectOption('claude');
  await counted(page, 3);
  await page.getByLabel('Capability').selectOption('workspace.read');
  await page.getByLabel('Period').selectOption('Last hour');
  await page.reload();
  await counted(page, 2);
  await page.getByText('2 calls in the last hour').waitFor();

  const [download] = await Promise.all([page.waitForEvent('download'), page.getByRole('button', { name: 'Export' }).click()]);
  const exported = fs.readFileSync(await download.path(), 'utf8').trim().split('\n').map((line) => JSON.parse(line));
  assert.deepEqual(exported.map(({ input }) => input.path), ['a.md', MARKUP]);

  await page.getByLabel('Result').selectOption('Asked you');
  await page.getByText('Nothing matches').waitFor();
  await page.getByLabel('Capability').selectOption('All capabilities');
  await rows(page).getByText('Asked you').waitFor();
  await page.getByLabel('Result').selectOption('Refused');
  await page.getByText('Nothing matches').waitFor();
});

test('the keyboard opens a detail, and new calls do not take its place', async (t) => {
  const rig = await start(t);
  const claude = await someCalls(rig);
  const page = await rig.open('activity');
  const failed = rows(page).filter({ hasText: 'Failed' }).getByRole('button');
  await tabTo(page, failed);
  await claude.call('workspace.read', { path: 'a.md' });
  await counted(page, 5);
  await page.keyboard.press('Enter');
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('definition').getByText(`${MARKUP}U+202E`).waitFor();
  await dialog.getByText('The full record').click();
  await dialog.getByText('"id": "evt_').waitFor();
  await checkAccess(page);
  await page.keyboard.press('Escape');
  await failed.and(page.locator(':focus')).waitFor();
});

test('100,000 rows are paged, and an older page holds still', async (t) => {
  const { gateway, open } = await start(t);
  await gateway.stop();
  execFileSync('sqlite3', [gateway.path('state/plexus.db'), `
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100000)
    INSERT INTO audit (event, hash) SELECT json_object(
      'id', 'evt_' || n, 'at', strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '-1 hour'), 'type', 'invoke', 'agentId', 'old',
      'capabilityId', 'workspace.read', 'outcome', 'ok', 'input', json_object('path', n || '.md')), hex(zeroblob(32))
    FROM numbers`]);
  await gateway.serve();
  const page = await open('activity');
  const topIs = (text) => rows(page).first().getByText(text).waitFor();
  await page.getByText('100,000 calls').waitFor();
  await topIs('100000.md');
  assert.equal(await rows(page).count(), 50);

  await page.getByRole('button', { name: 'Older' }).click();
  await topIs('99950.md');
  await (await gateway.agent('claude', ['obsidian.vault.read'])).call('obsidian.vault.read', { path: 'new.md' });
  await page.getByText('100,001 calls').waitFor();
  await topIs('99950.md');
  await page.getByRole('button', { name: 'Newer' }).click();
  await topIs('new.md');
});
