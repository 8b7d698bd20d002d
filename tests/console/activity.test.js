'use strict';

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { test } = require('node:test');
const { addEditor, editor } = require('./editing.js');
const { startLocked, unlock } = require('./locked.js');
const { exactly, gone, press, sees } = require('./manage.js');
const { MARKUP, checkAccess, start, tabTo, until } = require('./rig.js');

const rows = (page) => page.locator('tbody tr');
const row = (page, text) => rows(page).filter({ hasText: text });
const fact = (within, label) => within.locator(`dt:text-is("${label}") + dd`);
const choose = (page, label, option) => page.getByRole('combobox', exactly(label)).selectOption({ label: option });

/** Waits until the list has rows with these results, and the chart counts as many. */
async function lists(page, results) {
  await until(`the rows ${results}`, async () => `${await rows(page).locator('.badge').allTextContents()}` === `${results}`);
  await page.getByRole('figure').getByText(new RegExp(`^${results.length} calls?$`)).waitFor();
}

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

/** Adds reads of `1.md`, `2.md` and so on to a stopped gateway's audit. `ago` is SQL, such as `'-1 hour'`. */
function addReads(gateway, count, ago) {
  execFileSync('sqlite3', [gateway.path('state/plexus.db'), `
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${count}),
      times AS (SELECT n, strftime('%Y-%m-%dT%H:%M:%S.000Z', 'now', ${ago}) AS at FROM numbers)
    INSERT INTO audit (event, hash) SELECT json_object(
      'id', printf('evt_%012x%012x', unixepoch(at) * 1000, n), 'at', at, 'type', 'invoke', 'agentId', 'old',
      'capabilityId', 'workspace.read', 'outcome', 'ok', 'input', json_object('path', n || '.md')), hex(zeroblob(32))
    FROM times`]);
}

test('calls appear as they happen, in the list and the chart, with every event on request', async (t) => {
  const rig = await start(t);
  const page = await rig.open('activity');
  await page.getByText('No calls yet').waitFor();
  await checkAccess(page);

  await someCalls(rig);
  await lists(page, ['Waiting for you', 'Refused', 'Failed', 'Done']);
  await sees(row(page, 'Refused').getByRole('button', { name: MARKUP }).locator('..'), 'There is no such capability.');
  for (const text of ['1 done', '1 waiting', '1 denied or refused', '1 failed']) await page.getByRole('figure').getByText(text).waitFor();
  assert.ok((await page.locator('.bar .refused').first().boundingBox()).height > 10);
  await checkAccess(page);

  await rig.owner.put('/agents/claude/subset', { capabilities: ['workspace.list', 'workspace.write'], standing: ['workspace.write'], trustWindow: { kind: '1h' } });
  await rig.owner.post('/pause');
  await press(page, 'Everything');
  await sees(row(page, 'Plexus paused'), 'By you through the owner API');
  await sees(row(page, 'Approval requested'), 'b.md');
  await sees(row(page, 'access changed'), /Given: List.*Taken away: Read.*Runs without asking for 1 hour: Write/);
  await gone(page.getByRole('figure'));
  await checkAccess(page);
});

test('a call is one row from its request to its end, which says what was decided', async (t) => {
  const { gateway, owner, open } = await start(t);
  gateway.write('workspace/real.md', 'old');
  fs.symlinkSync('real.md', gateway.path('workspace/link.md'));
  const agent = await gateway.agent('claude', ['workspace.write', 'shortcuts.run']);
  const write = (path) => agent.call('workspace.write', { path, content: 'text' });
  const decide = async (asked, decision) => owner.post(`/pending/${(await asked).error.pendingId}`, decision);
  await decide(write('no.md'), { action: 'deny', reason: 'Not that one.' });
  await write('no.md');
  await decide(agent.call('shortcuts.run', { name: 'Choose a playlist' }), { action: 'approve' });
  await write('link.md');
  await write('link.md');
  const page = await open('activity');
  await lists(page, ['Waiting for you', 'Recorded, not run', 'You denied it']);
  await sees(row(page, 'no.md'), 'Your reason: Not that one.');

  await row(page, 'Replace real.md: link.md').click();
  const detail = page.getByRole('dialog', { name: 'link.md' });
  await detail.getByRole('link', { name: 'Go to Approvals' }).waitFor();
  await decide(write('link.md'), { action: 'approve', trustWindow: { kind: '1h' } });
  await sees(fact(detail, 'Decision'), 'You approved it for 1 hour, through the owner API');
  await sees(fact(detail, 'File'), 'Replaced');
  await sees(fact(detail, 'Where its link led'), 'real.md');
  await checkAccess(page);
  await press(detail, 'Close');
  await write('link.md');
  await write('new.md');
  await lists(page, ['Done', 'Done', 'Recorded, not run', 'You denied it']);
  await choose(page, 'Decision', 'You approved');
  await lists(page, ['Done', 'Recorded, not run']);
  await choose(page, 'Decision', 'Did not ask');
  await lists(page, ['Done']);
  await row(page, 'new.md').click();
  await sees(fact(page.getByRole('dialog'), 'File'), 'Created');
  await sees(fact(page.getByRole('dialog'), 'Decision'), 'It did not ask');
});

