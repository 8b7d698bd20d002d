/** @param {Target & { trigger?: 'click' | 'Enter' | null }} target */
function main(target) {
  const element = targetElement(target);
  state.marked = element === document.documentElement ? [] : [new WeakRef(element)];
  const field = element instanceof HTMLLabelElement ? element.control : element;
  const takesFiles = field instanceof HTMLInputElement && field.type === 'file';
  return { ...describe(element), takesFiles, submission: submissionOf(element, target.trigger ?? null) };
}
