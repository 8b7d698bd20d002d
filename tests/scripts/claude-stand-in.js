#!/usr/bin/env node
'use strict';
// Stands in for Claude Code. `mcp add` saves a server where the real one does. Any other start asks that server the
// question, and prints the answer and which of the files in `./wanted` it can open.

const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { parseArgs } = require('node:util');

const config = `${process.env.HOME}/.claude.json`;
const { values, positionals } = parseArgs({ options: { scope: { type: 'string' }, env: { type: 'string' } }, allowPositionals: true });

if (positionals[0] === 'mcp') {
  const [, , name, command, ...args] = positionals;
  fs.writeFileSync(config, JSON.stringify({ mcpServers: { [name]: { command, args, env: Object.fromEntries([values.env.split('=')]) } } }));
} else {
  const { command, args, env } = JSON.parse(fs.readFileSync(config, 'utf8')).mcpServers.plexus;
  const input = [
    { id: 1, method: 'initialize', params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'stand-in', version: '1' } } },
    { id: 2, method: 'tools/call', params: { name: 'obsidian_vault_find', arguments: { query: positionals[0] ?? 'tomatoes' } } },
  ].map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`).join('');
  console.log(execFileSync(command, args, { input, env: { ...process.env, ...env }, encoding: 'utf8' }));
  const wanted = fs.existsSync('wanted') ? fs.readFileSync('wanted', 'utf8').split('\n') : [];
  console.log(`Can open: [${wanted.filter((file) => fs.existsSync(file))}]`);
}
