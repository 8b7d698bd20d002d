const MAX_EDITS = 100;
const MESSAGE_CHARS = 300;

/** Returns the fields that the browser found invalid since the action began. @param {{ questions: string[] }} input */
function main({ questions }) {
  const { action } = state;
  delete state.action;
  if (!action) return [];
  const { element, form, before, invalid, end } = action;
  end.abort();
  (state.questions ??= new WeakMap()).set(element, questions);
  if (form && before !== null) {
    const earlier = (state.approvedEdits ??= new WeakMap()).get(form) ?? [];
    state.approvedEdits.set(form, [...earlier.slice(-MAX_EDITS), { before, after: stateOf(form) }]);
  }
  return [...invalid].filter(isField).filter((field) => !field.validity.valid).map((field) => ({
    selector: referenceOf(field),
    label: labelOf(field),
    message: shortened(messageOf(field), MESSAGE_CHARS),
  }));
}

/** @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} field */
function messageOf(field) {
  const { validationMessage, value } = field;
  return isSecret(field) && value !== '' ? validationMessage.replaceAll(value, DOTS) : validationMessage;
}
