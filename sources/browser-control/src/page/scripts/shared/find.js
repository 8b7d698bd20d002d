// Finding the one element that a selector or a reference names.

const LISTED_MATCHES = 10;

/** Splits at each `>>>` that is neither quoted nor escaped. @param {string} selector */
function stepsOf(selector) {
  const steps = [''];
  for (const [token] of selector.matchAll(/\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|>>>|./gs)) {
    if (token === '>>>') steps.push('');
    else steps[steps.length - 1] += token;
  }
  return steps;
}

/** @param {string} selector @returns {Element[]} */
function findAll(selector) {
  if (isReference(selector)) return [referenced(selector)];
  const [first, ...deeper] = stepsOf(selector);
  let found = query(document, first);
  for (const step of deeper) {
    found = found.flatMap((host) => (host.shadowRoot ? query(host.shadowRoot, step) : []));
  }
  return found;
}

/** @param {Document | ShadowRoot} root @param {string} step */
function query(root, step) {
  // Frameworks copy a password into an attribute, where `[value^=a]` would spell it out.
  const matchesPart = /[$*^~|]=/.test(step);
  const hasInValue = () => /value|\\/i.test(step) && [...root.querySelectorAll('input[value]:not([value=""])')].some(isSecret);
  if (matchesPart && (hasInValue() || hasPasswordInAttribute())) {
    throw new Refusal('invalid_input', 'A selector may not match part of a value while the page holds a password.');
  }
  try {
    return [...root.querySelectorAll(step)];
  } catch {
    throw new Refusal(
      'invalid_input',
      'The selector is not valid CSS, and is no reference from `page.snapshot`.',
    );
  }
}

/** The only match that shows, or else the only match. @param {string} selector */
function find(selector) {
  if (isReference(selector)) return referenced(selector);
  const all = findAll(selector);
  if (all.length === 0) {
    throw new Refusal(
      'not_found',
      'No element matches the selector. Look with `page.snapshot`, or use `page.wait`.',
    );
  }
  const visible = all.filter(isVisible);
  const candidates = visible.length > 0 ? visible : all;
  if (candidates.length > 1) throw ambiguous(candidates);
  return candidates[0];
}

/** @param {Element[]} matches */
function ambiguous(matches) {
  const count = `The selector matches ${matches.length} elements, so nothing was done.`;
  if (!caller.mayRead) return new Refusal('ambiguous', `${count} Narrow it to one.`);
  const lines = matches.slice(0, LISTED_MATCHES).map(quoteOf);
  if (matches.length > lines.length) lines.push(`and ${matches.length - lines.length} more`);
  return new Refusal('ambiguous', `${count} Give the reference of one:\n${lines.join('\n')}`);
}
