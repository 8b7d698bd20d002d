/** @param {Target} input */
function main({ selector, x, y }) {
  const isPoint = typeof x === 'number' && typeof y === 'number';
  const element = selector ? find(selector) : isPoint ? findAt(x, y) : focused();
  if (!element || (element.matches('html, body') && !isEditor(element))) {
    return { kind: 'page', label: oneLine(pageTitle()) };
  }
  // A click on an icon is a click on the button around it.
  const control = lineage(element).find(isControl);
  const named = control && kindOf(control) !== 'element' ? control : element;
  return { kind: kindOf(named), label: labelOf(named) };
}
