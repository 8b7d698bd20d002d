'use strict';
// Runs one of the project's shell scripts in a temporary home, with some programs replaced.

const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

const ROOT = path.join(__dirname, '../..');
const BINARY = path.resolve(process.env.CARGO_TARGET_DIR ?? path.join(ROOT, 'target'), 'debug/plexus');

function machine(t) {
  const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'plexus-')));
  t.after(() => fs.rmSync(home, { recursive: true }));
  const at = (name) => path.join(home, name);
  const read = (name) => (fs.existsSync(at(name)) ? fs.readFileSync(at(name), 'utf8') : '');
  const write = (name, text) => {
    fs.mkdirSync(path.dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), text, { mode: 0o755 });
  };
  return {
    at,
    read,
    write,
    /** The program adds its name and arguments to `calls`, and then does `then`. */
    replace: (name, then = '') => write(`bin/${name}`, `#!/bin/sh\necho "${name} $*" >>"$HOME/calls"\n${then}\n`),
    run: (script, args = [], env = {}) =>
      spawnSync('bash', [path.resolve(ROOT, script), ...args], { cwd: home, encoding: 'utf8', env: { HOME: home, PATH: `${at('bin')}:${process.env.PATH}`, ...env } }),
  };
}

module.exports = { BINARY, ROOT, machine };
