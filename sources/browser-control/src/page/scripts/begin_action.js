/** In case the action is never ended, and the page is the owner's. */
const BLOCK_MS = 15_000;

/** Starts to watch what an action on the target does. @param {Target & { isOwnersAction: boolean, blocksSubmit?: boolean }} input */
function main(input) {
  state.action?.end.abort();
  const element = targetElement(input);
  const form = formOf(element);
  const before = form && input.isOwnersAction ? stateOf(form) : null;
  const blockEnd = performance.now() + BLOCK_MS;
  /** @type {Action} */
  const action = { element, form, before, invalid: new Set(), submit: null, edits: [], end: new AbortController() };
  /** @param {Event} event */
  const note = ({ target }) => {
    if (target instanceof Element) action.invalid.add(target);
  };
  /** @param {Event} event */
  const onSubmit = (event) => {
    action.submit = event;
    if (!input.blocksSubmit || performance.now() > blockEnd) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  // These events do not leave a shadow root.
  for (const root of [window, element.getRootNode()]) {
    root.addEventListener('invalid', note, { capture: true, signal: action.end.signal });
    root.addEventListener('submit', onSubmit, { capture: true, signal: action.end.signal });
  }
  state.action = action;
}
