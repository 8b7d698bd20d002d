// What a form would send, and where. A field may be named `action` or `elements`, which hides the
// form's own property of that name.

/** @typedef {HTMLInputElement | HTMLButtonElement} Submitter */
/** @typedef {{ element: Element, form: HTMLFormElement | null, before: string | null, invalid: Set<Element>, submit: Event | null, edits: RowEdit[], end: AbortController }} Action */

const SENT_VALUE_CHARS = 1000;

/** @param {Element} element @returns {element is Submitter} */
function isSubmitter(element) {
  const isButton = element instanceof HTMLButtonElement || element instanceof HTMLInputElement;
  return isButton && ['submit', 'image'].includes(element.type) && element.form !== null;
}

/** @param {Element} element */
function formOf(element) {
  const control = element instanceof HTMLLabelElement ? element.control : element;
  const own = control && (isField(control) || control instanceof HTMLButtonElement) ? control.form : null;
  // A component keeps its field in a shadow root, which belongs to no form.
  return own ?? ancestorsOf(control).slice(1).find((each) => each instanceof HTMLFormElement) ?? null;
}

/** The button that Enter in a field presses. @param {HTMLFormElement} form */
function defaultButtonOf(form) {
  const root = /** @type {Document | ShadowRoot} */ (form.getRootNode());
  return [...root.querySelectorAll('button, input')].filter(isSubmitter).find((each) => each.form === form);
}

/** The fields that have something to send. @param {HTMLFormElement} form */
function sentFieldsOf(form) {
  const inComponents = allElements(form).filter((each) => each.getRootNode() !== form.getRootNode());
  const fields = [...Reflect.get(HTMLFormElement.prototype, 'elements', form), ...inComponents].filter(isField);
  const known = fields.filter((field) => field.name !== '' || clickableParts(field).length > 0);
  const sent = known.filter((field) => !INPUT_BUTTONS.includes(field.type) && !fits(field, ':disabled'));
  return sent.filter((field) => (isToggle(field) ? isChecked(field) : field.value !== ''));
}

/** A list that the page draws itself keeps its value in a field that nobody is meant to see.
 * @param {Element} field */
function isShownField(field) {
  return clickableParts(field).length > 0 && !fits(field, '[aria-hidden="true"]');
}

/** As a person reads it. @param {Element} field */
function shownValueOf(field) {
  if (isSecret(field)) return fieldValue(field) && DOTS;
  if (isToggle(field)) return isChecked(field) ? 'checked' : 'unchecked';
  if (field instanceof HTMLSelectElement) return [...field.selectedOptions].map(optionNameOf).join(', ');
  if (field instanceof HTMLInputElement && field.files) return [...field.files].map((file) => file.name).join(', ');
  return fieldValue(field);
}

/** Leaves out hidden fields, which scripts keep changing, and all of a password but its length.
 * @param {HTMLFormElement} form */
function stateOf(form) {
  const fields = sentFieldsOf(form).filter(isShownField);
  return JSON.stringify(fields.map(stateOfField));
}

/** @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} field */
function stateOfField(field) {
  return [field.name, isSecret(field) ? field.value.length : field.value, shownValueOf(field), isToggle(field) && labelOf(field)];
}

/** Its state now, then those from which only actions that the owner approved have led to it.
 * @param {HTMLFormElement} form */
function statesOf(form) {
  const states = [stateOf(form)];
  for (const { before, after } of (state.approvedEdits?.get(form) ?? []).toReversed()) {
    if (after === states.at(-1)) states.push(before);
  }
  return states;
}

/** @param {HTMLFormElement} form @param {Submitter | undefined} button */
function destinationOf(form, button) {
  /** @param {'action' | 'method'} name */
  const own = (name) => Reflect.get(HTMLFormElement.prototype, name, form);
  const address = button?.hasAttribute('formaction') ? button.formAction : own('action');
  const method = (button?.formMethod || own('method')).toUpperCase();
  return method === 'DIALOG' ? null : { method, address: shortened(address, SENT_VALUE_CHARS) };
}

/**
 * What a click or a key on the element would submit, if anything. Any other button of a form, or
 * one that ends a fill, may submit it by script.
 * @param {Element} element
 * @param {'click' | 'Enter' | null} trigger
 * @param {Element[]} [filled] Fields that the card shows with their new values.
 */
function submissionOf(element, trigger, filled = []) {
  const control = (element instanceof HTMLLabelElement && element.control) || element;
  const isButton = kindOf(control) === 'button';
  const form = formOf(control) ?? filled.map(formOf).findLast(Boolean);
  const isImplicit = trigger === 'Enter' && control instanceof HTMLInputElement && !isButton;
  if (!form || !trigger || !(isButton || isImplicit || filled.length > 0)) return null;
  const button = isSubmitter(control) ? control : isImplicit ? defaultButtonOf(form) : undefined;
  const fields = sentFieldsOf(form).filter((field) => !filled.includes(field) && !filled.some((other) => isSameGroup(field, other)));
  const values = fields.map((field) => ({
    label: labelOf(field),
    value: excerpt(shownValueOf(field), SENT_VALUE_CHARS),
    isHidden: !isShownField(field),
    state: JSON.stringify(stateOfField(field)),
  }));
  if (button?.name) values.push({ label: shortened(button.name, LABEL_CHARS), value: excerpt(button.value, SENT_VALUE_CHARS), isHidden: true, state: '' });
  return { destination: button || isImplicit ? destinationOf(form, button) : null, values, states: statesOf(form) };
}

/** @param {Element} one @param {Element} other */
function isSameGroup(one, other) {
  const [first, second] = [one, other].map((each) => each instanceof HTMLInputElement && each.type === 'radio' && each.name);
  return Boolean(first) && first === second;
}
