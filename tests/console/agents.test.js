'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { addEditor } = require('./editing.js');
const { startLocked, unlock } = require('./locked.js');
const { dialog, exactly, finish, gone, hasFocus, press, sees, tick } = require('./manage.js');
const { MARKUP, checkAccess, start, tabTo } = require('./rig.js');

const WRITE = { path: 'a.md', content: 'a' };
const WORKSPACE = ['workspace.list', 'workspace.read', 'workspace.write'];
const OPT_IN = 'Let it write or execute without asking';

const card = (page, name) => page.getByRole('article', exactly(name));
const rowOf = (within, label) => within.getByRole('listitem').filter({ hasText: label });
const reach = (page, label = 'Workspace') => page.getByRole('group', exactly(`Reach in ${label}`));
/** What an agent's page says under one heading of a source. */
const said = (page, heading) => reach(page).locator(`dt:text-is("${heading}") + dd`);
const inFolders = (...allow) => ({ pathPrefix: { field: 'path', allow } });
const limitsOf = async (owner) => (await owner.get('/agents/claude/subset')).constraints;
const codeOf = async (page) => /plx_\S+/.exec(await dialog(page, 'Enroll').getByText('plx_').innerText())[0];

test('an agent is connected by keyboard, and its writes ask', async (t) => {
  const { gateway, open } = await start(t);
  const page = await open('agents');
  await sees(page, 'No agents yet');
  await checkAccess(page);
  const connect = page.getByRole('button', exactly('Connect an agent'));
  await tabTo(page, connect);
  await page.keyboard.press('Enter');
  await tabTo(page, page.getByRole('textbox', exactly('Name')));
  await page.keyboard.type('claude\n');
  await sees(page, 'Tick at least one thing');
  await tabTo(page, page.getByRole('checkbox', exactly('Workspace')));
  await page.keyboard.press('Space');
  await sees(page, '3 reads will run at once. 6 actions will wait for your approval each time.');
  await tabTo(page, page.getByRole('button', exactly('Connect')));
  await page.keyboard.press('Enter');

  await sees(card(page, 'claude'), 'Not enrolled yet');
  const agent = await gateway.enroll(await codeOf(page));
  await sees(dialog(page, 'Enroll claude'), 'claude has enrolled');
  await page.keyboard.press('Escape');
  await gone(dialog(page, 'Enroll claude'));
  await hasFocus(connect);
  await sees(card(page, 'claude'), /^Enrolled$/);
  await sees(card(page, 'claude'), 'reads · asks you for the rest');
  assert.ok((await agent.call('workspace.list', {})).ok);
  assert.equal((await agent.call('workspace.write', WRITE)).error.code, 'approval_required');
  assert.equal((await agent.call('obsidian.vault.search', { query: 'a' })).error.code, 'unknown_capability');
});

test('a standing write takes its own tick and a confirmation, and can be revoked', async (t) => {
  const { gateway, owner, open } = await start(t);
  await owner.post('/exposure/workspace.read', { enabled: false });
  const page = await open('agents');
  await press(page, 'Connect an agent');
  await page.getByRole('textbox', exactly('Name')).fill('codex');
  await tick(page, 'Workspace');
  await press(page, '8 of 8 in Workspace');
  await press(page, OPT_IN);
  await tick(page, 'Write a file in Workspace');
  await tick(page, 'Write a file', false);
  await tick(page, 'Write a file');
  assert.equal(await page.getByRole('checkbox', exactly('Write a file in Workspace')).isChecked(), false);
  await tick(page, 'Write a file in Workspace');
  await page.getByLabel('Access lasts').selectOption('1 hour');
  await checkAccess(page);
  await press(page, 'Connect');
  await dialog(page, 'Let codex act without asking?').waitFor();
  await checkAccess(page);
  assert.deepEqual((await owner.get('/agents/enrollments')).agents, []);
  await press(page, 'Allow without asking');
  const agent = await gateway.enroll(await codeOf(page));
  await finish(dialog(page, 'Enroll'), 'Close');

  assert.deepEqual((await owner.get('/agents/codex/subset')).capabilities, ['append', 'batch', 'delete', 'edit', 'list', 'move', 'search', 'write'].map((name) => `workspace.${name}`));
  assert.ok((await agent.call('workspace.write', WRITE)).ok);
  await page.getByRole('link', exactly('codex')).click();
  await press(page, 'Revoke or allow one by one in Workspace');
  await sees(rowOf(page, 'Write a file'), /Without asking, ends in (1 hour|5\d minutes)/);
  await sees(page, 'Acts without asking');
  await press(page, 'Revoke Write a file in Workspace');
  await sees(rowOf(page, 'Write a file'), 'Asks you each time');
  assert.equal((await agent.call('workspace.write', WRITE)).error.code, 'approval_required');

  await press(page, 'Revoke List a folder in Workspace');
  await press(page, 'Allow List a folder in Workspace');
  assert.equal((await agent.call('workspace.list', {})).error.code, 'approval_required');
  await checkAccess(page);
  await finish(dialog(page, 'Allow this read again?'), 'Allow');
  assert.ok((await agent.call('workspace.list', {})).ok);
});

