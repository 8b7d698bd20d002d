'use strict';

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { X509Certificate } = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs');
const https = require('node:https');
const net = require('node:net');
const { test } = require('node:test');
const { dialog, exactly, finish, flip, gone, hasFocus, isSwitched, press, sees, unfold } = require('./manage.js');
const { MARKUP, checkAccess, start, tabTo, until } = require('./rig.js');

const itemOf = async (owner, route, id) => (await owner.get(route)).sources.find((source) => source.id === id);
const settingsOf = async (owner, id) => (await itemOf(owner, '/source-settings', id)).settings;
const textbox = (within, name) => within.getByRole('textbox', exactly(name));

test('a source is added, edited, disabled and removed', async (t) => {
  const { gateway, owner, open } = await start(t);
  gateway.write(`${MARKUP}/a.md`, 'a');
  const page = await open('expose');
  await press(page, 'Add a source');
  const form = dialog(page, 'Add a source');
  await textbox(form, 'Folder').fill(gateway.path('missing'));
  await textbox(form, 'Name').fill(MARKUP);
  await textbox(form, 'Id').fill('papers');
  await press(form, 'Continue');
  await sees(form.getByRole('alert'), /^Folder: .*missing does not exist/);
  await checkAccess(page);

  await textbox(form, 'Folder').fill(gateway.path(MARKUP));
  await press(form, 'Continue');
  await sees(dialog(page, 'Expose'), `Everything in ${gateway.path(MARKUP)}`);
  await sees(dialog(page, 'Expose'), 'Write a file');
  assert.equal(await itemOf(owner, '/sources', 'papers'), undefined);
  await checkAccess(page);
  await finish(dialog(page, 'Expose'), 'Add source');
  const row = await unfold(page, MARKUP);
  const agent = await gateway.agent('claude', ['papers.read']);
  const read = () => agent.call('papers.read', { path: 'a.md' });
  assert.ok((await read()).ok);
  await checkAccess(page);

  await flip(row, `Expose ${MARKUP}`);
  await sees(row, /^Off$/);
  assert.equal((await read()).ok, false);
  await flip(row, `Expose ${MARKUP}`);
  await sees(dialog(page, 'Expose'), 'Read a file');
  await checkAccess(page);
  await finish(dialog(page, 'Expose'), 'Expose');
  assert.ok((await read()).ok);

  await press(row, 'Edit');
  await textbox(page, 'Name').fill('Papers');
  await finish(dialog(page, 'settings'), 'Save');
  assert.ok((await read()).ok, 'a new name ends no grant');
  await press(page.getByRole('group', exactly('Papers')), 'Remove source');
  await checkAccess(page);
  await finish(dialog(page, 'Remove Papers?'), 'Remove');
  await gone(page.getByRole('group', exactly('Papers')));
  assert.equal(await itemOf(owner, '/sources', 'papers'), undefined);
});

test('a key is stored, and never shown or lost by an edit', async (t) => {
  const { gateway, owner, open } = await start(t);
  const page = await open('expose');
  const row = await unfold(page, 'Codex');
  const stored = () => gateway.read('state/secrets/codex-key');
  await press(row, 'Edit');
  await page.getByLabel('API key').fill('made-up-key-1');
  await textbox(page, 'Variables').fill('no sign');
  await press(page, 'Save');
  await sees(page, 'Write each variable as NAME=value.');
  await checkAccess(page);
  await textbox(page, 'Variables').fill('REGION=a=b');
  await press(page, 'Save');
  await finish(dialog(page, 'Change what'), 'Change it');
  await sees(row, 'Stored');
  assert.match(stored(), /made-up-key-1/);
  assert.doesNotMatch(await page.content(), /made-up-key|a=b/);

  await press(row, 'Edit');
  assert.equal(await page.getByLabel('API key').inputValue(), '');
  assert.equal(await page.getByLabel('API key').getAttribute('autocomplete'), 'one-time-code');
  await textbox(page, 'Arguments').fill('--model\nsmall one');
  await press(page, 'Save');
  await finish(dialog(page, 'Change what'), 'Change it');
  await sees(row, '--model small one');
  const { saved } = await itemOf(owner, '/source-settings', 'codex');
  assert.deepEqual(saved, { secretRef: 'codex-key', env: { REGION: '[withheld]' }, args: ['--model', 'small one'] });
  const record = execFileSync('sqlite3', [gateway.path('state/plexus.db'), "SELECT record FROM sources WHERE key = 'codex'"], { encoding: 'utf8' });
  assert.deepEqual(JSON.parse(record).settings.env, { REGION: 'a=b' });
  assert.match(stored(), /made-up-key-1/);
});

