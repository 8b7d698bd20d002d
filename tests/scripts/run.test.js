'use strict';
// `tests/run` on a machine that says it is a Mac, and has neither apt-get nor a program named chromium.

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { test } = require('node:test');
const { ROOT, machine } = require('./rig.js');

const CHROME = 'Applications/Google Chrome.app/Contents/MacOS/Google Chrome';
const FIREFOX = 'Applications/Firefox.app/Contents/MacOS/firefox';
const skip = process.platform === 'darwin' && 'it would find the real browsers';

function newMac(t) {
  const mac = machine(t);
  mac.replace('uname', 'echo Darwin');
  mac.replace('cargo', 'echo "firefox=$PLEXUS_TEST_FIREFOX chrome=$PLEXUS_TEST_CHROME tmp=$TMPDIR" >>"$HOME/calls"');
  mac.replace('brew', '[ "$2" != node ] || { cp "$HOME/bin/git" "$HOME/bin/node"; cp "$HOME/bin/git" "$HOME/bin/npm"; }');
  for (const name of ['cc', 'ps', 'zsh', 'perl', 'sqlite3', 'openssl', 'python3', 'jsc']) mac.replace(name);
  mac.write('bin/git', '#!/bin/sh\n');
  for (const name of ['bash', 'dirname', 'cp', 'id', 'env']) {
    fs.symlinkSync(execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim(), mac.at(`bin/${name}`));
  }
  const run = () => mac.run(`${ROOT}/tests/run`, ['--lib'], { PATH: mac.at('bin'), TMPDIR: `/var/folders/${'x'.repeat(40)}` });
  return { ...mac, run };
}

test('Homebrew installs what is missing, and the tests get both browsers and a short temporary folder', { skip }, (t) => {
  const mac = newMac(t);
  const { status, stderr } = mac.run();
  assert.equal(status, 0, stderr);
  assert.deepEqual(mac.read('calls').match(/^brew .*/gm), ['brew install node', 'brew install --cask google-chrome', 'brew install --cask firefox']);
  assert.ok(mac.read('calls').includes(`cargo test --locked --workspace --no-fail-fast --lib\nfirefox=/${FIREFOX} chrome=/${CHROME} tmp=/tmp\n`));
});

test('a browser that is there is used, and Chromium before Google Chrome', { skip }, (t) => {
  const mac = newMac(t);
  mac.write(FIREFOX, '');
  for (const browser of [CHROME, 'Applications/Chromium.app/Contents/MacOS/Chromium']) {
    mac.write(browser, '');
    assert.equal(mac.run().status, 0);
    assert.ok(mac.read('calls').endsWith(`firefox=${mac.at(FIREFOX)} chrome=${mac.at(browser)} tmp=/tmp\n`), mac.read('calls'));
  }
  assert.doesNotMatch(mac.read('calls'), /--cask/);
});

test('without Homebrew it says what to install, and fails', { skip }, (t) => {
  const mac = newMac(t);
  fs.rmSync(mac.at('bin/brew'));
  const { status, stderr } = mac.run();
  assert.equal(status, 1);
  assert.match(stderr, /`brew install node` gives\. Install Homebrew/);
  assert.doesNotMatch(mac.read('calls'), /cargo/);
});
