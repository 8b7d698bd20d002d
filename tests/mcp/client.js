'use strict';
// A gateway with one enrolled agent, and MCP clients of it: the official SDK, and plain requests.

const assert = require('node:assert/strict');
const { execFileSync, spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const readline = require('node:readline');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');
const { StreamableHTTPClientTransport } = require('@modelcontextprotocol/sdk/client/streamableHttp.js');
const { Gateway, until } = require('../console/gateway.js');

const BINARY = path.resolve(process.env.CARGO_TARGET_DIR ?? path.join(__dirname, '../../target'), 'debug/plexus');
/** A call's `_meta` that asks for no wait at all. */
const AT_ONCE = { 'plexus/wait': 0 };
const AN_HOUR = { trustWindow: { kind: '1h' } };
const TRANSPORTS = ['http', 'stdio'];
const WRITE = 'workspace_write';
const MODERN = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientInfo': { name: 'test', version: '1' },
  'io.modelcontextprotocol/clientCapabilities': {},
};

class Door {
  /** `capabilities` may be `'all'`. The rest goes to the gateway's start and to the agent's connection. */
  static async open(t, capabilities, { env, ...terms } = {}) {
    const door = new Door();
    door.closers = [];
    door.gateway = await Gateway.start({ env });
    door.owner = door.gateway.owner;
    t.after(async () => {
      for (const close of door.closers) await close();
      await door.gateway.remove();
    });
    door.env = { HOME: door.gateway.path('home'), PLEXUS_AGENT_HOME: door.gateway.path('agents'), PLEXUS_AGENT_ID: 'ada' };
    const all = async () => (await door.owner.get('/capabilities')).entries.map(({ id }) => id);
    door.pat = await door.enroll('ada', capabilities === 'all' ? await all() : capabilities, terms);
    return door;
  }

  /** Returns the PAT. */
  async enroll(agentId, capabilities, terms) {
    const { code } = await this.owner.post('/agents/connect', { agentId, capabilities, ...terms });
    execFileSync(BINARY, ['enroll', code, '--gateway', this.gateway.url], { env: { ...this.env, PLEXUS_AGENT_ID: '' }, stdio: 'pipe' });
    return JSON.parse(this.gateway.read(`agents/${agentId}.json`)).pat;
  }

  /** The SDK's client over `http` or `stdio`. It has listed the tools, so it holds results to their schemas. */
  async client(transport, pat = this.pat) {
    const client = new Client({ name: 'test', version: '1' });
    const requestInit = { headers: { Authorization: `Bearer ${pat}` } };
    this.closers.push(() => client.close());
    await client.connect(
      transport === 'http'
        ? new StreamableHTTPClientTransport(new URL('/mcp', this.gateway.url), { requestInit })
        : new StdioClientTransport({ command: BINARY, args: ['mcp'], env: this.env }),
    );
    client.tools = (await client.listTools()).tools;
    client.call = (name, input, _meta, options) => client.callTool({ name, arguments: input, _meta }, undefined, options);
    return client;
  }

  /** What an agent command prints, given `--json`. */
  command(...words) {
    return JSON.parse(execFileSync(BINARY, words, { env: this.env, encoding: 'utf8', maxBuffer: Infinity }));
  }

  /** One request to `/mcp`: a POST of `body`, or without one a GET. */
  fetch(body, headers, signal) {
    const always = { Authorization: `Bearer ${this.pat}`, Accept: 'application/json, text/event-stream', 'Content-Type': 'application/json' };
    const text = typeof body === 'object' ? JSON.stringify({ jsonrpc: '2.0', ...body }) : body;
    return fetch(`${this.gateway.url}/mcp`, { method: body ? 'POST' : 'GET', headers: { ...always, ...headers }, body: text, signal });
  }

  /** `plexus mcp`, line by line. `heard` holds all that it has printed. */
  lines() {
    const child = spawn(BINARY, ['mcp'], { env: this.env, stdio: ['pipe', 'pipe', 'inherit'] });
    const [heard, closed] = [[], once(child, 'close')];
    readline.createInterface({ input: child.stdout }).on('line', (line) => heard.push(JSON.parse(line)));
    this.closers.push(() => child.kill() && closed);
    return {
      heard,
      send: (message) => child.stdin.write(`${typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', ...message })}\n`),
      answer: (id) => until(`the answer to ${id}`, () => heard.find((message) => message.id === id)),
      kill: () => child.kill('SIGKILL') && closed,
      end: async () => child.stdin.end() && (await closed)[0],
    };
  }

