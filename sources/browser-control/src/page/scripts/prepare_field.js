/**
 * Focuses a field and selects all that it holds, or sets one that takes no typing.
 * @param {Target & { text: string }} input
 */
function main(input) {
  requireApproved(input);
  const field = locate(input);
  if (!takesText(field)) {
    throw new Refusal(
      'wrong_kind',
      'The element is not a field, a list or an editor. Use `page.click` for a checkbox or a ' +
        'button, and `page.upload` for a file.',
    );
  }
  requireUsable(field);
  if (fits(field, 'input[readonly], textarea[readonly]')) {
    throw new Refusal('wrong_kind', 'The field is read-only. If it has a picker, click it and choose there.');
  }
  requireFitting(field, input.text);
  state.action?.edits.push(rowEditOf(field, input.text));
  state.typedInto = new WeakRef(field);
  const editor = isField(field) ? undefined : ancestorsOf(field).find(isEditor);
  takeFocus(editor ?? field);
  return { isSecret: isSecret(field), chosen: begin(field, input.text) };
}

/** @param {HTMLElement} field @param {string} text */
function begin(field, text) {
  if (field instanceof HTMLSelectElement) return choose(field, text);
  if (field instanceof HTMLInputElement && PICKED.has(field.type)) return pick(field, text);
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) field.select();
  else getSelection()?.selectAllChildren(field);
  return null;
}

/** @param {HTMLSelectElement} list @param {string} text */
function choose(list, text) {
  const options = optionsNamed(list, text);
  if (!options) throw noSuchOption('not_found');
  if (options.some((option) => fits(option, ':disabled'))) throw new Refusal('wrong_kind', 'That option is disabled.');
  list.selectedIndex = -1;
  for (const option of options) option.selected = true;
  const chosen = heldBy(list);
  dispatchChange(list);
  return chosen;
}

/** @param {HTMLInputElement} field @param {string} text */
function pick(field, text) {
  field.value = text;
  const chosen = field.value;
  dispatchChange(field);
  return chosen;
}
