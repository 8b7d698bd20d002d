// The order in which a person sees rows and cells, where the markup has another.

/** A grid may keep its rows in any order, and split them to pin a column. Null unless all have an index. */
const indexedRowsOf = remembered((/** @type {Element} */ grid) => {
  const rows = [...grid.querySelectorAll('tr, [role="row"]')].filter((row) => gridOf(row) === grid && row.checkVisibility());
  if (!rows.every((row) => row.hasAttribute('aria-rowindex'))) return null;
  const groups = [...Map.groupBy(rows, (row) => Number(row.getAttribute('aria-rowindex')))];
  return groups.sort(([one], [other]) => one - other).map(([, parts]) => parts);
});

/** @param {Element} row */
function gridOf(row) {
  return row.closest('[role="grid"], [role="treegrid"], [role="table"]');
}

/** A list that reuses its rows places each by its style. @param {Element} element */
function childrenInOrder(element) {
  const children = childrenOf(element);
  /** @param {Element | null} child */
  const isPlaced = (child) => child !== null && getComputedStyle(child).position === 'absolute';
  if (element.childElementCount < 3 || !isPlaced(element.firstElementChild) || !isPlaced(element.lastElementChild)) return children;
  const elements = children.filter((child) => child instanceof Element);
  const hasText = children.some((child) => child instanceof Text && child.data.trim() !== '');
  if (hasText || !elements.every(isPlaced)) return children;
  const boxes = elements.map((child) => ({ child, box: child.getBoundingClientRect() }));
  return boxes.sort((one, other) => one.box.top - other.box.top || one.box.left - other.box.left).map(({ child }) => child);
}

/** The cells of earlier rows that reach down to just before a cell, or to the end of a row. */
const spanningCellsOf = remembered((/** @type {HTMLTableSectionElement} */ section) => {
  /** @type {Map<Element, Element[]>} */
  const spans = new Map();
  /** @type {{ cell: Element, end: number }[]} */
  const columns = [];
  for (const [index, row] of section.querySelector('[rowspan]') ? [...section.rows].entries() : []) {
    let column = 0;
    const next = () => {
      const spanning = [];
      while (columns[column]?.end > index) spanning.push(columns[column++].cell);
      return spanning;
    };
    for (const cell of row.cells) {
      spans.set(cell, next());
      for (let n = 0; n < cell.colSpan; n++) columns[column++] = { cell, end: cell.rowSpan === 0 ? Infinity : index + cell.rowSpan };
    }
    spans.set(row, next());
  }
  return spans;
});

/** @param {Element} cellOrRow */
function cellsSpanningTo(cellOrRow) {
  const section = cellOrRow.closest('tr')?.parentElement;
  return (section instanceof HTMLTableSectionElement && spanningCellsOf(section).get(cellOrRow)) || [];
}
