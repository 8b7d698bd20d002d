'use strict';
// The official conformance suite against `/mcp`.

const assert = require('node:assert/strict');
const { execFile } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const { pipeline } = require('node:stream');
const { after, before, test } = require('node:test');
const { Gateway } = require('../console/gateway.js');
const { scriptedServer } = require('./scripted.js');

const ROOT = path.join(__dirname, '../..');
const SUITE = path.join(ROOT, 'node_modules/.bin/conformance');
const NODE = parseInt(process.versions.node) >= 22 ? process.execPath : path.join(ROOT, '.tools/node/bin/node');

const CALLS = ['simple-text', 'image', 'audio', 'embedded-resource', 'mixed-content', 'error'].map((name) => `tools-call-${name}`);
const SHARED = ['tools-list', ...CALLS, 'json-schema-2020-12', 'dns-rebinding-protection', 'server-sse-multiple-streams'];
const SCENARIOS = {
  '2025-11-25': ['server-initialize', 'server-session-lifecycle', 'ping', ...SHARED],
  '2026-07-28': ['http-header-validation', 'server-stateless', 'caching', ...SHARED],
};
/** The checks that ask for more than tools. Exactly these must fail. */
const BEYOND_TOOLS = {
  'server-stateless': ['sep-2575-server-rejects-undeclared-capability', 'sep-2575-missing-capability-http-400'],
  caching: ['prompts-list', 'resources-list', 'resources-templates-list'].map((list) => `sep-2549-${list}-caching-hints`),
};
/** This one gives a stream under a second to speak, which a loaded machine can miss. */
const TRIES = { 'server-stateless': 3 };

const TEXT = { type: 'text', text: 'This is a simple text response for testing.' };
const IMAGE = { type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==' };
const AUDIO = { type: 'audio', mimeType: 'audio/wav', data: 'UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQIAAAAAAA==' };
const RESOURCE = { type: 'resource', resource: { uri: 'test://embedded-resource', mimeType: 'text/plain', text: 'Embedded.' } };
const SCHEMA = {
  $schema: 'https://json-schema.org/draft/2020-12/schema',
  type: 'object',
  $defs: { address: { $anchor: 'addressDef', type: 'object', properties: { street: { type: 'string' }, city: { type: 'string' } } } },
  properties: { name: { type: 'string' }, address: { $ref: '#/$defs/address' }, contactMethod: { enum: ['phone', 'email'] }, phone: { type: 'string' }, email: { type: 'string' } },
  allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
  if: { properties: { contactMethod: { const: 'phone' } }, required: ['contactMethod'] },
  then: { required: ['phone'] },
  else: { required: ['email'] },
  additionalProperties: false,
};

const tool = (content, more) => ({ definition: { description: 'A fixture.' }, result: { content, ...more } });
/** Wrapped servers, named so that their tools come out as the suite expects: `test.simple_text` is `test_simple_text`. */
const SOURCES = {
  test: {
    simple_text: tool([TEXT]),
    image_content: tool([IMAGE]),
    audio_content: tool([AUDIO]),
    embedded_resource: tool([RESOURCE]),
    multiple_content_types: tool([TEXT, IMAGE, RESOURCE]),
    error_handling: tool([TEXT], { isError: true }),
    logging_tool: { ...tool([TEXT]), first: { method: 'notifications/message', params: { level: 'info', data: 'Working.' } } },
    streaming_elicitation: { ...tool([TEXT]), first: { id: 'ask', method: 'elicitation/create', params: { message: 'Sure?', requestedSchema: { type: 'object', properties: {} } } } },
    trigger_tool_change: tool([TEXT]),
  },
  json: { schema_2020_12_tool: { ...tool([TEXT]), definition: { description: 'A fixture.', inputSchema: SCHEMA } } },
};

/** The suite cannot send a token. Only the proxy's own address is rewritten, so a foreign Host or Origin reaches the gateway. */
async function startProxy(port, token) {
  const proxy = http.createServer((request, response) => {
    const headers = { ...request.headers, authorization: `Bearer ${token}` };
    for (const name of ['host', 'origin']) {
      if (headers[name]) headers[name] = headers[name].replace(`127.0.0.1:${proxy.address().port}`, `127.0.0.1:${port}`);
    }
    const onward = http.request({ host: '127.0.0.1', port, method: request.method, path: request.url, headers, agent: false }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      pipeline(reply, response, () => {});
    });
    onward.on('error', () => response.destroy());
    response.on('close', () => onward.destroy());
    request.pipe(onward);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return proxy;
}

let gateway;
const capabilities = ['workspace.list', 'workspace.read', 'workspace.write'];

before(async () => {
  assert.ok(fs.existsSync(NODE), 'the suite needs Node 22, which tests/run installs');
  gateway = await Gateway.start();
  for (const [id, tools] of Object.entries(SOURCES)) {
    const route = { ...scriptedServer(gateway, id, tools).route, readTools: Object.keys(tools) };
    capabilities.push(...(await gateway.owner.post('/sources', { id, kind: 'mcp', route })).registered);
  }
});
after(() => gateway?.remove());

/** The checks that one scenario made, as an agent of its own. */
async function run(t, revision, scenario) {
  const agentId = `${scenario}-${revision}`;
  const { code } = await gateway.owner.post('/agents/connect', { agentId, capabilities });
  const enrolled = await fetch(`${gateway.url}/agents/enroll`, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify({ code }) });
  const proxy = await startProxy(gateway.port, (await enrolled.json()).pat);
  // This tool is meant to change the list, which only the owner can do.
  let extra = [];
  proxy.on('request', ({ headers }) => {
    if (headers['mcp-name'] !== 'test_trigger_tool_change') return;
    extra = extra.length > 0 ? [] : ['obsidian.vault.read'];
    gateway.owner.put(`/agents/${agentId}/subset`, { capabilities: [...capabilities, ...extra] });
  });
  t.after(() => proxy.close().closeAllConnections());
  const results = fs.mkdtempSync(gateway.path('results-'));
  const flags = ['--url', `http://127.0.0.1:${proxy.address().port}/mcp`, '--spec-version', revision, '--scenario', scenario, '--output-dir', results];
  const said = await new Promise((resolve) => {
    execFile(NODE, [SUITE, 'server', ...flags], { env: { HOME: gateway.path('home') } }, (_, stdout, stderr) => resolve(stdout + stderr));
  });
  const file = fs.readdirSync(results, { recursive: true }).find((name) => name.endsWith('checks.json'));
  assert.ok(file, said);
  return JSON.parse(fs.readFileSync(path.join(results, file), 'utf8'));
}

for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
  for (const scenario of scenarios) {
    test(`${scenario} in ${revision}`, async (t) => {
      const expected = BEYOND_TOOLS[scenario] ?? [];
      let [checks, faults, tries] = [[], [], TRIES[scenario] ?? 1];
      do {
        checks = await run(t, revision, scenario);
        faults = checks.filter(({ status }) => status === 'FAILURE' || status === 'WARNING');
      } while (--tries > 0 && faults.length > expected.length);
      const causes = faults.map(({ id, errorMessage }) => `${id}: ${errorMessage}`).join('\n');
      assert.deepEqual(faults.map(({ id }) => id), expected, causes);
      assert.ok(checks.some(({ status }) => status === 'SUCCESS'), 'nothing was checked');
    });
  }
}
