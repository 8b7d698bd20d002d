/** @param {Target} target */
function main(target) {
  const element = targetElement(target);
  const description = descriptionOf(element);
  state.described = { element: new WeakRef(element), description: JSON.stringify(description) };
  state.marked = description.kind === 'page' ? [] : [new WeakRef(element)];
  const label = description.kind === 'page' ? oneLine(pageTitle()) : description.label;
  return { ...description, label, isSecret: isSecret(element), document: performance.timeOrigin };
}
