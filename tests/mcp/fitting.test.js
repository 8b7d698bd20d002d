'use strict';
// Every result fits a model's context, and what was cut can be had.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { Door, WRITE, codeOf, textOf } = require('./client.js');
const { fits, follow, lines } = require('./paging.js');
const { scriptedServer } = require('./scripted.js');
const { withBrowser } = require('./site.js');

const FILES = ['workspace.list', 'workspace.read', 'workspace.write'];
const SMALL = { 'plexus/resultBytes': 4000 };
const contentOf = (pages) => pages.map((page) => page.structuredContent.content).join('');
const nextPartOf = (result) => result._meta['plexus/nextPart'];

async function openFiles(t) {
  const door = await Door.open(t, FILES, { standing: ['workspace.write'] });
  return { door, client: await door.client('stdio') };
}

async function seenIn(door, result) {
  const { detail } = (await door.owner.get(`/audit/${result._meta['plexus/auditId']}`)).event;
  return (detail.seen ?? []).map(({ id }) => id);
}

test('pages of any text fit and add up to a whole read, and HTTP gives it at once', async (t) => {
  const { door, client } = await openFiles(t);
  const program = await door.gateway.agent('program', FILES);
  const texts = [lines(3000), '味噌汁🙂\r\n'.repeat(9000), '"\\\u0001\n'.repeat(20_000), `one\n${'🙂'.repeat(30_000)}\nthree`, 'x'.repeat(100_000)];
  for (const content of texts) {
    door.gateway.write('workspace/a.md', content);
    const write = async () => codeOf(await client.call(WRITE, { path: 'a.md', content: 'new' }));
    const pages = await follow(client, 'workspace_read', { path: 'a.md' }, { beforeNext: async () => assert.equal(await write(), 'partial_read') });
    assert.ok(pages.length > 2 && contentOf(pages) === content);
    assert.deepEqual(pages.map((page) => page.structuredContent.truncated), pages.map((page) => page !== pages.at(-1)));
    assert.ok((await program.call('workspace.read', { path: 'a.md' })).output.content === content);
    assert.equal(await write(), undefined);
  }
});

test('pages keep to the lines that were asked for, and end when the file changes', async (t) => {
  const { door, client } = await openFiles(t);
  door.gateway.write('workspace/a.md', lines(3000));
  const input = { path: 'a.md', startLine: 101, maxLines: 2000 };
  const pages = await follow(client, 'workspace_read', input);
  assert.ok(contentOf(pages) === lines(2100).slice(lines(100).length));
  for (const { structuredContent: page } of pages) assert.ok(page.content.startsWith(`Line ${page.startLine} `));

  door.gateway.write('workspace/a.md', `New\n${lines(3000)}`);
  const read = async (cursor) => textOf(await client.call('workspace_read', { ...input, cursor }));
  assert.match(await read(pages[0].structuredContent.nextCursor), /^changed_since_read: .*without `cursor`/);
  assert.match(await read('page two'), /^invalid_input: .*`nextCursor`/);
  assert.match(textOf(await client.call('workspace_read', input, { 'plexus/resultBytes': 10 })), /from 4000 to/);
  const whole = await client.call('workspace_read', { path: 'a.md' }, { 'plexus/resultBytes': 2 << 20 });
  assert.ok(whole.structuredContent.content === `New\n${lines(3000)}`);
});

test('a binary file comes as pages of base64', async (t) => {
  const { door, client } = await openFiles(t);
  const bytes = Buffer.from(Array.from({ length: 100_001 }, (_, n) => n % 251));
  door.gateway.write('workspace/a.pdf', bytes);
  const write = () => client.call(WRITE, { path: 'a.pdf', content: 'AAAA', encoding: 'base64' });
  const beforeNext = async () => assert.match(textOf(await write()), /^partial_read: .*binary/);
  assert.ok(contentOf(await follow(client, 'workspace_read', { path: 'a.pdf' }, { beforeNext })) === bytes.toString('base64'));
  assert.equal((await write()).isError, false);
});

