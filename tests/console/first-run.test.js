'use strict';

const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { test } = require('node:test');
const { promisify } = require('node:util');
const { dialog, finish, press, sees } = require('./manage.js');
const { checkAccess, start, until } = require('./rig.js');

const firstCall = (page) => page.getByRole('group', { name: 'For a terminal' });

async function copied(page, within) {
  await press(within, 'Copy');
  await sees(within, 'Copied');
  return page.evaluate('navigator.clipboard.readText()');
}

/** Each client's set-up is still there once the agent has enrolled. */
async function checkClients(gateway, page, within) {
  const command = fs.realpathSync(gateway.child.spawnfile);
  assert.match(await copied(page, within), /^claude mcp add plexus --scope user --env PLEXUS_AGENT_ID=claude -- .+ mcp$/);
  const [steps, start] = [page.getByRole('dialog'), page.getByRole('group', { name: 'Starting the agent' })];
  const isMac = process.platform === 'darwin';
  assert.match(await start.innerText(), isMac ? /settings\.json/ : / run --agent claude -- claude\b/);
  await press(steps, 'Codex');
  assert.match(await start.innerText(), isMac ? /config\.toml/ : / run --agent claude -- codex\b/);
  assert.match(await copied(page, within), /^codex mcp add plexus --env PLEXUS_AGENT_ID=claude -- .+ mcp$/);
  for (const client of ['Another client', 'Claude Desktop']) {
    await press(steps, client);
    assert.deepEqual(JSON.parse(await copied(page, within)), { mcpServers: { plexus: { command, args: ['mcp'], env: { PLEXUS_AGENT_ID: 'claude' } } } });
  }
  await sees(within, 'claude_desktop_config.json');
  assert.equal(await start.innerText(), 'Then quit Claude Desktop and open it again.');
  await checkAccess(page);
}

/** Runs the line in a shell that has only the agent's home. */
async function inShell(gateway, line) {
  const env = { HOME: gateway.path('home'), PATH: path.dirname(gateway.child.spawnfile) };
  return (await promisify(execFile)('/bin/sh', ['-c', line], { env })).stdout;
}

const runCopied = async (gateway, page, within) => inShell(gateway, await copied(page, within));

test('a first run leads from a folder to the first call', async (t) => {
  const { gateway, owner, open } = await start(t, { bare: true });
  gateway.write('home/My Gärten/plan.md', 'Stake the tomatoes.');
  const page = await open();
  await page.getByRole('button', { name: 'Add a folder' }).waitFor();
  await checkAccess(page);

  await press(page, 'Add a folder');
  await page.getByRole('textbox', { name: 'Folder' }).fill('~/My Gärten');
  await press(page, 'Continue');
  await finish(dialog(page, 'Expose My Gärten?'), 'Add source');
  await sees(page, `You added ${gateway.path('home/My Gärten')}.`);

  await press(page, 'Connect an agent');
  await page.getByRole('textbox', { name: 'Name' }).fill('claude');
  await finish(dialog(page, 'Connect an agent'), 'Connect');
  const enroll = dialog(page, 'Enroll claude');
  await sees(enroll, 'Waiting for claude to enroll');
  await checkAccess(page);
  await runCopied(gateway, page, enroll.getByRole('group', { name: 'Enrollment line' }));
  await sees(enroll, 'claude has enrolled');
  await checkClients(gateway, page, enroll.getByRole('group', { name: 'MCP set-up' }));
  await finish(enroll, 'Close');
  const { capabilities, standing } = await owner.get('/agents/claude/subset');
  const names = ['append', 'batch', 'delete', 'edit', 'list', 'move', 'read', 'search', 'write'];
  assert.deepEqual([capabilities, standing], [names.map((name) => `my-garten.${name}`), []]);

  await sees(page, 'Try the Plexus tool “List a folder” on My Gärten');
  assert.match(await runCopied(gateway, page, firstCall(page)), /plan\.md/);
  await sees(page, 'claude used “List a folder” in My Gärten');
  await page.reload();
  await page.getByRole('link', { name: 'See it in Activity' }).waitFor();
  await checkAccess(page);
});

test('the steps can be returned to, and lead a second agent with a limit to its first call', async (t) => {
  const agents = fs.mkdtempSync(path.join(os.tmpdir(), 'plexus agents '));
  t.after(() => fs.rmSync(agents, { recursive: true }));
  const { gateway, owner, open } = await start(t, { bare: true, env: { PLEXUS_AGENT_HOME: agents } });
  gateway.write('workspace/Ann’s plans/plan.md', 'Stake the tomatoes.');
  await owner.put('/source-settings/workspace', { authorizedDir: gateway.path('workspace') });
  const constraints = { 'workspace.list': { pathPrefix: { field: 'path', allow: ['Ann’s plans'] } } };
  for (const agentId of ['claude', 'codex']) {
    const { setup } = await owner.post('/agents/connect', { agentId, capabilities: ['workspace.list'], constraints });
    await inShell(gateway, setup.enroll);
  }
  const page = await open('agents');
  await page.getByRole('link', { name: 'Show me the steps' }).click();
  await sees(page, 'codex has enrolled');
  await press(page, 'Set up its client');
  await sees(dialog(page, 'Set up the client of codex'), /^codex mcp add/);
  await finish(dialog(page, 'Set up the client of codex'), 'Close');
  await checkAccess(page);
  assert.match(await runCopied(gateway, page, firstCall(page)), /plan\.md/);
  await sees(page, 'codex used “List a folder”');

  await page.getByLabel('Agent', { exact: true }).selectOption('claude');
  await sees(page, 'The first call of claude will show here');
  fs.renameSync(gateway.path('workspace'), gateway.path('elsewhere'));
  await until('the folder to be missed', async () => (await owner.get('/health')).sources.find(({ id }) => id === 'workspace').status === 'unavailable');
  await page.reload();
  await sees(page, `Plexus cannot use ${gateway.path('workspace')}.`);
  await sees(page, 'claude can reach nothing that works now');
  await checkAccess(page);
});
