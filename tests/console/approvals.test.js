'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { dialog, finish, press, sees } = require('./manage.js');
const { WRITE, card, lines, nothingWaits, writer } = require('./requests.js');
const { MARKUP, checkAccess, tabTo, until } = require('./rig.js');

test('a write arrives with its diff, and one click runs exactly that call', async (t) => {
  const { gateway, page, write } = await writer(t);
  await nothingWaits(page);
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
  await sees(shown, 'Done.');
  assert.equal(gateway.read('workspace/plan.md'), content);
  await nothingWaits(page);
  assert.equal((await write('plan.md', content)).stored, true);
  assert.equal((await write('plan.md', content)).error.code, 'approval_required');
});

test('the keyboard alone denies with a reason, which the agent reads, and then approves', async (t) => {
  const { gateway, page, agent, write } = await writer(t);
  const { error } = await write('a.md');
  await write('b.md');
  await tabTo(page, card(page, 'a.md').getByRole('button', { name: 'Full card' }));
  await page.keyboard.press('Enter');
  await tabTo(page, card(page, 'a.md').getByRole('button', { name: 'Deny' }));
  await page.keyboard.press('Enter');
  await sees(page.getByRole('dialog'), 'Create a.md');
  await page.keyboard.type('Put it in drafts');
  await checkAccess(page);
  await page.keyboard.press('Enter');
  const status = await agent.get(`/grants/status?pendingId=${error.pendingId}&wait=60`);
  assert.deepEqual([status.state, status.reason], ['denied', 'Put it in drafts']);
  assert.equal(fs.existsSync(gateway.path('workspace/a.md')), false);

  await card(page, 'b.md').and(page.locator(':focus')).waitFor();
  await tabTo(page, page.getByRole('button', { name: 'Approve once', disabled: false }));
  await page.keyboard.press('Enter');
  await nothingWaits(page);
  assert.equal(gateway.read('workspace/b.md'), 'new\n');
});

test('a window can be limited to a folder that holds the request', async (t) => {
  const { owner, page, write } = await writer(t);
  await write('drafts/june/a.md');
  await press(page, 'Approve for a while…');
  const asked = dialog(page, 'Approve for a while');
  await sees(asked, 'Create drafts/june/a.md');
  await asked.getByLabel('How long').selectOption('For 7 days');
  await asked.getByLabel('Only in one folder').check();
  const folder = asked.getByLabel('Folder', { exact: true });
  assert.equal(await folder.inputValue(), 'drafts/june');
  for (const [wrong, why] of [['/', 'Name the folder'], ['draft', 'not in that folder'], ['drafts/june/a.md', 'drafts/june/a.md is a file']]) {
    await folder.fill(wrong);
    await press(asked, 'Approve');
    await asked.getByRole('alert').getByText(why).waitFor();
  }
  await checkAccess(page);
  await page.setViewportSize({ width: 300, height: 300 });
  await folder.press('Enter');
  await until('the error to be on the screen', async () => {
    const box = await asked.getByRole('alert').boundingBox();
    return box && box.y + box.height <= 300;
  });
  await folder.fill('drafts/');
  await finish(asked, 'Approve');

  const grant = (await owner.get('/grants')).grants.find(({ capabilityId }) => capabilityId === WRITE);
  assert.equal(grant.trustWindow.kind, '7d');
  assert.equal((await write('drafts/other.md')).ok, true);
  assert.equal((await write('outside.md')).error.code, 'approval_required');
});

