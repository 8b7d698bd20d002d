'use strict';
// A stdio MCP server whose tools are a JSON file: `{name: {definition, first?, result?}}`, read afresh for each request.
// A call sends the message `first` before its result. With no `result`, it answers with the length of the variable TOKEN.

const fs = require('node:fs');
const readline = require('node:readline');

const tools = () => JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));

const METHODS = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'scripted', version: '1' } }),
  'tools/list': () => ({ tools: Object.entries(tools()).map(([name, { definition }]) => ({ name, inputSchema: { type: 'object' }, ...definition })) }),
  'tools/call'({ name }) {
    const { first, result } = tools()[name];
    if (first) send(first);
    return result ?? { content: [{ type: 'text', text: String(process.env.TOKEN?.length) }] };
  },
};

readline.createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || !method) return;
  const answer = method in METHODS ? { result: METHODS[method](params) } : { error: { code: -32601, message: 'No such method' } };
  send({ id, ...answer });
});
