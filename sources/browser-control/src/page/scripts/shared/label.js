// What a person would call an element. A label never holds what was typed into it.

const LABEL_CHARS = 120;
const INPUT_BUTTONS = ['submit', 'reset', 'button', 'image'];
const ROLES = `button link checkbox radio switch tab menuitem menuitemcheckbox menuitemradio option
  combobox textbox searchbox slider spinbutton treeitem`.split(/\s+/);
const CONTROLS = [
  'a[href], button, input:not([type="hidden" i]), textarea, select, summary, [onclick]',
  '[tabindex]:not([tabindex^="-"])',
  ...ROLES.map((role) => `[role="${role}"]`),
].join(', ');
const DIALOGS = 'dialog, [role="dialog"], [role="alertdialog"]';
const REGIONS = Object.entries({
  dialog: DIALOGS,
  form: 'form, [role="form"]',
  table: 'table:has(> * > tr > th), [role="table"], [role="grid"], [role="treegrid"]',
  navigation: 'nav, [role="navigation"]',
  main: 'main, [role="main"]',
});
const ANY_REGION = REGIONS.map(([, selector]) => selector).join(', ');

/** @param {Element} element */
function isControl(element) {
  return fits(element, CONTROLS) || isEditor(element);
}

/** A script may listen far above what it makes clickable, and then only the pointer tells.
 * @param {Element} element */
function hasOwnPointer(element) {
  if (getComputedStyle(element).cursor !== 'pointer') return false;
  const [, ...around] = ancestorsOf(element);
  const isInherited = around.length === 0 || getComputedStyle(around[0]).cursor === 'pointer';
  /** @param {Element} each */
  const isLabel = (each) => each instanceof HTMLLabelElement && each.control !== null;
  return !isInherited && !isLabel(element) && !around.some((each) => isLabel(each) || fits(each, 'a[href], button'));
}

/** It takes the focus only so that the keyboard can scroll it. @param {Element} control */
function isMerePane(control) {
  const isPlain = kindOf(control) === 'element' && !fits(control, 'summary, [onclick]') && !hasOwnPointer(control);
  return isPlain && /auto|scroll/.test(getComputedStyle(control).overflow);
}

/** @param {Element} element */
function isToggle(element) {
  return fits(element, 'input[type="checkbox" i], input[type="radio" i], [aria-checked]');
}

/** @param {Element} toggle */
function isChecked(toggle) {
  return toggle instanceof HTMLInputElement ? toggle.checked : toggle.getAttribute('aria-checked') === 'true';
}

const shortTextOf = remembered((/** @type {Element} */ root) =>
  textOf(root, LABEL_CHARS, (element) => {
    if (isEditor(element)) return '';
    if (!fits(element, 'img, svg')) return undefined;
    const title = element.querySelector('title')?.textContent;
    return element.getAttribute('alt') ?? element.getAttribute('aria-label') ?? title ?? '';
  }),
);

/** @param {Element} element */
function labelledBy(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const ids = element.getAttribute('aria-labelledby')?.split(/\s+/) ?? [];
  const sources = ids.flatMap((id) => root.getElementById(id) ?? []);
  return sources.map((each) => (isRendered(each) ? shortTextOf(each) : each.textContent)).join(' ');
}

/** @param {Element} element */
function captionOf(element) {
  if (element instanceof HTMLInputElement && INPUT_BUTTONS.includes(element.type)) {
    return element.value || element.alt || { submit: 'Submit', reset: 'Reset' }[element.type];
  }
  if (isField(element)) return labelsOf(element).map(shortTextOf).join(' ');
  if (element instanceof HTMLElement && element.isContentEditable) return '';
  if (isRendered(element)) return shortTextOf(element);
  return isSecret(element) || element.querySelector('textarea') ? '' : element.textContent;
}

/** The name that the page gives it for screen readers. @param {Element} element */
function spokenNameOf(element) {
  return oneLine(labelledBy(element)) || oneLine(element.getAttribute('aria-label') ?? '');
}

const labelOf = remembered((/** @type {Element} */ element) => {
  /** @param {string} name */
  const attribute = (name) => element.getAttribute(name) ?? '';
  const spoken = spokenNameOf(element);
  const written = captionOf(element)?.trim();
  // What is written comes first, unless it is a mere sign such as "×".
  const names = /\p{L}{2}/u.test(written ?? '') ? [written] : [spoken, written];
  names.push(
    ...['placeholder', 'aria-placeholder', 'data-placeholder', 'title', 'name'].map(attribute),
  );
  return shortened(names.map((name) => oneLine(name ?? '')).find(Boolean) ?? '', LABEL_CHARS);
});

/** @param {Element} element */
function kindOf(element) {
  if (element instanceof HTMLInputElement) {
    if (INPUT_BUTTONS.includes(element.type)) return 'button';
    return { checkbox: 'checkbox', radio: 'radio button' }[element.type] ?? `${element.type} field`;
  }
  if (isEditor(element)) return 'editor';
  const role = element.getAttribute('role') ?? '';
  if (ROLES.includes(role)) return role;
  const kinds = {
    a: 'link',
    button: 'button',
    select: 'list',
    textarea: 'text field',
    iframe: 'frame',
  };
  return new Map(Object.entries(kinds)).get(element.localName) ?? 'element';
}
