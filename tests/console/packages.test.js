'use strict';
// Servers that are npm packages.

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const { test } = require('node:test');
const { scriptedServer } = require('../mcp/scripted.js');
const { until } = require('./gateway.js');
const { dialog, exactly, finish, press, sees, unfold } = require('./manage.js');
const { checkAccess, start } = require('./rig.js');

/** Offers the scripted server as the package `kit`, to the gateway's owner. While `stalled` is set, it holds back archives. */
async function startRegistry(t, gateway) {
  const registry = { version: '1.0.0', stalled: false, requests: [] };
  const server = http.createServer(({ url, headers }, response) => {
    registry.requests.push(url);
    const manifest = { name: 'kit', version: registry.version, bin: { kit: 'index.js' } };
    if (url === '/kit') {
      const versions = { [manifest.version]: { ...manifest, dist: { tarball: `http://${headers.host}/kit.tgz` } } };
      response.end(JSON.stringify({ name: 'kit', 'dist-tags': { latest: manifest.version }, versions }));
    } else if (!registry.stalled) {
      gateway.write('package/package.json', JSON.stringify(manifest));
      gateway.write('package/index.js', `#!/usr/bin/env node\n${gateway.read('kit/server.js')}`);
      response.end(execFileSync('tar', ['cz', 'package'], { cwd: gateway.root }));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  gateway.write('home/.npmrc', `registry=http://127.0.0.1:${server.address().port}/\n`);
  return registry;
}

test('a package is installed after asking, shows its progress, can be cancelled, and is updated', async (t) => {
  const { gateway, open } = await start(t);
  const { route } = scriptedServer(gateway, 'kit', { look: { definition: { description: 'Looks.' } } });
  const registry = await startRegistry(t, gateway);
  const page = await open('expose');
  await press(page, 'Add a source');
  const form = dialog(page, 'Add a source');
  await form.getByRole('radio', { name: 'MCP server' }).check();
  const fields = { Program: 'npx', Arguments: `-y\nkit\n${route.args[1]}`, Name: 'Kit', 'Folders to read': route.read[0] };
  for (const [name, value] of Object.entries(fields)) await form.getByRole('textbox', exactly(name)).fill(value);
  async function reachQuestion() {
    await press(form, 'Continue');
    await finish(dialog(page, 'Expose Kit?'), 'Add source');
    const question = dialog(page, 'Install this package?');
    await sees(question, 'needs kit from npm');
    return question;
  }
  await finish(await reachQuestion(), 'Cancel');
  assert.deepEqual(registry.requests, []);

  registry.stalled = true;
  await finish(await reachQuestion(), 'Install');
  const progress = dialog(page, 'Installing kit from npm');
  await sees(progress.getByRole('status'), 'Fetched kit');
  await checkAccess(page);
  await finish(progress, 'Close');
  await until('the install to go', () => !fs.existsSync(gateway.path('state/sources/kit')));

  registry.stalled = false;
  await finish(await reachQuestion(), 'Install');
  const row = await unfold(page, 'Kit');
  await sees(row, '1.0.0');
  registry.version = '2.0.0';
  await press(row, 'Update');
  await sees(page.locator('body'), 'Updated kit from 1.0.0 to 2.0.0.');
  await sees(row, '2.0.0');
  await checkAccess(page);
});
