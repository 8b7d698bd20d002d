'use strict';

const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { test } = require('node:test');
const { BINARY } = require('./gateway.js');
const { press, sees } = require('./manage.js');
const { checkAccess, start, until } = require('./rig.js');

test('the sign-in page names the key file of this gateway, and tells a visitor no path', async (t) => {
  const { gateway, context, allow } = await start(t);
  const page = await context.newPage();
  /** Starts a second gateway in the same home, with no `PLEXUS_HOME`, and opens its sign-in page. */
  async function visit(...command) {
    const env = { PATH: process.env.PATH, HOME: gateway.path('home'), TMPDIR: gateway.root, PLEXUS_NOTIFY: '0' };
    const child = spawn(BINARY, [...command, '--port', '0', '--json'], { env, stdio: ['ignore', 'pipe', 'ignore'] });
    const exited = once(child, 'exit');
    let printed = '';
    child.stdout.on('data', (chunk) => (printed += chunk));
    try {
      const [, port] = await until('its address', () => /127\.0\.0\.1:(\d+)/.exec(printed));
      allow(`http://localhost:${port}`);
      await page.goto(`http://localhost:${port}/admin`);
      await sees(page, 'connection-key');
      return await page.locator('main').innerText();
    } finally {
      child.kill('SIGTERM');
      await exited;
    }
  }
  assert.match(await visit('serve'), /plexus console.*~\/\.plexus\/connection-key/s);
  const inDemo = await visit('demo');
  assert.match(inDemo, /This is the demo.*home\/connection-key/s);
  assert.doesNotMatch(inDemo, /\.plexus/);

  await page.goto(`${gateway.consoleOrigin}/admin`);
  await sees(page, '$PLEXUS_HOME/connection-key');
  await checkAccess(page);
  assert.deepEqual(await (await fetch(`${gateway.url}/admin/api/console/hint`)).json(), { stateFolder: 'variable' });
});

test('signing out forgets the token while the gateway is down', async (t) => {
  const { gateway, open } = await start(t);
  const page = await open('agents');
  await sees(page, 'No agents yet');
  await gateway.stop();
  await press(page, 'Sign out');
  await sees(page, 'You are signed out.');
  await sees(page, 'Plexus did not confirm');
  await sees(page, 'Start Plexus if it has stopped');
  assert.equal(await page.evaluate("localStorage.getItem('plexus.session')"), null);
});