test('an edit keeps limits, and does not bring back a grant that ended meanwhile', async (t) => {
  const { gateway, owner, open } = await start(t);
  const constraints = { 'workspace.read': { pathPrefix: { field: 'path', allow: [MARKUP] } } };
  await gateway.agent('claude', WORKSPACE, { standing: ['workspace.write'], constraints });
  const page = await open('agents?agent=claude');
  await sees(said(page, 'Reads at once'), `Only in ${MARKUP}`);
  await checkAccess(page);
  await press(card(page, 'claude'), 'Edit');
  await press(page, '3 of 9 in Workspace');
  await tick(page, 'List a folder', false);
  await tick(page, 'Obsidian vault');
  await owner.post('/revoke', { agentId: 'claude', capabilityId: 'workspace.write' });
  await gone(page.getByText('Acts without asking'));
  await hasFocus(page.getByRole('checkbox', exactly('Obsidian vault')));
  await checkAccess(page);
  await finish(dialog(page, 'Edit claude'), 'Save');
  const capabilities = ['obsidian.vault.find', 'obsidian.vault.links', 'obsidian.vault.read', 'obsidian.vault.search', 'workspace.read', 'workspace.write'];
  assert.deepEqual(await owner.get('/agents/claude/subset'), { agentId: 'claude', capabilities, standing: [], constraints });

  await sees(card(page, 'claude'), 'Search the notes');
  await press(card(page, 'claude'), 'Connect again');
  await press(page, 'Connect');
  await dialog(page, 'Replace claude?').waitFor();
  await checkAccess(page);
  await finish(dialog(page, 'Replace claude?'), 'Replace');
  const code = await codeOf(page);
  assert.deepEqual(await limitsOf(owner), constraints);

  await finish(dialog(page, 'Enroll claude'), 'Close');
  await press(page, 'Connect again');
  await press(page, 'Connect');
  await sees(dialog(page, 'Replace claude?'), 'has not enrolled yet');
  await finish(dialog(page, 'Replace claude?'), 'Cancel');
  await gateway.enroll(code);
});

test('an approval with no input shows until it is spent, and a revoked agent reaches nothing', async (t) => {
  const { gateway, owner, open } = await start(t);
  const agent = await gateway.agent('claude', WORKSPACE);
  const page = await open('agents?agent=claude');
  const { pendingId } = await agent.put('/grants', { grants: { 'workspace.write': 'allow' } });
  await owner.post(`/pending/${pendingId}`, { action: 'approve' });
  await sees(page, 'Approved once');
  assert.ok((await agent.call('workspace.write', WRITE)).ok);
  await gone(said(page, 'Approved once'));

  await press(page, 'Revoke claude');
  await checkAccess(page);
  await finish(dialog(page, 'Revoke claude?'), 'Revoke');
  await sees(card(page, 'claude'), /^Revoked$/);
  await hasFocus(card(page, 'claude'));
  assert.equal((await agent.call('workspace.list', {})).error.code, 'session_expired');
  await press(page, 'Remove');
  await sees(page, 'No agent has this name');
  await checkAccess(page);
});

