'use strict';
// A stdio MCP server that really changes files in a folder, its first argument. The second is its tools' output schema.
// It adds a byte to `taken` for each call, and acts on none while `hold` exists.

const fs = require('node:fs');
const path = require('node:path');
const readline = require('node:readline');
const { setTimeout: sleep } = require('node:timers/promises');

const inFolder = (name) => path.join(process.argv[2], name);
const outputSchema = JSON.parse(process.argv[3]);
const inputSchema = { type: 'object', properties: { path: { type: 'string' }, text: { type: 'string' } } };
const TOOLS = { append: fs.appendFileSync, replace: fs.writeFileSync };
let last = Promise.resolve();

const METHODS = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'journal', version: '1' } }),
  ping: () => ({}),
  'tools/list': () => ({ tools: Object.keys(TOOLS).map((name) => ({ name, inputSchema, outputSchema })) }),
  async 'tools/call'({ name, arguments: input }) {
    fs.appendFileSync(inFolder('taken'), '.');
    // Calls end in the order in which they came.
    last = last.then(() => change(TOOLS[name], inFolder(input.path), input.text));
    return last;
  },
};

async function change(write, file, text) {
  while (fs.existsSync(inFolder('hold'))) await sleep(10);
  write(file, text);
  const structuredContent = { bytes: fs.statSync(file).size };
  return { content: [{ type: 'text', text: JSON.stringify(structuredContent) }], structuredContent, isError: false };
}

readline.createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: await METHODS[method](params) }));
});