  /** Sends one call on a connection of its own, and gives the function that drops it with no word. */
  droppable(transport, name, input, revision = '2025-11-25') {
    const _meta = revision === '2026-07-28' ? MODERN : undefined;
    const message = { id: 1, method: 'tools/call', params: { name, arguments: input, _meta } };
    if (transport === 'stdio') {
      const stdio = this.lines();
      stdio.send(message);
      return stdio.kill;
    }
    const dropping = new AbortController();
    const headers = { 'MCP-Protocol-Version': revision, 'Mcp-Method': message.method, 'Mcp-Name': name };
    const answer = this.fetch(message, headers, dropping.signal).then((reply) => reply.text());
    return () => {
      dropping.abort();
      return assert.rejects(answer, { name: 'AbortError' });
    };
  }

  /** The one request that waits for the owner. */
  async card() {
    const cards = await until('a request', async () => (await this.cards()).length > 0 && this.cards());
    assert.equal(cards.length, 1);
    return cards[0];
  }

  async cards() {
    return (await this.owner.get('/pending')).pending;
  }

  /** Decides the one request, and gives its outcome. */
  async decide(action, reason) {
    const { results } = await this.owner.post(`/pending/${(await this.card()).pendingId}`, { action, reason });
    return results[0].outcome;
  }

  /** Gives the result of each request that the approval settles. */
  async approve(pendingId, terms) {
    return (await this.owner.post(`/pending/${pendingId}`, { action: 'approve', wait: 60, ...terms })).results;
  }

  /** The reply to a decision that must be refused. */
  async refusedDecision(pendingId, action) {
    const headers = { 'X-Plexus-Connection-Key': this.gateway.key(), 'Content-Type': 'application/json' };
    const reply = await fetch(`${this.gateway.url}/admin/api/pending/${pendingId}`, { method: 'POST', headers, body: JSON.stringify({ action }) });
    return { status: reply.status, message: (await reply.json()).error?.message };
  }

  /** How a request stands. With `wait`, once it has ended. */
  async outcome(pendingId, wait = 0) {
    return (await this.owner.post('/outcomes', { pendingIds: [pendingId], wait })).results[0].outcome;
  }

  /** Suspends the workspace's worker, and gives the function that lets it go on. */
  async suspendWorker() {
    // A source has no worker before its first call.
    await (await this.gateway.agent('reader', ['workspace.list'])).call('workspace.list', {});
    const { pid } = (await this.owner.get('/health')).sources.find(({ id }) => id === 'workspace').worker;
    let isSuspended = process.kill(pid, 'SIGSTOP');
    const resume = () => (isSuspended &&= !process.kill(pid, 'SIGCONT'));
    this.closers.push(resume);
    return resume;
  }

  /** What a file of the workspace holds, if it exists. */
  file(name) {
    return fs.existsSync(this.gateway.path(`workspace/${name}`)) ? this.gateway.read(`workspace/${name}`) : undefined;
  }

  async audited(query) {
    return (await this.owner.get(`/audit?${query}`)).events;
  }

  /** How many writes and runs have begun. */
  async begun() {
    return (await this.audited('type=invoke.intent')).length;
  }

  async restart() {
    await this.gateway.stop();
    await this.gateway.serve();
  }
}

const textOf = (result) => result.content.map(({ text }) => text).join('\n');
const codeOf = (result) => result._meta?.['plexus/code'];

/** Leaves a call waiting for the owner, with no caller, and gives the id of its request. */
async function ask(client, name, input) {
  const result = await client.call(name, input, AT_ONCE);
  assert.equal(codeOf(result), 'approval_required', textOf(result));
  return result._meta['plexus/pendingId'];
}

/** Resolves, once the call is seen to wait, with its `result` to come. */
async function waiting(client, name, input, signal) {
  let waits = false;
  const result = client.call(name, input, {}, { onprogress: () => (waits = true), signal });
  await until('the call to wait', () => waits);
  return { result };
}

module.exports = { AN_HOUR, AT_ONCE, BINARY, Door, MODERN, TRANSPORTS, WRITE, ask, codeOf, textOf, until, waiting };
