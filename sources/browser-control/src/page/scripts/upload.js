/** @param {Target & { usesChooser: boolean, name: string, type: string, base64: string }} input */
function main(input) {
  requireApproved(input);
  const { name, type, base64 } = input;
  const element = input.usesChooser ? state.chooser : targetElement(input);
  delete state.chooser;
  const field = element instanceof HTMLLabelElement ? element.control : element;
  if (!(field instanceof HTMLInputElement) || field.type !== 'file') {
    throw new Refusal('wrong_kind', 'The element is not a file field any more.');
  }
  requireEnabled(field);
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  const transfer = new DataTransfer();
  transfer.items.add(new File([bytes], name, { type }));
  field.files = transfer.files;
  dispatchChange(field);
}