test('a folder of 12,000 files has next pages, and the audit names what each held', async (t) => {
  const { door, client } = await openFiles(t);
  const names = Array.from({ length: 12_000 }, (_, n) => `${String(n).padStart(5, '0')}.md`);
  for (const name of names) fs.writeFileSync(door.gateway.path(`workspace/${name}`), '');
  const namesIn = (listings) => listings.flatMap(({ entries }) => entries.map(({ name }) => name));
  assert.deepEqual(namesIn((await follow(client, 'workspace_list', {})).map((page) => page.structuredContent)), names);
  const small = await client.call('workspace_list', {}, SMALL);
  assert.deepEqual(await seenIn(door, small), namesIn([small.structuredContent]));

  const program = await door.gateway.agent('program', FILES);
  const first = (await program.call('workspace.list', {})).output;
  const second = door.command('workspace.list', `cursor=${first.nextCursor}`, '--json').output;
  assert.deepEqual([first.entries.length, first.truncated, second.truncated, namesIn([first, second])], [10_000, true, false, names]);
  door.gateway.write('workspace/00000 new.md', '');
  assert.equal(codeOf(await client.call('workspace_list', { cursor: first.nextCursor })), 'changed_since_read');
});

test('hits that do not fit come as parts, each audited with its own, while the access stands', async (t) => {
  const SEARCH = 'obsidian.vault.search';
  const door = await Door.open(t, [SEARCH]);
  const client = await door.client('http');
  const paths = Array.from({ length: 100 }, (_, n) => `${String(n).padStart(2, '0')}.md`);
  for (const path of paths) door.gateway.write(`vault/${path}`, `miso ${'味'.repeat(300)}`);
  const search = () => client.call('obsidian_vault_search', { query: 'miso', limit: 100 }, SMALL);
  const found = [];
  for (const part of await follow(client, 'obsidian_vault_search', { query: 'miso', limit: 100 }, { limit: 4000 })) {
    const own = textOf(part).match(/\d\d\.md/g) ?? [];
    assert.deepEqual(await seenIn(door, part), own);
    found.push(...own);
  }
  assert.deepEqual(found, paths);
  assert.equal((await search()).structuredContent.truncated, true);

  const more = async (part, by = client) => codeOf(await by.call('more', { part }));
  const part = nextPartOf(await search());
  assert.equal(await more(part, await door.client('http', await door.enroll('bob', [SEARCH]))), 'not_found');
  for (const odd of ['', part.replace(/\d+$/, '1'), part.replace(/\d+$/, '999')]) assert.equal(await more(odd), 'not_found');
  await door.owner.post('/pause', {});
  assert.equal(await more(part), 'paused');
  await door.owner.post('/resume', {});
  assert.equal(await more(part), undefined);

  const subset = (terms) => door.owner.put('/agents/ada/subset', { capabilities: [SEARCH], ...terms });
  await subset({ capabilities: [SEARCH, 'workspace.read'] });
  assert.equal(await more(part), undefined);
  for (const [narrow, code] of [
    [() => subset({ exclude: { obsidian: ['99.md'] } }), 'not_found'],
    [() => subset({ constraints: { [SEARCH]: { allow: { field: 'query', values: ['miso'] } } } }), 'not_found'],
    [() => door.owner.post(`/exposure/${SEARCH}`, { enabled: false }), 'unknown_capability'],
  ]) {
    const before = nextPartOf(await search());
    assert.equal(await more(before), undefined);
    await narrow();
    assert.equal(await more(before), code);
  }
  assert.ok((await door.audited(`capabilityId=${SEARCH}&outcome=denied`)).length >= 3);
  await door.owner.post('/agents/revoke', { agentId: 'ada' });
  await assert.rejects(more(part), /Ask the owner/);
});

