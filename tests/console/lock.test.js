'use strict';
// Which actions ask the owner to unlock, and what happens around that dialog.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { scriptedServer } = require('../mcp/scripted.js');
const { PASSPHRASE, eventsOf, lock, shows, startLocked, unlock, unlockDialog } = require('./locked.js');
const { dialog, exactly, finish, flip, gone, hasFocus, isSwitched, press, sees, tick, unfold } = require('./manage.js');
const { WRITE, card, nothingWaits, tickable, waitingIds } = require('./requests.js');
const { MARKUP, checkAccess, tabTo, until } = require('./rig.js');

/** A locked tab on this route, and the agent `claude`. `decisions` collects what the tab sends to decide. */
async function lockedTab(t, route = 'approvals') {
  const rig = await startLocked(t);
  const agent = await rig.gateway.agent('claude', [WRITE, 'workspace.read', 'workspace.list']);
  const page = await rig.open(route);
  const decisions = [];
  page.on('request', (request) => request.url().endsWith('/decisions') && !request.postDataJSON().dryRun && decisions.push(request));
  const ask = async (path) => (await agent.call(WRITE, { path, content: 'new\n' })).error.pendingId;
  return { ...rig, page, decisions, ask, exists: (path) => fs.existsSync(rig.gateway.path(`workspace/${path}`)) };
}

const nothingWasRefused = async (owner) => assert.deepEqual(await eventsOf(owner, 'auth.refused'), []);

/** Cancels the unlock dialog, which must name this purpose. */
async function decline(page, purpose) {
  await sees(unlockDialog(page), `To ${purpose},`);
  await page.keyboard.press('Escape');
  await gone(unlockDialog(page));
  await gone(page.locator('dialog [aria-busy]'));
  assert.equal(await page.locator('.notice.danger').count(), 0);
}

test('by keyboard, an approval asks once and runs once, and the ticket stays in the tab', async (t) => {
  const { owner, context, page, decisions, ask, exists } = await lockedTab(t);
  await ask(`${MARKUP}.md`);
  await shows(page, 'Locked');
  const approve = page.getByRole('button', { name: 'Approve once', disabled: false });
  await tabTo(page, approve);
  await page.keyboard.press('Enter');
  await decline(page, `approve “Create ${MARKUP}.md” from claude`);
  await hasFocus(approve);
  await nothingWasRefused(owner);

  await page.keyboard.press('Enter');
  const passphrase = unlockDialog(page).getByLabel('Passphrase');
  await hasFocus(passphrase);
  await page.keyboard.type('not the passphrase\n');
  await sees(unlockDialog(page).getByRole('alert'), 'That is not the owner\'s passphrase.');
  await checkAccess(page);
  assert.equal(decisions.length, 0);
  // The wrong one is selected, so typing replaces it.
  await page.keyboard.type(`${PASSPHRASE}\n`);
  await nothingWaits(page);
  assert.equal(exists(`${MARKUP}.md`), true);
  assert.equal(decisions.length, 1);
  await shows(page, 'Unlocked');
  await checkAccess(page);

  await ask('b.md');
  await press(page, 'Approve once');
  await until('the second write', () => exists('b.md'));
  const headers = decisions[0].headers();
  const kept = await context.storageState({ indexedDB: true });
  assert.deepEqual([kept.cookies, kept.origins.flatMap(({ localStorage }) => localStorage.map(({ name }) => name))], [[], ['plexus.session']]);
  const visible = JSON.stringify([kept, page.url(), await page.content(), await page.evaluate('[{ ...sessionStorage }, history.state, name]')]);
  for (const secret of [headers['x-plexus-unlock'], PASSPHRASE]) assert.ok(secret && !visible.includes(secret));
  const second = await context.newPage();
  await second.goto(page.url());
  await shows(second, 'Locked');

  const ticketHolds = async () => (await (await fetch(decisions[0].url().replace('decisions', 'lock'), { headers: {
    'X-Plexus-Connection-Key': headers['x-plexus-connection-key'], 'X-Plexus-Unlock': headers['x-plexus-unlock'] } })).json()).unlocked;
  assert.equal(await ticketHolds(), true);
  await lock(page);
  await until('the ticket to end', async () => !(await ticketHolds()));
  await press(page, 'Pause');
  await press(page, 'Resume');
  await unlock(page, 'resume Plexus');
  await shows(page, 'Unlocked');
  await page.reload();
  await shows(page, 'Locked');
});

