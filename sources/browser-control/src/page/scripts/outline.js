// A page as lines of text, with its controls in brackets. It follows the roles, names and states
// that a screen reader gets, and adds what only a pointer can find.

/** @typedef {{ text: string, isAside: boolean, isMatch: boolean, frame?: string }} Line */
/** @typedef {{ isInline: boolean, isSilent: boolean, isAside: boolean, isCell: boolean }} Place */

const VALUE_CHARS = 200;
const LISTED_OPTIONS = 12;
/** A longer line is wrapped, since lines are what is paged, found and compared. */
const LINE_CHARS = 1000;
const WRAPPED = new RegExp(`.{1,${LINE_CHARS}}(?=\\s|$)|.{1,${LINE_CHARS}}`, 'gsu');
/** Chrome stops a script after 10 s. */
const LONGEST_MS = 7000;
const SPANNED_COLUMNS = 50;
const ASIDES = 'nav, footer, aside, [role="navigation"], [role="contentinfo"], [role="complementary"]';
const CELLS = 'td, th, [role="cell"], [role="gridcell"], [role="columnheader"], [role="rowheader"]';
const STATES = Object.entries({
  required: ':required, [aria-required="true"]',
  readonly: 'input[readonly], textarea[readonly], [aria-readonly="true"]',
  invalid: ':user-invalid, [aria-invalid="true"]',
  multiple: 'select[multiple]',
  expanded: '[aria-expanded="true"], details[open] > summary',
  collapsed: '[aria-expanded="false"], details:not([open]) > summary',
  selected: '[aria-selected="true"]',
  pressed: '[aria-pressed="true"]',
  current: '[aria-current]:not([aria-current="false"])',
});
const ANY_STATE = STATES.map(([, selector]) => selector).join(', ');

/** @param {{ within: string | null, find: string | null, limit: number }} input */
function main({ within, find: sought, limit }) {
  requireWebPage();
  forgetRemovedElements();
  const root = within === null ? (topDialog() ?? document.body ?? document.documentElement) : find(within);
  const outline = new Outline(root, sought === null ? null : folded(sought), limit);
  if (root instanceof HTMLSelectElement) outline.listOptions(root);
  else if (root) outline.visit(root, { isInline: false, isSilent: false, isAside: false, isCell: false });
  outline.endLine();
  const { lines, isCut, hasPassword } = outline;
  return { title: escaped(oneLine(pageTitle())), status: errorStatus(), lines, isCut, hasPassword };
}

/** While it is open, nothing else can be used. */
function topDialog() {
  return allElements().findLast((element) => element.localName === 'dialog' && fits(element, ':modal'));
}

class Outline {
  /** @type {Line[]} */
  lines = [];
  text = '';
  /** What starts the line, if it gets any text. */
  lead = '';
  hasGap = false;
  isAside = true;
  size = 0;
  deadline = performance.now() + LONGEST_MS;
  isCut = false;
  hasPassword = false;
  /** @type {Set<Element>} */
  grids = new Set();

  /** @param {Element | null} root @param {string | null} sought @param {number} limit */
  constructor(root, sought, limit) {
    this.root = root;
    this.sought = sought;
    this.limit = limit;
  }

  /** @param {string} text */
  matches(text) {
    return this.sought !== null && folded(text).includes(this.sought);
  }

  /** @param {string} words @param {boolean} isAside */
  write(words, isAside) {
    if (words === '') return;
    if (this.hasGap && this.text.length + words.length > LINE_CHARS) this.endLine();
    this.text += (this.text === '' ? this.lead : this.hasGap ? ' ' : '') + words;
    this.size += words.length;
    this.isAside &&= isAside;
    this.hasGap = false;
    this.lead = '';
  }

  /** @param {string} words @param {boolean} isAside */
  writeApart(words, isAside) {
    this.hasGap = true;
    this.write(words, isAside);
    this.hasGap = true;
  }

  endLine() {
    const text = escaped(this.text.trimEnd()).replaceAll(OPENING, '[').toWellFormed();
    this.text = '';
    if (text === '') return;
    const isMatch = this.sought !== null && this.matches(text.replace(/\[[b-z]{3,}\d+ text\] /g, ''));
    this.lines.push({ text, isAside: this.isAside, isMatch });
    this.isAside = true;
  }

