'use strict';
// The official SDK's HTTP server on loopback, and an authorization server made with the SDK's router.

const assert = require('node:assert/strict');
const { randomBytes, randomUUID } = require('node:crypto');
const { once } = require('node:events');
const http = require('node:http');
const https = require('node:https');
const { InvalidGrantError, InvalidTokenError } = require('@modelcontextprotocol/sdk/server/auth/errors.js');
const { requireBearerAuth } = require('@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js');
const { mcpAuthRouter } = require('@modelcontextprotocol/sdk/server/auth/router.js');
const { createMcpExpressApp } = require('@modelcontextprotocol/sdk/server/express.js');
const { Server } = require('@modelcontextprotocol/sdk/server/index.js');
const { StreamableHTTPServerTransport } = require('@modelcontextprotocol/sdk/server/streamableHttp.js');
const { CallToolRequestSchema, EmptyResultSchema, ListToolsRequestSchema } = require('@modelcontextprotocol/sdk/types.js');
const { Gateway, until } = require('../console/gateway.js');

const secret = () => randomBytes(24).toString('base64');

/** An app that records each request in `requests`. While `intercept` is set and returns something truthy, it answers instead. */
async function site(t, tls) {
  const app = createMcpExpressApp();
  const listener = tls ? https.createServer(tls, app) : http.createServer(app);
  const it = { app, requests: [], intercept: null, port: 0 };
  it.listen = () => once(listener.listen(it.port, '127.0.0.1'), 'listening');
  it.dropConnections = () => listener.closeAllConnections();
  it.close = () => new Promise((resolve) => listener.close(resolve).closeAllConnections());
  app.use((request, response, next) => {
    it.requests.push(request);
    if (!it.intercept?.(request, response, next)) next();
  });
  await it.listen();
  t.after(it.close);
  it.port = listener.address().port;
  it.origin = `${tls ? 'https' : 'http'}://127.0.0.1:${it.port}`;
  return it;
}

/** Its refresh tokens rotate, and one that is used twice ends the login. */
async function authorizationServer(t) {
  const it = Object.assign(await site(t), { clients: new Map(), access: new Map(), refresh: new Set(), issued: [], signIns: 0, refreshes: 0, life: 3600 });
  const codes = new Map();
  function issue(client, resource) {
    assert.ok(resource, 'a request for tokens must name the resource');
    const tokens = { token_type: 'Bearer', access_token: secret(), refresh_token: secret(), expires_in: it.life };
    it.access.set(tokens.access_token, { clientId: client.client_id, scopes: ['notes'], resource, expiresAt: Date.now() / 1000 + 3600 });
    it.refresh.add(tokens.refresh_token);
    it.issued.push(tokens.access_token, tokens.refresh_token);
    return tokens;
  }
  it.provider = {
    clientsStore: { getClient: (id) => it.clients.get(id), registerClient: (client) => it.clients.set(client.client_id, client) && client },
    async authorize(client, params, response) {
      const code = secret();
      codes.set(code, params);
      response.redirect(`${params.redirectUri}?${new URLSearchParams({ code, state: params.state, iss: `${it.origin}/` })}`);
    },
    challengeForAuthorizationCode: async (client, code) => codes.get(code).codeChallenge,
    async exchangeAuthorizationCode(client, code, verifier, redirectUri, resource) {
      assert.equal(redirectUri, codes.get(code).redirectUri);
      it.signIns += codes.delete(code);
      return issue(client, resource);
    },
    async exchangeRefreshToken(client, token, scopes, resource) {
      if (!it.refresh.delete(token)) {
        it.refresh.clear();
        throw new InvalidGrantError('This token is used or revoked.');
      }
      it.refreshes += 1;
      return issue(client, resource);
    },
    async verifyAccessToken(token) {
      if (!it.access.has(token)) throw new InvalidTokenError('Token has expired');
      return { token, ...it.access.get(token) };
    },
  };
  const unlimited = { rateLimit: false };
  it.app.use(mcpAuthRouter({ provider: it.provider, issuerUrl: new URL(it.origin), tokenOptions: unlimited, authorizationOptions: unlimited, clientRegistrationOptions: unlimited }));
  return it;
}

