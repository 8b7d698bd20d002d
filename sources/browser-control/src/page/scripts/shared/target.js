// The element that an action targets, and whether it is still the one that the owner was shown.

/** @param {Target} target */
function targetElement({ selector, x, y, pin }) {
  const isPoint = typeof x === 'number' && typeof y === 'number';
  const element = selector ? locate({ selector, pin }) : isPoint ? findAt(x, y) : focused();
  if (!element || (fits(element, 'html, body') && !isEditor(element))) return document.documentElement;
  // A click on an icon is a click on the button around it.
  const control = ancestorsOf(element).find(isControl);
  return control && kindOf(control) !== 'element' ? control : element;
}

/** @param {Target} target */
function locate({ selector, pin }) {
  return pin === undefined ? find(selector ?? ':root') : pinnedElement(pin);
}

/** @param {number} pin */
function pinnedElement(pin) {
  const element = pinnedIfThere(pin);
  if (!element) throw new Refusal('not_found', 'The element has left the page.');
  return element;
}

/** Filling one field may make the page draw the others anew. Then the only one of that name counts.
 * @param {number} pin */
function pinnedIfThere(pin) {
  const pinned = state.pinned?.[pin];
  const held = pinned?.element.deref();
  if (held?.isConnected) return held;
  const namesakes = allElements().filter((each) => isControl(each) && isVisible(each) && nameOf(each) === pinned?.description);
  return namesakes.length === 1 ? namesakes[0] : undefined;
}

/** All that a card says of an element, and remembers it for `requireApproved`. @param {Element} element */
function describe(element) {
  const words = wordsFor(element);
  state.described = { element: new WeakRef(element), description: JSON.stringify(words) };
  return {
    ...words,
    label: words.kind === 'page' ? oneLine(pageTitle()) : words.label,
    address: element instanceof HTMLAnchorElement ? shortened(element.href, SENT_VALUE_CHARS) : '',
    isSecret: isSecret(element),
    questions: state.questions?.get(element) ?? [],
    document: performance.timeOrigin,
  };
}

function changedSinceApproval() {
  return new Refusal(
    'changed_since_approval',
    'The element has changed since the owner saw the preview, so nothing was done. ' +
      'Look at the page again, and make a new call on what you find.',
  );
}

/** @param {Target} target */
function requireApproved(target) {
  if (!target.isApproved) return;
  const element = targetElement(target);
  const isSame = element === state.described?.element.deref();
  if (!isSame || JSON.stringify(wordsFor(element)) !== state.described?.description) {
    throw changedSinceApproval();
  }
}