test('a change shows its diff once the tab is unlocked, and is undone from there', async (t) => {
  const rig = await startLocked(t);
  rig.gateway.write('vault/plan.md', 'Water daily.\n');
  await addEditor(rig);
  await (await editor(rig, 'claude')).change('edit', { path: 'plan.md', old: 'daily', new: 'weekly' });
  const page = await rig.open('activity');
  await row(page, 'Edit plan.md').click();
  const detail = page.getByRole('dialog', { name: 'Edit plan.md' });
  await press(detail, 'Unlock to see its changes');
  assert.doesNotMatch(await detail.innerText(), /weekly/);
  await unlock(page, 'see what changed');
  await sees(detail, 'Water weekly.');
  await checkAccess(page);
  await press(detail, 'Undo');
  await sees(detail, /^Undone: /);
  assert.equal(rig.gateway.read('vault/plan.md'), 'Water daily.\n');
  await press(detail, 'Close');
  await lists(page, ['Undone']);
});

test('filters narrow the list, the chart and the export, and survive a reload', async (t) => {
  const rig = await start(t);
  await someCalls(rig);
  const reader = await rig.gateway.agent('gone', ['apple-mail.messages.search', 'apple-mail.message.read']);
  const [mail] = (await reader.call('apple-mail.messages.search', {})).output.messages;
  await reader.call('apple-mail.message.read', { id: mail.id });
  await rig.owner.post('/agents/revoke', { agentId: 'gone', delete: true });
  const page = await rig.open('activity');
  await choose(page, 'Agent', 'gone');
  await sees(rows(page).first().getByRole('button'), mail.subject);

  await choose(page, 'Agent', 'claude');
  await lists(page, ['Waiting for you', 'Failed', 'Done']);
  await choose(page, 'Reads or writes', 'Reads');
  await choose(page, 'Source', 'All of Workspace');
  await choose(page, 'Period', 'Last hour');
  await page.reload();
  await lists(page, ['Failed', 'Done']);
  await choose(page, 'Reads or writes', 'Reads and writes');
  await page.getByRole('searchbox').fill('.MD');
  await lists(page, ['Waiting for you', 'Done']);

  const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Export')]);
  const exported = fs.readFileSync(await download.path(), 'utf8').trim().split('\n').map((line) => JSON.parse(line));
  assert.deepEqual(exported.map(({ subject, result }) => [subject, result]), [['a.md', 'done'], ['b.md', 'waiting']]);

  await choose(page, 'Result', 'Refused');
  await sees(page, 'Nothing matches');
  await choose(page, 'Result', 'Done');
  await lists(page, ['Done']);
  await page.route('**/activity/c*', (route) => route.fulfill({ status: 503, json: { error: { message: 'The disk is away.' } } }));
  await choose(page, 'Result', 'Failed');
  await sees(page, 'The disk is away.');
  await gone(rows(page));
  await gone(page.getByRole('figure'));
});

test('periods are exact, and the chart counts what the list holds', async (t) => {
  // It is around noon there, so that today began over 11 hours ago and under 13.
  const offset = new Date().getUTCHours() - 12;
  const { gateway, open } = await start(t, { browser: { timezoneId: `Etc/GMT${offset < 0 ? '' : '+'}${offset}` } });
  await gateway.stop();
  const minutes = [90 * 1440, 30 * 1440 + 10, 30 * 1440 - 10, 7 * 1440 + 10, 7 * 1440 - 10, 1450, 1430, 660, 70, 50];
  for (const ago of minutes) addReads(gateway, 1, `'-${ago} minutes'`);
  await gateway.serve();
  const page = await open('activity');
  for (const [period, count] of [['Last hour', 1], ['Today', 3], ['Last 24 hours', 4], ['Last 7 days', 6], ['Last 30 days', 8], ['Any time', 10]]) {
    await choose(page, 'Period', period);
    await lists(page, Array(count).fill('Done'));
  }
});

test('the keyboard opens a detail, and new calls do not take its place', async (t) => {
  const rig = await start(t);
  const claude = await someCalls(rig);
  const page = await rig.open('activity');
  const failed = row(page, 'Failed').getByRole('button');
  await tabTo(page, failed);
  await claude.call('workspace.read', { path: 'a.md' });
  await lists(page, ['Waiting for you', 'Done', 'Refused', 'Failed', 'Done']);
  await page.keyboard.press('Enter');
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('definition').getByText(`${MARKUP}U+202E`).waitFor();
  await dialog.getByText('The full record').click();
  await dialog.getByText('"id": "evt_').waitFor();
  await checkAccess(page);
  await page.keyboard.press('Escape');
  await page.waitForURL(/#\/activity$/);
  await failed.and(page.locator(':focus')).waitFor();
});

test('100,000 rows are paged, an older page holds still, and the address keeps the place', async (t) => {
  const { gateway, open } = await start(t);
  await gateway.stop();
  addReads(gateway, 100_000, "'-1 hour', (n / 100) || ' seconds'");
  await gateway.serve();
  const page = await open('activity');
  const topIs = (text) => rows(page).first().getByRole('button', { name: text }).waitFor();
  await page.getByText('100,000 calls').waitFor();
  await topIs('100000.md');
  assert.equal(await rows(page).count(), 50);

  await press(page, 'Older');
  await topIs('99950.md');
  await (await gateway.agent('claude', ['obsidian.vault.read'])).call('obsidian.vault.read', { path: 'new.md' });
  await page.getByText('100,001 calls').waitFor();
  await topIs('99950.md');
  await row(page, '99940.md').click();
  const detail = page.getByRole('dialog', { name: '99940.md' });
  await detail.waitFor();
  await page.reload();
  await detail.waitFor();
  await page.goBack();
  await gone(detail);
  await topIs('99950.md');
  await press(page, 'Newer');
  await topIs('new.md');
  await page.goBack();
  await topIs('99950.md');
});
