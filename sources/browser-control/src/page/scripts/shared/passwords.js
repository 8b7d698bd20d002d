// Keeps the stored passwords of this origin out of all that a script reads. The gateway masks a
// whole password too, but not one that was cut, edited, searched or pictured.

/** A shorter password turns up inside ordinary text. */
const DISTINCT_CHARS = 8;
/** An agent's input comes within this time of a script. Later input is the owner's. */
const GUARD_MS = 60_000;
const DOTS = '••••••••';

/** @param {string} text */
function holdsPassword(text) {
  return caller.passwords.some((it) => (it.length >= DISTINCT_CHARS ? text.includes(it) : text.trim() === it));
}

/** @param {string} text */
function masked(text) {
  return holdsPassword(text) ? caller.passwords.reduce((rest, it) => rest.replaceAll(it, DOTS), text) : text;
}

/** @param {Element} element @returns {element is HTMLInputElement} */
function isFilledWithPassword(element) {
  return element instanceof HTMLInputElement && caller.passwords.includes(element.value);
}

/** A page may draw its form anew, or put the value in a plain field to show it. */
function guardPasswordFields() {
  if (caller.passwords.length === 0) return;
  const isFirst = !state.passwordFields;
  const fields = (state.passwordFields ??= new Set());
  for (const field of allElements().filter(isFilledWithPassword)) {
    if (field.type === 'password' || field !== state.typedInto?.deref()) fields.add(field);
  }
  state.guardEnd = performance.now() + GUARD_MS;
  if (isFirst) addEventListener('beforeinput', emptyBeforeEdit, { capture: true });
}

/** Nothing would mask what an edit leaves of a password. @param {InputEvent} event */
function emptyBeforeEdit(event) {
  const [field] = event.composedPath();
  const isGuarded = performance.now() < (state.guardEnd ?? 0) && event.inputType !== 'insertLineBreak';
  if (isGuarded && field instanceof Element && state.passwordFields?.has(field) && isFilledWithPassword(field)) {
    field.value = '';
    field.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  }
}

/** @param {string} text */
function holdsDistinctPassword(text) {
  return caller.passwords.some((it) => it.length >= DISTINCT_CHARS && text.includes(it));
}

function showsPassword() {
  return allElements().some((element) => {
    const texts = isField(element) ? [element.value] : childrenOf(element).map((node) => (node instanceof Text ? node.data : ''));
    const holdsOne = texts.some(holdsDistinctPassword) || (isFilledWithPassword(element) && state.passwordFields?.has(element));
    return holdsOne && isVisible(element) && !showsDots(element);
  });
}

function hasPasswordInAttribute() {
  /** @param {Element} element */
  const values = (element) => [...Reflect.get(Element.prototype, 'attributes', element)].map(({ value }) => value);
  return caller.passwords.length > 0 && allElements().some((element) => values(element).some(holdsDistinctPassword));
}
