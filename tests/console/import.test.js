'use strict';
// Importing the servers of MCP clients.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { scriptedServer } = require('../mcp/scripted.js');
const { dialog, exactly, finish, press, sees } = require('./manage.js');
const { MARKUP, checkAccess, start } = require('./rig.js');

const TOOLS = { look: { definition: { description: 'Looks.', annotations: { readOnlyHint: true } } }, send: { definition: { description: 'Sends.' } } };

test('servers are shown, chosen and added, and a hint counts only once it is ticked', async (t) => {
  const { gateway, owner, open } = await start(t);
  const { command, args, read } = scriptedServer(gateway, 'kit', TOOLS).route;
  const entry = (more, env) => ({ command, args: [...args, ...more], env });
  gateway.write('data/a.db', '');
  const mcpServers = {
    kit: entry([gateway.path('workspace'), gateway.path('data/a.db')], { TOKEN: '${input:kit-key}' }),
    unwanted: entry(['unwanted']),
    lost: { command: 'no-such-program' },
    [MARKUP]: 7,
  };
  gateway.write('home/.cursor/mcp.json', JSON.stringify({ mcpServers }));
  const page = await open('expose');
  await press(page, 'Import MCP servers');
  await checkAccess(page);
  await finish(dialog(page, 'Import MCP servers'), 'Continue');
  await dialog(page, 'Missing values').getByLabel('KIT_KEY').fill('made-up-key-1');
  await finish(dialog(page, 'Missing values'), 'Continue');

  const found = dialog(page, 'Found 3 servers');
  await sees(found, MARKUP);
  const kit = found.getByRole('group', exactly('kit'));
  await sees(kit, 'No host, until you allow one');
  assert.equal(await kit.getByRole('checkbox', { name: `Read and change ${gateway.path('data')}` }).isChecked(), false);
  await found.getByRole('checkbox', { name: /^unwanted/ }).uncheck();
  await checkAccess(page);
  await finish(found, 'Add');

  const added = dialog(page, 'Added 1 server');
  await sees(added, /lost.*not on the gateway's PATH/s);
  await sees(added, `kit, from ${gateway.path('home/.cursor/mcp.json')}`);
  const imported = async () => (await owner.get('/sources')).sources.filter(({ kind }) => kind === 'mcp').map(({ route }) => route);
  const [route, ...others] = await imported();
  assert.deepEqual([route.read, route.write, route.readTools, others], [read, [gateway.path('workspace')], undefined, []]);
  await added.getByRole('checkbox', { name: 'Let agents call look without asking' }).check();
  await checkAccess(page);
  await finish(added, 'Done');
  const agent = await gateway.agent('claude', ['kit.look', 'kit.send']);
  assert.equal((await agent.call('kit.look', {})).output.content[0].text, String('made-up-key-1'.length));
  assert.equal((await agent.call('kit.send', {})).error.code, 'approval_required');
  assert.doesNotMatch(await page.content(), /made-up-key/);
});

test('a pasted config that cannot be read stays in the form, with the cause', async (t) => {
  const { open } = await start(t);
  const page = await open('expose');
  await press(page, 'Import MCP servers');
  const form = dialog(page, 'Import MCP servers');
  await press(form, 'Continue');
  await sees(form.getByRole('alert'), 'No config of these clients was found');
  await form.getByRole('radio', { name: 'From a config that I paste' }).check();
  await form.getByRole('textbox', exactly('Config')).fill('{\n“notes”: {}}');
  await press(form, 'Continue');
  await sees(form.getByRole('alert'), /line 2.*curly quotes/);
  await form.getByRole('textbox', exactly('Config')).fill('"notes": { "url": "https://notes.example/mcp" },');
  await finish(form, 'Continue');
  await sees(dialog(page, 'Found 1 server'), 'https://notes.example');
});
