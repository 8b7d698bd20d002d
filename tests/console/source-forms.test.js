'use strict';
// What the forms of sources take, what their confirmations say, and cancelling them.

const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const { test } = require('node:test');
const { pathToFileURL } = require('node:url');
const { scriptedServer } = require('../mcp/scripted.js');
const { dialog, exactly, finish, flip, gone, press, sees, unfold } = require('./manage.js');
const { MARKUP, checkAccess, start, until } = require('./rig.js');

const textbox = (within, name) => within.getByRole('textbox', exactly(name));
const added = async (owner, id) => (await owner.get('/sources')).sources.find((source) => source.id === id);
const TOOLS = { look: { definition: { description: 'Looks.' } } };

async function addForm(page, kind) {
  await press(page, 'Add a source');
  const form = dialog(page, 'Add a source');
  await form.getByRole('radio', { name: kind }).check();
  return form;
}

test('a folder is pasted or browsed for, and gives its source a name of its own', async (t) => {
  const { gateway, owner, open } = await start(t);
  for (const folder of ['My Notes', `old/${MARKUP}`, 'old/My Notes', '.hidden']) gateway.write(`home/${folder}/a.md`, 'a');
  const notes = gateway.path('home/My Notes');
  const page = await open('expose');
  const form = await addForm(page, /^Obsidian vault Read/);
  await textbox(form, 'Name').fill('  ');
  for (const typed of [`'${notes}' `, String.raw`~/My\ Notes`, `${pathToFileURL(notes)}/`]) {
    await textbox(form, 'Vault folder').fill(typed);
    await press(form, 'Continue');
    await sees(dialog(page, 'Expose My Notes?'), `Everything in ${notes},`);
    await finish(dialog(page, 'Expose'), typed.startsWith('file') ? 'Add source' : 'Cancel');
  }
  await gone(form);
  assert.deepEqual((await added(owner, 'my-notes')).route, { vaultPath: notes });

  await addForm(page, /^Obsidian vault Read/);
  await press(form, 'Browse for Vault folder');
  const browser = dialog(page, 'Choose a folder');
  await press(browser, 'old');
  await sees(browser, MARKUP);
  await checkAccess(page);
  await press(browser, 'Up one folder');
  await browser.getByRole('checkbox', exactly('Show hidden folders')).check();
  await sees(browser, '.hidden');
  await press(browser, 'Up one folder');
  await press(browser, 'state');
  await sees(browser.getByRole('alert'), 'holds the owner key');
  await press(browser, 'Choose this folder');
  await sees(browser.getByRole('alert'), 'Choose a folder inside it');
  for (const name of ['home', 'old']) await press(browser, name);
  await sees(browser, MARKUP);
  await press(browser, 'My Notes');
  await sees(browser, 'No folders in here.');
  await finish(browser, 'Choose this folder');
  await textbox(form, 'Name').fill('my  notes');
  await press(form, 'Continue');
  await sees(form.getByRole('alert'), 'Another source is named my notes.');
  await textbox(form, 'Name').fill('');
  await press(form, 'Continue');
  await finish(dialog(page, 'Expose My Notes 2?'), 'Add source');
  await gone(form);
  assert.equal((await added(owner, 'my-notes-2')).route.vaultPath, gateway.path('home/old/My Notes'));
});

test('every path of a server is read alike, and a missing program is named before the confirmation', async (t) => {
  const { gateway, owner, open } = await start(t);
  const { route } = scriptedServer(gateway, 'home/my kit', TOOLS);
  fs.symlinkSync(route.command, gateway.path('home/my node'));
  const page = await open('expose');
  const form = await addForm(page, 'MCP server');
  const fields = { Program: '~/no node', Arguments: `~/my kit/server.js\n'${route.args[1]}'\n~/own.json`, 'Folders to read': String.raw`~/my\ kit `, Name: 'Kit' };
  for (const [name, value] of Object.entries(fields)) await textbox(form, name).fill(value);
  await press(form, 'Continue');
  await sees(form.getByRole('alert'), 'program is not executable');
  await textbox(form, 'Program').fill('"~/my node"');
  await press(form, 'Continue');
  await finish(dialog(page, 'Expose Kit?'), 'Add source');
  await gone(form);
  assert.deepEqual((await added(owner, 'kit')).route, { command: gateway.path('home/my node'), args: [...route.args, '~/own.json'], read: route.read });

  gateway.write('home/my kit/mcp.json', JSON.stringify({ mcpServers: { notes: { url: 'https://notes.example/mcp' } } }));
  await press(page, 'Import MCP servers');
  await page.getByRole('radio', exactly('From a file')).check();
  await textbox(page, 'File').fill(String.raw`~/my\ kit/mcp.json`);
  await press(page, 'Continue');
  await sees(dialog(page, 'Found 1 server'), 'https://notes.example');
});

