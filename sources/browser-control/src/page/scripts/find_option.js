/**
 * For a list that the page draws itself. Before it is opened, this notes the options that already
 * show, which belong to another. Afterwards it pins the one that `text` names, and returns its pin.
 * @param {{ pin: number, text: string | null }} input
 */
function main({ pin, text }) {
  const field = pinnedElement(pin);
  const shown = allElements().filter((each) => fits(each, '[role="option"]') && isVisible(each));
  if (text === null) {
    state.otherOptions = new WeakSet(fits(field, '[aria-expanded="true"]') ? [] : shown);
    return null;
  }
  const options = shown.filter((each) => !state.otherOptions?.has(each));
  const exact = options.filter((each) => labelOf(each) === oneLine(text));
  const alike = exact.length > 0 ? exact : options.filter((each) => folded(labelOf(each)) === folded(text));
  if (alike.length > 1) throw new Refusal('ambiguous', 'Several options have that label. Click the list, then the option.');
  if (alike.length === 0) {
    throw new Refusal('not_found', 'The list shows no option with that label. Look at it with `page.snapshot`, and click one.');
  }
  return (state.pinned ?? []).push({ element: new WeakRef(alike[0]), description: '' }) - 1;
}
