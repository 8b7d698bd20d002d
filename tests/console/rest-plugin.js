'use strict';
// The cards of Obsidian's Local REST API plugin. tests/blackbox/obsidian_rest/console.rs runs this beside its stand-in.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { dialog, finish, press, sees } = require('./manage.js');
const { card, lines, nothingWaits } = require('./requests.js');
const { MARKUP, checkAccess, start } = require('./rig.js');

test('a replacement shows its diff and an append its text, and each is decided', async (t) => {
  const { gateway, owner, open } = await start(t, { bare: true });
  assert.ok(process.env.PLUGIN_URL, 'without the stand-in, the source would go to a real Obsidian');
  await owner.post('/secrets/notes-key', { value: process.env.PLUGIN_KEY });
  await owner.post('/sources', { id: 'notes', kind: 'obsidian-rest', route: { baseUrl: process.env.PLUGIN_URL }, secretRef: 'notes-key' });
  const agent = await gateway.agent('claude', ['notes.vault.read', 'notes.vault.write', 'notes.vault.append']);
  assert.equal((await agent.call('notes.vault.read', { path: 'Plan.md' })).ok, true);
  await agent.call('notes.vault.write', { path: 'Plan.md', content: '# Plan\n\nWater weekly.\n' });
  await agent.call('notes.vault.append', { path: 'Log.md', content: MARKUP });

  const page = await open('approvals');
  const [write, append] = [card(page, 'Replace the whole of Plan.md'), card(page, 'Append to Log.md')];
  for (const shown of [write, append]) await press(shown, 'Full card');
  assert.deepEqual([await lines(write, 'removed'), await lines(write, 'added')], [['Water daily.'], ['Water weekly.']]);
  assert.equal(await append.locator('.long-text').innerText(), `Text to add\n${MARKUP}`);
  await checkAccess(page);

  await press(append, 'Deny…');
  await sees(dialog(page, 'Deny'), 'Append to Log.md');
  await finish(dialog(page, 'Deny'), 'Deny');
  await press(write, 'Approve once');
  await sees(write, 'Done.');
  await nothingWaits(page);
});