test('a background run shows with its agent, and can be stopped', { skip: process.platform === 'darwin' && 'a Mac would run its own Shortcuts' }, async (t) => {
  const standIns = path.join(__dirname, '../../fixtures/stand-ins/bin');
  const env = { PLEXUS_FAKE_SHORTCUTS: '', PLEXUS_SHORTCUTS_LAUNCH: '1', PATH: `${standIns}${path.delimiter}${process.env.PATH}` };
  const { gateway, open } = await start(t, { env });
  const agent = await gateway.agent('claude', ['shortcuts.run'], { standing: ['shortcuts.run'] });
  const page = await open('agents');
  const { run } = await agent.post('/invoke', { id: 'shortcuts.run', input: { name: 'Choose a playlist', timeoutMs: 600_000 }, async: true });
  await sees(card(page, 'claude'), 'Running in the background');
  await checkAccess(page);
  await press(page, 'Stop Run a shortcut');
  await checkAccess(page);
  await finish(dialog(page, 'Stop'), 'Stop');
  await gone(page.getByText('Running in the background'));
  const { result } = await agent.get(`/invoke/status?runId=${run.runId}&wait=60`);
  assert.match(result.error.message, /owner/);
});

test('a source is limited to a folder when connecting, and the limit is changed and lifted', async (t) => {
  const { gateway, owner, open } = await start(t);
  for (const name of ['Inbox/Drafts/a.md', 'Taxes/b.md']) gateway.write(`workspace/${name}`, 'a');
  const page = await open('agents');
  await press(page, 'Connect an agent');
  await page.getByRole('textbox', exactly('Name')).fill('claude');
  await tick(page, 'Workspace');
  await press(page, '9 of 9 in Workspace');
  await tick(page, 'Write a file', false);
  await press(page, 'Limit Workspace');
  const limits = page.getByRole('group', exactly('Limits in Workspace'));
  await tick(limits, 'Inbox');
  await checkAccess(page);
  await press(page, 'Connect');
  const agent = await gateway.enroll(await codeOf(page));
  await finish(dialog(page, 'Enroll claude'), 'Close');
  await sees(card(page, 'claude'), 'reads · asks you for the rest · only in Inbox');
  const outcome = async (id, input) => (await agent.call(id, input)).error?.code ?? 'ok';
  const reads = () => Promise.all(['Inbox/Drafts/a.md', 'Taxes/b.md'].map((path) => outcome('workspace.read', { path })));
  assert.deepEqual(await reads(), ['ok', 'grant_required']);
  assert.doesNotMatch(JSON.stringify(await agent.call('workspace.search', { query: 'a' })), /Taxes/);

  // What is ticked later is limited too, and a narrower scope has a folder of its own.
  await press(page, 'Edit');
  await press(page, '8 of 9 in Workspace');
  await tick(page, 'Write a file');
  await press(page, 'Limit Workspace');
  await limits.getByLabel('What to limit').selectOption('Move to the trash');
  const typed = limits.getByLabel('Or type a folder');
  await typed.fill('../outside');
  await press(page, 'Save');
  await sees(page, 'is not a folder inside Workspace');
  await press(limits, 'Lift Move to the trash: only in ../outside');
  await typed.fill(`'${gateway.path('workspace/Inbox/drafts/')}'`);
  await finish(dialog(page, 'Edit claude'), 'Save');
  await sees(dialog(page, 'Saved, but check'), /letter case.*Did you mean Inbox\/Drafts/);
  await finish(dialog(page, 'Saved, but check'), 'Close');
  const stored = await limitsOf(owner);
  assert.deepEqual([stored['workspace.write'], stored['workspace.delete']], [inFolders('Inbox'), inFolders('Inbox/drafts')]);

  await page.getByRole('link', exactly('claude')).click();
  await press(page, 'Check limits and exclusions');
  await sees(dialog(page, 'Limits and exclusions of claude'), 'Did you mean Inbox/Drafts');
  await finish(dialog(page, 'Limits and exclusions of claude'), 'Close');
  await press(page, 'Edit');
  await press(page, 'Limit Workspace');
  await press(limits, 'Lift Everything: only in Inbox');
  await sees(limits, /No limit of its own: .*Read a file/);
  await finish(dialog(page, 'Edit claude'), 'Save');
  assert.deepEqual(await limitsOf(owner), { 'workspace.delete': inFolders('Inbox/drafts') });
  assert.deepEqual(await reads(), ['ok', 'ok']);
});

