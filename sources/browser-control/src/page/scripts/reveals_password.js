/** Whether a field shows a stored password as plain text, as after a click on "Show password". */
function main() {
  const fields = [...(state.passwordFields ?? [])];
  return fields.some((field) => field.value !== '' && isVisible(field) && !showsDots(field));
}