test('a managed source takes its key from the form', async (t) => {
  const { gateway, owner, open } = await start(t);
  const notObsidian = net.createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  t.after(() => notObsidian.close());
  const page = await open('expose');
  await press(page, 'Add a source');
  await page.getByRole('radio', { name: 'Local REST API' }).check();
  const baseUrl = `http://127.0.0.1:${notObsidian.address().port}`;
  await textbox(page, 'Address').fill(baseUrl);
  await page.getByLabel('API key').fill('made-up-key-2');
  await press(page, 'Continue');
  await finish(dialog(page, 'Expose'), 'Add source');
  const row = await unfold(page, 'Obsidian (Local REST API)');
  await sees(row, 'Unavailable');
  const { route, secretRef } = await itemOf(owner, '/sources', 'obsidian-rest');
  assert.deepEqual(route, { baseUrl });
  assert.match(gateway.read(`state/secrets/${secretRef}`), /made-up-key-2/);

  fs.rmSync(gateway.path(`state/secrets/${secretRef}`));
  await owner.post('/sources/obsidian-rest/reconfigure', { label: 'Obsidian (Local REST API)' });
  await sees(row, /^No API key is stored\.$/);
  await press(row, 'Enter the key');
  await page.getByLabel('API key').fill('made-up-key-3');
  await press(page, 'Save');
  await finish(dialog(page, 'Change what'), 'Change it');
  await gone(row.getByText('No API key'));
});

