'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { lock, startLocked, unlock, unlockDialog } = require('./locked.js');
const { dialog, exactly, finish, gone, hasFocus, press, sees, tick, unfold } = require('./manage.js');
const { MARKUP, checkAccess, start, tabTo, until } = require('./rig.js');

const VAULT = ['obsidian.vault.read', 'obsidian.vault.search'];
const NOTES = {
  'Diary/monday.md': 'secret',
  'Projects/Garden/plan.md': 'basil',
  'Projects/Taxes/2026.md': 'secret',
  'doctor.md': 'secret #health/heart',
  [`${MARKUP}.md`]: 'plain',
};

const box = (within, name) => within.getByRole('checkbox', exactly(name));
const card = (page, name) => page.getByRole('article', exactly(name));
const typed = (within) => within.getByRole('textbox', { name: 'Or type' });
const stateOf = (within, name) => box(within, name).evaluate((it) => (it.disabled ? `locked ${it.checked}` : it.indeterminate ? 'partly' : String(it.checked)));
const excludeOf = async (owner, agentId) => (await owner.get(`/agents/${agentId}/subset`)).exclude;
const canRead = async (agent, path) => (await agent.call('obsidian.vault.read', { path })).ok;
const setForAll = (owner, exclude) => owner.post('/sources/obsidian/reconfigure', { route: { exclude } });
const forAll = async (owner) => (await owner.get('/sources')).sources.find(({ id }) => id === 'obsidian').route.exclude;

async function withNotes(starting) {
  const rig = await starting;
  for (const [name, text] of Object.entries(NOTES)) rig.gateway.write(`vault/${name}`, text);
  return rig;
}

async function openEditor(page, agentId, source = 'Obsidian vault') {
  await press(card(page, agentId), 'Edit');
  await press(page, `Exclude from ${source}`);
  return dialog(page, `Edit ${agentId}`);
}

test('an agent is connected without what was unticked, and the owner sees what is left', async (t) => {
  const { gateway, owner, open } = await withNotes(start(t));
  await setForAll(owner, ['projects/TAXES/']);
  const page = await open('agents');
  const listed = [];
  page.on('request', (request) => request.url().includes('/items') && listed.push(request.url()));
  await press(page, 'Connect an agent');
  await page.getByRole('textbox', exactly('Name')).fill('claude');
  await tick(page, 'Obsidian vault');
  await tabTo(page, page.getByRole('button', exactly('Exclude from Obsidian vault')));
  assert.deepEqual(listed, []);
  await page.keyboard.press('Enter');
  await tabTo(page, box(page, 'Diary'));
  await page.keyboard.press('Space');
  for (const name of ['Diary', 'Projects', 'Tags']) await press(page, `Open ${name}`);
  await tick(page, '#health/heart', false);
  const states = await Promise.all(['monday.md', 'Projects', 'Garden', 'Taxes', `${MARKUP}.md`].map((name) => stateOf(page, name)));
  assert.deepEqual(states, ['locked false', 'partly', 'true', 'locked false', 'true']);
  // Typed, but never added.
  await typed(page).fill('Projects/Gardn');
  await checkAccess(page);
  await press(page, 'Connect');
  const enroll = dialog(page, 'Enroll claude');
  await sees(enroll, /Projects\/Gardn in obsidian matches nothing.*Did you mean Projects\/Garden/);
  const agent = await gateway.enroll(/plx_\S+/.exec(await enroll.getByText('plx_').innerText())[0]);
  await finish(enroll, 'Close');
  assert.deepEqual(await excludeOf(owner, 'claude'), { obsidian: ['#health/heart', 'Diary', 'Projects/Gardn'] });
  assert.deepEqual([await canRead(agent, 'Diary/monday.md'), await canRead(agent, 'Projects/Garden/plan.md')], [false, true]);
  await sees(card(page, 'claude').getByRole('listitem').filter({ hasText: 'Projects/Gardn' }), 'Matches nothing');
  await sees(card(page, 'claude').getByRole('listitem').filter({ hasText: 'projects/TAXES' }), 'for every agent');
  await checkAccess(page);

  await press(page, 'View as this agent');
  const view = dialog(page, 'What claude can see');
  await press(view, 'Open Projects');
  await sees(view, 'Garden');
  await sees(view, MARKUP);
  assert.doesNotMatch(await view.innerText(), /Diary|Taxes|doctor/);
  await checkAccess(page);
});

