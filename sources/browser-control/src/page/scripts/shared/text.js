// Text as a person sees it. `innerText` would leave out shadow roots.

/** What is inside these is a frame's, a fallback or a field's value. */
const OPAQUE = 'iframe, frame, object, embed, video, audio, noscript, textarea, select, input';

/** Words that are this far apart do not run together. */
const GAP_PIXELS = 4;

/** Cuts between characters, never inside one. @param {string} text @param {number} limit */
function truncate(text, limit) {
  const whole = masked(text);
  const splitsPair = (whole.codePointAt(limit - 1) ?? 0) > 0xffff;
  return whole.slice(0, splitsPair ? limit - 1 : limit).toWellFormed();
}

/** As `truncate`, with a sign of the cut. @param {string} text @param {number} limit */
function shortened(text, limit) {
  return text.length > limit ? `${truncate(text, limit)}…` : truncate(text, limit);
}

/** For a long value, whose full length matters. @param {string} text @param {number} limit */
function excerpt(text, limit) {
  return shortened(text, limit) + (text.length > limit ? ` (${[...text].length} characters)` : '');
}

/** Without what a reader does not tell apart: case, accents, and kinds of quotes, dashes and spaces.
 * @param {string} text */
function folded(text) {
  const plain = text.normalize('NFKD').replace(/[\u0300-\u036f]|\p{Cf}/gu, '').toLowerCase();
  return oneLine(plain.replace(/[‘’ʼ]/g, "'").replace(/[“”„]/g, '"').replace(/[\p{Pd}−]/gu, '-'));
}

/** @param {string} text */
function oneLine(text) {
  return text.replace(/\s+/g, ' ').trim();
}

function pageTitle() {
  return shortened(document.title, 500);
}

/** @param {CSSStyleDeclaration} style */
function gapAround({ display, marginLeft, marginRight, paddingLeft, paddingRight }) {
  if (display === 'table-cell') return '\t';
  if (display.startsWith('inline-')) return ' ';
  if (!/^(inline|contents|ruby)/.test(display)) return '\n';
  return [marginLeft, marginRight, paddingLeft, paddingRight].some((side) => parseFloat(side) >= GAP_PIXELS) ? ' ' : '';
}

/** What stands before and after text that would mean something else without its style.
 * @param {Element} element @param {CSSStyleDeclaration} style */
function marksAround(element, style) {
  if (style.verticalAlign === 'super' && /^\s*\d/.test(element.textContent ?? '')) return ['^', ''];
  const isStruck = style.textDecorationLine.includes('line-through') && element.localName !== 'label';
  return isStruck && element.textContent?.trim() ? ['~~', '~~'] : ['', ''];
}

/**
 * It stops soon after `limit`, so a longer result means that there was more.
 * @param {Element | null} root
 * @param {number} limit
 * @param {(element: Element) => string | undefined} [replacement] Words in place of an element.
 */
function textOf(root, limit, replacement) {
  const gaps = ['', ' ', '\t', '\n'];
  let text = '';
  let gap = '';

  /** @param {string} wanted */
  function separate(wanted) {
    if (gaps.indexOf(wanted) > gaps.indexOf(gap)) gap = wanted;
  }

  /** @param {string} words */
  function write(words) {
    if (words === '') return;
    text += text === '' ? words : gap + words;
    gap = '';
  }

  /** @param {string} words */
  function writeCollapsed(words) {
    if (/^\s/.test(words)) separate(' ');
    write(oneLine(words));
    if (/\s$/.test(words)) separate(' ');
  }

  /** @param {Element} element @param {CSSStyleDeclaration} style */
  function visitChildren(element, style) {
    const isFolded = element instanceof HTMLDetailsElement && !element.open;
    const showsText = style.visibility === 'visible' && !isFolded;
    const keepsSpaces = /^(pre|break-spaces)/.test(style.whiteSpace);
    for (const child of childrenOf(element)) {
      if (text.length > limit) return;
      if (child instanceof Element) visit(child);
      else if (child instanceof Text && showsText)
        (keepsSpaces ? write : writeCollapsed)(masked(child.data));
    }
  }

  /** @param {Element} element */
  function visit(element) {
    const style = getComputedStyle(element);
    if (style.display !== 'contents' && !element.checkVisibility()) return;
    const around = element.localName === 'br' ? '\n' : gapAround(style);
    const isOpaque = fits(element, OPAQUE) || style.contentVisibility === 'hidden';
    const words = replacement?.(element);
    separate(around);
    if (words !== undefined) writeCollapsed(` ${words} `);
    else if (!isOpaque && !isSecret(element)) {
      const [opening, closing] = marksAround(element, style);
      write(opening);
      visitChildren(element, style);
      write(closing);
    }
    separate(around);
  }

  if (root) visit(root);
  return text;
}

/** The outermost element of a rich editor. @param {Element} element */
function isEditor(element) {
  const isEditable = element instanceof HTMLElement && element.isContentEditable;
  return isEditable && !element.parentElement?.isContentEditable;
}

/** @param {Element} element */
function isField(element) {
  return (
    element instanceof HTMLInputElement ||
    element instanceof HTMLTextAreaElement ||
    element instanceof HTMLSelectElement
  );
}

/** @param {Element} element */
function fieldValue(element) {
  if (isField(element)) return element.value;
  return element instanceof HTMLElement ? element.innerText.replace(/\n$/, '') : '';
}
