// Short names for elements. One holds while its element stays, and reads as it did: a list that
// reuses its nodes would otherwise hand it to another row.

/** @typedef {{ name: string, element: WeakRef<Element>, signature: string, replaced?: string }} Reference */
/** @typedef {{ prefix: string, count: number, byName: Map<string, Reference>, byElement: WeakMap<Element, Reference> }} References */
/** @typedef {{ field: Element, text: string, fresh: Reference[] }} RowEdit */

const SIGNATURE_CHARS = 300;
/** These change while their row stays the same. */
const PASSING = '[role="timer"], script, style, textarea, select, [role="combobox"]';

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

/** The references in a field's row that hold before it is typed into. @param {Element} field @param {string} text */
function rowEditOf(field, text) {
  const cells = lookalikesOf(field).length > 1 ? rowOf(field) : [];
  const elements = cells.flatMap((cell) => (cell instanceof Element ? allElements(cell) : []));
  const fresh = elements.flatMap((each) => {
    const known = references().byElement.get(each);
    return known && known.signature === signatureOf(each) ? known : [];
  });
  return { field, text, fresh };
}

/** The row is still the same one if it holds what the agent typed. @param {RowEdit} edit */
function renewReferences({ field, text, fresh }) {
  for (const reference of field.isConnected && shownValueOf(field) === text ? fresh : []) {
    const element = reference.element.deref();
    if (element) reference.signature = signatureOf(element);
  }
}

/** For a message's later lines, which stay out of the audit. @param {Element} element */
function quoteOf(element) {
  const { kind, label, row } = wordsFor(element);
  return `[${referenceOf(element)} ${kind}: ${escaped(label)}]${row && ` in: ${escaped(row)}`}`;
}

/** @param {Element} element */
function signatureOf(element) {
  const isUsable = isControl(element) || hasOwnPointer(element);
  if (fits(element, `html, body, ${ANY_REGION}`) || (isPane(element) && (!isUsable || isMerePane(element)))) return '';
  const address = element.getAttribute('href') ?? '';
  // A form shows its complaints in the row of a field.
  if ((isField(element) || isEditor(element)) && lookalikesOf(element).length === 1) return nameOf(element);
  // Its own words are its value, so it is known by a name that it alone has, or by the nearest words.
  if (!isField(element) && fits(element, '[role="combobox"]')) {
    const name = element.getAttribute('aria-label');
    if (name && !element.closest(ROWS) && elementsByAriaLabel(document).get(name)?.length === 1) return name;
    return lastingTextOf(ancestorsOf(element).find((each) => lastingTextOf(each) !== '') ?? element);
  }
  // The words of a menu change when it opens, and its text does not.
  const name = isControl(element) ? nameOf(element) : lastingTextOf(element);
  const isPlainLink = /^(?!#|javascript:)./.test(address) && !element.closest('tr, [role="row"]');
  const row = isPlainLink ? [] : [...rowOf(element).map(lastingTextOf), tellingValuesOf(element)];
  return JSON.stringify([name, address, row]);
}

const elementsByAriaLabel = remembered((/** @type {Document} */ root) =>
  Map.groupBy(allElements(root).filter((each) => fits(each, '[role="combobox"]')), (each) => each.getAttribute('aria-label')),
);

/** The start of a node's text, whether or not it shows: hovering must not change it. */
const lastingTextOf = remembered((/** @type {Node} */ root) => {
  let text = '';
  /** @param {Node} node */
  const visit = (node) => {
    if (node instanceof Text) text += node.data.trim();
    // Its words may count the minutes since.
    else if (node instanceof HTMLTimeElement && node.dateTime) text += node.dateTime;
    else if (node instanceof Element && !fits(node, PASSING) && !isEditor(node)) {
      childrenOf(node).some((child) => (visit(child), text.length >= SIGNATURE_CHARS));
    }
  };
  visit(root);
  return text.slice(0, SIGNATURE_CHARS);
});
