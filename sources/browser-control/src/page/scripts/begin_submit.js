/** Makes a fill's last step the action that is watched, and describes it as it is now.
 * @param {{ pin: number, trigger: 'click' | 'Enter' }} input */
function main({ pin, trigger }) {
  const element = pinnedElement(pin);
  const filled = Array.from({ length: pin }, (_, index) => pinnedIfThere(index) ?? []).flat();
  if (state.action) Object.assign(state.action, { element, submit: null });
  state.action?.invalid.clear();
  return { ...describe(element), submission: submissionOf(element, trigger, filled) };
}