test('a save keeps the exclusions that the form never showed', async (t) => {
  const { gateway, owner, open } = await withNotes(start(t));
  const first = { obsidian: ['DIARY', 'Projects/Taxes/2026.md'], workspace: ['Later'] };
  await gateway.agent('claude', VAULT, { exclude: first });
  const page = await open('agents');
  const form = await openEditor(page, 'claude');
  await tick(form, 'Diary');
  await tick(form, `${MARKUP}.md`, false);
  await owner.put('/agents/claude/subset', { exclude: { ...first, obsidian: [...first.obsidian, 'doctor.md'] } });
  await finish(form, 'Save');
  await sees(dialog(page, 'Saved, but check'), 'Later in workspace matches nothing');
  await checkAccess(page);
  await finish(dialog(page, 'Saved, but check'), 'Close');
  const kept = [`${MARKUP}.md`, 'Projects/Taxes/2026.md', 'doctor.md'];
  assert.deepEqual(await excludeOf(owner, 'claude'), { obsidian: kept, workspace: ['Later'] });

  // A fresh form knows nothing of the agent whose name is typed.
  await press(page, 'Connect an agent');
  await page.getByRole('textbox', exactly('Name')).fill('claude');
  await tick(page, 'Obsidian vault');
  await press(page, 'Exclude from Obsidian vault');
  await tick(page, 'Diary', false);
  await press(page, 'Connect');
  await finish(dialog(page, 'Replace claude?'), 'Replace');
  await dialog(page, 'Enroll claude').waitFor();
  assert.deepEqual(await excludeOf(owner, 'claude'), { obsidian: [...kept, 'Diary'].sort(), workspace: ['Later'] });
});

test('a source excludes for every agent, in a folder of thousands', async (t) => {
  const { gateway, owner, open } = await withNotes(start(t));
  for (let day = 1; day <= 3000; day++) gateway.write(`vault/Days/day ${day}.md`, 'rain');
  const agent = await gateway.agent('claude', VAULT);
  const page = await open('expose');
  const row = await unfold(page, 'Obsidian vault');
  await press(row, 'Choose what to exclude');
  const form = dialog(page, 'Exclude from Obsidian vault');
  await press(form, 'Open Days');
  await sees(form, '50 of 3,000');
  await press(form, 'Show more of Days');
  await hasFocus(form.getByRole('list', exactly('Days')).getByRole('listitem').filter({ hasText: 'day 51.md' }));
  await form.getByLabel('Filter Days').fill('DAY 2999');
  await page.keyboard.press('Enter');
  await tick(form, 'day 2999.md', false);
  await typed(form).fill('../outside');
  await page.keyboard.press('Enter');
  await press(form, 'Save');
  await sees(form, 'is not inside the source');
  await checkAccess(page);
  await press(form, 'Lift ../outside');
  await finish(form, 'Save');
  await sees(row, 'Days/day 2999.md');
  assert.equal(await canRead(agent, 'Days/day 2999.md'), false);
  await checkAccess(page);

  await press(row, 'Edit');
  const settings = dialog(page, 'Obsidian vault settings');
  assert.equal(await settings.getByRole('textbox').count(), 2);
  await finish(settings, 'Save');
  assert.deepEqual(await forAll(owner), ['Days/day 2999.md']);

  await press(row, 'Choose what to exclude');
  await press(form, 'Lift Days/day 2999.md');
  await press(form, 'Save');
  await sees(dialog(page, 'Lift these exclusions?'), 'will be able to reach Days/day 2999.md');
  await press(page, 'Lift them');
  await gone(form);
  assert.ok(await canRead(agent, 'Days/day 2999.md'));
});

test('with the lock on, excluding needs no unlock, but listing and lifting do', async (t) => {
  const { gateway, owner, open } = await withNotes(startLocked(t));
  await gateway.agent('claude', VAULT);
  const page = await open('agents');
  const form = await openEditor(page, 'claude');
  await finish(unlockDialog(page), 'Cancel');
  await sees(form, 'Unlock to list it');
  await typed(form).fill('Diary');
  await finish(form, 'Save');
  assert.deepEqual(await excludeOf(owner, 'claude'), { obsidian: ['Diary'] });

  await sees(card(page, 'claude'), 'Diary');
  await press(page, 'View as this agent');
  await unlock(page, 'see what is in Obsidian vault');
  await sees(dialog(page, 'What claude can see'), 'Projects');
  await finish(dialog(page, 'What claude can see'), 'Close');
  await lock(page);

  await openEditor(page, 'claude');
  await finish(unlockDialog(page), 'Cancel');
  await press(form, 'Lift Diary');
  await press(form, 'Save');
  await unlock(page, 'change what claude may reach');
  await gone(form);
  assert.equal(await excludeOf(owner, 'claude'), undefined);
  assert.deepEqual((await owner.get('/audit?type=auth.refused')).events, []);
});

