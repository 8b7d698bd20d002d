'use strict';
// Remote MCP servers as sources.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { authorizationServer, remoteServer } = require('../mcp/remote-server.js');
const { dialog, exactly, finish, gone, press, sees, unfold } = require('./manage.js');
const { checkAccess, start } = require('./rig.js');

const textbox = (within, name) => within.getByRole('textbox', exactly(name));

test('a remote server is added with its headers, and signed in to', async (t) => {
  const auth = await authorizationServer(t);
  const server = await remoteServer(t, { auth });
  const { gateway, open, allow } = await start(t);
  [auth.origin, gateway.url].forEach(allow);
  const page = await open('expose');
  await press(page, 'Add a source');
  const form = dialog(page, 'Add a source');
  await form.getByRole('radio', { name: 'Remote server' }).check();
  assert.equal(await textbox(form, 'Program').count(), 0);
  await textbox(form, 'Address').fill(server.url);
  await textbox(form, 'Headers').fill('X-Team: a=b');
  await press(form, 'Add a secret');
  await textbox(form, 'Header').fill('X-Api-Key');
  await form.getByLabel('Secret', { exact: true }).fill('made-up-key');
  await textbox(form, 'Name').fill('Far');
  await checkAccess(page);
  await press(form, 'Continue');
  await sees(dialog(page, 'Expose Far?'), `127.0.0.1:${server.port} gets the headers X-Team, X-Api-Key`);
  await finish(dialog(page, 'Expose Far?'), 'Add source');

  const row = await unfold(page, 'Far');
  await sees(row, 'Signed out');
  await press(row, 'Sign in');
  await sees(dialog(page, 'Sign in to Far'), `127.0.0.1:${auth.port}`);
  await checkAccess(page);
  const opened = page.context().waitForEvent('page');
  await finish(dialog(page, 'Sign in to Far'), 'Continue');
  await sees((await opened).locator('body'), 'Signed in to far.');
  await gone(row.getByRole('button', exactly('Sign in')));
  await sees(row, '3 capabilities');
  const { headers } = server.requests.at(-1);
  assert.deepEqual([headers['x-team'], headers['x-api-key']], ['a=b', 'made-up-key']);
  assert.ok(auth.requests.every((request) => !request.headers['x-api-key']));

  const agent = await gateway.agent('claude', ['far.echo'], { standing: ['far.echo'] });
  assert.ok((await agent.call('far.echo', { text: 'a' })).ok);
  await press(row, 'Sign out');
  await finish(dialog(page, 'Sign out of Far?'), 'Sign out');
  await sees(row, 'Its server asks you to sign in.');
  assert.equal((await agent.call('far.echo', { text: 'a' })).ok, false);
  await press(row, 'Sign in');
  await finish(dialog(page, 'Sign in to Far'), 'Continue');
  await sees(row, 'Kept on this computer');
  await gone(row.getByRole('button', exactly('Sign in')));
  assert.ok((await agent.call('far.echo', { text: 'a' })).ok);
});
