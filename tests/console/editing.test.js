'use strict';
// Switching a vault's editing on, and the cards of changes to several files.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { VAULT_EDITS, addEditor, editor } = require('./editing.js');
const { startLocked, unlock } = require('./locked.js');
const { dialog, exactly, finish, flip, isSwitched, press, sees, tick, unfold } = require('./manage.js');
const { card, lines, tickable, waitingIds } = require('./requests.js');
const { MARKUP, checkAccess, start, until } = require('./rig.js');

const SWITCH = 'Let agents edit notes';

/** A vault with these notes, and an agent that must ask to edit it. */
async function asking(t, notes) {
  const rig = await start(t);
  for (const [path, text] of Object.entries(notes)) rig.gateway.write(`vault/${path}`, text);
  await addEditor(rig);
  return { ...rig, ...(await editor(rig, 'claude', { standing: false })) };
}

const numbered = (count) => Array.from({ length: count }, (_, n) => `notes/${String(n).padStart(3, '0')}.md`);
const tagAll = (paths) => ({ changes: paths.map((path) => ({ op: 'properties', path, addTags: ['garden'] })) });
const fileNames = (within) => within.locator('.file-name').allTextContents();
const editors = async (owner) => (await owner.get('/sources')).sources.filter(({ kind }) => kind === 'obsidian-edit').map(({ id, enabled, route }) => [id, enabled, route.vaultPath]);

test('one switch on a vault adds its editing, and then disables and enables it', async (t) => {
  const { gateway, owner, open } = await startLocked(t);
  gateway.write('work/a.md', 'a');
  await owner.post('/sources', { id: 'work', kind: 'obsidian-fs', label: MARKUP, route: { vaultPath: gateway.path('work') } });
  await gateway.agent('claude', ['obsidian.vault.read']);
  const page = await open('expose');
  const vault = await unfold(page, 'vault');
  await sees(vault, 'An agent gets this only when you give it');
  await flip(vault, SWITCH);
  await sees(dialog(page, 'Let agents edit'), `change, move and delete notes and attachments in ${gateway.path('vault')}`);
  await checkAccess(page);
  await finish(dialog(page, 'Let agents edit'), 'Cancel');
  assert.deepEqual(await editors(owner), []);
  await flip(vault, SWITCH);
  await press(dialog(page, 'Let agents edit'), 'Turn on');
  await unlock(page, 'let agents edit vault');
  await sees(vault, 'Editing is on');
  await checkAccess(page);

  const work = await unfold(page, MARKUP);
  await isSwitched(work, SWITCH, false);
  await flip(work, SWITCH);
  await finish(dialog(page, 'Let agents edit'), 'Turn on');
  await sees(work, 'Editing is on');
  await flip(vault, SWITCH);
  await sees(vault, 'Editing is off');
  assert.deepEqual(await editors(owner), [['obsidian-edit', false, gateway.path('vault')], ['obsidian-edit-2', true, gateway.path('work')]]);
  await flip(vault, SWITCH);
  await finish(dialog(page, 'Expose vault editing?'), 'Expose');
  await sees(vault, 'Editing is on');
  assert.deepEqual((await editors(owner)).map(([, enabled]) => enabled), [true, true]);
  assert.deepEqual((await owner.get('/agents/claude/subset')).capabilities, ['obsidian.vault.read']);

  await press(vault, 'Remove source');
  await sees(dialog(page, 'Remove'), 'vault editing stays on');
});

test('the first run counts a vault and its editing as one folder, and lets no write run unasked', async (t) => {
  const rig = await start(t, { bare: true });
  const { gateway, owner, open } = rig;
  await owner.post('/sources', { id: 'obsidian', kind: 'obsidian-fs', route: { vaultPath: gateway.path('vault') } });
  await addEditor(rig);
  const page = await open('start');
  await sees(page, `You added ${gateway.path('vault')}.`);
  await press(page, 'Connect an agent');
  await page.getByRole('textbox', { name: 'Name' }).fill('claude');
  await sees(page, '8 actions will wait for your approval each time');
  await press(page, 'Let it write or execute without asking');
  await sees(page, 'moves and deletions too');
  await checkAccess(page);
  await finish(dialog(page, 'Connect an agent'), 'Connect');
  const { capabilities, standing } = await owner.get('/agents/claude/subset');
  assert.deepEqual([capabilities.filter((id) => id.startsWith('obsidian-edit.')).sort(), standing], [VAULT_EDITS.toSorted(), []]);
});

test('a batch shows each file under its name, a portion at a time', async (t) => {
  const paths = numbered(500);
  const { owner, open, ask } = await asking(t, Object.fromEntries(paths.map((path) => [path, `# ${path}\n`])));
  const small = await ask('batch', tagAll(paths.slice(0, 20)));
  const page = await open('approvals');
  await sees(page, 'Lines change in 20 files');
  assert.deepEqual(await fileNames(page), paths.slice(0, 20));
  assert.equal(await page.locator('.more, .exact[open]').count(), 0);
  await checkAccess(page);
  await owner.post(`/pending/${small}`, { action: 'deny' });
  await sees(page, 'Nothing is waiting');

  await ask('batch', tagAll(paths));
  await sees(page, '480 more files not shown');
  await checkAccess(page);
  for (let portion = 0; portion < 5; portion++) await press(page, 'Show more files');
  assert.deepEqual(await fileNames(page), paths);
});

