'use strict';
// The machine's own Firefox, driven over WebDriver BiDi.
// playwright-core stays at 1.64: later ones send `emulation.setMediaFeaturesOverride`, which Firefox ESR 153 refuses.

const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const os = require('node:os');
const path = require('node:path');
const { after } = require('node:test');
const { firefox } = require('playwright-core');

const closers = [];
after(async () => {
  for (const close of closers.reverse()) await close();
});

/** Firefox calls its makers by itself. Only loopback bypasses a proxy, so one that hangs up keeps every such request here. */
async function offlinePreferences() {
  const proxy = net.createServer((socket) => socket.destroy());
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  closers.push(() => proxy.close());
  const { port } = proxy.address();
  return {
    'network.proxy.type': 1,
    'network.proxy.http': '127.0.0.1',
    'network.proxy.http_port': port,
    'network.proxy.ssl': '127.0.0.1',
    'network.proxy.ssl_port': port,
    'network.proxy.allow_bypass': false,
    'network.proxy.failover_direct': false,
    'network.dns.disabled': true,
    'network.trr.mode': 5,
  };
}

/** A browser context in a Firefox of its own, for the rig's `newContext`. */
async function firefoxContext() {
  const executablePath = process.env.PLEXUS_TEST_FIREFOX ?? process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, 'firefox-esr')).find(fs.existsSync);
  assert.ok(executablePath, 'firefox-esr is not on PATH; tests/run installs it');
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'plexus-'));
  closers.push(() => fs.rmSync(home, { recursive: true, force: true }));
  const env = { PATH: process.env.PATH, HOME: home };
  const browser = await firefox.launch({ channel: 'moz-firefox', executablePath, env, firefoxUserPrefs: await offlinePreferences() });
  closers.push(() => browser.close());
  return browser.newContext({ viewport: { width: 1200, height: 900 } });
}

module.exports = { firefoxContext };