test('a window says that it covers every shortcut, and offers no folder for a call without a path', async (t) => {
  const { page, agent } = await writer(t);
  await agent.call('shortcuts.run', { name: 'Lights' });
  await press(page, 'Approve for a while…');
  await sees(page.getByRole('dialog'), 'every shortcut');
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

test('a reason being typed outlives a new obstacle, and a window’s dialog does not', async (t) => {
  const { owner, page, agent, ask } = await writer(t);
  const id = await ask('a.md');
  async function block() {
    await owner.post('/pause');
    await page.locator('article').getByText('Paused.', { exact: true }).waitFor();
  }
  await press(page, 'Approve for a while…');
  await page.getByRole('dialog').waitFor();
  await block();
  await page.getByRole('dialog').waitFor({ state: 'hidden' });

  await owner.post('/resume');
  await page.getByRole('button', { name: 'Approve once', disabled: false }).waitFor();
  await press(page, 'Deny…');
  await page.getByLabel('Reason').fill('Leave it');
  await block();
  await finish(page.getByRole('dialog'), 'Deny');
  await owner.post('/resume');
  assert.equal((await agent.get(`/grants/status?pendingId=${id}&wait=60`)).reason, 'Leave it');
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
  await nothingWaits(page);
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
  await page.getByRole('button', { name: 'Try again' }).waitFor();
  await page.locator('.notice code').getByText('folder', { exact: true }).waitFor();
  await page.getByText('the content', { exact: true }).waitFor();
  gateway.write('workspace/a`b/file', '');
  await write('a`b');
  await page.locator('.notice').getByText('a`b').waitFor();
  await checkAccess(page);
});

const ORDINARY = '👩‍💻 ❤️ é 1\uFE0F\u20E3 ☺\uFE0E می\u200Cخواهم 葛\u{E0100} 🏴\u{E0067}\u{E0062}\u{E0077}\u{E006C}\u{E0073}\u{E007F}';

test('markup stays text, and invisible characters are shown', async (t) => {
  const { gateway, page, agent, write } = await writer(t);
  gateway.write(`workspace/${MARKUP}.md`, `${MARKUP} old\r`);
  await write(`${MARKUP}.md`, `${MARKUP}\npay\u202Eevil\u200B\u{E0041}\n${ORDINARY}\na\u200Db ❤\uFE0F\uFE0F\n`, `${MARKUP}\u2066`);
  await agent.call('shortcuts.run', { name: MARKUP, input: MARKUP }, MARKUP);
  await card(page, 'shortcut').getByRole('heading', { name: MARKUP }).waitFor();
  const shown = card(page, `Replace ${MARKUP}.md`);
  await shown.getByText('has invisible or direction-changing characters').waitFor();
  assert.deepEqual(await lines(shown, 'removed'), [`${MARKUP} oldCR`]);
  assert.deepEqual(await lines(shown, 'added'), [MARKUP, 'payU+202EevilU+200B U+E0041', ORDINARY, 'aU+200Db ❤\uFE0FU+FE0F']);
  await press(shown, 'Full card');
  assert.equal(await shown.getByRole('blockquote').textContent(), `${MARKUP}U+2066`);
  await shown.getByText('Exact input').click();
  await shown.getByRole('term').getByText('content').waitFor();
  assert.doesNotMatch(await page.locator('main').textContent(), /[\u202E\u200B\u2066]/);
  await checkAccess(page);
});

test('no card moves under the pointer when others arrive, change or leave', async (t) => {
  const { gateway, owner, page, ask } = await writer(t, { browser: { viewport: { width: 1200, height: 2000 } } });
  await page.clock.install();
  await page.reload();
  const leaves = await ask('leaves.md');
  await ask('changes.md');
  const codex = await gateway.agent('codex', [WRITE]);
  await codex.call(WRITE, { path: 'mine.md', content: 'new\n' });
  const mine = card(page, 'mine.md').getByRole('button', { name: 'Approve once' });
  await mine.hover();
  const place = await mine.boundingBox();

  await ask('above.md');
  await codex.call(WRITE, { path: 'below.md', content: 'new\n' });
  gateway.write('workspace/changes.md', 'a\nb\nc\n');
  await owner.post('/previews', {});
  await owner.post(`/pending/${leaves}`, { action: 'deny' });
  for (const name of ['above.md', 'below.md']) await card(page, name).waitFor();
  await sees(page, 'The target changed');
  await page.getByText('Denied', { exact: true }).waitFor();
  await page.clock.runFor(10_000);
  const { x, y } = await mine.boundingBox();
  assert.ok(Math.hypot(x - place.x, y - place.y) <= 1, `it moved from ${place.y} to ${y}`);

  await page.mouse.move(5, 5);
  await until('the denied card to leave', async () => (await page.getByRole('article').count()) === 4);
});

test('a request that is revised after its preview must be reviewed again', async (t) => {
  const { owner, context, page, write } = await writer(t);
  await write('a.md');
  await card(page, 'Create a.md').waitFor();
  // The gateway never replaces a preview, so its replies are edited.
  await context.route('**/api/pending{?*,/*}', async (route) => {
    const text = await (await route.fetch()).text();
    await route.fulfill({ body: text.replace(/"revision":\d+/g, '"revision":99').replace('Create a.md', 'Replace a.md') });
  });
  await owner.post('/exposure/shortcuts.run', { enabled: false });
  await sees(page, 'What this would do has changed');
  assert.equal(await page.getByRole('button', { name: 'Approve once' }).count(), 0);
  await card(page, 'Create a.md').waitFor();
  await checkAccess(page);

  await press(page, 'Review again');
  await press(card(page, 'Replace a.md'), 'Approve once');
  await page.getByRole('article').getByRole('alert').waitFor();
  assert.equal((await owner.get('/pending')).pending.length, 1);
  await context.unrouteAll({ behavior: 'ignoreErrors' });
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
  await press(shown, 'Full card');
  await press(shown, 'Show more');
  await shown.getByText('this is line 529 of it').waitFor();
  await shown.getByText('Exact input').click();
  await shown.getByText('49,970 more lines not shown').waitFor();
});
