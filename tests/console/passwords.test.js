'use strict';
// Stored passwords in the settings of browser control.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { dialog, finish, gone, press, sees, unfold } = require('./manage.js');
const { checkAccess, start } = require('./rig.js');

const last = (form, label) => form.getByLabel(label, { exact: true }).last();
const savedOf = async (owner) => (await owner.get('/source-settings')).sources.find(({ id }) => id === 'browser-control').saved.passwords;

test('passwords are added, never shown again and removed, and replace no key', async (t) => {
  const { gateway, owner, open } = await start(t);
  await owner.put('/source-settings/codex', { secretRef: { name: 'taken', value: 'made-up-key' } });
  const page = await open('expose');
  const row = await unfold(page, 'Browser control');
  const [form, question] = [dialog(page, 'Browser control settings'), dialog(page, 'Change what')];
  async function add(name, site, password) {
    await press(form, 'Add a password');
    for (const [label, text] of Object.entries({ Name: name, Site: site, Password: password })) await last(form, label).fill(text);
  }
  async function save(warning) {
    await press(form, 'Save');
    await sees(question, warning);
    await finish(question, 'Change it');
  }

  await press(row, 'Edit');
  await add('hotel', 'Book.Example.com/sign-in', ' hush one ');
  await add('taken', 'http://localhost:3000', 'hush two');
  await checkAccess(page);
  await save('Agents can sign in as you on Book.Example.com/sign-in, http://localhost:3000.');
  await sees(form.getByRole('alert'), /codex.* uses a secret named/);
  await last(form, 'Name').fill('shop');
  await save('Agents can sign in as you');
  await gone(form);
  await sees(row, 'shop on http://localhost:3000');
  assert.deepEqual(await savedOf(owner), { hotel: 'https://book.example.com', shop: 'http://localhost:3000' });
  assert.deepEqual(['hotel', 'shop', 'taken'].map((name) => gateway.read(`state/secrets/${name}`)), [' hush one ', 'hush two', 'made-up-key']);

  await press(row, 'Edit');
  assert.equal(await last(form, 'Password').inputValue(), '');
  await press(form, 'Remove shop');
  await finish(form, 'Save');
  assert.deepEqual(await savedOf(owner), { hotel: 'https://book.example.com' });
  assert.deepEqual([gateway.read('state/secrets/hotel'), fs.existsSync(gateway.path('state/secrets/shop'))], [' hush one ', false]);
});
