// The order in which a person sees rows and cells, where the markup has another.

/** A grid may keep its rows in any order, and split them to pin a column. */
const indexedRowsOf = remembered((/** @type {Element} */ grid) => {
  const rows = [...grid.querySelectorAll('[role="row"][aria-rowindex]')].filter((row) => gridOf(row) === grid);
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

/** By cell: those of earlier rows that reach down to just before it. */
const spanningCellsOf = remembered((/** @type {HTMLTableSectionElement} */ section) => {
  /** @type {Map<Element, Element[]>} */
  const before = new Map();
  /** @type {{ cell: Element, end: number }[]} */
  const columns = [];
  for (const [index, row] of section.querySelector('[rowspan]') ? [...section.rows].entries() : []) {
    let column = 0;
    for (const cell of row.cells) {
      const spanning = [];
      while (columns[column]?.end > index) spanning.push(columns[column++].cell);
      before.set(cell, spanning);
      for (let n = 0; n < cell.colSpan; n++) columns[column++] = { cell, end: cell.rowSpan === 0 ? Infinity : index + cell.rowSpan };
    }
  }
  return before;
});

/** @param {Element} cell */
function cellsSpanningTo(cell) {
  const section = cell.parentElement?.parentElement;
  return (section instanceof HTMLTableSectionElement && spanningCellsOf(section).get(cell)) || [];
}
