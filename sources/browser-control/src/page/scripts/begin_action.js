/** Starts to watch what an action on the target does. @param {Target & { isOwnersAction: boolean }} input */
function main(input) {
  state.action?.end.abort();
  const element = targetElement(input);
  const form = formOf(element);
  const before = form && input.isOwnersAction ? stateOf(form) : null;
  /** @type {Action} */
  const action = { element, form, before, invalid: new Set(), end: new AbortController() };
  /** @param {Event} event */
  const note = ({ target }) => {
    if (target instanceof Element) action.invalid.add(target);
  };
  // This event does not leave a shadow root.
  for (const root of [window, element.getRootNode()]) {
    root.addEventListener('invalid', note, { capture: true, signal: action.end.signal });
  }
  state.action = action;
}
