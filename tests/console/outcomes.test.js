'use strict';
// What a card says before a decision that cannot hold, and after any decision.

const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { test } = require('node:test');
const { BINARY } = require('./gateway.js');
const { dialog, finish, gone, press, sees } = require('./manage.js');
const { WRITE, card, lines, nothingWaits, suspendWorker, waitingIds, writer } = require('./requests.js');
const { checkAccess, start, until } = require('./rig.js');

const approveButton = (within, state) => within.getByRole('button', { name: 'Approve once', ...state });
const result = (within, text) => within.getByRole('status').getByText(text).waitFor();
const comeBack = (page) => page.evaluate("dispatchEvent(new Event('focus'))");

/** Runs the binary until the test ends. `output` is what it has printed so far. */
function run(t, args, env) {
  const child = spawn(BINARY, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const running = { child, output: '', exited: once(child, 'exit') };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (running.output += text));
  t.after(() => child.kill('SIGINT') && running.exited);
  return running;
}

test('the demo’s link and one click on Approve change the file, and its terminal says so', async (t) => {
  const { gateway, context, allow } = await start(t);
  const demo = run(t, ['demo'], { PATH: process.env.PATH, HOME: gateway.path('home') });
  await until('the tour', () => demo.output.includes('Ctrl-C'));
  const [link] = demo.output.match(/http:\S+#code=\S+/);
  const file = `${demo.output.match(/\/\S*plexus-demo-\w+/)[0]}/workspace/shopping.md`;
  const tour = demo.output;
  allow(new URL(link).origin);

  const page = await context.newPage();
  await page.goto(link);
  await press(card(page, 'shopping.md'), 'Approve once');
  await result(page, 'Done');
  assert.match(fs.readFileSync(file, 'utf8'), /six tomato stakes/);
  await until('the terminal to name the file', () => demo.output.slice(tour.length).includes('shopping.md'));
});

test('a card says whether its agent waits, and that it withdrew the call', async (t) => {
  const { gateway, owner, page, agent, ask } = await writer(t);
  const id = await ask('a.md');
  await sees(page, 'The agent is not waiting right now. Approving still runs this at once.');
  const status = agent.get(`/grants/status?pendingId=${id}&wait=60`);
  await sees(page, 'The agent is waiting for your answer.');
  await press(page, 'Approve once');
  await status;
  await nothingWaits(page);

  const env = { PATH: process.env.PATH, HOME: gateway.path('home'), PLEXUS_GATEWAY: gateway.url };
  const { code } = await owner.post('/agents/connect', { agentId: 'codex', capabilities: [WRITE] });
  await run(t, ['enroll', code], env).exited;
  const call = run(t, [WRITE, 'b.md', 'text', '--wait', '60'], env);
  await sees(card(page, 'b.md'), 'The agent is waiting for your answer.');
  call.child.kill('SIGINT');
  await result(page, 'Withdrawn');
});

test('a late preview arrives on its card, which cannot be approved before', async (t) => {
  const { gateway, owner, page, ask } = await writer(t);
  gateway.write('workspace/a.md', 'old\n');
  await owner.post(`/pending/${await ask('first.md')}`, { action: 'deny' });
  await nothingWaits(page);
  const resume = await suspendWorker(owner);
  await ask('a.md');
  await sees(page, 'Waiting for the preview');
  await approveButton(page, { disabled: true }).waitFor();
  resume();

  const shown = card(page, 'Replace a.md');
  await shown.waitFor();
  assert.deepEqual(await lines(shown, 'removed'), ['old']);
  await press(shown, 'Approve once');
  await result(shown, 'Done');
  assert.equal(gateway.read('workspace/a.md'), 'new\n');
});

test('a call that could not succeed says why, and can be tried again', async (t) => {
  const { gateway, page, ask } = await writer(t);
  gateway.write('workspace/a.md/inside', '');
  await ask('a.md');
  await press(page, 'Try again');
  await sees(page, 'It still cannot run');
  assert.equal(await page.getByRole('button', { name: 'Approve' }).count(), 0);
  await checkAccess(page);

  fs.rmSync(gateway.path('workspace/a.md'), { recursive: true });
  await press(page, 'Try again');
  await press(card(page, 'Create a.md'), 'Approve once');
  await result(page, 'Done');
  assert.equal(gateway.read('workspace/a.md'), 'new\n');
});

test('a card whose file changed says so first, and its denial tells the agent to read it again', async (t) => {
  const { gateway, page, agent, ask } = await writer(t);
  const id = await ask('a.md');
  await card(page, 'Create a.md').waitFor();
  gateway.write('workspace/a.md', 'mine\n');
  await comeBack(page);
  await sees(page, 'The target changed');
  assert.equal(await page.getByRole('button', { name: 'Approve' }).count(), 0);
  await checkAccess(page);

  await press(page, 'Deny…');
  await finish(dialog(page, 'Deny'), 'Deny');
  assert.match((await agent.get(`/grants/status?pendingId=${id}`)).reason, /Read it again/);
  await nothingWaits(page);
  await ask('a.md');
  await sees(card(page, 'Replace a.md'), /denied/);
  await checkAccess(page);
});

test('a file that changes is noticed while the page is only looked at', async (t) => {
  const { gateway, page, ask } = await writer(t);
  await ask('a.md');
  await page.clock.install();
  await Promise.all([page.waitForResponse('**/previews'), page.reload()]);
  await card(page, 'Create a.md').waitFor();
  gateway.write('workspace/a.md', 'mine\n');
  await page.clock.fastForward(10_000);
  await sees(page, 'The target changed');
});

test('a card says beforehand that its capability is hidden, or that its shortcut does not exist', async (t) => {
  const { owner, page, agent, ask } = await writer(t);
  await ask('a.md');
  await approveButton(page, { disabled: false }).waitFor();
  await owner.post(`/exposure/${WRITE}`, { enabled: false });
  await page.locator('.request-alerts .danger').waitFor();
  await gone(approveButton(page));
  await owner.post(`/exposure/${WRITE}`, { enabled: true });
  await press(page, 'Approve once');
  await nothingWaits(page);

  await owner.put('/source-settings/shortcuts', { realLaunch: true });
  await agent.call('shortcuts.run', { name: 'No such shortcut' });
  await page.locator('article .notice').first().getByText('no shortcut has that name').waitFor();
  await press(page, 'Approve once');
  await result(page, 'Failed');
});

test('a call that fails on approval is never green, and stays until it is dismissed', async (t) => {
  const { gateway, context, page, ask } = await writer(t);
  await context.route('**/previews', (route) => route.abort());
  await page.clock.install();
  await page.reload();
  await ask('a.md');
  await card(page, 'Create a.md').waitFor();
  gateway.write('workspace/a.md', 'mine\n');
  await press(page, 'Approve once');
  await result(page, 'Its target changed');
  assert.equal(await page.locator('main .ok').count(), 0);
  assert.equal(gateway.read('workspace/a.md'), 'mine\n');
  await checkAccess(page);

  await page.mouse.move(5, 5);
  await page.clock.runFor(10_000);
  for (const name of ['Activity', 'Approvals']) {
    await page.getByRole('link', { name }).click();
    await page.getByRole('heading', { level: 1, name }).waitFor();
  }
  await result(page, 'Failed');
  await press(page, 'Dismiss');
  await nothingWaits(page);
});

test('a call stays on the page while it runs, and says if its outcome is unknown', async (t) => {
  const { owner, page, ask } = await writer(t);
  await page.clock.install();
  await page.reload();
  await ask('a.md');
  await approveButton(page, { disabled: false }).waitFor();
  const resume = await suspendWorker(owner);
  await press(page, 'Approve once');
  await result(page, 'Running');
  await page.mouse.move(5, 5);
  await page.clock.runFor(3000);
  await result(page, 'Running');
  resume('SIGKILL');
  await result(page, 'Outcome unknown');
  await page.getByRole('button', { name: 'Dismiss' }).waitFor();
  assert.deepEqual(await waitingIds(owner), []);
});

test('a call that is only recorded, or only allowed, is not shown as done', async (t) => {
  const { page, agent } = await writer(t);
  await agent.call('shortcuts.run', { name: 'Lights' });
  await press(page, 'Approve once');
  await result(page, 'Nothing was launched');
  await nothingWaits(page);

  await agent.put('/grants', { grants: { [WRITE]: 'allow' } });
  await sees(page, 'Approving lets it make the call');
  await press(page, 'Approve once');
  await result(page, 'Nothing has run yet');
});
