'use strict';
// The scripts that the GitHub workflows run. `tests/install` packs a real archive.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { BINARY, ROOT, machine } = require('./rig.js');

const UNIT = '.config/systemd/user/plexus.service';
const skip = process.platform === 'darwin' && 'a Mac would try its own apps';

function withManager(t) {
  const user = machine(t);
  user.replace('notify-send');
  fs.symlinkSync(`${ROOT}/fixtures/stand-ins/bin/systemctl`, user.at('bin/systemctl'));
  return user;
}

test('the trial of the service reaches a first call, keeps its reports and uninstalls', { skip }, (t) => {
  const user = withManager(t);
  const { status, stdout, stderr } = user.run('.ci/try-service', [BINARY, 'reports']);
  assert.equal(status, 0, stdout + stderr);
  assert.match(user.read('reports/doctor.txt'), /\(systemd\): running.*owner lock is on.*notes: works/s);
  assert.match(user.read('reports/doctor-apps.txt'), /apple-mail: not set up/);
  assert.match(user.read('reports/service.log'), /Plexus runs at/);
  assert.equal(user.read(UNIT), '');
});

test("the trial leaves a user's own service alone", { skip }, (t) => {
  const user = withManager(t);
  user.write(UNIT, 'mine');
  const { status, stderr } = user.run('.ci/try-service', [BINARY, 'reports']);
  assert.equal(status, 1);
  assert.match(stderr, /would replace it/);
  assert.equal(user.read(UNIT), 'mine');
});

test('a release stops at a tag of another version, or at a binary that does not run the demo', (t) => {
  const builder = machine(t);
  builder.replace('rustc', 'echo some-target');
  builder.replace('codesign');
  builder.replace('uname', 'echo Darwin');
  builder.write('plexus', '#!/bin/sh\necho plexus 1.2.3\n');
  const release = (tag) => builder.run('.ci/release', ['--binary', builder.at('plexus'), 'dist'], { RELEASE_TAG: tag });
  for (const [tag, cause] of [['v1.2.4', /version is 1\.2\.3/], ['v1.2.3', /the demo exited/], ['', /the demo exited/]]) {
    const { status, stderr } = release(tag);
    assert.equal(status, 1);
    assert.match(stderr, cause);
  }
  assert.match(builder.read('calls'), /codesign .*--identifier local\.plexus\.gateway --sign - .*plexus-1\.2\.3-some-target\/plexus/);
});

test("only a hosted runner's system is changed", (t) => {
  const runner = machine(t);
  for (const name of ['sudo', 'rustup']) runner.replace(name);
  runner.replace('uname', 'echo Linux');
  assert.equal(runner.run('.ci/prepare-runner').status, 1);
  assert.equal(runner.read('calls'), '');
  assert.equal(runner.run('.ci/prepare-runner', [], { RUNNER_ENVIRONMENT: 'github-hosted', GITHUB_ENV: runner.at('env') }).status, 0);
  assert.match(runner.read('calls'), /rustup default 1\.\d+\n.*sudo sysctl .*sudo loginctl enable-linger/s);
  assert.match(runner.read('env'), /^XDG_RUNTIME_DIR=/);
});
