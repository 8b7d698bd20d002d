'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { gone, press, sees } = require('./manage.js');
const { nothingWaits, writer } = require('./requests.js');
const { checkAccess } = require('./rig.js');

const banner = (page) => page.getByRole('alert').getByText('Plexus is paused');

test('one click pauses, every page says so, and resuming brings back what waited', async (t) => {
  const { gateway, owner, open, page, ask, write, exists } = await writer(t);
  await ask('a.md');
  const other = await open('expose');
  await press(other, 'Pause');
  for (const tab of [page, other]) await banner(tab).waitFor();
  await sees(other.getByRole('group', { name: 'Workspace', exact: true }), /^Paused$/);
  await sees(page.getByRole('article'), 'Paused.');
  await page.getByRole('button', { name: 'Approve once', disabled: true }).waitFor();
  assert.equal(await page.title(), '(1) Paused · Approvals · Plexus');
  assert.equal((await write('b.md')).ok, false);
  await checkAccess(page);

  await gateway.stop();
  await gateway.serve(['--workspace', gateway.path('workspace')]);
  for (const route of ['agents', 'activity', 'start']) {
    const tab = await open(route);
    await banner(tab).waitFor();
    await tab.getByRole('button', { name: 'Resume' }).waitFor();
    await tab.close();
  }

  await press(page, 'Resume');
  for (const tab of [page, other]) await gone(banner(tab));
  assert.equal((await owner.get('/pause')).paused, false);
  await press(page, 'Approve once');
  await nothingWaits(page);
  assert.equal(exists('a.md'), true);
});

test('a second click on Pause does not resume', async (t) => {
  const { owner, page } = await writer(t);
  await page.evaluate(`new MutationObserver((_, observer) => {
    const resume = document.querySelector('.side > .primary:not([aria-busy])');
    if (resume) { observer.disconnect(); resume.click(); globalThis.acted = resume.ariaBusy; }
  }).observe(document.body, { attributes: true, subtree: true })`);
  await press(page, 'Pause');
  await page.getByRole('button', { name: 'Resume', disabled: false }).waitFor();
  assert.equal(await page.evaluate('globalThis.acted'), null);
  assert.equal((await owner.get('/pause')).paused, true);
});
