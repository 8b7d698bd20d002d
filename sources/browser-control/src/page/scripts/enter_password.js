/**
 * Checks the field and types into it in one instant, so that no other field can get the password.
 * @param {Target & { password: string, origin: string }} input
 */
function main(input) {
  const field = locate(input);
  // A sandboxed document has the site's address, but not its origin.
  if (self.origin !== input.origin || !(field instanceof HTMLInputElement) || field.type !== 'password') {
    throw new Refusal('wrong_kind', 'A stored password goes only into a password field of its own site.');
  }
  requireUsable(field);
  takeFocus(field);
  field.select();
  state.passwordFields?.add(field);
  if (focused() === field) document.execCommand('insertText', false, input.password);
  // Nothing would mask the part that a short field has kept.
  if (field.value !== input.password) field.value = '';
}
