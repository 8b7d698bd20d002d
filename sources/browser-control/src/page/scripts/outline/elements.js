// What an outline says of one element.

/** Stands for our own brackets until the page's have been escaped, which takes a whole line. */
const OPENING = '\0';
/** A row, an item or a strip with more text than this keeps its lines. */
const ROW_CHARS = 600;
const MENU_CHARS = 40;
/** A smaller frame or drawing is a tracker or an ornament. */
const LEAST_PIXELS = 40;

/** @param {string} text */
function plain(text) {
  return text.replaceAll(OPENING, '');
}

/** @param {string} head @param {string} words */
function bracketed(head, words) {
  return `${OPENING}${head}${words && `: ${plain(words)}`}]`;
}

/** @param {Element} element */
function leadOf(element) {
  const level = /^h([1-6])$/.exec(element.localName)?.[1];
  if (level || fits(element, '[role="heading"]')) return `${'#'.repeat(Number(level ?? 2))} `;
  const list = element.parentElement;
  if (element instanceof HTMLLIElement && list instanceof HTMLOListElement && getComputedStyle(element).listStyleType === 'decimal') {
    return `${numbersOf(list).get(element)}. `;
  }
  return fits(element, 'li, [role="listitem"]') ? '* ' : '';
}

const numbersOf = remembered((/** @type {HTMLOListElement} */ list) => {
  const items = [...list.children].filter((each) => each instanceof HTMLLIElement);
  const step = list.reversed ? -1 : 1;
  let number = (list.reversed && !list.hasAttribute('start') ? items.length : list.start) - step;
  return new Map(items.map((item) => [item, (number = item.hasAttribute('value') ? item.value : number + step)]));
});

/** Whether all of it fits on one line. @param {Element} element */
function isShort(element) {
  const text = element.textContent ?? '';
  // Most of a longer text may be the indentation of the markup.
  if (text.length > ROW_CHARS * 20 || oneLine(text).length > ROW_CHARS) return false;
  const parts = element.querySelectorAll(`${ROWS}, pre, input, select, textarea`);
  const fieldCount = fits(element, ROWS) ? 0 : parts.length;
  return fieldCount <= 2 && ![...parts].some((part) => fits(part, `${ROWS}, pre`) && part.checkVisibility());
}

/** @param {Element} element */
function isLarge(element) {
  const { width, height } = element.getBoundingClientRect();
  return Math.min(width, height) >= LEAST_PIXELS;
}

/** Pages forget to unhide a dialog that they show. @param {Element} hidden */
function isInUse(hidden) {
  const controls = fits(hidden, '[inert]') ? [] : [...hidden.querySelectorAll(CONTROLS)];
  return controls.some((control) => !fits(control, '[tabindex^="-"]') && isInSight(control));
}

/** It adds only its pointer to the one control in it. @param {Element} element */
function isMereWrapper(element) {
  const inner = allElements(element.shadowRoot ?? element).filter((each) => isControl(each) && isVisible(each));
  return inner.length === 1 && oneLine(shortTextOf(element)) === oneLine(shortTextOf(inner[0]));
}

/** Whether its label would leave something out, as that of a card would. @param {Element} control */
function holdsMore(control) {
  const inner = [...control.querySelectorAll(CONTROLS)].some(isVisible) || Boolean(control.shadowRoot?.querySelector(CONTROLS));
  return inner || fits(control, 'tr, [role="row"]') || oneLine(shortTextOf(control)).length > LABEL_CHARS;
}

/** A few words with hidden controls under them, which hovering may show. @param {Element} element */
function opensMenu(element) {
  const menu = element.lastElementChild;
  if (!menu || !fits(menu, 'ul, ol, div, menu') || menu.checkVisibility({ visibilityProperty: true })) return false;
  const controls = [...element.querySelectorAll(CONTROLS)];
  const words = controls.length > 0 && menu.contains(controls[0]) ? oneLine(shortTextOf(element)) : '';
  return words !== '' && words.length <= MENU_CHARS;
}

/** @param {Element} element */
function roleOf(element) {
  const role = element.getAttribute('role') ?? '';
  if (fits(element, 'input[type="password" i]')) return 'password';
  if (ROLES.includes(role)) return role;
  if (element instanceof HTMLInputElement && !INPUT_BUTTONS.includes(element.type)) return element.type === 'text' ? 'textbox' : element.type;
  const roles = new Map(Object.entries({ select: 'select', textarea: 'textbox', summary: 'button' }));
  const kind = roles.get(element.localName) ?? kindOf(element);
  return kind !== 'element' ? kind : opensMenu(element) ? 'hoverable' : 'clickable';
}

/** Its label, and the name for screen readers where that says more. @param {Element} element */
function fullNameOf(element) {
  const [label, spoken] = [labelOf(element), shortened(spokenNameOf(element), LABEL_CHARS)];
  if (label === '') {
    const hints = ['href', 'data-label', 'data-testid', 'id', 'class'].map((name) => oneLine(element.getAttribute(name) ?? ''));
    const hint = hints.find(Boolean);
    return hint && !isField(element) ? `(unlabelled: ${shortened(hint, MENU_CHARS)})` : '';
  }
  if (folded(label).includes(folded(spoken))) return label;
  return folded(spoken).includes(folded(label)) ? spoken : `${label} (${spoken})`;
}

/** Null for anything but a picture, and empty for one that says nothing. @param {Element} element */
function pictureOf(element) {
  if (fits(element, 'progress, meter, [role="progressbar"], [role="meter"]')) {
    const value = element.getAttribute('aria-valuenow') ?? element.getAttribute('value');
    const most = element.getAttribute('aria-valuemax') ?? element.getAttribute('max') ?? (element.hasAttribute('role') ? 100 : 1);
    return bracketed('progress', shortened(oneLine(`${spokenNameOf(element)} ${value === null ? '' : `${value} of ${most}`}`), LABEL_CHARS));
  }
  if (fits(element, 'canvas, video, embed, object')) {
    return isLarge(element) ? bracketed(element.localName, shortened(spokenNameOf(element) || (element.getAttribute('type') ?? ''), LABEL_CHARS)) : '';
  }
  if (!fits(element, 'img, [role="img"], svg:not(:has(text, a))')) return null;
  const name = oneLine(spokenNameOf(element) || (element.getAttribute('alt') ?? element.querySelector('title')?.textContent ?? ''));
  return name && bracketed('image', shortened(name, LABEL_CHARS));
}
