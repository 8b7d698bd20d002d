'use strict';
// A stdio MCP server with one tool, which runs a shell command in the server's jail.

const { spawnSync } = require('node:child_process');
const readline = require('node:readline');

const METHODS = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'shell', version: '1' } }),
  'tools/list': () => ({ tools: [{ name: 'run', inputSchema: { type: 'object' } }] }),
  'tools/call'({ arguments: { command } }) {
    const { status, stdout, stderr } = spawnSync('bash', ['-c', command], { encoding: 'utf8' });
    return { content: [{ type: 'text', text: status === 0 ? stdout : stdout + stderr }], isError: status !== 0 };
  },
};

readline.createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = method in METHODS ? { result: METHODS[method](params) } : { error: { code: -32601, message: 'No such method' } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
});