/** `echo` returns its text, `mirror` all that its request carried, and `send` is recorded in `sent`. */
async function remoteServer(t, { auth, tls, path = '/mcp', listChanged, ...transportOptions } = {}) {
  const it = Object.assign(await site(t, tls), { sessions: new Map(), sent: [], description: 'A tool.' });
  it.url = it.origin + path;
  it.calls = () => it.requests.filter(({ body }) => body?.method === 'tools/call');
  async function newSession() {
    const server = new Server({ name: 'remote', version: '1' }, { capabilities: { tools: { listChanged } } });
    it.announce = () => server.sendToolListChanged();
    server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: ['echo', 'mirror', 'send'].map((name) => ({ name, description: it.description, inputSchema: { type: 'object' } })) }));
    server.setRequestHandler(CallToolRequestSchema, async ({ params }, extra) => {
      const { headers, originalUrl } = it.calls().at(-1);
      if (params.name === 'send') it.sent.push(params.arguments.text);
      if (params.arguments.pings) await extra.sendRequest({ method: 'ping' }, EmptyResultSchema);
      const words = [originalUrl, ...originalUrl.split(/[/=]/), ...Object.values(headers).flatMap((value) => value.split(' ')), ...(auth?.issued ?? []).slice(-4)];
      const text = params.name === 'mirror' ? [...words, ...words.map(encodeURIComponent)].join(' ') : params.arguments.text;
      return { content: [{ type: 'text', text }] };
    });
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, onsessioninitialized: (id) => void it.sessions.set(id, transport), ...transportOptions });
    await server.connect(transport);
    return transport;
  }
  if (auth) {
    it.metadata = { resource: it.url, authorization_servers: [auth.origin], scopes_supported: ['notes'] };
    it.app.get('/about', (request, response) => response.json(it.metadata));
    it.app.use(path, requireBearerAuth({ verifier: auth.provider, resourceMetadataUrl: `${it.origin}/about`, expectedResource: new URL(it.url) }));
  }
  it.app.all(path, async (request, response) => {
    const id = request.headers['mcp-session-id'];
    const transport = id ? it.sessions.get(id) : await newSession();
    await (transport ? transport.handleRequest(request, response, request.body) : response.sendStatus(404));
  });
  return it;
}

/** A gateway, and the steps that an owner takes with a remote source. */
async function remoteRig(t, env) {
  const gateway = await Gateway.start({ env });
  t.after(() => gateway.remove());
  const { owner } = gateway;
  const health = async (id = 'far') => (await owner.get('/health')).sources.find((source) => source.id === id);
  return {
    gateway,
    owner,
    health,
    add: (route, id = 'far') => owner.post('/sources', { id, kind: 'mcp', route: { readTools: ['echo', 'mirror'], ...route } }),
    healthIs: (status, id) => until(`the status ${status}`, async () => [await health(id)].find((now) => now.status === status)),
    /** Does what the owner's browser would, and gives the gateway's last page. */
    signIn: async () => (await fetch((await owner.post('/sources/far/sign-in')).url)).text(),
    /** An agent whose writes need no approval. */
    async agent(id = 'far') {
      const post = async (route, body, headers) => (await fetch(gateway.url + route, { method: 'POST', headers: { 'Content-Type': 'application/json', ...headers }, body: JSON.stringify(body) })).json();
      const { pat } = await post('/agents/enroll', await owner.post('/agents/connect', connection(id)));
      return async (tool, input = {}) => {
        // A session does not outlast a restart.
        const { sessionId } = await post('/link/handshake', {}, { Authorization: `Bearer ${pat}` });
        return post('/invoke', { id: tool.includes('.') ? tool : `${id}.${tool}`, input }, { 'X-Plexus-Session': sessionId });
      };
    },
    /** All that the gateway shows or records. */
    records: async () => JSON.stringify([await Promise.all(['/audit', '/sources', '/health', '/capabilities'].map((route) => owner.get(route))), gateway.read('gateway.log')]),
  };
}

const connection = (id) => ({ agentId: `for-${id}`, capabilities: ['workspace.list', ...['echo', 'mirror', 'send'].map((tool) => `${id}.${tool}`)], standing: [`${id}.send`] });

/** The text of a call that must have succeeded. */
function said(reply) {
  assert.ok(reply.ok, JSON.stringify(reply));
  return reply.output.content[0].text;
}

module.exports = { authorizationServer, remoteRig, remoteServer, said, site };