test('limits on sites, on other inputs and on what is not given can be seen and lifted', async (t) => {
  const { gateway, owner, open } = await start(t);
  gateway.write('workspace/Inbox/a.md', 'a');
  const match = [{ field: 'path', op: 'prefix', value: 'Inbox/a' }];
  const constraints = { 'workspace.read': inFolders('Inbox'), 'workspace.write': { ...inFolders('Inbox'), match } };
  await gateway.agent('claude', [...WORKSPACE, 'browser-control.page.read'], { constraints });
  await owner.put('/agents/claude/subset', { capabilities: ['workspace.list', 'workspace.write', 'browser-control.page.read'] });
  const page = await open('agents?agent=claude');
  await sees(said(page, 'Not given, but limited'), 'Read a file: Only in Inbox');
  await sees(reach(page), 'also narrows its searches and listings');
  await press(page, 'Edit');
  await press(page, 'Limit Workspace');
  await press(page, 'Lift Read a file: only in Inbox');
  await press(page, 'Lift Write a file: only where path starts with "Inbox/a"');
  await press(page, 'Limit Browser control');
  await page.getByLabel('Type a site').fill('shop.example');
  await finish(dialog(page, 'Edit claude'), 'Save');
  const { 'browser-control.page.read': onSite, ...others } = await limitsOf(owner);
  assert.deepEqual(others, { 'workspace.write': inFolders('Inbox') });
  assert.match(onSite.origins.join(), /^(https:\/\/)?shop\.example$/);
  await sees(reach(page, 'Browser control'), /Only on .*shop\.example/);

  await press(page, 'Revoke claude');
  await finish(dialog(page, 'Revoke claude?'), 'Revoke');
  await press(page, 'Remove');
  await sees(dialog(page, 'Remove claude?'), 'limits and exclusions are forgotten');
});

test('an edit shows the folder of a grant, and a new time moves its end and keeps the folder', async (t) => {
  const { gateway, owner, open } = await start(t);
  const agent = await gateway.agent('claude', WORKSPACE);
  const write = (path) => agent.call('workspace.write', { ...WRITE, path });
  await owner.post(`/pending/${(await write('drafts/a.md')).error.pendingId}`, { action: 'approve', trustWindow: { kind: '1h' }, constraint: inFolders('drafts') });
  const windows = async () => Object.fromEntries((await owner.get('/grants')).grants.filter(({ standing }) => standing).map((grant) => [grant.capabilityId, grant.trustWindow.kind]));
  const page = await open('agents?agent=claude');
  await sees(said(page, 'Without asking'), /Only in drafts · ends in (1 hour|5\d minutes)/);
  await sees(said(page, 'Asks you first'), 'Outside its grant');
  await press(page, 'Edit');
  const form = dialog(page, 'Edit claude');
  await sees(form, /Only in drafts, ends in/);
  await form.getByLabel('Access lasts').selectOption('7 days');
  await press(form, 'Save');
  await press(page, 'Allow without asking');
  await sees(said(page, 'Without asking'), 'Only in drafts · ends in 7 days');
  const week = Object.fromEntries(WORKSPACE.map((id) => [id, '7d']));
  assert.deepEqual(await windows(), week);
  assert.deepEqual([(await write('drafts/b.md')).ok, (await write('b.md')).error.code], [true, 'approval_required']);

  await press(page, 'Edit');
  await press(form, '3 of 9 in Workspace');
  await tick(form, 'Search the files');
  await form.getByLabel('Access lasts').selectOption('1 hour');
  await sees(form, 'Only for what I add');
  await finish(form, 'Save');
  assert.deepEqual(await windows(), { ...week, 'workspace.search': '1h' });
  assert.deepEqual((await owner.get('/audit?type=agent.edited')).events[1].detail.changed, { renewed: WORKSPACE.toSorted() });

  for (const capabilityId of Object.keys(await windows())) await owner.post('/revoke', { agentId: 'claude', capabilityId });
  await page.reload();
  await press(page, 'Edit');
  await form.getByLabel('Access lasts').selectOption('1 day');
  await sees(form, 'Also allow the 3 reads');
  await finish(form, 'Save');
  assert.deepEqual(await windows(), { 'workspace.list': '1d', 'workspace.read': '1d', 'workspace.search': '1d' });
});

