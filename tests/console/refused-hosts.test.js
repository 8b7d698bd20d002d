'use strict';
// The hosts that a server was kept from.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { scriptedServer } = require('../mcp/scripted.js');
const { dialog, exactly, finish, gone, press, sees, unfold } = require('./manage.js');
const { checkAccess, start } = require('./rig.js');

test('a refused host is shown, and allowed beside the others', async (t) => {
  const { gateway, owner, open } = await start(t);
  const { route } = scriptedServer(gateway, 'kit', { look: { definition: { description: 'Looks.' } } });
  // Nothing leaves the machine: the proxy refuses the name before it looks it up.
  const args = ['--import', 'data:text/javascript,await fetch("https://api.kit.example").catch(() => {})', ...route.args];
  await owner.post('/sources', { id: 'kit', kind: 'mcp', label: 'Kit', route: { ...route, args, domains: ['docs.test'] } });
  const page = await open('expose');
  const row = await unfold(page, 'Kit');
  await sees(row.locator('.badge.warn'), '1 host refused');
  await checkAccess(page);
  await press(row, 'Allow api.kit.example');
  const question = dialog(page, /^Let Kit reach api.kit.example/);
  await sees(question, 'send there what it reads');
  await finish(question, 'Allow');
  await gone(row.getByRole('heading', { name: 'Refused hosts' }));
  const { sources } = await owner.get('/sources');
  assert.deepEqual(sources.find(({ id }) => id === 'kit').route.domains, ['https://docs.test', 'https://api.kit.example:443']);
});

test('a server that cannot start without a host offers to add it', async (t) => {
  const { open } = await start(t);
  const page = await open('expose');
  await press(page, 'Add a source');
  await page.getByRole('radio', { name: 'MCP server' }).check();
  await page.getByRole('textbox', exactly('Program')).fill(process.execPath);
  await page.getByRole('textbox', exactly('Arguments')).fill('-e\nfetch("https://api.kit.example")');
  await press(page, 'Continue');
  await finish(dialog(page, 'Expose'), 'Add source');
  await press(page, 'Add that host');
  await sees(dialog(page, 'Expose'), 'It can reach api.kit.example, and send');
});
