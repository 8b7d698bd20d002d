'use strict';
// A real gateway and a real Chromium, for one test.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { after } = require('node:test');
const axe = require('axe-core');
const { chromium } = require('playwright-core');
const { checkFit } = require('./fit.js');
const { Gateway, PATIENCE_MS, until } = require('./gateway.js');

/** Text that would show as an element, and fail the test, if it were ever taken for markup. */
const MARKUP = '<img src=x onerror=alert(1) class=planted>';

let browser;
after(async () => (await browser)?.close());

function launch() {
  const executablePath = process.env.PLEXUS_TEST_CHROME ?? process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, 'chromium')).find(fs.existsSync);
  assert.ok(executablePath, 'chromium is not on PATH; tests/run installs it');
  return chromium.launch({ executablePath, args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost'] });
}

async function chromiumContext(options) {
  return (await (browser ??= launch())).newContext({
    viewport: { width: 1200, height: 900 },
    reducedMotion: 'reduce',
    locale: 'en-US',
    permissions: ['clipboard-read', 'clipboard-write'],
    ...options,
  });
}

/**
 * Starts a gateway with `Gateway.start`'s options, and a browser profile with `browser`'s. `newContext` may make that in another browser.
 * The test fails on any script error, policy violation, planted element, or request to another origin that `allow` has not named.
 */
async function start(t, options = {}) {
  const gateway = await Gateway.start(options);
  const faults = [];
  const origins = new Set([gateway.consoleOrigin]);
  let context = null;
  t.after(async () => {
    try {
      for (const page of context?.pages() ?? []) assert.equal(await page.locator('.planted').count(), 0);
      assert.deepEqual(faults, []);
    } finally {
      await context?.close();
      await gateway.remove();
    }
  });

  context = await (options.newContext ?? chromiumContext)(options.browser);
  context.setDefaultTimeout(PATIENCE_MS);
  context.on('weberror', (error) => faults.push(error.error().stack));
  context.on('console', (message) => {
    // Chromium logs each refusal by the API, which tests bring about on purpose.
    const refusal = message.text().startsWith('Failed to load resource') && message.location().url.includes('/admin/api/');
    if (message.type() === 'error' && !refusal) faults.push(`${message.text()} ${message.location().url}`);
  });
  context.on('request', (request) => {
    if (!origins.has(new URL(request.url()).origin)) faults.push(`a request to ${request.url()}`);
  });

  /** A new tab, signed in by a link, on the route or else wherever it lands. */
  async function open(route) {
    const page = await context.newPage();
    await page.goto((await gateway.owner.post('/console/link')).url);
    await page.waitForURL(/#\//);
    await page.locator('main h1').waitFor();
    if (route && !page.url().endsWith(`#/${route}`)) {
      await page.evaluate(`new Promise((shown) => { addEventListener('hashchange', () => shown()); location.hash = '#/${route}'; })`);
    }
    return page;
  }

  return { gateway, owner: gateway.owner, context, open, allow: (origin) => origins.add(origin) };
}

/** Fails on any finding of axe in either theme, and on whatever does not fit a phone. */
async function checkAccess(page) {
  if (!(await page.evaluate('"axe" in globalThis'))) await page.evaluate(axe.source);
  // The themes differ only in their colours.
  for (const [colorScheme, runOnly] of [['dark', ['color-contrast', 'link-in-text-block']], ['light']]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(`axe.run(${JSON.stringify({ runOnly, preload: false, resultTypes: ['violations'] })})
      .then(({ violations }) => ({ violations }))`);
    const found = violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
    assert.deepEqual(found, [], `in the ${colorScheme} theme`);
  }
  await checkFit(page);
}

/** Presses Tab until the element has the focus. */
async function tabTo(page, locator) {
  await locator.waitFor();
  for (let presses = 0; presses < 200; presses++) {
    if (await locator.evaluate((element) => element.matches(':focus'))) return;
    await page.keyboard.press('Tab');
  }
  assert.fail(`the keyboard never reaches ${locator}`);
}

module.exports = { MARKUP, checkAccess, start, tabTo, until };
