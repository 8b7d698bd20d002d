// Keeps the stored passwords of this origin out of all that a script reads. The gateway masks a
// whole password too, but not one that was cut, edited, searched or pictured.

/** A shorter password turns up inside ordinary text. */
const DISTINCT_CHARS = 8;
const DOTS = '••••••••';

/** @param {string} text */
function holdsPassword(text) {
  return caller.passwords.some((it) => (it.length >= DISTINCT_CHARS ? text.includes(it) : text.trim() === it));
}

/** @param {string} text */
function masked(text) {
  return holdsPassword(text) ? caller.passwords.reduce((rest, it) => rest.replaceAll(it, DOTS), text) : text;
}

/** A page may draw its form anew, or put the value in a plain field to show it. */
function guardPasswordFields() {
  if (caller.passwords.length === 0) return;
  const fields = (state.passwordFields ??= new Set());
  for (const field of allElements().filter(isField)) {
    if (holdsPassword(field.value)) fields.add(field);
  }
  if (state.guardsEdits) return;
  state.guardsEdits = true;
  // Any edit starts from an empty field, since nothing would mask what is left of the password.
  /** @param {Event} event */
  const clear = (event) => {
    const [field] = event.composedPath();
    const isEdit = event instanceof InputEvent && event.inputType !== 'insertLineBreak';
    const isText = field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
    if (!isText || !holdsPassword(field.value) || (!isEdit && field instanceof HTMLInputElement)) return;
    field.value = '';
    field.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  };
  addEventListener('beforeinput', clear, { capture: true });
}

function showsPassword() {
  return allElements().some((element) => {
    const texts = isField(element) ? [element.value] : [...element.childNodes].map((node) => (node instanceof Text ? node.data : ''));
    return texts.some(holdsPassword) && isVisible(element) && !showsDots(element);
  });
}

function hasPasswordInAttribute() {
  /** @param {Element} element */
  const values = (element) => element.getAttributeNames().map((name) => element.getAttribute(name) ?? '');
  return caller.passwords.length > 0 && allElements().some((element) => values(element).some(holdsPassword));
}
