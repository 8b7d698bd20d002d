'use strict';

const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { promisify } = require('node:util');
const { dialog, finish, press, sees } = require('./manage.js');
const { checkAccess, start } = require('./rig.js');

async function copied(page, within) {
  await press(within, 'Copy');
  await sees(within, 'Copied');
  return page.evaluate('navigator.clipboard.readText()');
}

/** Each client's set-up is still there once the agent has enrolled. */
async function checkClients(gateway, page, within) {
  const command = fs.realpathSync(gateway.child.spawnfile);
  assert.match(await copied(page, within), /^claude mcp add plexus --scope user --env PLEXUS_AGENT_ID=claude -- .+ mcp$/);
  await press(within, 'Codex');
  assert.match(await copied(page, within), /^codex mcp add plexus --env PLEXUS_AGENT_ID=claude -- .+ mcp$/);
  await press(within, 'Another client');
  assert.deepEqual(JSON.parse(await copied(page, within)), { mcpServers: { plexus: { command, args: ['mcp'], env: { PLEXUS_AGENT_ID: 'claude' } } } });
  const start = page.getByRole('group', { name: 'Starting the agent' });
  assert.match(await start.innerText(), process.platform === 'darwin' ? /settings\.json/ : / run --agent claude -- claude\b.* run --agent claude -- codex\b/s);
  await checkAccess(page);
}

/** Runs the line that the page's Copy button gives, in a shell that has only the agent's home. */
async function runCopied(gateway, page, within) {
  const line = await copied(page, within);
  const env = { HOME: gateway.path('home'), PATH: path.dirname(gateway.child.spawnfile) };
  return (await promisify(execFile)('/bin/sh', ['-c', line], { env })).stdout;
}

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

  await sees(page, 'Ask claude to run this');
  assert.match(await runCopied(gateway, page, page), /plan\.md/);
  await sees(page, 'claude used “List a folder” in My Gärten');
  await page.reload();
  await page.getByRole('link', { name: 'See it in Activity' }).waitFor();
  await checkAccess(page);
});
