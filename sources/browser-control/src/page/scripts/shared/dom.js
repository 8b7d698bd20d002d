// The page as it is drawn: across open shadow roots, and by what shows.

/** A field named `matches` hides that method of its form. @param {Element} element @param {string} selector */
function fits(element, selector) {
  return Element.prototype.matches.call(element, selector);
}

/** @param {number} x @param {number} y */
function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  while (element?.shadowRoot) {
    const inner = element.shadowRoot.elementFromPoint(x, y);
    if (!inner || inner.getRootNode() !== element.shadowRoot) break;
    element = inner;
  }
  return element;
}

/** @param {number} x @param {number} y */
function findAt(x, y) {
  const element = elementAt(x, y);
  if (element) return element;
  const size = `${innerWidth} by ${innerHeight}`;
  throw new Refusal('invalid_input', `The point lies outside the viewport of ${size} pixels.`);
}

function focused() {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}

/** The children as they are drawn, with shadow roots and slots resolved. @param {Element} element */
function childrenOf(element) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  return assigned.length > 0 ? assigned : [...(element.shadowRoot ?? element).childNodes];
}

/** Every element, in the order of the page. @param {ParentNode} root @returns {Element[]} */
function allElements(root = document) {
  return [...root.querySelectorAll('*')].flatMap((each) => (each.shadowRoot ? [each, ...allElements(each.shadowRoot)] : each));
}

/** A field's own `labels` searches the whole page, which is too slow for a page of many fields. */
const labelsByControl = remembered((/** @type {Document | ShadowRoot} */ root) =>
  Map.groupBy(root.querySelectorAll('label'), (label) => /** @type {Element | null} */ (label.control)),
);

/** @param {Element} element */
function labelsOf(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  return (isField(element) && labelsByControl(root).get(element)) || [];
}

/** An element, then its ancestors in the flat tree. @param {Element | null} element */
function ancestorsOf(element) {
  /** @type {Set<Element>} */
  const line = new Set();
  // A form's field can be named `parentNode`, which would make this loop forever.
  while (element && !line.has(element)) {
    line.add(element);
    const parent = element.parentNode;
    element =
      element.assignedSlot ?? (parent instanceof ShadowRoot ? parent.host : element.parentElement);
  }
  return [...line];
}

/** @param {Element} element @returns {boolean} */
function isRendered(element) {
  const boxed = ancestorsOf(element).find((each) => getComputedStyle(each).display !== 'contents');
  return getComputedStyle(element).visibility === 'visible' && Boolean(boxed?.checkVisibility());
}

/** Where it is drawn. An element without an area of its own may have children that do.
 * @param {Element} element */
function boxesOf(element) {
  /** @param {Element | Range} thing */
  const areas = (thing) => [...thing.getClientRects()].filter((box) => box.width && box.height);
  const own = areas(element);
  if (own.length > 0) return own;
  const contents = new Range();
  contents.selectNodeContents(element);
  return areas(contents);
}

/** @param {Element} element */
function isVisible(element) {
  return isRendered(element) && boxesOf(element).length > 0;
}

/** Whether it has more than it shows, and scrolls. @param {Element} element */
function isPane(element) {
  if (!['auto', 'scroll'].includes(getComputedStyle(element).overflowY) || !overflows(element)) return false;
  // The body's overflow belongs to the viewport, unless the root has one of its own.
  const isRootPlain = getComputedStyle(document.documentElement).overflowY === 'visible';
  return element !== document.documentElement && !(element === document.body && isRootPlain);
}

/** @param {Element} element */
function overflows(element) {
  return element.scrollHeight > element.clientHeight + 1;
}

/** @param {Element} element */
function isDisabled(element) {
  const disabled = ':disabled:not(fieldset), [aria-disabled="true"], [inert]';
  return ancestorsOf(element).some((each) => fits(each, disabled));
}

/** @param {Element} element */
function showsDots(element) {
  const dots = getComputedStyle(element).getPropertyValue('-webkit-text-security');
  return fits(element, 'input[type="password" i]') || !['', 'none'].includes(dots);
}

/** A password, also while the page reveals it. @param {Element} element */
function isSecret(element) {
  const isMarked = fits(element, 'input[autocomplete*="-password" i]');
  return isMarked || Boolean(state.passwordFields?.has(element)) || showsDots(element);
}

/** Where a person would click it. A styled checkbox is often hidden, and its label shows.
 * @param {Element | undefined} element */
function clickableParts(element) {
  return element ? [element, ...labelsOf(element)].filter(isVisible) : [];
}

/** Whether its middle is in the viewport, with nothing on top. @param {Element} element */
function isInSight(element) {
  const [box] = boxesOf(element);
  const hit = box && elementAt(box.left + box.width / 2, box.top + box.height / 2);
  return Boolean(hit) && ancestorsOf(hit).includes(element);
}

/** @param {Element} element */
function requireEnabled(element) {
  if (isDisabled(element)) throw new Refusal('wrong_kind', 'The element is disabled.');
}

/** @param {Element} element */
function requireUsable(element) {
  if (!isVisible(element)) {
    throw new Refusal('wrong_kind', 'The element is hidden. Open what holds it, or wait for it.');
  }
  requireEnabled(element);
}

/** @param {Element} element */
function hasFocus(element) {
  return ancestorsOf(focused()).includes(element);
}

/** @param {Element} element */
function takeFocus(element) {
  // A frame's element can be active while the keys go to another frame.
  if (window !== window.top) window.focus();
  if (element instanceof HTMLElement || element instanceof SVGElement) element.focus();
  if (!hasFocus(element)) {
    throw new Refusal('wrong_kind', 'The element does not take the focus, so keys would miss it.');
  }
}

/** @param {Element} field */
function dispatchChange(field) {
  field.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  field.dispatchEvent(new Event('change', { bubbles: true }));
}