test('a confirmation says what will really change', async (t) => {
  const { gateway, owner, open } = await start(t);
  const agent = await gateway.agent('claude', ['workspace.list']);
  await owner.post('/exposure/workspace.write', { enabled: false });
  const page = await open('expose');
  const row = await unfold(page, 'Workspace');
  await press(row, 'Edit');
  await textbox(page, 'Folder').fill(`'${gateway.path('workspace')}/'`);
  await finish(dialog(page, 'settings'), 'Save');
  assert.ok((await agent.call('workspace.list', {})).ok);

  await flip(row, 'Expose Workspace');
  await sees(row, /^Off$/);
  await flip(row, 'Expose Workspace');
  await sees(dialog(page, 'Expose'), 'Read a file');
  assert.doesNotMatch(await dialog(page, 'Expose').innerText(), /Write a file/);
  await finish(dialog(page, 'Expose'), 'Expose');

  const question = dialog(page, 'Change what');
  const control = await unfold(page, 'Browser control');
  await press(control, 'Edit');
  await textbox(page, 'Allowed domains').fill('127.0.0.1:3000');
  await textbox(page, 'Trusted domains').fill('Example.com, github.io');
  await press(page, 'Save');
  await sees(question, 'Only https://127.0.0.1:3000 is allowed. If that server has no TLS, write http://127.0.0.1:3000.');
  await sees(question, '15 minutes on example.com with its subdomains, github.io.');
  await finish(question, 'Change it');
  await sees(control, /^https:\/\/127.0.0.1:3000$/);

  await press(await unfold(page, 'Codex'), 'Edit');
  await textbox(page, 'Allowed domains').fill('http://nas.local\nexample.org');
  await press(page, 'Save');
  await sees(question, 'It can reach http://nas.local, example.org with its subdomains, and');
});

test('Cancel during a slow add or import leaves no source, secret, folder or process', async (t) => {
  const { gateway, owner, open } = await start(t);
  const silent = net.createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
  t.after(() => silent.close());
  await once(silent, 'listening');
  const url = `http://127.0.0.1:${silent.address().port}`;
  const page = await open('expose');
  /** The server connects and then waits, so the end of its connection is the end of its process. */
  async function cancel(open, begin) {
    const connecting = once(silent, 'connection');
    await begin();
    // Sooner than the gateway gives up on the server by itself.
    const closed = once((await connecting)[0], 'close', { signal: AbortSignal.timeout(25_000) });
    await finish(open, 'Cancel');
    await closed;
    await until('its folder to go', () => !fs.existsSync(gateway.path('state/sources/slow')));
    assert.equal(await added(owner, 'slow'), undefined);
    assert.deepEqual(fs.readdirSync(gateway.path('state'), { recursive: true }).filter((name) => /secrets.*slow/.test(name)), []);
  }

  const form = await addForm(page, 'MCP server');
  const fields = { Program: process.execPath, Arguments: `-e\nnet.connect(${silent.address().port}, '127.0.0.1')`, 'Allowed domains': url, Name: 'Slow' };
  for (const [name, value] of Object.entries(fields)) await textbox(form, name).fill(value);
  await press(form, 'Add a secret');
  await textbox(form, 'Variable').fill('TOKEN');
  await form.getByLabel('Secret', { exact: true }).fill('made-up-key');
  await press(form, 'Continue');
  await cancel(form, () => finish(dialog(page, 'Expose Slow?'), 'Add source'));

  await press(page, 'Import MCP servers');
  await page.getByRole('radio', { name: 'paste' }).check();
  await textbox(page, 'Config').fill(JSON.stringify({ mcpServers: { slow: { url, headers: { 'X-Api-Key': 'made-up-key' } } } }));
  await press(page, 'Continue');
  await cancel(dialog(page, 'Found 1 server'), () => press(dialog(page, 'Found 1 server'), 'Add'));
});
