// Which values a field takes.

const TYPED = ['text', 'search', 'email', 'url', 'tel', 'password', 'number'];
/** Fields that take no typing, each with a value in the form that it needs. */
const PICKED = new Map([
  ['date', '2030-12-31'],
  ['time', '23:59'],
  ['datetime-local', '2030-12-31T23:59'],
  ['month', '2030-12'],
  ['week', '2030-W52'],
  ['color', '#ff8800'],
  ['range', '50'],
]);

/** @param {Element} element @returns {element is HTMLElement} */
function takesText(element) {
  if (element instanceof HTMLInputElement) return TYPED.includes(element.type) || PICKED.has(element.type);
  return isField(element) || (element instanceof HTMLElement && element.isContentEditable);
}

/** A list that the page draws itself. @param {Element} element */
function isDrawnList(element) {
  return !(element instanceof HTMLSelectElement) && fits(element, '[role="combobox"], [aria-haspopup="listbox"]');
}

/** @param {Element} field @param {string} text */
function requireFitting(field, text) {
  if (!(field instanceof HTMLInputElement)) return;
  if (text.includes('\n')) {
    throw new Refusal(
      'invalid_input',
      'The field holds one line, and the text has a line break. Send Enter with `page.press`.',
    );
  }
  if (!PICKED.has(field.type)) return;
  // Tried on a copy, because a field drops what it holds when it is given a bad value.
  const copy = /** @type {HTMLInputElement} */ (field.cloneNode());
  copy.value = text;
  if (copy.value.toLowerCase() !== text.toLowerCase()) {
    throw new Refusal('invalid_input', `The field needs a value in its range, written like ${PICKED.get(field.type)}.`);
  }
}

const optionsByLabel = remembered((/** @type {Element} */ list) =>
  Map.groupBy(list.querySelectorAll('option'), (option) => oneLine(option.label)),
);

/** The values of options that read the same: of all, and by group. */
const valuesOfTwins = remembered((/** @type {HTMLOptionElement[]} */ twins) => {
  /** @param {HTMLOptionElement[]} options */
  const count = (options) => new Set(options.map((option) => option.value)).size;
  const groups = [...Map.groupBy(twins, (option) => option.closest('optgroup'))];
  return { all: count(twins), byGroup: new Map(groups.map(([group, options]) => [group, count(options)])) };
});

/** Its label, with its group or value if another option reads the same. @param {HTMLOptionElement} option */
function optionNameOf(option) {
  const [label, group] = [oneLine(option.label), option.closest('optgroup')];
  const { all, byGroup } = valuesOfTwins(optionsByLabel(option.closest('select') ?? option).get(label) ?? []);
  if (all <= 1) return label;
  return group && byGroup.get(group) === 1 ? `${oneLine(group.label)} / ${label}` : `${label} (${option.value})`;
}

/** The options that a text names: one a line, if the list takes several. Null if one is missing.
 * @param {HTMLSelectElement} list @param {string} text */
function optionsNamed(list, text) {
  const found = (list.multiple ? text.split('\n').filter(Boolean) : [text]).map((name) => optionNamed([...list.options], name));
  return found.every((option) => option !== undefined) ? found : null;
}

/** @param {HTMLOptionElement[]} options @param {string} name */
function optionNamed(options, name) {
  const exact = options.find((each) => optionNameOf(each) === oneLine(name)) ?? options.find((each) => each.value === name);
  const alike = exact ? [exact] : options.filter((each) => [each.label, optionNameOf(each)].map(folded).includes(folded(name)));
  if (new Set(alike.map((each) => each.value)).size <= 1) return alike.at(0);
  const names = caller.mayRead ? `\n${alike.slice(0, LISTED_MATCHES).map(optionNameOf).join('; ')}` : '';
  throw new Refusal('ambiguous', `Several options have that label. Name one in full.${names}`);
}

/** @param {Reason} reason */
function noSuchOption(reason) {
  return new Refusal(reason, 'No option has that label or value. `page.snapshot` lists them all `within` the list.');
}

/** What is compared with the value that was wanted. @param {Element} field */
function heldBy(field) {
  if (field instanceof HTMLSelectElement) return [...field.selectedOptions].map((option) => option.value).join('\n');
  return isToggle(field) ? String(isChecked(field)) : fieldValue(field).toWellFormed();
}
