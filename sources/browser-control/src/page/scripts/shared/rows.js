// What tells an element from its lookalikes, which a card would describe in the same words.

const ROWS = 'tr, li, [role="row"], [role="listitem"]';
/** A row with more is a page's layout. */
const ROW_FIELDS = 30;

const elementsByTag = remembered((/** @type {Document} */ root) => Map.groupBy(allElements(root), (each) => each.localName));
const elementsByText = remembered((/** @type {string} */ tag) =>
  Map.groupBy(elementsByTag(document).get(tag) ?? [], (each) => each.textContent),
);
const elementsByName = remembered((/** @type {Element[]} */ sameText) => Map.groupBy(sameText, nameOf));
/** How many of the lookalikes each element is or holds. */
const holdersOf = remembered((/** @type {Element[]} */ alike) => Map.groupBy(alike.flatMap(ancestorsOf), (each) => each));
const cellsOf = remembered((/** @type {Element} */ grid) => {
  const cells = childrenOf(grid).filter((cell) => cell instanceof Element || cell.textContent?.trim());
  return { cells, places: new Map(cells.map((cell, index) => [cell, index])) };
});

/** @param {Element} element */
function nameOf(element) {
  return `${kindOf(element)} ${labelOf(element)}`;
}

/** It is one of them. @param {Element} element */
function lookalikesOf(element) {
  const sameText = elementsByText(element.localName).get(element.textContent) ?? [];
  return (sameText.length > 1 && elementsByName(sameText).get(nameOf(element))) || [element];
}

const rowOf = remembered(findRow);

/** Its row, or else its largest ancestor without a lookalike. @param {Element} element @returns {Node[]} */
function findRow(element) {
  const line = ancestorsOf(element);
  const marked = line.find((each) => fits(each, ROWS));
  const alike = lookalikesOf(element);
  if (alike.length === 1) return marked ? [marked] : [];
  const holders = holdersOf(alike);
  /** @param {Node} node */
  const count = (node) => holders.get(/** @type {Element} */ (node))?.length ?? 0;
  if (marked && count(marked) === 1) return [marked];
  const shared = line.slice(1).find((each) => count(each) > 1);
  if (!shared) return [];
  const item = line[line.indexOf(shared) - 1];
  if (shortTextOf(item) !== shortTextOf(element) || item.querySelector('input, textarea')) return [item];
  // In a grid, the cells of every row are siblings.
  const { cells, places } = cellsOf(shared);
  let start = places.get(item) ?? 0;
  let end = start + 1;
  while (start > 0 && count(cells[start - 1]) === 0) start--;
  while (count(cells[cells.length - 1]) === 0 && end < cells.length && count(cells[end]) === 0) end++;
  return cells.slice(start, end);
}

const wordsOf = remembered((/** @type {Element} */ element) =>
  oneLine(rowOf(element).map((cell) => (cell instanceof Element ? shortTextOf(cell) : cell.textContent)).join(' ')),
);
const lookalikesByWords = remembered((/** @type {Element[]} */ alike) => Map.groupBy(alike, wordsOf));

const valueFieldsIn = remembered((/** @type {Node} */ cell) => {
  const fields = cell instanceof Element ? [...cell.querySelectorAll('input, textarea, select')] : [];
  return fields.filter((each) => !isToggle(each) && isRendered(each) && !isSecret(each)).slice(0, ROW_FIELDS);
});

/** What the other fields of its row hold, if the row's words do not tell it from the others.
 * @param {Element} element */
function tellingValuesOf(element) {
  const others = rowOf(element).flatMap(valueFieldsIn).filter((each) => each !== element);
  if (others.length === 0) return '';
  const words = wordsOf(element);
  const hasTwin = (lookalikesByWords(lookalikesOf(element)).get(words)?.length ?? 0) > 1;
  return hasTwin || ['', labelOf(element)].includes(words) ? oneLine(others.map(shownValueOf).join(' ')) : '';
}

/** @param {Element} element */
function wordsFor(element) {
  if (element === document.documentElement) return { kind: 'page', label: '', row: '' };
  const [label, words] = [labelOf(element), wordsOf(element)];
  const row = oneLine(`${tellingValuesOf(element)} ${words === label ? '' : words}`);
  return { kind: kindOf(element), label, row: shortened(row, LABEL_CHARS) };
}
