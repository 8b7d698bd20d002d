'use strict';
// Remakes the README's picture of an approval card: node tests/console/picture.js

const path = require('node:path');
const { test } = require('node:test');
const { start } = require('./rig.js');

const plan = (...jobs) => `# Garden plan\n\n${jobs.map((job) => `- ${job}\n`).join('')}`;

test('the picture is remade', async (t) => {
  const { gateway, owner, open } = await start(t, { browser: { viewport: { width: 1040, height: 800 }, deviceScaleFactor: 1.5 } });
  gateway.write('workspace/garden/plan.md', plan('Sow the basil indoors.', 'Water the tomatoes daily.'));
  const agent = await gateway.agent('claude', ['workspace.write']);
  const content = plan('Sow the basil indoors.', 'Water the tomatoes twice a week, deeply.', 'Stake the tomatoes before June.');
  const { error } = await agent.call('workspace.write', { path: 'garden/plan.md', content }, 'Bring the plan in line with your notes from last summer.');
  const waiting = agent.get(`/grants/status?pendingId=${error.pendingId}&wait=60`);
  const page = await open('approvals');
  await page.getByText('The agent is waiting').waitFor();
  await page.getByRole('button', { name: 'Approve once', disabled: false }).waitFor();
  await page.getByRole('group', { name: 'Requests from claude' }).screenshot({ path: path.join(__dirname, '../../docs/approval.png') });
  await owner.post(`/pending/${error.pendingId}`, { action: 'deny' });
  await waiting;
});