test('a move names the notes whose links follow, and a line cannot pass for a file’s name', async (t) => {
  const forged = `-- a/x.md\n${'same\n'.repeat(9)}end\n`;
  const { open, ask } = await asking(t, { 'Idea.md': 'idea\n', [`${MARKUP}.md`]: `${MARKUP} [[Idea]]\n`, 'a.md': forged, 'b.md': 'b\n', 'c.md': 'c\n', 'd.md': 'd\n' });
  await ask('move', { from: 'Idea.md', to: 'Garden.md' });
  const page = await open('approvals');
  await sees(card(page, 'Move'), '1 link in 1 note');
  assert.deepEqual([await fileNames(page), await lines(page, 'added')], [[`${MARKUP}.md`], [`${MARKUP} [[Garden]]`]]);

  const edits = [['a.md', '-- a/x.md', '++ b/x.md'], ['a.md', 'end', 'END'], ['b.md', 'b', 'B'], ['c.md', 'c', 'C'], ['d.md', 'd', 'D']];
  await ask('batch', { changes: edits.map(([path, old, text]) => ({ op: 'edit', path, old, new: text })) });
  await tickable(page, 2);
  const batch = card(page, 'Make 5 changes');
  assert.deepEqual([await fileNames(batch), await lines(batch, 'added')], [['a.md', 'b.md', 'c.md'], ['++ b/x.md', 'END', 'B', 'C']]);
  await checkAccess(page);
  await tick(page, 'Tick all');
  await press(page, 'Approve 2');
  await sees(dialog(page, 'Approve 2 requests?'), '1 request is not shown in full');
});

test('a move, a daily note and a batch can each be limited to a folder', async (t) => {
  const notes = { 'garden/a.md': 'a\n', 'garden/beds/b.md': 'b\n', 'garden/c.md': '[[b]]\n', 'other.md': 'o\n', '.obsidian/daily-notes.json': '{"folder": "garden/days"}' };
  const { gateway, open, ask, change } = await asking(t, notes);
  const page = await open('approvals');
  const append = (...paths) => ({ changes: paths.map((path) => ({ op: 'append', path, content: 'more' })) });
  const cases = [
    ['move', { from: 'garden/beds/b.md', to: 'garden/beds/d.md' }, 'garden', { from: 'garden/a.md', to: 'garden/e.md' }],
    ['daily', { content: 'rain' }, 'garden/days', { content: 'sun' }],
    ['batch', append('garden/c.md', 'garden/beds/d.md'), 'garden', append('garden/e.md')],
  ];
  for (const [action, input, suggested, next] of cases) {
    await ask(action, input);
    await press(page, 'Approve for a while…');
    const form = dialog(page, 'Approve for a while');
    await tick(form, 'Only in one folder');
    const folder = form.getByRole('textbox', { name: 'Folder' });
    assert.equal(await folder.inputValue(), suggested);
    await folder.fill('garden/beds');
    await press(form, 'Approve');
    await sees(form, 'which is not in that folder');
    await folder.fill(suggested);
    await finish(form, 'Approve');
    await sees(page, 'Nothing is waiting');
    await change(action, next);
  }
  assert.equal(gateway.read('vault/garden/c.md'), '[[d]]\nmore\n');
  await ask('move', { from: 'garden/e.md', to: 'e.md' });
  await ask('batch', append('garden/e.md', 'other.md'));
});

test('nothing says that an approval for a while covers a card that always asks', async (t) => {
  const { gateway, owner, open, ask } = await asking(t, { 'old/secret.md': 's\n', 'old/a.md': 'a\n', 'b.md': 'b\n' });
  await owner.post('/sources/obsidian/reconfigure', { route: { exclude: ['old/secret.md'] } });
  const always = await ask('move', { from: 'old', to: 'new' });
  const page = await open('approvals');
  await page.getByRole('button', exactly('Approve once')).waitFor();
  assert.equal(await page.getByRole('button', { name: 'Approve for a while' }).count(), 0);

  await ask('move', { from: 'b.md', to: 'c.md' });
  await tickable(page, 2);
  await tick(page, 'Tick all');
  await press(page, 'For a while…');
  await sees(dialog(page, 'for a while'), 'Approved only this once');
  await checkAccess(page);
  await finish(dialog(page, 'for a while'), 'Cancel');
  await card(page, /old/).getByRole('checkbox').uncheck();
  await until('one tick', () => page.getByRole('button', exactly('Approve 1')).count());
  await press(page, 'For a while…');
  await sees(dialog(page, 'for a while'), 'This approves no other waiting request.');
  await sees(dialog(page, 'for a while'), 'It still asks for a change that');
  await finish(dialog(page, 'for a while'), 'Approve');
  assert.deepEqual(await waitingIds(owner), [always]);

  await owner.post(`/pending/${always}`, { action: 'approve', trustWindow: { kind: '1h' }, wait: 60 });
  assert.equal(gateway.read('vault/new/a.md'), 'a\n');
  await ask('move', { from: 'new', to: 'newer' });
});
