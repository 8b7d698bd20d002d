'use strict';
// The cards of calls that act outside Plexus: in a browser, a coding CLI or a shortcut.

const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const os = require('node:os');
const path = require('node:path');
const { test } = require('node:test');
const { press } = require('./manage.js');
const { startLocked, unlock } = require('./locked.js');
const { card, factsOf } = require('./requests.js');
const { MARKUP, checkAccess, start } = require('./rig.js');

const CHROME = `#!/bin/sh
exec chromium --headless --disable-gpu --no-proxy-server '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' "$@"
`;

/** A folder that holds one program. */
function program(t, name, script) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'plexus-'));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  fs.writeFileSync(path.join(folder, name), script, { mode: 0o755 });
  return folder;
}

test('a browser card names the page and the element, and approving it clicks that', async (t) => {
  const text = MARKUP.replace('<', '&lt;');
  const site = http.createServer((_, reply) => reply.setHeader('Content-Type', 'text/html').end(
    `<title>Shop ${text}</title><button onclick="document.title = 'Paid'">Pay ${text}</button><input aria-label="Coupon">
    <input type="password" aria-label="PIN">`));
  await once(site.listen(0, '127.0.0.1'), 'listening');
  t.after(() => site.close().closeAllConnections());
  const origin = `http://127.0.0.1:${site.address().port}`;
  const env = { PLEXUS_BROWSER_CONTROL_BINARY: `${program(t, 'chrome', CHROME)}/chrome`, PLEXUS_BROWSER_CONTROL_ORIGINS: origin };
  const { gateway, open } = await startLocked(t, { env });
  const [NAVIGATE, CLICK, TYPE, READ] = ['navigate', 'click', 'type', 'read'].map((name) => `browser-control.page.${name}`);
  const agent = await gateway.agent('claude', [NAVIGATE, CLICK, TYPE, READ], { standing: [NAVIGATE] });
  assert.equal((await agent.call(NAVIGATE, { url: `${origin}/cart` })).error, undefined);
  await agent.call(CLICK, { selector: 'button' });
  await agent.call(TYPE, { selector: '[aria-label=Coupon]', text: `${MARKUP}\u202E` });
  await agent.call(TYPE, { selector: '[type=password]', text: 'tulip-4821' });

  const page = await open('approvals');
  const click = card(page, `Click the button “Pay ${MARKUP}”`);
  await click.waitFor();
  assert.equal((await factsOf(click)).Element, `the button “Pay ${MARKUP}”`);
  for (const shown of [`${origin}/cart`, `Shop ${MARKUP}`]) await click.getByRole('definition').getByText(shown).waitFor();
  assert.equal(await card(page, 'Coupon').locator('.line').textContent(), `${MARKUP}U+202E`);
  await press(card(page, 'PIN'), 'Full card');
  assert.ok(!(await page.content()).includes('tulip'));
  await press(card(page, 'PIN'), 'Show the password');
  await unlock(page, 'show the password');
  await card(page, 'PIN').getByText('tulip-4821').waitFor();
  await checkAccess(page);

  await press(click, 'Full card');
  await press(click, 'Approve once');
  await click.getByText('Done.').waitFor();
  assert.equal((await agent.call(READ, {})).output.title, 'Paid');
});

test('a prompt and a command say whether they will launch, and Real launch ends the card that said no', async (t) => {
  // Nothing is approved, so the program only has to be found.
  const env = { PATH: `${program(t, 'claude', '#!/bin/sh\nexit 1\n')}:${process.env.PATH}` };
  const { gateway, owner, open } = await start(t, { env });
  await owner.put('/source-settings/claudecode', { secretRef: { name: 'claudecode-key', value: 'a-made-up-key' } });
  const agent = await gateway.agent('helper', ['claudecode.run', 'shortcuts.run']);
  const page = await open('approvals');

  for (const [realLaunch, verb, says] of [[false, 'Record, but do not run,', 'Nothing will launch'], [true, 'Run', 'This will really launch']]) {
    for (const source of ['claudecode', 'shortcuts']) await owner.put(`/source-settings/${source}`, { realLaunch });
    await page.getByText('Nothing is waiting').waitFor();
    assert.equal((await agent.call('claudecode.run', { prompt: `Mend the tests.\n${MARKUP}` })).error.code, 'approval_required');
    await agent.call('shortcuts.run', { name: `Lights ${MARKUP}`, input: 'dim them' });

    const [coding, shortcut] = [card(page, `${verb} Claude Code`), card(page, `${verb} the shortcut`)];
    for (const shown of [coding, shortcut]) await shown.getByText(says).waitFor();
    await coding.getByText('Run Claude Code', { exact: true }).waitFor();
    assert.equal(await coding.locator('.long-text').innerText(), `Prompt\nMend the tests.\n${MARKUP}`);
    assert.equal((await factsOf(coding))['Time limit'], '20 min');
    assert.ok((await factsOf(shortcut)).Command.includes(`'Lights ${MARKUP}'`));
    assert.equal(await shortcut.locator('.line').textContent(), 'dim them');
  }
  await checkAccess(page);
});
