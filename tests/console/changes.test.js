'use strict';
// The Changes view, and the ways to it.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { addEditor, editor } = require('./editing.js');
const { eventsOf, lock, startLocked, unlock } = require('./locked.js');
const { dialog, exactly, finish, gone, press, sees } = require('./manage.js');
const { card, lines } = require('./requests.js');
const { MARKUP, checkAccess, start, tabTo, until } = require('./rig.js');

const PLAN = '# Plan\n\nWater daily.\n\nSow basil.\n';
const WEEKLY = { path: 'plan.md', old: 'daily', new: 'weekly' };

/** A vault with a plan, which `claude` may edit without asking. */
async function withVault(t, begin = start) {
  const rig = await begin(t);
  rig.gateway.write('vault/plan.md', PLAN);
  await addEditor(rig);
  return { ...rig, ...(await editor(rig, 'claude')), plan: () => rig.gateway.read('vault/plan.md') };
}

const row = (page, name) => page.getByRole('article', { name });
const titles = (page) => page.locator('article h2').allInnerTexts();
const hasRows = (page, count) => until(`${count} rows`, async () => (await page.getByRole('article').count()) === count);
const unfold = (within) => within.getByRole('button', { expanded: false }).first().click();

test('a change arrives live, shows its diff when opened, and is undone and redone', async (t) => {
  const { open, change, plan } = await withVault(t);
  const page = await open('changes');
  const asked = [];
  page.on('request', (request) => request.url().includes('/change?') && asked.push(request.url()));
  await sees(page, 'No changes yet');
  await checkAccess(page);

  await change('edit', WEEKLY);
  const edit = row(page, /^Edit plan\.md/);
  await sees(edit, 'just now · claude · Obsidian vault editing');
  await sees(edit, '1 file: plan.md');
  assert.deepEqual(asked, []);
  await unfold(edit);
  await sees(edit, 'Water weekly.');
  assert.deepEqual([await lines(edit, 'removed'), await lines(edit, 'added')], [['Water daily.'], ['Water weekly.']]);

  await tabTo(page, edit.getByRole('button', exactly('Undo')));
  await page.keyboard.press('Enter');
  await sees(page, /^Undone: Edit plan\.md/);
  await sees(edit, /^Undone$/);
  assert.equal(plan(), PLAN);
  assert.ok(await edit.evaluate((element) => element.matches(':focus')));
  await sees(row(page, /^Undo: /), 'You ·');
  await checkAccess(page);

  await press(row(page, /^Undo: /), 'Redo');
  await sees(row(page, /^Undo: /), /^Redone$/);
  assert.match(plan(), /weekly/);
  await edit.getByRole('button', exactly('Undo')).waitFor();
  await row(page, /^Redo: /).getByRole('button', exactly('Undo')).waitFor();
  assert.deepEqual((await titles(page)).map((title) => title.split(' ')[0]), ['Redo:', 'Undo:', 'Edit']);
});

test('a conflict changes nothing and shows both versions, and names and notes stay text', async (t) => {
  const { gateway, open, change } = await withVault(t);
  const [first, second] = [`${MARKUP}.md`, `moved ${MARKUP}.md`];
  gateway.write(`vault/${first}`, `old ${MARKUP}\n`);
  await change('batch', { changes: [{ op: 'edit', path: first, old: 'old', new: 'theirs\u202e' }, { op: 'edit', ...WEEKLY }] });
  await change('create', { path: 'idea.md', content: MARKUP });
  await change('move', { from: 'idea.md', to: second });
  gateway.write(`vault/${first}`, `mine ${MARKUP}\n`);
  const page = await open('changes');
  await unfold(row(page, /^Move/));
  await sees(row(page, /^Move/).getByRole('listitem'), `idea.md to ${second}`);
  const batch = row(page, 'Make 2 changes');
  await unfold(batch);
  await sees(batch, `theirsU+202E ${MARKUP}`);

  await press(batch, 'Undo');
  const conflict = dialog(page, '1 change was not taken back');
  await sees(conflict, 'Nothing of this change was taken back');
  await sees(conflict, `${first}: The same part of it has been changed since.`);
  assert.deepEqual(await conflict.locator('.versions .words').allTextContents(), [`old ${MARKUP}`, `mine ${MARKUP}`]);
  assert.match(gateway.read('vault/plan.md'), /weekly/);
  assert.equal(gateway.read(`vault/${first}`), `mine ${MARKUP}\n`);
  await checkAccess(page);
  await finish(conflict, 'Close');
  await checkAccess(page);
});