test('a group approves what was ticked at the click, and a held Enter presses nothing more', async (t) => {
  const { owner, page, decisions, ask, exists } = await lockedTab(t);
  const [first] = [await ask('a.md'), await ask('b.md')];
  await tickable(page, 2);
  await tick(page, 'Tick all');
  await press(page, 'Approve 2');
  await sees(unlockDialog(page), 'To approve 2 requests from claude,');
  const late = await ask('c.md');
  await owner.post(`/pending/${first}`, { action: 'deny' });
  await page.getByRole('button', { name: 'Approve 1', includeHidden: true }).waitFor();
  await page.keyboard.type(PASSPHRASE);
  await page.keyboard.down('Enter');
  await sees(page, 'None of them was decided.');
  const approve = page.getByRole('button', { name: 'Approve 1', disabled: false });
  await gone(page.locator('[aria-busy]'));
  await hasFocus(approve);
  await page.keyboard.down('Enter');
  assert.equal(await page.getByText('None of them was decided.').count(), 1, 'a press would have cleared it');
  await page.keyboard.up('Enter');
  assert.equal(decisions.length, 1);

  await page.keyboard.press('Enter');
  await until('the write', () => exists('b.md'));
  assert.deepEqual(await waitingIds(owner), [late]);
  await nothingWasRefused(owner);
});

test('a call whose target changes while the owner unlocks does not run', async (t) => {
  const { gateway, owner, page, ask } = await lockedTab(t);
  gateway.write('workspace/a.md', 'old\n');
  await ask('a.md');
  await press(page, 'Approve once');
  await unlockDialog(page).waitFor();
  gateway.write('workspace/a.md', 'edited meanwhile\n');
  await owner.post('/previews', {});
  await page.getByRole('article', { includeHidden: true }).getByText('changed').first().waitFor();
  await page.keyboard.type(`${PASSPHRASE}\n`);
  await sees(page.getByRole('article'), 'Not run.');
  assert.equal(gateway.read('workspace/a.md'), 'edited meanwhile\n');
});

test('an approval names the revision that was on show at the click', async (t) => {
  const { owner, page, decisions, ask } = await lockedTab(t);
  const pendingId = await ask('a.md');
  await press(page, 'Approve once');
  await unlockDialog(page).waitFor();
  const { revision } = await owner.get(`/pending/${pendingId}`);
  // The gateway never replaces a preview, so its replies are edited.
  await page.route('**/api/pending{?*,/*}', async (route) => route.fulfill({ body: (await (await route.fetch()).text()).replace(/"revision":\d+/g, '"revision":99') }));
  await owner.post('/exposure/shortcuts.run', { enabled: false });
  await sees(page, 'What this would do has changed');
  await page.unrouteAll({ behavior: 'wait' });
  await unlock(page, 'approve “Create a.md” from claude');
  await nothingWaits(page);
  assert.deepEqual(decisions.map((request) => request.postDataJSON().requests), [[{ pendingId, revision }]]);
});

test('a window does not take in a request that arrived behind the unlock dialog', async (t) => {
  const { owner, page, decisions, ask, exists } = await lockedTab(t);
  await ask('a.md');
  await press(page, 'Approve for a while…');
  const form = dialog(page, 'Approve for a while');
  await sees(form, 'This approves no other waiting request.');
  await form.getByLabel('How long').selectOption('For 1 day');
  await press(form, 'Approve');
  await unlockDialog(page).waitFor();
  await ask('b.md');
  await unlock(page, 'approve “Create a.md” from claude for a while');
  await sees(form, 'More requests arrived while you unlocked.');
  await sees(form, 'Create b.md');
  assert.equal(decisions.length, 0);
  await finish(form, 'Approve');
  await until('both writes', () => exists('a.md') && exists('b.md'));
  assert.deepEqual(decisions.map((request) => request.postDataJSON().trustWindow), [{ kind: '1d' }]);
  await nothingWasRefused(owner);
});

