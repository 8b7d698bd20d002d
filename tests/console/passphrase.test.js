'use strict';
// Choosing, changing and resetting the passphrase.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { LOCK_ON, PASSPHRASE, eventsOf, lock, lockState, saveRecoveryCode, shows, startLocked, typeNewPassphrase, unlock, unlockDialog } = require('./locked.js');
const { dialog, finish, gone, press, sees } = require('./manage.js');
const { nothingWaits } = require('./requests.js');
const { checkAccess, start, until } = require('./rig.js');

const recovery = (page) => dialog(page, 'Save your recovery code');
const urging = (page) => page.getByRole('region', { name: 'No passphrase' });

test('a new user gets to a first approved write with one choice of passphrase', async (t) => {
  const { gateway, owner, open } = await start(t, { bare: true, env: LOCK_ON });
  const page = await open();
  await shows(page, 'No passphrase yet');
  assert.equal(await urging(page).count(), 0);
  await press(page, 'Add a folder');
  await page.getByRole('textbox', { name: 'Folder' }).fill(gateway.path('workspace'));
  await page.getByRole('textbox', { name: 'Id' }).fill('papers');
  await press(page, 'Continue');
  const choice = dialog(page, 'Choose a passphrase');
  await sees(choice, 'To add a source, first choose a passphrase.');
  await typeNewPassphrase(page, PASSPHRASE, `${PASSPHRASE}!`);
  await sees(choice, 'The two passphrases differ.');
  await typeNewPassphrase(page, 'short');
  await sees(choice, 'needs at least 8 characters');
  await checkAccess(page);
  await typeNewPassphrase(page, PASSPHRASE);

  await press(recovery(page), 'Copy');
  await sees(recovery(page), 'Copied');
  for (let presses = 0; presses < 3; presses++) await page.keyboard.press('Escape');
  await press(recovery(page), 'Continue');
  await sees(recovery(page), 'Save the code, then tick the box.');
  await checkAccess(page);
  assert.deepEqual((await owner.get('/sources')).sources, []);
  const code = await saveRecoveryCode(page);
  await finish(dialog(page, 'Expose workspace 2?'), 'Add source');
  assert.equal(await page.evaluate('navigator.clipboard.readText()'), code);
  await sees(page, 'You added');

  await press(page, 'Connect an agent');
  await page.getByRole('textbox', { name: 'Name' }).fill('claude');
  await finish(dialog(page, 'Connect an agent'), 'Connect');
  const agent = await gateway.enroll(/plx_\S+/.exec(await dialog(page, 'Enroll').getByText('plx_').innerText())[0]);
  await finish(dialog(page, 'Enroll'), 'Close');
  await agent.call('papers.write', { path: 'a.md', content: 'first' });
  await page.getByRole('link', { name: /^Approvals/ }).click();
  await press(page, 'Approve once');
  await nothingWaits(page);
  assert.equal(gateway.read('workspace/a.md'), 'first');
  assert.deepEqual(await eventsOf(owner, 'auth.refused'), []);
  assert.ok(!(await page.content()).includes(code));
});

test('the console says that the lock is off, urges a passphrase after an upgrade, and does not lose the recovery code', async (t) => {
  const { gateway, owner, open } = await start(t);
  await gateway.agent('claude', ['workspace.read']);
  const page = await open('lock');
  await shows(page, 'The owner lock is off');
  await sees(page, 'An agent with a shell can approve its own requests.');
  await press(lockState(page), 'Choose a passphrase');
  await finish(dialog(page, 'Choose a passphrase'), 'Cancel');
  assert.equal(await urging(page).count(), 0);

  await gateway.stop();
  Object.assign(gateway.env, LOCK_ON);
  await gateway.serve();
  await urging(page).waitFor();
  await checkAccess(page);
  await press(urging(page), 'Choose a passphrase');
  // The dialog is closed while its request is under way.
  await page.route('**/passphrase/set', async (route) => {
    await finish(dialog(page, 'Choose a passphrase'), 'Cancel');
    await route.continue();
  });
  await typeNewPassphrase(page, PASSPHRASE);
  await recovery(page).waitFor();
  await gone(urging(page));

  await page.evaluate('location.hash = "#/agents"');
  await until('the view to change', async () => (await page.title()).startsWith('Agents'));
  const asked = page.waitForEvent('dialog');
  await page.evaluate('setTimeout(() => location.reload())');
  assert.equal((await asked).type(), 'beforeunload');
  await (await asked).dismiss();
  await press(await open(), 'Sign out');
  await sees(page, 'You are signed out.');
  await owner.post('/passphrase/reset', { recoveryCode: await saveRecoveryCode(page), passphrase: 'another passphrase' });
});

test('the passphrase is changed with the current one, and reset from the unlock dialog', async (t) => {
  const { owner, open, recoveryCode } = await startLocked(t);
  const page = await open('lock');
  await press(page, 'Change…');
  await page.getByLabel('Current passphrase').fill('not the passphrase');
  await typeNewPassphrase(page, 'second passphrase');
  await sees(dialog(page, 'Change the passphrase'), 'That is not the owner\'s passphrase.');
  const autofill = await page.locator('dialog input').evaluateAll((all) => all.map((input) => `${input.type} ${input.getAttribute('autocomplete')}`));
  assert.deepEqual(autofill, Array(3).fill('password one-time-code'));
  await page.getByLabel('Current passphrase').fill(PASSPHRASE);
  await page.keyboard.press('Enter');
  const newCode = await saveRecoveryCode(page);
  await lock(page);

  await press(page, 'Pause');
  await press(page, 'Resume');
  await press(unlockDialog(page), 'Forgot it?');
  await page.getByLabel('Recovery code').fill(recoveryCode);
  await typeNewPassphrase(page, 'third passphrase');
  await sees(dialog(page, 'Reset the passphrase'), 'That is not the recovery code.');
  await page.getByRole('textbox', { name: 'Recovery code' }).fill(newCode);
  await page.keyboard.press('Enter');
  await saveRecoveryCode(page);
  await until('Plexus to resume', async () => !(await owner.get('/pause')).paused);
  await lock(page);
  await press(page, 'Pause');
  await press(page, 'Resume');
  await unlock(page, 'resume Plexus', 'third passphrase');

  await page.getByRole('link', { name: 'Activity' }).click();
  await press(page, 'Everything');
  for (const words of ['Passphrase changed', 'Passphrase reset with the recovery code', 'Wrong recovery code', 'Wrong passphrase or passkey']) await sees(page, words);
  assert.equal(await page.getByText('Unknown caller').count(), 0);
});
