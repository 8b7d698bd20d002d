'use strict';
// What the tests of the source, agent and first-run views share.

const assert = require('node:assert/strict');

const exactly = (name) => ({ name, exact: true });
// A busy control ignores clicks.
const click = (control) => control.locator('xpath=self::*[not(@aria-busy)]').click();
const press = (within, name) => click(within.getByRole('button', exactly(name)));
const dialog = (page, name) => page.getByRole('dialog', { name });
const sees = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();
const gone = (locator) => locator.waitFor({ state: 'hidden' });
const flip = (within, name) => click(within.getByRole('switch', exactly(name)));
const tick = (within, name, on = true) => within.getByRole('checkbox', exactly(name)).setChecked(on);
const isSwitched = (within, name, checked) => within.getByRole('switch', { ...exactly(name), checked }).waitFor();
const hasFocus = async (locator) => assert.ok(await locator.evaluate((element) => element.matches(':focus')), `${locator} lacks the focus`);

/** Presses a dialog's button, and waits until the dialog has closed. */
async function finish(open, name) {
  await press(open, name);
  await gone(open);
}

/** A source's row, opened. */
async function unfold(page, label) {
  const row = page.getByRole('group', exactly(label));
  await press(row, label);
  return row;
}

module.exports = { dialog, exactly, finish, flip, gone, hasFocus, isSwitched, press, sees, tick, unfold };
