/** The value of a list that the page draws itself stands in its field, or this close to it. */
const LEVELS = 4;

/** @param {{ pin: number, text: string }} input */
function main({ pin, text }) {
  const field = pinnedIfThere(pin);
  if (!field) return true;
  /** @param {Element} element */
  const withoutOptions = (element) => (fits(element, '[role="listbox"], [role="option"], [aria-live]') ? '' : undefined);
  /** @param {Element} each */
  const isOtherField = (each) => each !== field && !field.contains(each) && (isField(each) || fits(each, '[role="combobox"]')) && isShownField(each);
  const around = ancestorsOf(field).slice(0, LEVELS).filter((each) => !fits(each, 'html, body, form') && !allElements(each).some(isOtherField));
  const shown = [isField(field) ? field.value : '', ...around.map((each) => textOf(each, SENT_VALUE_CHARS, withoutOptions))];
  const word = new RegExp(`(?<![\\p{L}\\p{N}])${folded(text).replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')}(?![\\p{L}\\p{N}])`, 'u');
  return shown.some((each) => word.test(folded(each)));
}
