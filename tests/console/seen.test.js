'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { dialog, exactly, press, sees } = require('./manage.js');
const { MARKUP, checkAccess, start } = require('./rig.js');

test('what an agent saw shows on its page, in Activity, and on a card that could send it out', async (t) => {
  const { gateway, open } = await start(t);
  gateway.write(`vault/${MARKUP}.md`, 'basil');
  gateway.write('vault/Diary/monday.md', 'basil');
  gateway.write('workspace/plan.md', 'stakes');
  const capabilities = ['obsidian.vault.search', 'workspace.read', 'workspace.write', 'apple-reminders.reminders.create'];
  const agent = await gateway.agent('claude', capabilities, { exclude: { obsidian: ['Diary'] } });
  const page = await open('agents?agent=claude');
  await sees(page, 'Nothing today.');
  await agent.call('obsidian.vault.search', { query: 'basil' });
  for (let read = 0; read < 2; read++) await agent.call('workspace.read', { path: 'plan.md' });
  await sees(page.getByRole('list', exactly('Seen in Workspace')), /plan\.md\s*2 times/);
  assert.deepEqual(await page.getByRole('list', exactly('Seen in Obsidian vault')).locator('.grow').allInnerTexts(), [`${MARKUP}.md`]);
  await sees(page, '2 items today');
  await checkAccess(page);

  // A minute after the owner's midnight, that was yesterday.
  const tomorrow = await open();
  await tomorrow.clock.setFixedTime(await tomorrow.evaluate('new Date().setHours(24, 1, 0, 0)'));
  await tomorrow.evaluate('location.hash = "#/agents?agent=claude"');
  await sees(tomorrow, 'Nothing today.');
  await press(tomorrow, '7 days');
  await sees(tomorrow, 'plan.md');
  await tomorrow.clock.setSystemTime(Date.now());

  await page.getByRole('link', exactly('Activity')).click();
  await page.getByRole('row').filter({ hasText: 'basil' }).click();
  await sees(dialog(page, 'Search the notes').getByRole('list', exactly('What it saw')), `${MARKUP}.md`);
  await checkAccess(page);

  await agent.call('workspace.write', { path: 'plan.md', content: 'canes' });
  await agent.call('apple-reminders.reminders.create', { title: 'Buy canes' });
  const approvals = await open('approvals');
  const outgoing = approvals.getByRole('article', { name: 'Buy canes' });
  await outgoing.getByText(/^This could send data out\. The agent has lately read 2 items in /).click();
  await sees(outgoing, `1 item in Obsidian vault: ${MARKUP}.md`);
  await sees(outgoing, '1 item in Workspace: plan.md');
  assert.doesNotMatch(await approvals.getByRole('article', { name: 'plan.md' }).innerText(), /send data out/);
  await checkAccess(approvals);
});