for (const holder of ['claude', 'every agent']) {
  test(`a lost exclusion of ${holder} shows everywhere, until its new name is excluded`, async (t) => {
    const { gateway, owner, open } = await withNotes(start(t));
    const agent = await gateway.agent('claude', VAULT, holder === 'claude' ? { exclude: { obsidian: ['Diary'] } } : {});
    await gateway.agent('codex', ['workspace.read']);
    if (holder !== 'claude') await setForAll(owner, ['Diary']);
    const page = await open();
    fs.cpSync(gateway.path('vault/Diary'), gateway.path('vault/Journal'), { recursive: true });
    fs.rmSync(gateway.path('vault/Diary'), { recursive: true });
    assert.equal(await canRead(agent, 'Projects/Garden/plan.md'), false);
    const suspended = `Obsidian vault is suspended for ${holder}.`;
    const banner = page.getByRole('region', exactly('Suspended access'));
    await sees(banner, suspended);

    await page.getByRole('link', exactly('What I expose')).click();
    await sees(page.getByRole('group', exactly('Obsidian vault')), /^Suspended$/);
    await sees(await unfold(page, 'Obsidian vault'), suspended);
    await checkAccess(page);
    await page.getByRole('link', exactly('Agents')).click();
    await sees(card(page, 'claude'), suspended);
    assert.doesNotMatch(await card(page, 'codex').innerText(), /suspended/);
    await checkAccess(page);
    await press(card(page, 'claude'), 'View as this agent');
    await sees(dialog(page, 'What claude can see'), 'suspended');
    await finish(dialog(page, 'What claude can see'), 'Close');

    await press(banner, 'Resolve Diary');
    const form = dialog(page, 'What became of “Diary”?');
    await typed(form).fill('Jurnal');
    await press(form, 'Resume access');
    await sees(form, 'Access stays suspended');
    assert.equal(await canRead(agent, 'Journal/monday.md'), false);
    await checkAccess(page);
    await press(form, 'Lift Jurnal');
    await tick(form, 'Journal', false);
    await finish(form, 'Resume access');
    await gone(banner);
    assert.deepEqual(holder === 'claude' ? (await excludeOf(owner, 'claude')).obsidian : await forAll(owner), ['Diary', 'Journal']);
    assert.deepEqual([await canRead(agent, 'Journal/monday.md'), await canRead(agent, 'Projects/Garden/plan.md')], [false, true]);

    fs.renameSync(gateway.path('vault/Journal'), gateway.path('vault/Log'));
    await until('the rename to be followed', async () => (await owner.get('/exclusions')).exclusions.some(({ what }) => what === 'Log'));
    await sees(card(page, 'claude'), 'Renamed');
    const activity = await open('activity?show=all');
    for (const text of ['Excluded item lost', 'Excluded item confirmed gone', 'Journal is now Log']) await sees(activity, text);
  });
}

test('an app’s items nest, a name may be the end of a path, and a domain covers its subdomains', async (t) => {
  const { gateway, owner, open } = await start(t);
  await owner.put('/source-settings/apple-mail', { exclude: ['gmail'] });
  const agent = await gateway.agent('claude', ['apple-mail.mailboxes.list', 'browser.tabs.list'], { exclude: { 'apple-mail': ['garden'] } });
  const page = await open('agents');
  const form = await openEditor(page, 'claude', 'Mail');
  for (const name of ['iCloud', 'Projects', 'Gmail']) await press(form, `Open ${name}`);
  assert.deepEqual(await Promise.all(['Garden', 'Archive', 'Weekly Emails'].map((name) => stateOf(form, name))), ['false', 'true', 'locked false']);
  await tick(form, 'Garden');
  await tick(form, 'Projects', false);
  assert.equal(await stateOf(form, 'Garden'), 'locked false');

  await press(form, 'Exclude from Browser');
  await box(form, 'shop.example.com').waitFor();
  await form.getByLabel('Or type a domain').fill('Example.com');
  await page.keyboard.press('Enter');
  assert.deepEqual([await stateOf(form, 'shop.example.com'), await stateOf(form, 'station.test')], ['locked false', 'true']);
  await checkAccess(page);
  await finish(form, 'Save');
  assert.deepEqual(await excludeOf(owner, 'claude'), { 'apple-mail': ['iCloud/Projects'], browser: ['example.com'] });
  const mailboxes = JSON.stringify(await agent.call('apple-mail.mailboxes.list', {}));
  assert.deepEqual(['Archive', 'Projects', 'Gmail'].map((name) => mailboxes.includes(name)), [true, false, false]);

  await press(page, 'View as this agent');
  const view = dialog(page, 'What claude can see');
  for (const name of ['Browser', 'Mail', 'Open iCloud']) await press(view, name);
  for (const text of ['station.test', 'Archive']) await sees(view, text);
  assert.doesNotMatch(await view.innerText(), /Gmail|Projects|example\.com/);
  await finish(view, 'Close');

  await page.getByRole('link', exactly('What I expose')).click();
  await press(await unfold(page, 'Apple Calendar'), 'Choose what to exclude');
  await tick(page, 'Birthdays', false);
  await finish(dialog(page, 'Exclude from Apple Calendar'), 'Save');
  await sees(page.getByRole('group', exactly('Apple Calendar')), '1 excluded');
});

test('a path is excluded as a terminal or Finder gives it', async (t) => {
  const { gateway, owner, open } = await start(t);
  const names = ['Ann\'s notes', 'My diary', 'Tax 100%'];
  for (const name of names) gateway.write(`vault/${name}/a.md`, 'a');
  await gateway.agent('claude', VAULT);
  const page = await open('agents');
  const form = await openEditor(page, 'claude');
  const vault = gateway.path('vault');
  for (const pasted of [String.raw`'${vault}/Ann'\''s notes'`, String.raw`My\ diary `, `file://${vault}/Tax%20100%25/`]) {
    await typed(form).fill(pasted);
    await page.keyboard.press('Enter');
  }
  await finish(form, 'Save');
  assert.deepEqual(await excludeOf(owner, 'claude'), { obsidian: names });
});