test('looking and taking away never ask', async (t) => {
  const { owner, page, ask } = await lockedTab(t);
  const go = (name) => page.getByRole('link', { name }).click();
  await ask('a.md');
  await press(page, 'Deny…');
  await finish(page.getByRole('dialog'), 'Deny');
  await go('Agents');
  await page.getByRole('link', exactly('claude')).click();
  await press(page, 'Revoke or allow one by one in Workspace');
  await press(page, 'Revoke Read a file in Workspace');
  await page.getByRole('button', exactly('Allow Read a file in Workspace')).waitFor();
  await press(page, 'Edit');
  await press(page, '3 of 9 in Workspace');
  await tick(page, 'List a folder', false);
  await finish(dialog(page, 'Edit claude'), 'Save');
  assert.deepEqual((await owner.get('/agents/claude/subset')).capabilities, ['workspace.read', WRITE]);
  await press(page, 'Revoke claude');
  await finish(dialog(page, 'Revoke claude?'), 'Revoke');
  await go('What I expose');
  const row = await unfold(page, 'Workspace');
  for (const name of ['List a folder', 'Expose Workspace']) {
    await flip(row, name);
    await isSwitched(row, name, false);
  }
  await press(page, 'Pause');
  await sees(page, 'Plexus is paused');
  await go('Activity');
  await press(page, 'Everything');
  await sees(page, 'Agent revoked');
  await shows(page, 'Locked');
  await nothingWasRefused(owner);
});

test('whatever gives an agent more asks first, and cancelling keeps the form', async (t) => {
  const { owner, page } = await lockedTab(t, 'agents');
  await press(page, 'Connect an agent');
  const form = dialog(page, 'Connect an agent');
  await form.getByRole('textbox', exactly('Name')).fill('codex');
  await tick(form, 'Workspace');
  await press(form, 'Connect');
  await unlockDialog(page).waitFor();
  await checkAccess(page);
  await decline(page, 'connect codex');
  assert.equal((await owner.get('/agents/enrollments')).agents.length, 1);
  await press(form, 'Connect');
  await unlock(page, 'connect codex');
  await finish(dialog(page, 'Enroll codex'), 'Close');
  assert.equal((await owner.get('/agents/codex/subset')).capabilities.length, 9);
  await lock(page);

  await owner.post('/agents/revoke', { agentId: 'codex' });
  await press(card(page, 'codex'), 'Remove');
  await decline(page, 'remove codex');
  await page.getByRole('link', exactly('claude')).click();
  await press(page, 'Revoke or allow one by one in Workspace');
  await press(page, 'Revoke Read a file in Workspace');
  await press(page, 'Allow Read a file in Workspace');
  await press(dialog(page, 'Allow this read again?'), 'Allow');
  await decline(page, 'let claude use “Read a file”');
  await finish(dialog(page, 'Allow this read again?'), 'Cancel');

  await press(card(page, 'claude'), 'Edit');
  await tick(page, 'Obsidian vault');
  await press(page, 'Save');
  await unlockDialog(page).waitFor();
  await owner.put('/agents/claude/subset', { capabilities: ['workspace.read'] });
  await unlock(page, 'change what claude may reach');
  await gone(dialog(page, 'Edit claude'));
  assert.deepEqual((await owner.get('/agents/claude/subset')).capabilities, ['obsidian.vault.find', 'obsidian.vault.links', 'obsidian.vault.read', 'obsidian.vault.search', 'workspace.read']);
  await nothingWasRefused(owner);
});

