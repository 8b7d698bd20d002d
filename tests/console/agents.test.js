'use strict';

const assert = require('node:assert/strict');
const path = require('node:path');
const { test } = require('node:test');
const { dialog, exactly, finish, gone, hasFocus, press, sees, tick } = require('./manage.js');
const { MARKUP, checkAccess, start, tabTo } = require('./rig.js');

const WRITE = { path: 'a.md', content: 'a' };
const WORKSPACE = ['workspace.list', 'workspace.read', 'workspace.write'];
const OPT_IN = 'Let it write or execute without asking';

const card = (page, name) => page.getByRole('article', exactly(name));
const rowOf = (within, label) => within.getByRole('listitem').filter({ hasText: label });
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
  await sees(rowOf(page, 'Write a file'), 'Asks you each time');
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
  const page = await open('agents');
  await sees(rowOf(page, 'Read a file'), `Only in ${MARKUP}`);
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
  await codeOf(page);
  assert.deepEqual((await owner.get('/agents/claude/subset')).constraints, constraints);
});

test('an approval with no input shows until it is spent, and a revoked agent reaches nothing', async (t) => {
  const { gateway, owner, open } = await start(t);
  const agent = await gateway.agent('claude', WORKSPACE);
  const page = await open('agents');
  const { pendingId } = await agent.put('/grants', { grants: { 'workspace.write': 'allow' } });
  await owner.post(`/pending/${pendingId}`, { action: 'approve' });
  await sees(page, 'Approved once');
  assert.ok((await agent.call('workspace.write', WRITE)).ok);
  await gone(page.getByText('Approved once'));

  await press(page, 'Revoke claude');
  await checkAccess(page);
  await finish(dialog(page, 'Revoke claude?'), 'Revoke');
  await sees(card(page, 'claude'), /^Revoked$/);
  await hasFocus(card(page, 'claude'));
  assert.equal((await agent.call('workspace.list', {})).error.code, 'session_expired');
  await press(page, 'Remove');
  await sees(page, 'No agents yet');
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