test('an agent’s last hour is undone while paused, and is one row however many pages it fills', async (t) => {
  const rig = await withVault(t);
  const { gateway, owner, open, change } = rig;
  for (let n = 0; n < 30; n++) await change('create', { path: `${n}.md`, content: 'new\n' });
  await (await editor(rig, 'codex')).change('edit', WEEKLY);
  const notes = () => fs.readdirSync(gateway.path('vault')).length;
  await owner.post('/pause');
  const page = await open('changes');
  await hasRows(page, 25);
  assert.equal(await page.getByRole('button', { name: 'last hour' }).count(), 0);
  await press(page, 'Older');
  await sees(page, 'Page 2');
  assert.deepEqual(await titles(page), [5, 4, 3, 2, 1, 0].map((n) => `Create ${n}.md`));

  await page.getByRole('combobox', exactly('Agent')).selectOption('codex');
  await hasRows(page, 1);
  await page.getByRole('combobox', exactly('Agent')).selectOption('claude');
  await page.reload();
  await press(page, 'Undo its last hour…');
  await checkAccess(page);
  await finish(dialog(page, 'Undo the last hour of claude?'), 'Undo');
  await sees(page, 'Undone: 30 changes');
  assert.deepEqual([notes(), /weekly/.test(rig.plan())], [1, true]);

  await page.getByRole('combobox', exactly('Agent')).selectOption('');
  const all = row(page, 'Undo of 30 changes');
  await sees(all, '30 files');
  await unfold(all);
  await press(all, 'Undo: Create 7.md');
  await sees(all, /^Removed$/);
  await checkAccess(page);
  await press(page, 'Older');
  await sees(page, 'Page 2');
  assert.match((await titles(page))[0], /^Edit plan\.md/);
  await press(page, 'Newer');
  await press(all, 'Redo');
  await sees(page, 'Redone: 30 changes');
  assert.equal(notes(), 31);
});

test('an hour’s undo says which changes it left, also with editing switched off', async (t) => {
  const { gateway, owner, open, change } = await withVault(t);
  await change('edit', WEEKLY);
  await change('create', { path: 'idea.md', content: 'new\n' });
  gateway.write('vault/plan.md', PLAN.replace('daily', 'never'));
  await owner.post('/sources/obsidian-edit/disable');
  const page = await open('changes?agentId=claude');
  await press(page, 'Undo its last hour…');
  await press(dialog(page, 'Undo the last hour'), 'Undo');
  const left = dialog(page, '1 change was not taken back');
  await sees(left, '1 other change was taken back.');
  await sees(left, 'Water never.');
  await finish(left, 'Close');
  await press(page.getByRole('status'), 'Redo');
  await sees(page, 'Redone: Create idea.md');
  assert.equal(gateway.read('vault/idea.md'), 'new\n');
});

