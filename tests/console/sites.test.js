'use strict';
// A browser card's picture, and allowing its whole site.

const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const os = require('node:os');
const path = require('node:path');
const { test } = require('node:test');
const { dialog, gone, press, sees } = require('./manage.js');
const { startLocked, unlock } = require('./locked.js');
const { card } = require('./requests.js');
const { checkAccess } = require('./rig.js');

const [NAVIGATE, CLICK, FILL, READ, EVALUATE] = ['navigate', 'click', 'fill', 'read', 'evaluate'].map((name) => `browser-control.page.${name}`);
const CHROME = `#!/bin/sh
exec chromium --headless --disable-gpu --no-proxy-server '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' "$@"
`;
const SHOP = `<title>Shop</title><h1>Your basket</h1><input aria-label="Name"><input type="password" aria-label="PIN">
  <button onclick="document.title += '!'" aria-label="Pay" style="position: fixed; left: 60%; top: 40%; width: 20%; height: 15%; background: #00f"></button>
  <a href="/help">Help</a> <a href="https://elsewhere.example/">Partner</a> <form action="/order"><input type="submit" value="Order"></form>`;

/** A rig whose agent has the shop open, and must ask for all but navigating. */
async function inShop(t, capabilities) {
  const site = http.createServer((_, reply) => reply.setHeader('Content-Type', 'text/html').end(SHOP));
  await once(site.listen(0, '127.0.0.1'), 'listening');
  t.after(() => site.close().closeAllConnections());
  const origin = `http://127.0.0.1:${site.address().port}`;
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'plexus-'));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  fs.writeFileSync(`${folder}/chrome`, CHROME, { mode: 0o755 });
  const rig = await startLocked(t, { env: { PLEXUS_BROWSER_CONTROL_BINARY: `${folder}/chrome`, PLEXUS_BROWSER_CONTROL_ORIGINS: origin } });
  const agent = await rig.gateway.agent('claude', [NAVIGATE, ...capabilities], { standing: [NAVIGATE] });
  assert.equal((await agent.call(NAVIGATE, { url: origin })).error, undefined);
  return { ...rig, agent, origin };
}

/** The picture's colours as drawn on the screen: at the middle of its mark, and just outside each side. */
const coloursAtMark = (frame) => frame.evaluate((element) => {
  const [canvas, mark] = ['canvas', '.mark'].map((selector) => element.querySelector(selector));
  const copy = canvas.cloneNode().getContext('2d');
  copy.drawImage(canvas, 0, 0);
  const [area, box] = [canvas, mark].map((part) => part.getBoundingClientRect());
  const scale = Math.min(area.width / canvas.width, area.height / canvas.height);
  const [x, y] = [box.x + box.width / 2 - area.x - area.width / 2, box.y + box.height / 2 - area.y - area.height / 2];
  return [[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]].map(([across, down]) => {
    const [red] = copy.getImageData(canvas.width / 2 + (x + across * box.width * 0.65) / scale, canvas.height / 2 + (y + down * box.height * 0.65) / scale, 1, 1).data;
    return red < 100 ? 'blue' : 'white';
  });
});

test('a card marks its element on a picture, and one button allows the site until the owner ends that', async (t) => {
  const { agent, origin, open } = await inShop(t, [CLICK, READ, EVALUATE]);
  const pay = () => agent.call(CLICK, { selector: 'button' });
  await pay();
  const page = await open('approvals');
  const click = card(page, 'Click the button “Pay”');
  await press(click, 'Unlock to see the page');
  await unlock(page, 'see the page');
  await click.getByRole('img', { name: 'The page, with a box around the target of: Click the button “Pay”' }).waitFor();
  for (const width of [400, 1200]) {
    await page.setViewportSize({ width, height: 900 });
    assert.deepEqual(await coloursAtMark(click.locator('.page-picture')), ['blue', 'white', 'white', 'white', 'white'], `at ${width} px`);
  }
  await sees(click, /It covers: .*Click on a page.* It does not cover: .*Run JavaScript in a page/);
  await checkAccess(page);

  await press(click, `Allow ${origin} for 15 minutes`);
  await sees(click, `Done. Allowed ${origin} for 15 minutes.`);
  assert.equal((await pay()).stored, true);
  assert.equal((await pay()).error, undefined);
  assert.equal((await agent.call(READ, {})).output.title, 'Shop!!');

  await gone(click);
  await agent.call(EVALUATE, { expression: '1' });
  await page.getByRole('button', { name: 'Approve once' }).waitFor();
  assert.equal(await page.getByRole('button', { name: /^Allow / }).count(), 0);

  const agents = await open('agents?agent=claude');
  const entry = agents.getByRole('list', { name: 'Allowed sites' }).getByRole('listitem');
  assert.match(await entry.textContent(), new RegExp(`^${origin}, ends in 1[45] minutesWithout asking: Click on a page, Open a web page`));
  await sees(agents, 'Except on the sites above');
  await checkAccess(agents);
  await press(entry, `End now: ${origin}`);
  await gone(entry);
  assert.equal((await pay()).error.code, 'approval_required');
});

test('compact cards warn that data could leave, and one allows the site for them all', async (t) => {
  const { agent, origin, open } = await inShop(t, [CLICK, READ, FILL]);
  await agent.call(READ, {});
  for (const selector of ['button', '[href="/help"]', '[href^=https]', '[type=submit]']) await agent.call(CLICK, { selector });
  await agent.call(FILL, { fields: [{ selector: '[aria-label=Name]', value: 'basil' }] });
  const page = await open('approvals');
  await page.getByRole('article').nth(4).waitFor();
  const warns = (await page.getByRole('article').allInnerTexts()).map((text) => text.includes('This could send data out'));
  assert.deepEqual(warns, [true, true, true, true, true]);
  await checkAccess(page);

  const pay = card(page, 'Pay');
  assert.equal(await pay.getByRole('button', { name: /Approve|Deny/ }).count(), 0);
  await press(pay, `Allow ${origin} for 15 minutes…`);
  const question = dialog(page, `Allow ${origin} for 15 minutes?`);
  await sees(question, 'Click the button “Pay”');
  await sees(question, /It covers: .*Click on a page/);
  await checkAccess(page);
  await press(question, 'Allow');
  await unlock(page, 'approve “Click the button “Pay”” from claude for a while');
  await sees(pay, `Done. Allowed ${origin} for 15 minutes.`);
  await sees(card(page, 'Help'), 'Done');
});

test('a form’s card marks each field, and shows a password as it is once the owner asks', async (t) => {
  const { agent, open } = await inShop(t, [FILL]);
  const password = 'tulip"48\\21';
  await agent.call(FILL, { fields: [{ selector: '[aria-label=Name]', value: 'Ann' }, { selector: '[type=password]', value: password }] });
  const page = await open('approvals');
  const form = page.getByRole('article');
  await sees(form, 'may use those that you have stored for the site');
  await form.getByText('Exact input').click();
  assert.ok(!(await page.content()).includes('tulip'));
  await press(form, 'Show the password');
  await unlock(page, 'show the password');
  await form.getByText(password, { exact: true }).waitFor();
  // Unlocking for anything brings the picture.
  await form.getByRole('img', { name: 'The page' }).waitFor();
  assert.equal(await form.locator('.mark').count(), 2);
  await checkAccess(page);
});
