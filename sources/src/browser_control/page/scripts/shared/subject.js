// The element that an action is for, and whether it is still the one that the owner was shown.

const ROWS = 'tr, li, [role="row"], [role="listitem"]';

/** @param {Target} target */
function subjectOf({ selector, x, y }) {
  const isPoint = typeof x === 'number' && typeof y === 'number';
  const element = selector ? find(selector) : isPoint ? findAt(x, y) : focused();
  if (!element || (element.matches('html, body') && !isEditor(element))) return document.documentElement;
  // A click on an icon is a click on the button around it.
  const control = lineage(element).find(isControl);
  return control && kindOf(control) !== 'element' ? control : element;
}

/** @param {Element} element */
function descriptionOf(element) {
  if (element === document.documentElement) return { kind: 'page', label: '', row: '' };
  const [label, around] = [labelOf(element), lineage(element).find((each) => each.matches(ROWS))];
  const row = around ? cut(oneLine(wordsIn(around)), LABEL_CHARS) : '';
  return { kind: kindOf(element), label, row: row === label ? '' : row };
}

function changedSinceApproval() {
  return new Refusal(
    'changed_since_approval',
    'The element has changed since the owner saw the preview, so nothing was done. ' +
      'Look at the page again, then repeat the call for a new approval.',
  );
}

/** @param {Target} target */
function requireApproved(target) {
  if (!target.isApproved) return;
  const element = subjectOf(target);
  const isSame = element === memory.subject?.element.deref();
  if (!isSame || JSON.stringify(descriptionOf(element)) !== memory.subject?.description) {
    throw changedSinceApproval();
  }
}
