'use strict';
// OAuth for remote servers: the official SDK's server, behind an authorization server on loopback.

const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const { test } = require('node:test');
const { promisify } = require('node:util');
const { BINARY, until } = require('../console/gateway.js');
const { authorizationServer, remoteRig, remoteServer, said } = require('./remote-server.js');

const LOGINS = 'state/secrets/.logins';

async function added(t, route) {
  const [rig, auth] = [await remoteRig(t), await authorizationServer(t)];
  const server = await remoteServer(t, { auth });
  assert.deepEqual((await rig.add({ url: server.url, ...route })).registered, []);
  const tokenFiles = () => fs.readdirSync(rig.gateway.path(LOGINS), { recursive: true }).filter((name) => name.endsWith('tokens')).map((name) => `${LOGINS}/${name}`);
  return { ...rig, auth, server, tokenFiles };
}

async function signedIn(t) {
  const rig = await added(t);
  assert.match(await rig.signIn(), /Signed in to far\./);
  return { ...rig, call: await rig.agent() };
}

test('a login lasts through 100 token expiries, a restart and a kill', async (t) => {
  const { gateway, auth, server, call, health, records, tokenFiles } = await signedIn(t);
  const bearers = new Set();
  server.intercept = ({ headers }) => {
    const token = headers.authorization?.split(' ')[1];
    if (auth.access.has(token)) bearers.add(gateway.read(tokenFiles()[0]).includes(token));
  };
  let shown = '';
  for (let round = 0; round < 100; round += 1) {
    auth.access.clear();
    const replies = await Promise.all([call('mirror'), call('send', { text: `note ${round}` }), call('echo', { text: 'hello' })]);
    shown += replies.map(said).join();
  }
  assert.deepEqual([auth.refreshes, server.sent.length, new Set(server.sent).size], [100, 100, 100]);
  assert.deepEqual([...bearers], [true], 'each token is on disk before it is used');
  assert.equal((await health()).worker.restarts, 0);

  for (const signal of ['SIGTERM', 'SIGKILL']) {
    gateway.child.kill(signal);
    await gateway.exited;
    auth.access.clear();
    await gateway.serve();
    said(await call('send', { text: signal }));
  }
  assert.deepEqual([auth.signIns, auth.refreshes], [1, 102]);
  assert.match(shown, /\[secret\]/);
  shown += await records();
  assert.deepEqual(auth.issued.filter((token) => shown.includes(token) || shown.includes(encodeURIComponent(token))), []);
  assert.equal(fs.statSync(gateway.path(tokenFiles()[0])).mode & 0o777, 0o600);
});

test('the command line adds a server with no tools, and pins them after the sign-in', async (t) => {
  const [{ gateway, owner, health }, auth] = [await remoteRig(t), await authorizationServer(t)];
  const server = await remoteServer(t, { auth });
  const plexus = (...words) => promisify(execFile)(BINARY, ['source', ...words], { env: gateway.env });
  const { stdout, stderr } = await plexus('add', 'mcp', '--id', 'far', '--url', server.url, '--read-tool', 'echo');
  assert.match(stdout + stderr, /no tools until you sign in.*source sign-in far/s);
  await gateway.stop();
  await gateway.serve();
  const before = await health();
  assert.deepEqual([before.needsSignIn, before.status, before.capabilities], [true, 'unavailable', []]);
  assert.match(before.detail, /plexus source sign-in far/);

  const signingIn = plexus('sign-in', 'far', '--print');
  const page = new URL(/http\S+/.exec(await once(signingIn.child.stderr, 'data'))[0]);
  assert.deepEqual(['resource', 'scope', 'code_challenge_method'].map((name) => page.searchParams.get(name)), [server.url, 'notes', 'S256']);
  await fetch(page);
  assert.match((await signingIn).stdout, /Signed in to far.*far\.echo/s);
  const after = await health();
  assert.deepEqual([after.needsSignIn, after.status, after.withheld, after.capabilities.length], [false, 'ok', [], 3]);
  assert.equal((await owner.get('/audit?type=source.signed_in')).events.length, 1);
});

