'use strict';
// The main flows, once through in Firefox. The other tests use Chromium.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { firefoxContext } = require('./firefox.js');
const { LOCK_ON, PASSPHRASE, lock, saveRecoveryCode, typeNewPassphrase, unlock } = require('./locked.js');
const { dialog, exactly, finish, gone, press, sees } = require('./manage.js');
const { card, lines, nothingWaits } = require('./requests.js');
const { start } = require('./rig.js');

const PLAN = '# Plan\n\nWater daily.\n';
const go = (page, view) => page.getByRole('navigation').getByRole('link', { name: view }).click();

test('an owner sets up, decides, undoes and pauses in Firefox', async (t) => {
  const { gateway, context } = await start(t, { bare: true, env: LOCK_ON, newContext: firefoxContext });
  gateway.write('garden/plan.md', PLAN);
  const page = await context.newPage();
  await page.goto(`${gateway.consoleOrigin}/admin`);
  assert.match(await page.evaluate('navigator.userAgent'), /Firefox/);
  await page.getByLabel('Owner key').fill(gateway.key());
  await press(page, 'Sign in');

  await press(page, 'Add a folder');
  await page.getByRole('textbox', exactly('Folder')).fill(gateway.path('garden'));
  await press(page, 'Continue');
  await typeNewPassphrase(page, PASSPHRASE);
  await press(dialog(page, 'Save your recovery code'), 'Copy');
  await sees(page, 'Copied');
  await page.keyboard.press('Escape');
  await saveRecoveryCode(page);
  await finish(dialog(page, 'Expose garden?'), 'Add source');
  await sees(page, 'You added');

  await press(page, 'Connect an agent');
  await page.getByRole('textbox', exactly('Name')).fill('claude');
  await finish(dialog(page, 'Connect an agent'), 'Connect');
  const enroll = dialog(page, 'Enroll claude');
  const agent = await gateway.enroll((await enroll.innerText()).match(/plx_enroll_[\w-]+/)[0]);
  await sees(enroll, 'claude has enrolled');
  await finish(enroll, 'Close');

  await lock(page);
  await go(page, 'Approvals');
  await agent.call('garden.read', { path: 'plan.md' });
  await agent.call('garden.write', { path: 'plan.md', content: PLAN.replace('daily', 'weekly') });
  const write = card(page, 'plan.md');
  await sees(write, 'Water weekly.');
  assert.deepEqual([await lines(write, 'removed'), await lines(write, 'added')], [['Water daily.'], ['Water weekly.']]);
  await press(write, 'Approve once');
  await unlock(page, 'approve “Replace plan.md” from claude');
  await nothingWaits(page);
  assert.match(gateway.read('garden/plan.md'), /weekly/);

  const { error } = await agent.call('garden.write', { path: 'weeds.md', content: 'Nettles' });
  await press(card(page, 'weeds.md'), 'Deny…');
  await page.getByLabel('Reason').fill('Not there');
  await finish(dialog(page, 'Deny'), 'Deny');
  const status = await agent.get(`/grants/status?pendingId=${error.pendingId}`);
  assert.deepEqual([status.state, status.reason], ['denied', 'Not there']);

  await go(page, 'Changes');
  await press(card(page, 'plan.md'), 'Undo');
  await sees(page, /^Undone: /);
  assert.equal(gateway.read('garden/plan.md'), PLAN);

  await go(page, 'Activity');
  await page.getByRole('row').filter({ hasText: 'weeds.md' }).first().click();
  await sees(page.getByRole('dialog'), 'weeds.md');
  await page.keyboard.press('Escape');
  await gone(page.getByRole('dialog'));

  await press(page, 'Pause');
  await sees(page, 'Plexus is paused.');
  assert.equal((await agent.call('garden.read', { path: 'plan.md' })).ok, false);
  await page.reload();
  await press(page, 'Resume');
  await unlock(page, 'resume Plexus');
  await gone(page.getByText('Plexus is paused.'));
  assert.equal((await agent.call('garden.read', { path: 'plan.md' })).ok, true);
});
