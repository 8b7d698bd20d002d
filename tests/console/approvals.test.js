'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { MARKUP, checkAccess, start, tabTo, until } = require('./rig.js');

const WRITE = 'workspace.write';

async function writer(t, options) {
  const rig = await start(t, options);
  const agent = await rig.gateway.agent('claude', [WRITE, 'shortcuts.run', 'apple-notes.notes.create']);
  const write = (path, content = 'new\n', purpose = undefined) => agent.call(WRITE, { path, content }, purpose);
  return { ...rig, agent, write, page: await rig.open('approvals') };
}

const card = (page, name) => page.getByRole('article', { name });
const press = (within, name) => within.getByRole('button', { name, exact: true }).click();
const lines = (within, kind) => within.locator(`.line.${kind} .words`).allTextContents();

test('a write arrives with its diff, and one click lets exactly that call through', async (t) => {
  const { gateway, page, write } = await writer(t);
  await page.getByText('Nothing is waiting').waitFor();
  await checkAccess(page);
  gateway.write('workspace/plan.md', 'keep\nold\n-- a/x\n');
  const content = 'keep\nnew\n++ b/x\n';
  await write('plan.md', content, 'Update the plan');

  const shown = card(page, 'Replace plan.md');
  await shown.getByRole('figure', { name: 'own words' }).getByText('Update the plan').waitFor();
  await shown.getByText('claude asks').waitFor();
  assert.deepEqual(await lines(shown, 'removed'), ['old', '-- a/x']);
  assert.deepEqual(await lines(shown, 'added'), ['new', '++ b/x']);
  await checkAccess(page);

  await press(shown, 'Approve once');
  await page.getByText('Nothing is waiting').waitFor();
  assert.equal((await write('plan.md', content)).ok, true);
  assert.equal(gateway.read('workspace/plan.md'), content);
  assert.equal((await write('plan.md', content)).error.code, 'approval_required');
});

test('the keyboard alone denies with a reason, which the agent reads, and then approves', async (t) => {
  const { gateway, page, agent, write } = await writer(t);
  const { error } = await write('a.md');
  await write('b.md');
  await tabTo(page, card(page, 'a.md').getByRole('button', { name: 'Deny' }));
  await page.keyboard.press('Enter');
  await page.getByRole('dialog').waitFor();
  await page.keyboard.type('Put it in drafts');
  await checkAccess(page);
  await page.keyboard.press('Enter');
  const status = await agent.get(`/grants/status?pendingId=${error.pendingId}&wait=60`);
  assert.deepEqual([status.state, status.reason], ['denied', 'Put it in drafts']);
  assert.equal(fs.existsSync(gateway.path('workspace/a.md')), false);

  await card(page, 'b.md').and(page.locator(':focus')).waitFor();
  await tabTo(page, page.getByRole('button', { name: 'Approve once', disabled: false }));
  await page.keyboard.press('Enter');
  await page.getByText('Nothing is waiting').waitFor();
  assert.equal((await write('b.md')).ok, true);
});

test('a window can be limited to a folder that holds the request', async (t) => {
  const { owner, page, write } = await writer(t);
  await write('drafts/june/a.md');
  await press(page, 'Approve for a while…');
  const dialog = page.getByRole('dialog');
  await dialog.getByLabel('How long').selectOption('For 7 days');
  await dialog.getByLabel('Only in one folder').check();
  const folder = dialog.getByLabel('Folder', { exact: true });
  assert.equal(await folder.inputValue(), 'drafts/june');
  for (const [wrong, why] of [['/', 'Name the folder'], ['draft', 'not in that folder']]) {
    await folder.fill(wrong);
    await press(dialog, 'Approve');
    await dialog.getByRole('alert').getByText(why).waitFor();
  }
  await checkAccess(page);
  await folder.fill('drafts/');
  await press(dialog, 'Approve');
  await dialog.waitFor({ state: 'hidden' });

  const grant = (await owner.get('/grants')).grants.find(({ capabilityId }) => capabilityId === WRITE);
  assert.equal(grant.trustWindow.kind, '7d');
  assert.equal((await write('drafts/other.md')).ok, true);
  assert.equal((await write('outside.md')).error.code, 'approval_required');
});

