/** Makes a fill's last step the action that is watched, and describes it as it is now.
 * @param {{ pin: number, trigger: 'click' | 'Enter' }} input */
function main({ pin, trigger }) {
  const element = pinnedElement(pin);
  if (state.action) state.action.element = element;
  state.action?.invalid.clear();
  return { ...describe(element), submission: submissionOf(element, trigger) };
}
