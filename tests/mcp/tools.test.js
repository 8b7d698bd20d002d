'use strict';
// The official SDK lists and calls tools, over both transports.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { ToolListChangedNotificationSchema } = require('@modelcontextprotocol/sdk/types.js');
const { AjvJsonSchemaValidator } = require('@modelcontextprotocol/sdk/validation/ajv');
const { Door, TRANSPORTS, codeOf, textOf, until } = require('./client.js');

const FILES = ['workspace.read', 'workspace.write'];
const NOTE = { path: 'plan.md', content: 'Stake the "tomatoes"\u2028トマト\n' };
const names = (tools) => tools.map(({ name }) => name);

for (const transport of TRANSPORTS) {
  test(`${transport}: the subset is listed, read and explained, and nothing else is`, async (t) => {
    const door = await Door.open(t, FILES);
    door.gateway.write('workspace/plan.md', NOTE.content);
    const client = await door.client(transport);
    assert.deepEqual(
      client.tools.map(({ name, annotations }) => [name, annotations.readOnlyHint]),
      [['workspace_how-to-use', true], ['workspace_read', true], ['workspace_write', false], ['more', true]],
    );
    const read = await client.call('workspace_read', { path: 'plan.md' });
    assert.equal(read.structuredContent.content, NOTE.content);
    assert.deepEqual(JSON.parse(textOf(read)), read.structuredContent);
    const { event } = await door.owner.get(`/audit/${read._meta['plexus/auditId']}`);
    assert.deepEqual([event.agentId, event.capabilityId, event.outcome], ['ada', 'workspace.read', 'ok']);
    assert.match(textOf(await client.call('workspace_how-to-use')), /workspace\.write/);

    assert.equal(codeOf(await client.call('workspace_read', { path: 'none.md' })), 'not_found');
    assert.match(textOf(await client.call('workspace_read', {})), /^invalid_input: .*path/);
    assert.match(textOf(await client.call('workspace_write', { ...NOTE, purpose: 7 })), /`purpose` must be/);
    for (const name of ['workspace_list', 'workspace.read', 'no\r\nsuch 道具']) {
      await assert.rejects(client.call(name, {}), { code: -32602, message: /No tool named/ });
    }
    assert.equal((await door.audited('capabilityId=workspace.list&outcome=denied')).length, 1);
  });

  test(`${transport}: a write waits, with progress, and runs only if approved`, async (t) => {
    const door = await Door.open(t, FILES);
    const client = await door.client(transport);
    const progress = [];
    const denied = client.call('workspace_write', { ...NOTE, purpose: 'Save the plan' }, {}, { onprogress: (p) => progress.push(p) });
    const card = await door.card();
    assert.deepEqual([card.input, card.agentPurpose], [NOTE, 'Save the plan']);
    assert.match((await until('progress', () => progress[0])).message, /approval/);
    await door.decide('deny', 'Not in that folder');
    assert.equal((await denied).isError, true);
    assert.match(textOf(await denied), /^denied: .*Not in that folder/);
    assert.equal(await door.begun(), 0);

    const approved = client.call('workspace_write', NOTE, { 'plexus/purpose': 'Second try' });
    assert.equal((await door.card()).agentPurpose, 'Second try');
    await door.decide('approve');
    assert.equal((await approved).isError, false);
    assert.equal(door.gateway.read('workspace/plan.md'), NOTE.content);
  });

  test(`${transport}: the list follows the subset, and a revocation ends a waiting call`, async (t) => {
    const door = await Door.open(t, ['workspace.read']);
    const client = await door.client(transport);
    let changes = 0;
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => changes++);
    // The SDK does not say when its stream is open, so the list changes until a change is heard.
    let enabled = true;
    await until('a change to be heard', async () => {
      await door.owner.post('/exposure/workspace.read', { enabled: (enabled = !enabled) });
      return enabled && changes > 0;
    });
    const heard = changes;
    await door.owner.put('/agents/ada/subset', { capabilities: ['workspace.write'] });
    await until('the new subset to be heard of', () => changes > heard);
    assert.deepEqual(names((await client.listTools()).tools), ['workspace_how-to-use', 'workspace_write', 'more']);

    const waiting = client.call('workspace_write', NOTE);
    await door.card();
    await door.owner.post('/agents/revoke', { agentId: 'ada' });
    assert.equal(codeOf(await waiting), 'session_expired');
    await assert.rejects(client.listTools(), /Ask the owner/);
  });
}

test('a large output never makes the client hang up', async (t) => {
  const door = await Door.open(t, ['workspace.read']);
  const client = await door.client('stdio');
  const read = (content) => {
    door.gateway.write('workspace/large.md', content);
    return client.call('workspace_read', { path: 'large.md' }, { 'plexus/resultBytes': 2 << 20 });
  };
  for (const content of ['x'.repeat(11e6), '"'.repeat(3e6), '\u200b'.repeat(2e6)]) {
    const page = (await read(content)).structuredContent;
    assert.ok(page.truncated && page.content.length > 6e5 && content.startsWith(page.content));
  }
});

test('every built-in capability makes a tool that models take, with no mark on its name', async (t) => {
  const door = await Door.open(t, 'all', { env: { PLEXUS_FAKE_CODING: '1' } });
  const client = await door.client('http');
  const { entries } = await door.owner.get('/capabilities');
  assert.deepEqual(names(client.tools), [...entries.map(({ id }) => id.replaceAll('.', '_')), 'more']);
  let read = 0;
  for (const [index, { name, inputSchema, annotations }] of client.tools.slice(0, -1).entries()) {
    const { grants, source, io } = entries[index];
    assert.equal(annotations.readOnlyHint, grants.every((verb) => verb === 'read'), name);
    assert.equal('purpose' in (inputSchema.properties ?? {}), !annotations.readOnlyHint, name);
    // Model APIs refuse these at the top of a tool's schema.
    assert.deepEqual(['oneOf', 'anyOf', 'allOf'].filter((key) => key in inputSchema), [], name);
    if (annotations.readOnlyHint && !inputSchema.required?.length && source !== 'browser-control') {
      const { structuredContent } = await client.call(name, {});
      if (!structuredContent) continue;
      const output = io.output.type === 'object' ? structuredContent : structuredContent.result;
      assert.equal(new AjvJsonSchemaValidator().getValidator(io.output)(output).errorMessage, undefined, name);
      read++;
    }
  }
  assert.ok(read >= 8, `only ${read} outputs were held to their schemas`);
});