test('a window offers no folder for a call without a path', async (t) => {
  const { page, agent } = await writer(t);
  await agent.call('shortcuts.run', { name: 'Lights' });
  await press(page, 'Approve for a while…');
  await page.getByLabel('How long').waitFor();
  assert.equal(await page.getByLabel('Only in one folder').count(), 0);
});

test('an agent’s own limit never reads narrower than it is, and long numbers keep their digits', async (t) => {
  const { page, agent } = await writer(t);
  const ask = (constraint) => agent.put('/grants', JSON.stringify({ grants: { [WRITE]: { decision: 'allow', constraint } } }).replace('"LONG"', '9007199254740993'));
  const limits = () => page.locator('dt:text-is("Its own limit") + dd').allTextContents();
  await ask({ pathPrefix: { field: 'content', allow: ['drafts'] } });
  await ask({ pathPrefix: { field: 'path', allow: ['drafts', './'] } });
  await ask({ pathPrefix: { field: 'path', allow: ['drafts'] }, allow: { field: 'content', values: ['LONG'] } });
  await page.getByRole('article').nth(2).waitFor();
  assert.deepEqual((await limits()).sort(), ['Only in drafts, and where content is 9007199254740993', 'Only where content is a path in "drafts"']);
});

test('a reason being typed outlives a change of the request, and a window’s dialog does not', async (t) => {
  const { gateway, page, agent, write } = await writer(t);
  const { error } = await write('a.md');
  async function change(content) {
    gateway.write('workspace/a.md', content);
    await write('a.md');
    await page.getByText('What this would do has changed').waitFor();
  }
  await press(page, 'Approve for a while…');
  await page.getByRole('dialog').waitFor();
  await change('one');
  await page.getByRole('dialog').waitFor({ state: 'hidden' });

  await press(page, 'Review again');
  await card(page, 'Replace a.md').waitFor();
  await press(page, 'Deny…');
  await page.getByLabel('Reason').fill('Leave it');
  await change('two');
  await press(page.getByRole('dialog'), 'Deny');
  assert.equal((await agent.get(`/grants/status?pendingId=${error.pendingId}&wait=60`)).reason, 'Leave it');
});

test('the second half of a double click does not approve what the first uncovered', async (t) => {
  const { owner, page, write } = await writer(t);
  await write('a.md');
  await press(page, 'Deny…');
  await press(page, 'Cancel');
  const approve = page.getByRole('button', { name: 'Approve once', disabled: false });
  await approve.hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  assert.equal(await approve.getAttribute('aria-busy'), null);
  assert.equal((await owner.get('/pending')).pending.length, 1);
  await approve.dblclick();
  await page.getByText('Nothing is waiting').waitFor();
});

test('a request shows each thing that it asks for, and warns of those with no input or preview', async (t) => {
  const { gateway, page, agent, write } = await writer(t);
  const constraint = { pathPrefix: { field: 'path', allow: [MARKUP] } };
  const note = { decision: 'allow', input: { title: 'Note', body: MARKUP } };
  await agent.put('/grants', { grants: { [WRITE]: { decision: 'allow', constraint }, 'apple-notes.notes.create': note } });
  const ask = (id) => page.locator('.ask', { hasText: id });
  await ask(WRITE).getByText('it may send anything').waitFor();
  await ask(WRITE).getByText(MARKUP).waitFor();
  await ask('apple-notes').locator('.line').getByText(MARKUP).waitFor();
  assert.equal(await page.getByText('it may send anything').count(), 1);

  gateway.write('workspace/folder/file', '');
  await write('folder', 'the content');
  await page.getByText('Plexus could not preview this').waitFor();
  await page.locator('.notice code').getByText('folder', { exact: true }).waitFor();
  await page.getByText('the content', { exact: true }).waitFor();
  gateway.write('workspace/a`b/file', '');
  await write('a`b');
  await page.locator('.notice').getByText('a`b').waitFor();
  await checkAccess(page);
});