test('a run is undone file by file, and a source that could not list is named', async (t) => {
  const { context, open } = await start(t);
  const file = (path) => ({ path, change: 'modified', to: null, isUndone: false, diff: `--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n-old\n+new\n`, note: null });
  const files = [file('a.js'), { ...file('logo.png'), diff: null, note: 'The file is binary, so there is no diff.' }, file(MARKUP)];
  const run = { source: 'codex', at: new Date().toISOString(), key: 'k', auditId: 'evt_1', agentId: 'claude', action: 'run', summary: 'Fix the tests', fileCount: 3, isRun: true, isUndone: false };
  const listed = () => ({ ...run, files: files.slice(0, 1) });
  const unavailable = [{ source: 'workspace', message: MARKUP }];
  const sent = [];
  await context.route('**/api/changes?*', (route) => route.fulfill({ json: { changes: [listed()], next: null, unavailable } }));
  await context.route('**/api/sources/codex/change?*', (route) => route.fulfill({ json: { ...run, files } }));
  await context.route('**/api/undo', (route) => {
    const selection = route.request().postDataJSON();
    const chosen = files.find(({ path }) => path === selection.files[0]);
    sent.push(selection);
    chosen.isUndone = chosen.diff !== null;
    const outcome = chosen.isUndone ? { status: 'undone' } : { status: 'failed', message: 'The disk is full.' };
    return route.fulfill({ json: { ok: chosen.isUndone, auditId: chosen.isUndone ? 'evt_2' : null, unavailable: [], results: [{ change: listed(), file: chosen.path, ...outcome }] } });
  });
  const page = await open('changes');
  await sees(page, `Workspace could not list its changes. ${MARKUP}`);
  const shown = row(page, 'Fix the tests');
  await sees(shown, '3 files: a.js and more');
  await unfold(shown);
  await sees(shown, 'may include your own edits');
  await sees(shown, 'The file is binary');
  assert.equal(await shown.getByRole('button', exactly('Undo')).count(), 0);

  await press(shown, `Undo ${MARKUP}`);
  await sees(shown.getByRole('listitem').last(), /^Undone$/);
  assert.deepEqual(sent, [{ auditId: 'evt_1', files: [MARKUP] }]);
  await press(shown, 'Undo a.js');
  await sees(shown, 'Partly undone');
  await checkAccess(page);
  await press(shown, 'Undo logo.png');
  await sees(dialog(page, 'not taken back'), 'The disk is full.');
});

test('a locked tab asks for no changes, and forgets those it showed', async (t) => {
  const { owner, open, change, plan } = await withVault(t, startLocked);
  await change('edit', WEEKLY);
  const page = await open('changes');
  await sees(page, 'Unlock to see changes');
  await checkAccess(page);
  await press(page.getByRole('main'), 'Unlock');
  await unlock(page, 'see what changed');
  await unfold(row(page, /^Edit/));
  await sees(page, 'Water weekly.');
  await press(row(page, /^Edit/), 'Undo');
  await sees(page, /^Undone: /);
  assert.equal(plan(), PLAN);
  assert.deepEqual(await eventsOf(owner, 'auth.refused'), []);

  await lock(page);
  await sees(page, 'Unlock to see changes');
  assert.doesNotMatch(await page.getByRole('main').textContent(), /plan\.md|weekly/);
});

test('an approved card and the rows of Activity lead to their changes', async (t) => {
  const rig = await withVault(t);
  const { open, call, change } = rig;
  await change('create', { path: 'idea.md', content: 'new\n' });
  await call('create', { path: 'idea.md', content: 'again\n' });
  await call('edit', { path: 'plan.md', old: 'hourly', new: 'weekly' });
  await (await editor(rig, 'codex', { standing: false })).ask('edit', WEEKLY);
  // While another waits, a decided card stays under the pointer.
  await (await editor(rig, 'gemini', { standing: false })).ask('delete', { path: 'idea.md' });
  const page = await open('approvals');
  await press(card(page, 'plan.md'), 'Approve once');
  await sees(page, 'You can undo what you approved under Changes.');
  await card(page, 'plan.md').getByRole('link', exactly('See it in Changes')).click();
  await sees(page.locator('.change'), 'Water weekly.');
  await hasRows(page, 1);
  await press(row(page, /^Edit/), 'Undo');
  await sees(page, /^Undone: /);
  await page.getByRole('link', exactly('Show all changes')).click();
  await hasRows(page, 3);

  const activity = await open('activity?show=all');
  for (const text of ['Undo started', 'The text to replace was not found', 'Something already has that name']) await sees(activity, text);
  await activity.getByRole('row').filter({ hasText: '1 change taken back' }).click();
  await activity.getByRole('link', exactly('See it in Changes')).click();
  await sees(row(activity, /^Undo: Edit/), 'Water daily.');
  await activity.goBack();
  await press(activity.getByRole('dialog'), 'Close');
  await gone(activity.getByRole('dialog'));
  await activity.getByRole('row').filter({ hasText: /Create idea\.md.*Done/ }).click();
  await sees(activity.getByRole('dialog'), '1 file');
  await checkAccess(activity);
  await activity.getByRole('link', exactly('See it in Changes')).click();
  await gone(activity.getByRole('dialog'));
  await sees(row(activity, 'Create idea.md'), /^Created$/);
  await sees(await open('changes?auditId=evt_0'), 'This change is not kept');
});