test('an agent’s page has its own address, and shows its changes with their diffs and Undo', async (t) => {
  const { gateway, open } = await startLocked(t);
  const trusted = (name) => gateway.agent(name, WORKSPACE, { standing: ['workspace.write'] });
  const [agent, other] = [await trusted('claude'), await trusted('codex')];
  await other.call('workspace.write', { path: 'other.md', content: 'beans' });
  const page = await open('agents');
  await card(page, 'claude').getByRole('link', exactly('What it can reach, saw and changed')).click();
  await page.reload();
  const changed = page.getByRole('region', exactly('What it changed'));
  await press(changed, 'Unlock to see its changes');
  await unlock(page, 'see what changed');
  await sees(changed, 'keeps no change to a file');

  await agent.call('workspace.write', { path: 'plan.md', content: 'tomatoes' });
  await changed.getByRole('article').getByRole('button', { name: 'plan.md' }).click();
  await sees(changed, 'tomatoes');
  await press(page, 'What it changed Last change just now');
  await hasFocus(changed);
  assert.doesNotMatch(await changed.innerText(), /other\.md/);
  await checkAccess(page);
  await press(changed, 'Undo');
  await sees(changed, /^Undone$/);
  assert.deepEqual(fs.readdirSync(gateway.path('workspace')).filter((name) => name.endsWith('.md')), ['other.md']);
  await page.getByRole('link', exactly('Its activity')).click();
  await sees(page.getByRole('table'), 'plan.md');
  assert.doesNotMatch(await page.getByRole('table').innerText(), /other\.md/);
});

test('a limit on a vault holds for its editing too, unless the owner lifts it and is warned', async (t) => {
  const rig = await start(t);
  rig.gateway.write('vault/Garden/plan.md', 'basil');
  rig.gateway.write('vault/Diary/May.md', 'rain');
  await rig.gateway.agent('claude', ['obsidian.vault.read'], { constraints: { 'obsidian.vault.read': inFolders('Garden') }, exclude: { obsidian: ['Diary'] } });
  await addEditor(rig);
  const page = await rig.open('agents?agent=claude');
  await press(page, 'Edit');
  const form = dialog(page, 'Edit claude');
  await tick(form, 'Obsidian vault editing');
  await finish(form, 'Save');
  const { constraints } = await rig.owner.get('/agents/claude/subset');
  assert.deepEqual(constraints['obsidian-edit.append'], inFolders('Garden'));
  await sees(page.getByRole('group', { name: 'Reach in Obsidian vault editing' }), 'as in Obsidian vault');

  const { warnings } = await rig.owner.put('/agents/claude/subset', { constraints: { 'obsidian.vault.read': inFolders('Garden') } });
  assert.deepEqual(warnings, ['The limit in obsidian does not hold in obsidian-edit, which has the same files.']);
  const second = await rig.owner.post('/agents/connect', { agentId: 'codex', capabilities: ['obsidian.vault.read'] });
  assert.deepEqual(second.warnings, ['codex can see what you keep from other agents in obsidian: Diary.']);
});
