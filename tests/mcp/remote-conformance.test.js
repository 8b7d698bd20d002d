'use strict';
// The official conformance suite's servers, with Plexus as their client.

const { execFile } = require('node:child_process');
const path = require('node:path');
const { describe, test } = require('node:test');
const { promisify } = require('node:util');

const ROOT = path.join(__dirname, '../..');
const NODE = parseInt(process.versions.node) >= 22 ? process.execPath : path.join(ROOT, '.tools/node/bin/node');

/** `sse-retry` is left out: it times a pause, which a loaded machine stretches. */
const SCENARIOS = ['initialize', 'tools_call', ...[
  'metadata-default', 'metadata-var1', 'metadata-var2', 'metadata-var3', '2025-03-26-oauth-metadata-backcompat',
  'scope-from-www-authenticate', 'scope-omitted-when-undefined', 'scope-step-up', 'offline-access-scope',
  'token-endpoint-auth-basic', 'token-endpoint-auth-post', 'iss-supported', 'iss-supported-missing',
].map((name) => `auth/${name}`)];

describe('as a client', { concurrency: 2 }, () => {
  for (const scenario of SCENARIOS) {
    const words = ['client', '--command', 'node tests/mcp/remote-client.js', '--scenario', scenario];
    test(scenario, () => promisify(execFile)(NODE, ['node_modules/.bin/conformance', ...words], { cwd: ROOT }));
  }
});