test("a wrapped tool's rest comes with no second run, also from a stored answer", async (t) => {
  const door = await Door.open(t, ['workspace.read']);
  const text = lines(3000);
  const outputSchema = { type: 'object', properties: { text: { type: 'string' } }, required: ['text'], additionalProperties: false };
  const huge = 'word '.repeat(2e6);
  const { route } = scriptedServer(door.gateway, 'server', {
    shaped: { definition: { outputSchema }, result: { content: [{ type: 'text', text }], structuredContent: { text } } },
    failing: { result: { content: [{ type: 'text', text }], isError: true } },
    huge: { result: { content: [{ type: 'text', text: huge }] } },
  });
  await door.owner.post('/sources', { id: 'odd', kind: 'mcp', route });
  const standing = ['odd.failing', 'odd.huge'];
  const client = await door.client('stdio', await door.enroll('ada', ['odd.shaped', ...standing], { standing }));
  const restOf = (parts) => parts.slice(1).map(({ content }) => content[1].text).join('');

  await door.approve((await client.call('odd_shaped', {}, { 'plexus/wait': 0 }))._meta['plexus/pendingId']);
  const shaped = await follow(client, 'odd_shaped', {});
  assert.ok(shaped[0].structuredContent.text + restOf(shaped) === text);
  assert.equal(shaped[0].structuredContent.plexus.stored, true);
  const failing = await follow(client, 'odd_failing', {});
  assert.ok(failing[0].isError && failing[0].content[0].text + restOf(failing) === text);
  const parts = await follow(client, 'odd_huge', {}, { limit: 2 << 20 });
  assert.ok(JSON.parse(parts[0].content[0].text + restOf(parts)).content[0].text === huge);

  assert.equal(await door.begun(), 3);
  const given = await door.audited('type=invoke.replayed&capabilityId=odd.failing');
  assert.deepEqual(given.map(({ detail }) => detail.part).sort(), failing.slice(1).map((_, index) => index + 2));
});

test('every capability fits, whatever it answers', async (t) => {
  const door = await Door.open(t, [], { env: { PLEXUS_FAKE_CODING: '1' } });
  const url = await withBrowser(t, door, `<pre>${lines(300)}</pre>${'<button>Stake the tomatoes</button>'.repeat(100)}`);
  await door.owner.put('/source-settings/shortcuts', { realLaunch: true });
  const { entries } = await door.owner.get('/capabilities');
  const standing = entries.filter(({ grants }) => grants.some((verb) => verb !== 'read')).map(({ id }) => id);
  const client = await door.client('http', await door.enroll('ada', entries.map(({ id }) => id), { standing }));
  const long = lines(100);
  for (const folder of ['vault', 'workspace']) for (let n = 0; n < 60; n++) door.gateway.write(`${folder}/${n}.md`, long);
  await client.call('apple-notes_notes_create', { title: 'Long', body: long });
  await client.call('browser-control_page_navigate', { url });
  // Each of these is over the limit. Any other tool gets its required texts, as long as they come.
  const large = {
    workspace_list: {},
    workspace_read: { path: '1.md' },
    obsidian_vault_read: { path: '1.md' },
    obsidian_vault_search: { query: 'Line', limit: 60 },
    'apple-calendar_events_list': { start: '2026-01-01', end: '2026-02-20' },
    'apple-mail_messages_search': { limit: 50 },
    'apple-notes_notes_read': { title: 'Long' },
    shortcuts_run: { name: 'Echo', input: long },
    'browser-control_page_read': {},
    'browser-control_page_elements': {},
    'browser-control_page_evaluate': { expression: 'Object.fromEntries(Array.from({length: 900}, (_, n) => [`key${n}`, n]))' },
  };
  for (const [name, input] of Object.entries(large)) {
    const parts = await follow(client, name, input, { limit: 4000 });
    assert.ok(parts.length > 1 && !parts[0].isError, `${name}: ${textOf(parts[0])}`);
  }
  assert.equal(client.tools.length, entries.length + 1);
  for (const { name, inputSchema } of client.tools) {
    if (name.includes('how-to')) fits(await client.call(name, {}), 11_000);
    else await follow(client, name, Object.fromEntries((inputSchema.required ?? []).map((field) => [field, long])), { limit: 4000 });
  }
});