  /** @param {Element} element @param {Place} place */
  visit(element, place) {
    const style = getComputedStyle(element);
    if (style.display !== 'contents' && !element.checkVisibility()) return;
    if (fits(element, '[inert], [aria-hidden="true"]') && !isInUse(element)) return;
    if (!place.isCell && fits(element, '[role="row"][aria-rowindex]') && this.writeGridOf(element, place)) return;
    const gap = gapAround(style);
    const isRow = fits(element, 'tr, [role="row"]') && isShort(element);
    const isBlock = isRow || element.localName === 'br' || gap === '\n' || (fits(element, CELLS) && !place.isInline);
    const separate = () => {
      if (isBlock && !place.isInline) this.endLine();
      else if (gap !== '' || isBlock) this.hasGap = true;
    };
    separate();
    const lead = place.isInline ? '' : isRow ? '| ' : leadOf(element);
    if (lead) this.lead = lead;
    const isStrip = /flex/.test(style.display) && style.flexDirection.startsWith('row') && !fits(element, 'ul, ol');
    const inner = {
      isInline: place.isInline || isRow || ((lead !== '' || isStrip) && isShort(element)),
      isSilent: place.isSilent || this.standsForLabel(element, place),
      isAside: (place.isAside && !fits(element, 'main')) || fits(element, ASIDES),
      isCell: place.isCell || isRow,
    };
    const isCell = place.isCell && fits(element, CELLS);
    if (isCell) this.repeatSpanningCells(element, place);
    const isLeaf = style.visibility === 'visible' && this.writeOwn(element, place);
    if (!isLeaf && !fits(element, OPAQUE) && style.contentVisibility !== 'hidden' && !isSecret(element)) {
      const [opening, closing] = inner.isSilent ? ['', ''] : marksAround(element, style);
      this.write(opening, place.isAside);
      this.visitChildren(element, style, inner);
      this.write(closing, place.isAside);
    }
    if (isCell) this.endCell(element, place);
    if (isRow) this.repeatSpanningCells(element, place);
    if (fits(element, DIALOGS) && style.visibility === 'visible') this.writeLine(bracketed('end of dialog', ''));
    separate();
    if (lead) this.lead = '';
  }

  /** @param {string} text */
  writeLine(text) {
    this.endLine();
    this.write(text, false);
    this.endLine();
  }

  /** @param {Element} cellOrRow @param {Place} place */
  repeatSpanningCells(cellOrRow, { isAside }) {
    for (const above of cellsSpanningTo(cellOrRow)) this.writeApart(`${plain(oneLine(shortTextOf(above)))} |`, isAside);
  }

  /** @param {Element} cell @param {Place} place */
  endCell(cell, { isAside }) {
    const order = cell.getAttribute('aria-sort') ?? '';
    if (['ascending', 'descending'].includes(order)) this.writeApart(`(sorted ${order})`, isAside);
    const isSpread = cell instanceof HTMLTableCellElement && cell.nextElementSibling !== null;
    for (let n = isSpread ? Math.min(cell.colSpan, SPANNED_COLUMNS) : 1; n > 0; n--) this.writeApart('|', isAside);
  }

