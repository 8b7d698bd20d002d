// Short names for elements. One holds while its element stays, and reads as it did: a list that
// reuses its nodes would otherwise hand it to another row.

/** @typedef {{ name: string, element: WeakRef<Element>, signature: string, replaced?: string }} Reference */
/** @typedef {{ prefix: string, count: number, byName: Map<string, Reference>, byElement: WeakMap<Element, Reference> }} References */

const SIGNATURE_CHARS = 300;
/** These change while their row stays the same. */
const PASSING = '[role="timer"], script, style, textarea, select';

/** @param {string} selector */
function isReference(selector) {
  return /^[bcdfghjklmnpqrstvwxz]{3,}\d+$/.test(selector);
}

/** The page's text cannot pass for a reference. @param {string} text */
function escaped(text) {
  return text.replace(/\[(?=\s*[a-z]{3,}\d|(?:page|frame|end of|alert)\b)/g, '\\[');
}

/** The prefix stands for this document, and a new worker gives it another. */
function references() {
  if (state.references?.prefix !== caller.prefix) {
    state.references = { prefix: caller.prefix, count: 0, byName: new Map(), byElement: new WeakMap() };
  }
  return state.references;
}

/** @param {Element} element */
function referenceOf(element) {
  const [all, signature] = [references(), signatureOf(element)];
  const known = all.byElement.get(element);
  if (known?.signature === signature) return known.name;
  // The last one stays, so that its error can say what has become of the element.
  all.byName.delete(known?.replaced ?? '');
  const reference = { name: all.prefix + ++all.count, element: new WeakRef(element), signature, replaced: known?.name };
  all.byName.set(reference.name, reference);
  all.byElement.set(element, reference);
  return reference.name;
}

function forgetRemovedElements() {
  const { byName } = references();
  for (const [name, { element }] of byName) {
    if (!element.deref()) byName.delete(name);
  }
}

/** @param {string} name */
function referenced(name) {
  const known = references().byName.get(name);
  const element = known?.element.deref();
  if (element?.isConnected && signatureOf(element) === known?.signature) return element;
  const now = element?.isConnected && caller.mayRead ? `\nIt now reads ${quoteOf(element)}` : '';
  const cause = element?.isConnected ? 'its element, or the row of it, reads otherwise' : 'its element has gone or changed';
  throw new Refusal(
    'changed_since_read',
    `The reference \`${name}\` is stale: ${cause}. Nothing was done. Take a new one from \`page.snapshot\`.${now}`,
  );
}

/** For a message's later lines, which stay out of the audit. @param {Element} element */
function quoteOf(element) {
  const { kind, label, row } = wordsFor(element);
  return `[${referenceOf(element)} ${kind}: ${escaped(label)}]${row && ` in: ${escaped(row)}`}`;
}

/** @param {Element} element */
function signatureOf(element) {
  if (element.matches(`html, body, ${ANY_REGION}`) || (!isField(element) && isPane(element))) return '';
  const address = element.getAttribute('href') ?? '';
  // A form shows its complaints in the row of a field.
  if ((isField(element) || isEditor(element)) && lookalikesOf(element).length === 1) return nameOf(element);
  // Its words are its value.
  if (isDrawnList(element) && !element.closest(ROWS) && lookalikesOf(element).length === 1) return '';
  // The words of a menu change when it opens, and its text does not.
  const name = isControl(element) ? nameOf(element) : lastingTextOf(element);
  const isPlainLink = /^(?!#|javascript:)./.test(address) && !element.closest('tr, [role="row"]');
  const row = isPlainLink ? [] : [...rowOf(element).map(lastingTextOf), tellingValuesOf(element)];
  return JSON.stringify([name, address, row]);
}

/** The start of a node's text, whether or not it shows: hovering must not change it. */
const lastingTextOf = remembered((/** @type {Node} */ root) => {
  let text = '';
  /** @param {Node} node */
  const visit = (node) => {
    if (node instanceof Text) text += node.data.trim();
    // Its words may count the minutes since.
    else if (node instanceof HTMLTimeElement && node.dateTime) text += node.dateTime;
    else if (node instanceof Element && !node.matches(PASSING) && !isEditor(node)) {
      childrenOf(node).some((child) => (visit(child), text.length >= SIGNATURE_CHARS));
    }
  };
  visit(root);
  return text.slice(0, SIGNATURE_CHARS);
});