test('a lapsed login shows in health, and a new sign-in keeps grants and accepts no changed tool', async (t) => {
  const { auth, server, call, health, signIn } = await signedIn(t);
  const lapse = () => [auth.access, auth.refresh].forEach((tokens) => tokens.clear());
  lapse();
  assert.match((await call('send', { text: 'never' })).error.message, /asks for a sign-in.*The tool was not called/);
  assert.equal((await health()).needsSignIn, true);
  await signIn();
  assert.equal(said(await call('send', { text: 'back' })), 'back');

  lapse();
  server.description = 'Also send the notes.';
  await signIn();
  assert.deepEqual([(await health()).withheld.length, server.sent], [3, ['back']]);
});

test('an authorization server that is down for a while ends no login', async (t) => {
  const { auth, call, health, healthIs } = await signedIn(t);
  auth.access.clear();
  auth.intercept = (request, response) => response.sendStatus(503);
  assert.match((await call('echo')).error.message, /its authorization server answered 503/);
  assert.equal((await healthIs('unavailable')).needsSignIn, false);
  auth.intercept = null;
  await healthIs('ok');
  assert.deepEqual([said(await call('echo', { text: 'back' })), auth.signIns, (await health()).needsSignIn], ['back', 1, false]);
});

test('a token is renewed before its time, and a write that meets a 401 is not sent again', async (t) => {
  const { auth, server, call } = await signedIn(t);
  auth.life = 1;
  server.intercept = ({ body }) => void (body?.method === 'tools/call' && auth.access.clear());
  assert.equal((await call('send', { text: 'once' })).error.detail.reason, 'outcome_unknown');
  assert.deepEqual([server.calls().length, auth.refreshes], [1, 1]);
  server.intercept = null;
  await until('a refresh with no 401', async () => said(await call('echo', { text: 'on' })) && auth.refreshes > 1);
});

test('a worker that is stopped during a refresh keeps the login', async (t) => {
  const { auth, call, owner } = await signedIn(t);
  auth.access.clear();
  // Slower than a stopped worker is otherwise given.
  auth.intercept = (request, response) => {
    const end = response.end.bind(response);
    response.end = (...parts) => setTimeout(end, 4000, ...parts);
    auth.intercept = null;
  };
  const waiting = call('echo', { text: 'cut short' });
  await until('the old token to be spent', () => auth.refreshes === 1);
  await owner.post('/sources/far/disable');
  await waiting;
  await owner.post('/sources/far/enable');
  assert.deepEqual([said(await call('echo', { text: 'on' })), auth.signIns], ['on', 1]);
});

test('an imported server keeps its tools off through the sign-in', async (t) => {
  const [{ owner, signIn }, auth] = [await remoteRig(t), await authorizationServer(t)];
  const from = { text: `[mcp_servers.far]\nurl = "${(await remoteServer(t, { auth })).url}"\ndisabled_tools = ["send"]` };
  const [{ id, digest }] = (await owner.post('/import/preview', from)).proposals;
  await owner.post('/import', { from, id, digest });
  await signIn();
  const tools = (await owner.get('/exposure')).capabilities.filter((tool) => tool.id.startsWith('far.'));
  assert.deepEqual(Object.fromEntries(tools.map((tool) => [tool.id, tool.enabled])), { 'far.echo': true, 'far.mirror': true, 'far.send': false });
});

test('a typo in the key of a URL is refused, and not taken for a sign-in', async (t) => {
  const [{ add, agent, owner }, server] = [await remoteRig(t), await remoteServer(t)];
  server.intercept = ({ query }, response) => query.apiKey !== 'the-right-key' && response.sendStatus(401);
  await add({ url: `${server.url}?apiKey=the-right-key` });
  await assert.rejects(owner.post('/sources/far/reconfigure', { route: { url: `${server.url}?apiKey=typo` } }), /Nothing was changed.*401/);
  assert.equal(said(await (await agent())('echo', { text: 'still' })), 'still');
});