test('whatever changes a source asks first', async (t) => {
  const { gateway, owner, page } = await lockedTab(t, 'expose');
  const server = scriptedServer(gateway, 'kit', { look: { definition: { description: 'Looks.' } } });
  await owner.post('/sources', { id: 'kit', kind: 'mcp', label: 'Kit', route: server.route });
  const row = await unfold(page, 'Kit');
  /** Submits the dialog, declines to unlock, and closes the dialog, which must still be open. */
  async function declineIn(title, action, purpose) {
    await press(dialog(page, title), action);
    await decline(page, purpose);
    await finish(dialog(page, title), 'Cancel');
  }

  await press(row, 'Restart');
  await decline(page, 'restart Kit');
  await press(row, 'Remove source');
  await declineIn('Remove Kit?', 'Remove', 'remove Kit');
  await flip(row, 'Network');
  await decline(page, 'change the settings of Kit');
  await isSwitched(row, 'Network', false);
  await press(row, 'Choose reads');
  await page.getByRole('checkbox', { name: /^look/ }).check();
  await press(page, 'Save');
  await finish(dialog(page, 'Count 1 more tool'), 'Count as reading');
  await decline(page, 'change the reads of Kit');
  await finish(dialog(page, 'Reads of Kit'), 'Cancel');
  server.setTools({ look: { definition: { description: 'Changed.' } } });
  await press(row, 'Review changes');
  await tick(page, 'Accept look');
  await declineIn('Changes to Kit', 'Accept', 'accept the changes to Kit');
  const workspace = await unfold(page, 'Workspace');
  for (const [name, what] of [['List a folder', '“List a folder” in Workspace'], ['Expose Workspace', 'Workspace']]) {
    await flip(workspace, name);
    await isSwitched(workspace, name, false);
    await flip(workspace, name);
    await declineIn('Expose', 'Expose', `expose ${what}`);
  }

  await press(await unfold(page, 'Codex'), 'Edit');
  await page.getByLabel('API key').fill('made-up-key');
  await press(page, 'Save');
  await decline(page, 'change the settings of Codex');
  await press(page, 'Save');
  await unlock(page, 'change the settings of Codex');
  await finish(dialog(page, 'Change what'), 'Change it');
  await gone(dialog(page, 'Codex settings'));
  assert.match(gateway.read('state/secrets/codex-key'), /made-up-key/);
  await nothingWasRefused(owner);
});

test('two actions share one dialog, and a ticket that has ended is asked for again', async (t) => {
  const { gateway, owner, page, decisions, ask, exists } = await lockedTab(t);
  await ask('a.md');
  await (await gateway.agent('codex', [WRITE])).call(WRITE, { path: 'b.md', content: 'b' });
  const ready = page.getByRole('button', { name: 'Approve once', disabled: false });
  await ready.nth(1).waitFor();
  await ready.evaluateAll((buttons) => buttons.forEach((button) => button.click()));
  await sees(unlockDialog(page), /from \w+ and approve/);
  assert.equal(await page.locator('dialog').count(), 1);
  await page.keyboard.type(`${PASSPHRASE}\n`);
  await nothingWaits(page);
  assert.deepEqual([exists('a.md'), exists('b.md'), decisions.length], [true, true, 2]);

  // The ticket ends between the tab's check and its request.
  await page.route('**/decisions', async (route) => {
    await fetch(`${gateway.url}/admin/api/unlock`, { method: 'DELETE', headers: Object.entries(route.request().headers()).filter(([name]) => name.startsWith('x-plexus')) });
    await route.continue();
  }, { times: 1 });
  await ask('c.md');
  await press(page, 'Approve once');
  await unlock(page, 'approve “Create c.md” from claude');
  await nothingWaits(page);
  assert.deepEqual([exists('c.md'), decisions.length, (await eventsOf(owner, 'auth.refused')).length], [true, 4, 1]);

  await shows(page, 'Unlocked');
  await gateway.stop();
  await gateway.serve();
  await shows(page, 'Locked');
  assert.equal(await page.locator('dialog').count(), 0);
  await page.getByRole('link', { name: 'Activity' }).click();
  await press(page, 'Everything');
  await sees(page.getByRole('row', { name: 'Refused by the owner lock' }), 'Tried without unlocking · /admin/api/decisions');
  await sees(page.getByRole('row', { name: /^Unlocked/ }).first(), 'With the passphrase · In the console');
  await sees(page.getByRole('row', { name: 'Passphrase chosen' }), 'On the command line or through the API');
});

test('a sign-out or a change of view ends a waiting action, and the next one asks anew', async (t) => {
  const { gateway, owner, open, page } = await lockedTab(t);
  await press(page, 'Pause');
  await press(page, 'Resume');
  await unlockDialog(page).waitFor();
  await page.evaluate('location.hash = "#/agents"');
  await gone(unlockDialog(page));
  await press(page, 'Resume');
  await unlockDialog(page).waitFor();
  await press(await open(), 'Sign out');
  await sees(page, 'You are signed out.');
  await gone(unlockDialog(page));
  assert.equal((await owner.get('/pause')).paused, true);
  await page.getByLabel('Owner key').fill(gateway.key());
  await page.keyboard.press('Enter');
  await press(page, 'Resume');
  await unlock(page, 'resume Plexus');
  await shows(page, 'Unlocked');
  await until('Plexus to resume', async () => !(await owner.get('/pause')).paused);
});
