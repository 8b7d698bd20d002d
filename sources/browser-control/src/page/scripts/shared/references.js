// Short names for elements. One holds while its element stays, and reads as it did: a list that
// reuses its nodes would otherwise hand it to another row.

/** @typedef {{ name: string, element: WeakRef<Element>, signature: string }} Reference */
/** @typedef {{ prefix: string, count: number, byName: Map<string, Reference>, byElement: WeakMap<Element, Reference> }} References */

const SIGNATURE_CHARS = 300;
/** These change while their row stays the same. */
const PASSING = 'time, [role="timer"], script, style, textarea, select';

/** @param {string} selector */
function isReference(selector) {
  return /^[bcdfghjklmnpqrstvwxz]{3,}\d+$/.test(selector);
}

/** The page's text cannot pass for a reference. @param {string} text */
function escaped(text) {
  return text.replace(/\[(?=\s*[a-z]{3,}\d|(?:page|frame|end of frame|alert)\b)/g, '\\[');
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
  if (known) all.byName.delete(known.name);
  const reference = { name: all.prefix + ++all.count, element: new WeakRef(element), signature };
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
  const cause = element?.isConnected ? 'its element, or the row of it, now reads otherwise' : 'its element has gone or changed';
  throw new Refusal(
    'changed_since_read',
    `The reference \`${name}\` is stale: ${cause}. Nothing was done. Take a new one from \`page.snapshot\`.`,
  );
}

/** @param {Element} element */
function signatureOf(element) {
  if (!isControl(element) && !hasOwnPointer(element)) return '';
  const address = element.getAttribute('href') ?? '';
  const isKnownByAddress = address !== '' && !/^(#$|javascript:)/.test(address);
  // A form shows its complaints in the row of a field.
  const isKnownByLabel = (isField(element) || isEditor(element)) && lookalikesOf(element).length === 1;
  const cells = isKnownByLabel ? [] : rowOf(element);
  const isPlainLink = isKnownByAddress && !cells.some((cell) => cell instanceof Element && cell.matches('tr, [role="row"]'));
  const row = isPlainLink ? '' : oneLine(cells.map(lastingTextOf).join(''));
  const isWordless = row === oneLine(lastingTextOf(element)) && !isField(element);
  return JSON.stringify([nameOf(element), address, row, isWordless && otherValuesIn(element, cells)]);
}

/** The start of a node's text, whether or not it shows: hovering must not change it. */
const lastingTextOf = remembered((/** @type {Node} */ root) => {
  let text = '';
  /** @param {Node} node */
  const visit = (node) => {
    if (node instanceof Text) text += node.data.trim();
    else if (node instanceof Element && !node.matches(PASSING) && !isEditor(node)) {
      childrenOf(node).some((child) => (visit(child), text.length >= SIGNATURE_CHARS));
    }
  };
  visit(root);
  return text.slice(0, SIGNATURE_CHARS);
});