  /** Writes all rows of a grid in place of its first. False if they are written one by one.
   * @param {Element} row @param {Place} place */
  writeGridOf(row, place) {
    const grid = gridOf(row);
    const rows = grid && this.root && ancestorsOf(grid).includes(this.root) && indexedRowsOf(grid);
    if (!grid || !rows || this.grids.has(grid)) return Boolean(rows);
    this.grids.add(grid);
    for (const parts of rows) {
      this.endLine();
      this.lead = '| ';
      for (const part of parts) this.visit(part, { ...place, isInline: true, isCell: true });
    }
    this.endLine();
    this.lead = '';
    return true;
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style @param {Place} place */
  visitChildren(element, style, place) {
    const isFolded = element instanceof HTMLDetailsElement && !element.open;
    const showsText = style.visibility === 'visible' && !isFolded && !place.isSilent;
    const keepsLines = /^(pre|break-spaces)/.test(style.whiteSpace) && !place.isInline;
    for (const child of childrenInOrder(element)) {
      this.isCut ||= this.size > this.limit || performance.now() > this.deadline;
      if (this.isCut) return;
      if (child instanceof Element) this.visit(child, place);
      else if (child instanceof Text && showsText) this.writeText(masked(child.data), element, keepsLines, place);
    }
  }

  /** @param {string} data @param {Element} parent @param {boolean} keepsLines @param {Place} place */
  writeText(data, parent, keepsLines, { isAside, isCell }) {
    const room = Math.max(this.limit - this.size, 1);
    this.isCut ||= data.length > room;
    // So that any text can be pointed at.
    if (this.matches(data)) this.writeApart(bracketed(`${referenceOf(parent)} text`, ''), isAside);
    const kept = truncate(data, room);
    (keepsLines ? kept.split('\n') : [kept]).forEach((part, index) => {
      if (index > 0) this.endLine();
      const words = plain(keepsLines ? part : oneLine(part));
      this.hasGap ||= !keepsLines && /^\s/.test(part);
      for (const [index, piece] of (words.match(WRAPPED) ?? []).entries()) {
        if (index > 0) this.endLine();
        const wrapped = index > 0 ? piece.trimStart() : piece;
        this.write(isCell ? wrapped.replaceAll('|', '\\|') : wrapped, isAside);
      }
      this.hasGap ||= !keepsLines && /\s$/.test(part);
    });
  }

  /** Whether it is a label whose words its field repeats. It lists a field that is itself hidden.
   * @param {Element} element @param {Place} place */
  standsForLabel(element, place) {
    const field = element instanceof HTMLLabelElement ? element.control : null;
    if (!field || !isField(field)) return false;
    if (!isVisible(field)) {
      if (!isToggle(field) && field.type !== 'file') return false;
      this.writeControl(field, place);
    }
    return labelOf(field).includes(oneLine(shortTextOf(element)));
  }

  /** Writes what stands for the element itself. True if that covers what is inside it.
   * @param {Element} element @param {Place} place */
  writeOwn(element, place) {
    if (fits(element, 'iframe, frame')) return this.writeFrame(element);
    const region = fits(element, ANY_REGION) && REGIONS.find(([, selector]) => fits(element, selector))?.[0];
    if (region) {
      const rows = Number(element.getAttribute('aria-rowcount'));
      const head = `${referenceOf(element)} ${region}${rows > 0 ? ` of ${rows} rows` : ''}`;
      this.writeApart(bracketed(head, shortened(spokenNameOf(element), LABEL_CHARS)), false);
      if (!place.isInline && !isShort(element)) this.endLine();
      return false;
    }
    const isUsable = isControl(element) ? !isMerePane(element) : (hasOwnPointer(element) && !isMereWrapper(element)) || opensMenu(element);
    if (isUsable) return isVisible(element) && this.writeControl(element, place);
    // It may draw only the rows that are in sight.
    if (isPane(element) && element.scrollHeight > 2 * element.clientHeight) this.writeApart(bracketed(`${referenceOf(element)} scrollable`, ''), false);
    if (fits(element, '[role="alert"]') && element.textContent?.trim()) this.writeApart(bracketed('alert', ''), false);
    const picture = pictureOf(element);
    if (picture && !place.isSilent) this.writeApart(picture, place.isAside);
    return picture !== null;
  }

  /** @param {Element} element */
  writeFrame(element) {
    const frame = state.frameIds?.get(element);
    if (frame ? !isVisible(element) : !isLarge(element)) return true;
    this.endLine();
    const text = frame ? escaped(shortened(oneLine(element.getAttribute('title') ?? ''), LABEL_CHARS)) : '[frame: not allowed]';
    this.lines.push({ text, isAside: false, isMatch: false, frame });
    return true;
  }

  /** @param {Element} element @param {Place} place */
  writeControl(element, place) {
    const holdsValue = isField(element) || isEditor(element);
    const isLeaf = holdsValue || opensMenu(element) || !holdsMore(element);
    const states = (fits(element, ANY_STATE) ? STATES : []).filter(([, selector]) => fits(element, selector)).map(([name]) => name);
    if (isToggle(element)) states.push(fits(element, ':indeterminate[type="checkbox" i], [aria-checked="mixed"]') ? 'mixed' : shownValueOf(element));
    if (isDisabled(element)) states.push('disabled');
    const name = isLeaf ? fullNameOf(element) : shortened(spokenNameOf(element), LABEL_CHARS);
    const head = [referenceOf(element), roleOf(element), ...states].join(' ');
    this.writeApart(bracketed(head, (name + this.valueOf(element)).trimStart()), place.isAside && !holdsValue);
    this.hasPassword ||= fits(element, 'input[type="password" i]');
    return isLeaf;
  }

  /** @param {Element} element */
  valueOf(element) {
    const isButton = element instanceof HTMLInputElement && INPUT_BUTTONS.includes(element.type);
    const holdsText = (isField(element) || isEditor(element)) && !isButton && !isToggle(element);
    const value = holdsText ? oneLine(shownValueOf(element).trim().replace(/\n/g, ' ⏎ ')) : (element.getAttribute('aria-valuenow') ?? '');
    const hint = oneLine(element.getAttribute('placeholder') ?? '');
    const hinted = labelOf(element).includes(hint) ? '' : ` (placeholder: ${shortened(hint, LABEL_CHARS)})`;
    const shown = value ? ` = ${excerpt(value, VALUE_CHARS)}` : hinted;
    if (!(element instanceof HTMLSelectElement)) return shown;
    const all = [...element.options].filter((option) => !fits(option, ':disabled')).map(optionNameOf);
    const found = all.filter((label) => this.matches(label));
    const listed = (found.length > 0 ? found : all).slice(0, all.length > LISTED_OPTIONS && found.length === 0 ? 3 : LISTED_OPTIONS);
    const labels = listed.map((label) => shortened(label, LABEL_CHARS)).join('; ');
    return `${shown} (${listed.length < all.length ? `${listed.length} of ${all.length} ` : ''}options: ${labels})`;
  }

  /** @param {HTMLSelectElement} list */
  listOptions(list) {
    this.write(bracketed(`${referenceOf(list)} select`, labelOf(list)), false);
    for (const option of list.options) {
      this.endLine();
      const states = [option.selected && 'selected', fits(option, ':disabled') && 'disabled'].filter(Boolean);
      this.write(`* ${plain(optionNameOf(option))}${states.length > 0 ? ` (${states.join(', ')})` : ''}`, false);
    }
  }
}
