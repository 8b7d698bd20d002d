/** @param {Target & { leaves?: boolean }} input */
function main(input) {
  const field = input.pin === undefined ? typedField(input.selector ?? '') : pinnedIfThere(input.pin);
  if (!field) return null;
  const focusable = (isField(field) ? undefined : ancestorsOf(field).find(isEditor)) ?? field;
  // Only then does the page hear of the change, and close its suggestions.
  if (input.leaves && focusable instanceof HTMLElement) focusable.blur();
  const isInput = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
  const isEmptyInput = isInput && field.value === '' && !field.validity.badInput;
  return { value: heldBy(field), hasFocus: hasFocus(focusable), isEmptyInput };
}

/** Typing can change what the selector matches, and a framework can replace the field.
 * @param {string} selector */
function typedField(selector) {
  const typedInto = state.typedInto?.deref();
  if (typedInto?.isConnected) return typedInto;
  return isReference(selector) ? undefined : findAll(selector).find(isVisible);
}