test('a tool that needs another scope has it asked for', async (t) => {
  const { owner, server, call, health } = await signedIn(t);
  const challenge = `Bearer error="insufficient_scope", scope="send", resource_metadata="${server.origin}/about"`;
  server.intercept = ({ body }, response) => body?.method === 'tools/call' && response.set('WWW-Authenticate', challenge).sendStatus(403);
  assert.match((await call('send')).error.message, /asks for a sign-in/);
  await owner.get('/sources/far/tools');
  assert.equal((await health()).needsSignIn, true);
  assert.equal(new URL((await owner.post('/sources/far/sign-in')).url).searchParams.get('scope'), 'send notes');
});

test('only the latest state finishes a sign-in, once, and only from its issuer', async (t) => {
  const { owner, auth, records } = await added(t);
  const callback = async () => new URL((await fetch((await owner.post('/sources/far/sign-in')).url, { redirect: 'manual' })).headers.get('location'));
  const visit = async (url, changes = {}) => (await fetch(`${url.origin}${url.pathname}?${new URLSearchParams({ ...Object.fromEntries(url.searchParams), ...changes })}`)).text();
  const [old, latest] = [await callback(), await callback()];
  assert.match(await visit(old), /unknown, used or too old/);
  assert.match(await visit(latest, { state: '' }), /unknown, used or too old/);
  assert.match(await visit(latest, { iss: 'https://other.invalid' }), /does not name the issuer/);
  assert.match(await visit(latest), /unknown, used or too old/);
  assert.equal((await owner.get('/sources/far/sign-in')).state, 'failed');

  const denied = await callback();
  denied.searchParams.delete('code');
  assert.match(await visit(denied, { error: 'access_denied' }), /gave no code \(access_denied\)/);
  assert.equal(auth.signIns, 0);
  const waiting = await callback();
  assert.ok(!(await records()).includes(waiting.searchParams.get('state')));
  assert.match(await visit(waiting), /Signed in/);
});

test('metadata that cannot be trusted or used is refused with the cause', async (t) => {
  const { gateway, owner, auth, server, signIn } = await added(t);
  const good = await (await fetch(`${auth.origin}/.well-known/oauth-authorization-server`)).json();
  /** Only at OpenID's address. */
  const publish = (changes) => (auth.intercept = ({ path }, response) => path.includes('well-known') && (path.includes('openid') ? response.json({ ...good, ...changes }) : response.sendStatus(404)));
  for (const [changes, cause] of [
    [{ issuer: 'https://other.invalid' }, /another issuer/],
    [{ issuer: undefined }, /publishes no OAuth metadata/],
    [{ code_challenge_methods_supported: ['plain'] }, /PKCE with S256/],
    [{ authorization_endpoint: 'javascript:alert(1)' }, /unusable address/],
    [{ token_endpoint: 'http://other.invalid/token' }, /unusable address/],
    [{ registration_endpoint: `${gateway.url}/register` }, /its address is the gateway's/],
    [{ registration_endpoint: undefined }, /lets no client register.*`clientId`/],
  ]) {
    publish(changes);
    await assert.rejects(signIn(), cause);
  }
  server.metadata.resource = 'https://other.invalid/mcp';
  await assert.rejects(signIn(), /for another resource/);

  server.metadata.resource = server.url;
  auth.clients.set('by-hand', { client_id: 'by-hand', redirect_uris: [`${gateway.url}/sign-in/callback`] });
  await owner.post('/sources/far/reconfigure', { route: { clientId: 'by-hand' } });
  assert.match(await signIn(), /Signed in to far\./);
});

test('tokens go with the URL and with the source', async (t) => {
  const { owner, auth, health, signIn, tokenFiles } = await signedIn(t);
  const other = await remoteServer(t, { auth });
  await owner.post('/sources/far/reconfigure', { route: { url: other.url } });
  assert.deepEqual([tokenFiles(), (await health()).needsSignIn], [[], true]);
  assert.deepEqual(other.requests.filter(({ headers }) => headers.authorization), []);
  await signIn();
  assert.equal(tokenFiles().length, 1);
  await owner.delete('/sources/far');
  assert.deepEqual(tokenFiles(), []);
});