test('a renewed certificate is accepted from its notice', async (t) => {
  const { gateway, owner, open } = await start(t);
  const pem = execFileSync('openssl', 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=plugin -keyout -'.split(' '), { stdio: 'pipe' });
  const plugin = https.createServer({ key: pem, cert: pem }, (_, reply) => reply.end()).listen(0, '127.0.0.1');
  t.after(() => plugin.close().closeAllConnections());
  await once(plugin, 'listening');
  const route = { baseUrl: `https://127.0.0.1:${plugin.address().port}`, certificate: '0'.repeat(64) };
  await owner.post('/sources', { id: 'rest', kind: 'obsidian-rest', route, secretRef: { name: 'key', value: 'made-up-key' } });
  const page = await open('expose');
  await press(await unfold(page, 'rest'), 'Review the certificate');
  await finish(dialog(page, 'Accept a new certificate'), 'Accept');
  const [{ route: saved }] = JSON.parse(gateway.read('state/sources.json')).sources.filter(({ id }) => id === 'rest');
  assert.equal(saved.certificate, new X509Certificate(pem).fingerprint256.replaceAll(':', '').toLowerCase());
});

test('by keyboard, a switch goes off at once and asks before it goes on', async (t) => {
  const { gateway, open } = await start(t);
  const agent = await gateway.agent('claude', ['workspace.list', 'apple-mail.mailboxes.list']);
  const works = async (id) => (await agent.call(id, {})).ok;
  const page = await open('expose');
  const row = page.getByRole('group', exactly('Workspace'));
  const list = row.getByRole('switch', exactly('List a folder'));
  await tabTo(page, row.getByRole('button', exactly('Workspace')));
  await page.keyboard.press('Enter');
  await tabTo(page, list);
  await page.keyboard.press('Space');
  await sees(row, '8 of 9 capabilities on');
  await gone(page.locator('[aria-busy]'));
  await hasFocus(list);
  assert.equal(await works('workspace.list'), false);

  await page.keyboard.press('Space');
  await sees(dialog(page, 'Expose “List a folder”'), gateway.path('workspace'));
  await page.keyboard.press('Escape');
  await gone(page.locator('dialog, [aria-busy]').first());
  await isSwitched(row, 'List a folder', false);
  assert.equal(await works('workspace.list'), false);
  await page.keyboard.press('Space');
  await tabTo(page, dialog(page, 'Expose').getByRole('button', exactly('Expose')));
  await page.keyboard.press('Enter');
  await isSwitched(row, 'List a folder', true);
  await hasFocus(list);
  assert.ok(await works('workspace.list'));

  await flip(page, 'Expose Mail');
  await sees(page.getByRole('group', exactly('Mail')), /^Off$/);
  assert.equal(await works('apple-mail.mailboxes.list'), false);
});

test('switching a built-in source off and on leaves its capabilities as they were', async (t) => {
  const { owner, open } = await start(t);
  for (const name of ['read', 'write']) await owner.post(`/exposure/workspace.${name}`, { enabled: false });
  const page = await open('expose');
  const row = page.getByRole('group', exactly('Workspace'));
  await flip(page, 'Expose Workspace');
  await sees(row, /^Off$/);
  await flip(page, 'Expose Workspace');
  await finish(dialog(page, 'Expose'), 'Expose');
  await isSwitched(page, 'Expose Workspace', true);
  await sees(row, '7 of 9 capabilities on');
});

test('Real launch and the workspace folder ask first', async (t) => {
  const { gateway, owner, open } = await start(t);
  const agent = await gateway.agent('claude', ['shortcuts.run'], { standing: ['shortcuts.run'] });
  const page = await open('expose');
  const shortcuts = await unfold(page, 'Shortcuts');
  await flip(shortcuts, 'Real launch');
  await sees(dialog(page, 'Turn on Real launch'), 'will really run');
  await sees(dialog(page, 'Turn on Real launch'), 'ends every standing grant');
  assert.ok(!(await settingsOf(owner, 'shortcuts')).realLaunch);
  await checkAccess(page);
  await finish(dialog(page, 'Turn on Real launch'), 'Turn on');
  await sees(shortcuts, 'Really launches');
  assert.equal((await settingsOf(owner, 'shortcuts')).realLaunch, true);
  assert.equal((await agent.call('shortcuts.run', { name: 'Lights' })).error.code, 'approval_required');
  await flip(shortcuts, 'Real launch');
  await sees(shortcuts, 'Only records calls');

  await press(await unfold(page, 'Workspace'), 'Edit');
  await textbox(page, 'Folder').fill(gateway.path('vault'));
  await press(page, 'Save');
  await sees(dialog(page, 'Change what'), 'This also applies to Claude Code and Codex.');
  await checkAccess(page);
  await sees(dialog(page, 'Change what'), 'This ends the access');
  await finish(dialog(page, 'Change what'), 'Change it');
  await gone(dialog(page, 'settings'));
  assert.equal((await settingsOf(owner, 'workspace')).authorizedDir, gateway.path('vault'));
});

test('browser settings ask only when they widen, and survive a live update', async (t) => {
  const { gateway, owner, open } = await start(t);
  const page = await open('expose');
  const row = await unfold(page, 'Browser control');
  const form = dialog(page, 'Browser control settings');
  async function change(domains, warning, more) {
    await press(row, 'Edit');
    await textbox(form, 'Allowed domains').fill(domains);
    await more?.();
    await press(form, 'Save');
    if (warning) {
      await sees(dialog(page, 'Change what'), warning);
      await finish(dialog(page, 'Change what'), 'Change it');
    }
    await gone(form);
    await row.getByRole('definition').getByText(domains.replace('\n', ', ') || 'Any website', { exact: true }).waitFor();
  }

  await change('example.com\nexample.org', null, async () => {
    await owner.post('/exposure/browser-control.page.cdp', { enabled: false });
    await sees(row, '16 of 17');
    await hasFocus(textbox(form, 'Allowed domains'));
    await checkAccess(page);
  });
  await change('example.com');
  await change('example.com\nexample.net', 'Agents can open example.net with its subdomains.');
  await change('', 'any website');
  await change('example.com', /act as you.* on example\.com/, async () => {
    await form.getByRole('radio', { name: 'by the extension' }).check();
    await textbox(form, 'Upload folder').fill(gateway.path('workspace'));
  });
  assert.deepEqual(await settingsOf(owner, 'browser-control'), { mode: 'extension', origins: ['https://example.com'], uploadDir: gateway.path('workspace') });
});

test('a killed worker is seen to come back, and a missing folder shows its remedy', async (t) => {
  const { gateway, owner, open } = await start(t);
  const page = await open('expose');
  const row = await unfold(page, 'Workspace');
  const pid = async () => (await itemOf(owner, '/health', 'workspace')).worker.pid;
  const after = (old) => until('another worker', async () => [await pid()].find((now) => now !== old));
  await sees(row, 'Idle');
  await (await gateway.agent('claude', ['workspace.list'])).call('workspace.list', {});
  const first = await pid();
  await sees(row, `Running (process ${first})`);
  await sees(row, /Confined \(\S+\)/);

  process.kill(first, 'SIGKILL');
  const second = await after(first);
  await sees(row, `Running (process ${second})`);
  assert.match(await row.innerText(), /Restarts\s+1\s/);
  assert.doesNotMatch(await row.innerText(), /Last error|SIGKILL/);
  await press(row, 'Why it stopped just now');
  await sees(row, /SIGKILL|signal/);
  await press(row, 'Test');
  await sees(page, 'The test found nothing wrong with Workspace.');
  await press(row, 'Restart');
  await sees(row, `Running (process ${await after(second)})`);
  await hasFocus(row.getByRole('button', exactly('Restart')));

  fs.rmdirSync(gateway.path('workspace'));
  await sees(row, 'Unavailable');
  await sees(row, /^Its folder does not exist\.$/);
  await checkAccess(page);
  await press(row, 'Choose a folder');
  await textbox(page, 'Folder').fill(gateway.path('vault'));
  await press(page, 'Save');
  await finish(dialog(page, 'Change what'), 'Change it');
  await gone(row.getByText('does not exist'));
});

test('a failed switch says so beside itself, until the gateway is back', async (t) => {
  const { gateway, open } = await start(t);
  const page = await open('expose');
  const row = await unfold(page, 'Workspace');
  await gateway.stop();
  await flip(row, 'Write a file');
  const error = row.getByRole('listitem').filter({ hasText: 'Write a file' }).getByRole('alert');
  await sees(error, 'not answering');
  await gateway.serve();
  await gone(error);
});
