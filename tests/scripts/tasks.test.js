'use strict';
// The README's path and every block of docs/tasks.md, typed as written into a terminal, with the owner lock on.

const assert = require('node:assert/strict');
const { spawn, spawnSync } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { PATIENCE_MS, until } = require('../console/gateway.js');
const { scriptedServer } = require('../mcp/scripted.js');
const { BINARY, ROOT, machine } = require('./rig.js');

const skip = process.platform === 'darwin' && 'a Mac starts no claude in a jail';
const PASSPHRASE = 'correct horse battery';
const GARDEN = 'Plant the tomatoes in May.\n';
const PASSPHRASE_PROMPT = /(passphrase|Once more): $/i;
const QUESTION = /(\[y\/N.*\]|q quits\.)\s*$/;

/** Each heading's `sh` blocks, and each block's lines. */
function blocksOf(page) {
  const sections = fs.readFileSync(path.join(ROOT, page), 'utf8').split(/^#+ /m).slice(1);
  const blocks = (text) => [...text.matchAll(/^```sh\n(.*?)\n```$/gms)].map(([, code]) => code.split('\n'));
  return new Map(sections.map((text) => [text.split('\n')[0], blocks(text)]));
}

/** A home with notes, and the person who types there. */
function newOwner(t) {
  let gateway;
  t.after(async () => gateway?.kill() && once(gateway, 'exit'));
  const home = machine(t);
  const env = { HOME: home.at(''), PATH: `${home.at('bin')}:${home.at('.cargo/bin')}:${process.env.PATH}`, PLEXUS_PORT: '0', PLEXUS_NOTIFY: '0', NO_COLOR: '1' };
  home.replace('cargo', `mkdir -p ~/.cargo/bin && ln -s '${BINARY}' ~/.cargo/bin/plexus`);
  home.replace('xdg-open');
  home.write('bin/claude', fs.readFileSync(require.resolve('./claude-stand-in.js')));
  home.write('.folder', home.at(''));
  home.write('Notes/Garden.md', GARDEN);
  home.write('Notes/Diary/Monday.md', 'I dreamt of tomatoes.\n');
  home.write('Notes/Allergy.md', 'No raw tomatoes. #health\n');
  home.write('Notes/Work/Pay.md', 'Paid in tomatoes.\n');
  let enrollLine;

  /** Types the passphrase when asked, and answers each question with `y`. */
  async function type(line) {
    const command = `cd "$(cat ~/.folder)"\n${line.replace(/^plexus enroll .*/, () => enrollLine)}\nstatus=$?; pwd >~/.folder; exit $status`;
    const terminal = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], { env, timeout: PATIENCE_MS });
    let screen = '';
    let answered = 0;
    terminal.stdout.setEncoding('utf8').on('data', (text) => {
      screen += text;
      const fresh = screen.slice(answered);
      const answer = (PASSPHRASE_PROMPT.test(fresh) && PASSPHRASE) || (QUESTION.test(fresh) && 'y');
      if (!answer) return;
      answered = screen.length;
      terminal.stdin.write(`${answer}\n`);
    });
    const [status] = await once(terminal, 'close');
    assert.equal(status, 0, `${line}\n${screen}`);
    enrollLine ??= screen.match(/plexus enroll plx_[^\r]*/)?.[0];
    return screen;
  }

  async function serve(line) {
    gateway = spawn('sh', ['-c', `exec ${line}`], { env, stdio: 'ignore' });
    await until('the gateway to listen', () => home.read('.plexus/runtime.json'));
    return '';
  }

  return {
    ...home,
    /** Takes the first of the blocks, and gives all that it printed. */
    async follow(blocks) {
      let screen = '';
      for (const line of blocks.shift()) screen += await (line.startsWith('plexus serve') ? serve(line) : type(line));
      return screen;
    },
    /** A command of the agent's, which has no terminal. */
    agent: (...words) => spawnSync(BINARY, words, { env, encoding: 'utf8' }),
  };
}

