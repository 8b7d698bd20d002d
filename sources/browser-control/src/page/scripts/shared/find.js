// Finding elements, across open shadow roots, and refusing in words that an agent can act on.

/** @typedef {'invalid_input' | 'not_found' | 'wrong_kind' | 'upstream' | 'changed_since_approval'} Reason */
/** @typedef {{ selector?: string | null, x?: number | null, y?: number | null, isApproved?: boolean }} Target */
/** @typedef {{ element: WeakRef<Element>, description: string }} DescribedElement */

class Refusal extends Error {
  /** @param {Reason} reason @param {string} message */
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }
}

/** @template I @param {(input: I) => unknown} script @param {I} input */
function runScript(script, input) {
  try {
    return { done: script(input) ?? null };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { refused: { reason: error.reason, message: error.message } };
  }
}

/**
 * State that is kept between scripts. The page's own code cannot see this world's globals.
 * @typedef {object} WorldState
 * @property {WeakRef<HTMLElement>} [typedInto]
 * @property {PointerEvent} [pointer]
 * @property {DescribedElement} [described]
 * @property {WeakRef<Element>[]} [marked] What a card's picture points out.
 * @property {{ pane: Element, left: number, top: number }[]} [scrolled] To undo after that picture.
 * @property {Set<HTMLInputElement>} [passwordFields] Those that have held a stored password.
 */
const state = /** @type {WorldState} */ (/** @type {unknown} */ (globalThis));

/** Splits at each `>>>` that is neither quoted nor escaped. @param {string} selector */
function stepsOf(selector) {
  const steps = [''];
  for (const [token] of selector.matchAll(/\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|>>>|./gs)) {
    if (token === '>>>') steps.push('');
    else steps[steps.length - 1] += token;
  }
  return steps;
}

/** @param {string} selector @returns {Element[]} */
function findAll(selector) {
  const [first, ...deeper] = stepsOf(selector);
  let found = query(document, first);
  for (const step of deeper) {
    found = found.flatMap((host) => (host.shadowRoot ? query(host.shadowRoot, step) : []));
  }
  return found;
}

/** @param {Document | ShadowRoot} root @param {string} step */
function query(root, step) {
  // Frameworks copy a password into the attribute, where `[value^=a]` would spell it out.
  if (/[$*^]=/.test(step) && /value|\\/i.test(step)) {
    const fields = [...root.querySelectorAll('input[value]:not([value=""])')];
    if (fields.some(isSecret)) {
      throw new Refusal(
        'invalid_input',
        'A selector may not match part of a value while the page holds a password.',
      );
    }
  }
  try {
    return [...root.querySelectorAll(step)];
  } catch {
    throw new Refusal(
      'invalid_input',
      'The selector is not valid CSS. `page.elements` gives selectors that work.',
    );
  }
}

/** The first match that shows, or else the first. @param {string} selector */
function find(selector) {
  const all = findAll(selector);
  if (all.length === 0) {
    throw new Refusal(
      'not_found',
      'No element matches the selector. List them with `page.elements`, or use `page.wait`.',
    );
  }
  return all.find(isVisible) ?? all[0];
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

/** @param {Element} element */
function isDisabled(element) {
  const disabled = ':disabled:not(fieldset), [aria-disabled="true"], [inert]';
  return ancestorsOf(element).some((each) => each.matches(disabled));
}

/** @param {Element} element */
function showsDots(element) {
  const dots = getComputedStyle(element).getPropertyValue('-webkit-text-security');
  return element.matches('input[type="password" i]') || !['', 'none'].includes(dots);
}

/** A password, also while the page reveals it. @param {Element} element */
function isSecret(element) {
  return element.matches('input[autocomplete*="-password" i]') || showsDots(element);
}

/** Where a person would click it. A styled checkbox is often hidden, and its label shows.
 * @param {Element | undefined} element */
function clickableParts(element) {
  const labels = element && isField(element) ? [...(element.labels ?? [])] : [];
  return [element ?? [], labels].flat().filter(isVisible);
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
