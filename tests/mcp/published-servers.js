'use strict';
// Imports six published servers with one command, and calls a tool of each. It downloads from npm
// and PyPI, so `tests/run` leaves it out. After that script: node --test tests/mcp/published-servers.js

const assert = require('node:assert/strict');
const { execFile, execFileSync } = require('node:child_process');
const path = require('node:path');
const { test } = require('node:test');
const { promisify } = require('node:util');
const { BINARY, Gateway } = require('../console/gateway.js');

const UV = path.join(__dirname, '../../.tools/uv/bin');
const PACKAGE_SETTINGS = /^(npm_config_|UV_|PIP_|SSL_CERT_|NODE_EXTRA_CA_CERTS$)|_proxy$/i;
const npx = (name, ...args) => ({ command: 'npx', args: ['-y', `@modelcontextprotocol/server-${name}`, ...args] });
const uvx = (name, ...args) => ({ command: 'uvx', args: [`mcp-server-${name}`, ...args] });

test('one command imports servers from npm and PyPI, and a tool of each works', async (t) => {
  const settings = Object.entries(process.env).filter(([name]) => PACKAGE_SETTINGS.test(name));
  const gateway = await Gateway.start({ env: { ...Object.fromEntries(settings), PATH: `${UV}:${process.env.PATH}` } });
  t.after(() => gateway.remove());
  gateway.write('home/Papers/a.txt', 'On gardens');
  gateway.write('home/code/new.txt', '');
  execFileSync('git', ['init', '--quiet', gateway.path('home/code')]);
  const entities = [{ name: 'Rose', entityType: 'plant', observations: [] }];
  const servers = {
    filesystem: [npx('filesystem', '~/Papers'), 'read_text_file', { path: gateway.path('home/Papers/a.txt') }, /On gardens/],
    memory: [npx('memory'), 'create_entities', { entities }, /Rose/],
    everything: [npx('everything'), 'echo', { message: 'hello' }, /hello/],
    thinking: [npx('sequential-thinking'), 'sequentialthinking', { thought: 'a', nextThoughtNeeded: false, thoughtNumber: 1, totalThoughts: 1 }, /thoughtHistoryLength/],
    time: [uvx('time'), 'get_current_time', { timezone: 'Asia/Tokyo' }, /\+09:00/],
    git: [uvx('git', '--repository', '~/code'), 'git_status', { repo_path: gateway.path('home/code') }, /new\.txt/],
  };
  const mcpServers = Object.fromEntries(Object.entries(servers).map(([id, [entry]]) => [id, entry]));
  gateway.write('home/.cursor/mcp.json', JSON.stringify({ mcpServers }));
  const { stdout } = await promisify(execFile)(BINARY, ['source', 'import', '--yes'], { env: gateway.env });
  t.diagnostic(stdout);

  const tools = Object.entries(servers).map(([id, [, tool]]) => `${id}.${tool}`);
  const agent = await gateway.agent('claude', tools, { standing: tools });
  for (const [id, [, tool, input, expected]] of Object.entries(servers)) {
    const reply = await agent.call(`${id}.${tool}`, input);
    assert.ok(reply.ok && !reply.output.isError, JSON.stringify(reply));
    assert.match(reply.output.content[0].text, expected);
  }
});
