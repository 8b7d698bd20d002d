const MAX_EDITS = 100;
const MESSAGE_CHARS = 300;

/** Returns what has become of the forms since the action began. @param {{ questions: string[] }} input */
function main({ questions }) {
  const { action } = state;
  delete state.action;
  if (!action) return { invalid: [] };
  const { element, form, before, invalid, submit, edits, end } = action;
  end.abort();
  edits.forEach(renewReferences);
  (state.questions ??= new WeakMap()).set(element, questions);
  if (form && before !== null) {
    const earlier = (state.approvedEdits ??= new WeakMap()).get(form) ?? [];
    state.approvedEdits.set(form, [...earlier.slice(-MAX_EDITS), { before, after: stateOf(form) }]);
  }
  const fields = [...invalid].filter(isField).filter((field) => !field.validity.valid).map((field) => ({
    selector: referenceOf(field),
    label: caller.mayRead ? labelOf(field) : '',
    // The browser's message may quote the value.
    message: caller.mayRead ? shortened(messageOf(field), MESSAGE_CHARS) : 'Its value is missing or unfit.',
  }));
  return { invalid: fields, sentBy: submit && (submit.defaultPrevented ? 'script' : 'browser') };
}

/** @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} field */
function messageOf(field) {
  const { validationMessage, value } = field;
  return isSecret(field) && value !== '' ? validationMessage.replaceAll(value, DOTS) : validationMessage;
}
