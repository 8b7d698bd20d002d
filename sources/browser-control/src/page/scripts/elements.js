const VALUE_CHARS = 500;
const MAX_OPTIONS = 50;

/** @param {{ within: string | null, limit: number }} input */
function main({ within, limit }) {
  requireWebPage();
  /** @type {Element[]} */
  const all = [];
  const root = within === null ? document.documentElement : find(within);
  if (root) collect(root, all);
  // A page's closed menus must not crowd out what can be used.
  const visible = new Set(all.filter(isVisible));
  const kept = new Set([...visible, ...all.filter((each) => !visible.has(each))].slice(0, limit));
  const listed = all.filter((each) => kept.has(each));
  const optionLimit = root instanceof HTMLSelectElement ? Infinity : MAX_OPTIONS;
  const elements = listed.map((each) => entry(each, visible.has(each), optionLimit));
  const truncated = all.length > limit || elements.some((each) => each.optionCount !== null);
  return { elements, truncated, total: all.length };
}

/** @param {Element} element @param {Element[]} found */
function collect(element, found) {
  if (isControl(element) || hasOwnPointer(element)) found.push(element);
  for (const child of childrenOf(element)) {
    if (child instanceof Element) collect(child, found);
  }
}

/** @param {Element} element @param {boolean} visible @param {number} optionLimit */
function entry(element, visible, optionLimit) {
  const options = element instanceof HTMLSelectElement ? [...element.options] : null;
  const name = element.getAttribute('name');
  const hasType = element instanceof HTMLInputElement || element instanceof HTMLButtonElement;
  return {
    selector: selectorOf(element),
    ref: referenceOf(element),
    tag: truncate(element.localName, LABEL_CHARS),
    type: hasType ? element.type : null,
    name: name && truncate(name, LABEL_CHARS),
    label: labelOf(element),
    row: (lookalikesOf(element).length > 1 && wordsFor(element).row) || null,
    visible,
    checked: isToggle(element) ? isChecked(element) : null,
    disabled: isDisabled(element) || null,
    options: options?.slice(0, optionLimit).map((option) => shortened(optionNameOf(option), LABEL_CHARS)),
    optionCount: options && options.length > optionLimit ? options.length : null,
    ...contentOf(element),
  };
}

/** @param {Element} element */
function contentOf(element) {
  if (!isField(element) && !isEditor(element)) return {};
  const value =
    element instanceof HTMLInputElement && element.files
      ? [...element.files].map((file) => file.name).join(', ')
      : fieldValue(element);
  const valueLength = [...value].length;
  if (isSecret(element)) return { valueLength };
  return value.length > VALUE_CHARS
    ? { value: truncate(value, VALUE_CHARS), valueLength }
    : { value: value.toWellFormed() };
}

/** A selector that matches this element alone. @param {Element} element @returns {string} */
function selectorOf(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const path = pathTo(element, root);
  return root instanceof ShadowRoot ? `${selectorOf(root.host)} >>> ${path}` : path;
}

/** @param {Element} element @param {Document | ShadowRoot} root @returns {string} */
function pathTo(element, root) {
  const tag = CSS.escape(element.localName);
  const [id, name] = ['id', 'name'].map((key) => {
    const value = element.getAttribute(key) ?? '';
    return value.length <= LABEL_CHARS && value.isWellFormed() ? CSS.escape(value) : '';
  });
  const short = [id && `#${id}`, name && `${tag}[name="${name}"]`].filter(Boolean).find((each) => {
    const matches = root.querySelectorAll(each);
    return matches.length === 1 && matches[0] === element;
  });
  if (short) return short;
  if (element === document.documentElement) return ':root';
  const parent = element.parentElement;
  const siblings = [...(parent ?? root).childNodes].filter((node) => node instanceof Element);
  const step = `${fits(element, tag) ? tag : '*'}:nth-child(${siblings.indexOf(element) + 1})`;
  return `${parent ? pathTo(parent, root) : ':host'} > ${step}`;
}