test('a new owner can follow the README and then each task', { skip }, async (t) => {
  const { agent, at, follow, read, write } = newOwner(t);
  const readme = blocksOf('README.md').get('Use it on your own notes');
  const tasks = blocksOf('docs/tasks.md');
  const task = (heading, steps) => t.test(heading, () => steps(() => follow(tasks.get(heading))));
  const found = () => JSON.parse(agent('obsidian.vault.find', 'tomatoes', '--json').stdout).output.hits.map((hit) => hit.relativePath).sort();

  await follow(readme);
  assert.match(await follow(readme), /Plant the tomatoes in May/);

  await task('Tasks', async (next) => {
    await next();
    assert.match(read('calls'), /xdg-open http:\/\/localhost:\d+\/admin/);
  });

  await task('Keep a folder private', async (next) => {
    assert.deepEqual(found(), ['Allergy.md', 'Diary/Monday.md', 'Garden.md', 'Work/Pay.md']);
    const view = (await next()).split('KIND')[1];
    assert.match(view, /Garden\.md/);
    assert.doesNotMatch(view, /Diary|Allergy/);
    assert.deepEqual(found(), ['Garden.md', 'Work/Pay.md']);
    await next();
    fs.renameSync(at('Notes/Diary'), at('Notes/Journal'));
    assert.deepEqual(found(), ['Garden.md']);
  });

  await task('Let an agent edit notes', async (next) => {
    await next();
    assert.equal(agent('obsidian-edit.edit', 'Garden.md', 'in May', 'in June', '--no-wait').status, 75);
    assert.equal(agent('approve', '--all', '--yes').status, 77);
    assert.equal(read('Notes/Garden.md'), GARDEN);
    assert.match(await next(), /\+Plant the tomatoes in June/);
    assert.equal(read('Notes/Garden.md'), 'Plant the tomatoes in June.\n');
    await next();
    assert.equal(agent('obsidian-edit.daily', 'Watered.', 'date=2026-03-01', '--no-wait').status, 0);
    assert.equal(read('Notes/2026-03-01.md'), 'Watered.\n');
  });

  await task('Undo', async (next) => {
    fs.appendFileSync(at('Notes/Garden.md'), 'Buy stakes.\n');
    assert.match(await next(), /\+Plant the tomatoes in June/);
    assert.equal(read('Notes/Garden.md'), `${GARDEN}Buy stakes.\n`);
    assert.equal(fs.existsSync(at('Notes/2026-03-01.md')), false);
  });

  await task('See what it read', async (next) => {
    assert.match(await next(), /obsidian +\d+ +Diary\/Monday\.md.*obsidian\.vault\.find/s);
  });

  await task('Bring my servers', async (next) => {
    const tools = { count: { definition: { annotations: { readOnlyHint: true } }, result: { content: [{ type: 'text', text: 'Three papers' }] } }, send: {} };
    const { command, args } = scriptedServer({ path: at, write }, 'papers-mcp', tools).route;
    write('.cursor/mcp.json', JSON.stringify({ mcpServers: { papers: { command, args } } }));
    assert.match(await next(), /Delete papers from/);
    await next();
    assert.match(agent('papers.count', '--no-wait').stdout, /Three papers/);
    assert.equal(agent('papers.send', '--no-wait').status, 75);
  });

  await task('Start an agent safely', async (next) => {
    const wanted = ['project/wanted', 'library/soil.js', 'Notes/Garden.md', '.ssh/id_ed25519', '.plexus/connection-key'].map(at);
    write('library/soil.js', '');
    write('.ssh/id_ed25519', '');
    write('project/wanted', wanted.join('\n'));
    assert.ok(wanted.every((file) => fs.existsSync(file)));
    for (const shown of [1, 2]) {
      const screen = await next();
      assert.match(screen, /Plant the tomatoes in May/);
      assert.ok(screen.includes(`Can open: [${wanted.slice(0, shown)}]`), screen);
    }
  });

  await task('Stop everything', async (next) => {
    await next();
    assert.match(agent('obsidian.vault.find', 'tomatoes').stderr, /paused/);
    await next();
    assert.deepEqual(found(), ['Garden.md']);
    await next();
    assert.equal(agent('obsidian.vault.find', 'tomatoes').status, 2);
  });

  assert.deepEqual([readme, ...tasks.values()].flat(), [], 'these blocks were not run');
});
