'use strict';
// What the cards of added MCP servers and of Apple's apps say.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { scriptedServer } = require('../mcp/scripted.js');
const { press, sees } = require('./manage.js');
const { card, factsOf } = require('./requests.js');
const { MARKUP, checkAccess, start } = require('./rig.js');

test('a server’s card shows every argument, and warns only if the server has a network', async (t) => {
  const { gateway, owner, open } = await start(t);
  const result = { content: [{ type: 'text', text: 'Filed.' }] };
  const { route } = scriptedServer(gateway, 'kit', { file: { definition: { title: MARKUP }, result } });
  await owner.post('/sources', { id: 'local', kind: 'mcp', label: 'Shelf', route });
  await owner.post('/sources', { id: 'online', kind: 'mcp', label: 'Post', route: { ...route, domains: ['api.example.com'] } });
  gateway.write('workspace/plan.md', 'stakes');
  const agent = await gateway.agent('claude', ['workspace.read', 'local.file', 'online.file']);
  await agent.call('workspace.read', { path: 'plan.md' });
  const input = { body: `one\n${MARKUP}`, copies: 2, to: 'shed' };
  for (const tool of ['local.file', 'online.file']) await agent.call(tool, input);

  const page = await open('approvals');
  const [local, online] = ['Shelf', 'Post'].map((label) => card(page, 'Call the tool “file”').filter({ hasText: `${MARKUP} in ${label}` }));
  await sees(online, 'This could send data out.');
  assert.deepEqual(await factsOf(local), { ...input, copies: '2' });
  assert.doesNotMatch(await local.innerText(), /send data out/);
  await press(local, 'Full card');
  await checkAccess(page);
  await press(local, 'Approve once');
  await sees(local, 'Done.');
  assert.deepEqual((await agent.call('local.file', input)).output.content, result.content);
});

test('a card names what an id stands for, gives a local date, and labels its text', async (t) => {
  const { gateway, open } = await start(t, { env: { TZ: 'CET-1CEST,M3.5.0,M10.5.0/3' } });
  const agent = await gateway.agent('claude', ['apple-reminders.lists.list', 'apple-reminders.reminders.create']);
  const [list] = (await agent.call('apple-reminders.lists.list', {})).output.lists;
  await agent.call('apple-reminders.reminders.create', { title: 'Buy canes', list: list.id, dueDate: '2026-03-06T13:30:00Z', notes: 'Six' });
  const page = await open('approvals');
  const reminder = card(page, 'Buy canes');
  await reminder.waitFor();
  assert.deepEqual(await factsOf(reminder), { List: list.name, Due: 'Friday 6 March 2026, 14:30 CET' });
  assert.equal(await reminder.locator('.long-text').innerText(), 'Notes\nSix');
  await checkAccess(page);
});
