/** @param {Target & { selector: string | null }} input */
function main(input) {
  requireApproved(input);
  const { selector } = input;
  if (selector === null) {
    if (window !== window.top && !document.hasFocus()) window.focus();
    return;
  }
  const element = locate(input);
  requireUsable(element);
  if (fits(element, 'html, body') && !isEditor(element)) {
    const active = focused();
    if (active instanceof HTMLElement) active.blur();
    window.focus();
  } else {
    takeFocus(element);
  }
}
