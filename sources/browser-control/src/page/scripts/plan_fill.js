/** @typedef {{ selector: string, value: string | null }} WantedField A stored password has no value. */

const YES = ['true', 'yes', 'on', 'checked', '1'];
const NO = ['false', 'no', 'off', 'unchecked', '0', ''];

/**
 * Finds and checks every field, before any is touched.
 * @param {{ fields: WantedField[], submit: string | boolean }} input
 */
function main({ fields, submit }) {
  /** @type {Element[]} */
  const elements = [];
  const planned = fields.map((field, index) => naming(`Field ${index + 1}`, () => {
    const found = find(field.selector);
    const element = (found instanceof HTMLLabelElement && found.control) || found;
    if (elements.includes(element)) throw new Refusal('invalid_input', 'It is named twice.');
    // An earlier choice may bring a list its options.
    const mayChange = elements.some((earlier) => isToggle(earlier) || earlier instanceof HTMLSelectElement);
    elements.push(element);
    return { element: describe(element), ...entryFor(element, field.value, mayChange) };
  }));
  const last = submit === false ? null : naming('`submit`', () => submitStep(submit, elements));
  const all = last ? [...elements, last.element] : elements;
  state.pinned = all.map((element) => ({ element: new WeakRef(element), description: lookalikesOf(element).length > 1 ? '' : nameOf(element) }));
  state.marked = all.map((element) => new WeakRef(element));
  const submission = last && submissionOf(last.element, last.trigger, elements);
  return { fields: planned, submit: last && { element: { ...describe(last.element), submission }, trigger: last.trigger } };
}

/** @template T @param {string} name @param {() => T} step */
function naming(name, step) {
  try {
    return step();
  } catch (error) {
    if (error instanceof Refusal) error.message = `${name}: ${error.message}`;
    throw error;
  }
}

/** How the value is entered, and how a card shows it.
 * @param {Element} element @param {string | null} value @param {boolean} mayChange */
function entryFor(element, value, mayChange) {
  if (value === null) {
    if (fits(element, 'input[type="password" i]')) return { entry: 'password', shown: null };
    throw new Refusal('wrong_kind', 'A stored password goes only into a password field.');
  }
  if (isToggle(element)) return toggleEntry(element, value.trim().toLowerCase());
  const takesTyping = takesText(element) && !fits(element, '[readonly], [aria-readonly="true"]');
  if (isDrawnList(element) && !takesTyping) return { entry: 'option', shown: null };
  if (!takesText(element)) {
    throw new Refusal('wrong_kind', 'It is not a field, a list, a checkbox or an editor. Use `page.click`, or `page.upload` for a file.');
  }
  requireFitting(element, value);
  const limit = fits(element, 'input:not([type="number" i]), textarea') ? Number(element.getAttribute('maxlength') || NaN) : NaN;
  if (limit >= 0 && value.length > limit) throw new Refusal('invalid_input', `The field takes at most ${limit} characters.`);
  const options = element instanceof HTMLSelectElement ? optionsNamed(element, value) : undefined;
  if (options === null && !mayChange) throw noSuchOption('invalid_input');
  return { entry: isDrawnList(element) ? 'suggestion' : 'text', shown: options?.map((option) => optionNameOf(option).toWellFormed()).join(', ') ?? null };
}

/** @param {Element} toggle @param {string} word */
function toggleEntry(toggle, word) {
  if (YES.includes(word)) return { entry: 'check', shown: 'checked' };
  if (fits(toggle, '[type="radio" i], [role="radio"]')) {
    throw new Refusal('invalid_input', 'A radio button takes only `true`. Name the one to choose.');
  }
  if (NO.includes(word)) return { entry: 'uncheck', shown: 'unchecked' };
  throw new Refusal('invalid_input', 'A checkbox takes `true` or `false`.');
}

/** @param {string | true} submit @param {Element[]} filled @returns {{ element: Element, trigger: 'click' | 'Enter' }} */
function submitStep(submit, filled) {
  if (submit !== true) return { element: targetElement({ selector: submit }), trigger: 'click' };
  const form = filled.map(formOf).findLast(Boolean);
  const button = form && defaultButtonOf(form);
  if (button && isVisible(button)) return { element: button, trigger: 'click' };
  const field = filled.findLast((each) => each instanceof HTMLInputElement && TYPED.includes(each.type));
  if (field) return { element: field, trigger: 'Enter' };
  throw new Refusal('invalid_input', 'These fields have no button of their own. Give the one to click.');
}