test('markup stays text, and invisible characters are shown', async (t) => {
  const { gateway, page, agent, write } = await writer(t);
  gateway.write(`workspace/${MARKUP}.md`, `${MARKUP} old\r`);
  await write(`${MARKUP}.md`, `${MARKUP}\npay\u202Eevil\u200B\u{E0041}\n👩‍💻 ❤️ é\n`, `${MARKUP}\u2066`);
  await agent.call('shortcuts.run', { name: MARKUP, input: MARKUP }, MARKUP);
  const shown = card(page, `Replace ${MARKUP}.md`);
  await shown.getByText('has invisible or direction-changing characters').waitFor();
  assert.deepEqual(await lines(shown, 'removed'), [`${MARKUP} oldCR`]);
  assert.deepEqual(await lines(shown, 'added'), [MARKUP, 'payU+202EevilU+200B U+E0041', '👩‍💻 ❤️ é']);
  assert.equal(await shown.getByRole('blockquote').textContent(), `${MARKUP}U+2066`);
  await card(page, 'shortcut').getByRole('heading', { name: MARKUP }).waitFor();
  await shown.getByText('Exact input').click();
  await shown.getByRole('term').getByText('content').waitFor();
  assert.doesNotMatch(await page.locator('main').textContent(), /[\u202E\u200B\u2066]/);
  await checkAccess(page);
});

test('no card moves under the pointer when others arrive, change or leave', async (t) => {
  const { gateway, owner, page, write } = await writer(t, { browser: { viewport: { width: 1200, height: 2000 } } });
  await page.clock.install();
  await page.reload();
  const { error } = await write('leaves.md');
  await write('changes.md');
  await write('mine.md');
  const mine = card(page, 'mine.md').getByRole('button', { name: 'Approve once' });
  await mine.hover();
  const place = await mine.boundingBox();

  await write('arrives.md');
  gateway.write('workspace/changes.md', 'a\nb\nc\n');
  await write('changes.md');
  await owner.post(`/pending/${error.pendingId}`, { action: 'deny' });
  await card(page, 'arrives.md').waitFor();
  await page.getByText('What this would do has changed').waitFor();
  await page.getByText('Denied', { exact: true }).waitFor();
  await page.clock.runFor(10_000);
  assert.deepEqual(await mine.boundingBox(), place);

  await page.mouse.move(5, 5);
  await until('the denied card to leave', async () => (await page.getByRole('article').count()) === 3);
});

test('a request that changed cannot be approved unseen, even if the page missed the change', async (t) => {
  const { gateway, owner, context, page, write } = await writer(t);
  await write('a.md');
  await card(page, 'Create a.md').waitFor();
  await context.route('**/pending?brief=true', (route) => route.abort());
  gateway.write('workspace/a.md', 'precious\n');
  await write('a.md');
  await owner.get('/pending');

  await press(page, 'Approve once');
  await page.getByText('What this would do has changed').waitFor();
  assert.equal((await owner.get('/pending')).pending.length, 1);
  await checkAccess(page);
  await press(page, 'Review again');
  await card(page, 'Replace a.md').getByText('precious').waitFor();
  await press(page, 'Approve once');
  await page.getByText('Nothing is waiting').waitFor();
  assert.equal((await write('a.md')).ok, true);
});

test('a click meant for what was there before does not approve', async (t) => {
  const { owner, page, write } = await writer(t);
  await page.evaluate(`new MutationObserver((_, observer) => {
    const approve = document.querySelector('article .primary');
    if (approve) { observer.disconnect(); approve.click(); globalThis.acted = approve.ariaBusy; }
  }).observe(document.body, { childList: true, subtree: true })`);
  await write('a.md');
  await page.getByRole('button', { name: 'Approve once', disabled: false }).waitFor();
  assert.equal(await page.evaluate('globalThis.acted'), null);
  assert.equal((await owner.get('/pending')).pending.length, 1);
});

test('a megabyte is drawn a portion at a time, and says how much is left', async (t) => {
  const { page, write } = await writer(t);
  await write('lines.md', Array.from({ length: 50_000 }, (_, n) => `this is line ${n} of it\n`).join(''));
  await write('one-line.md', 'a\u200B'.repeat(250_000));
  const shown = card(page, 'lines.md');
  await shown.getByText('The diff is cut').waitFor();
  await shown.getByText('1.2 MiB', { exact: true }).waitFor();
  await card(page, 'one-line.md').getByText('more lines not shown').waitFor();
  assert.ok((await page.locator('main *').count()) < 2500);
  await press(shown, 'Show more');
  await shown.getByText('this is line 529 of it').waitFor();
  await shown.getByText('Exact input').click();
  await shown.getByText('49,970 more lines not shown').waitFor();
});
