/** Refuses unless a click here reaches the element that was aimed at. @param {{ x: number, y: number }} point */
function main({ x, y }) {
  const aimedAt = state.pointedAt?.deref();
  /** @param {Element} each */
  const leadsToIt = (each) => each === aimedAt || (each instanceof HTMLLabelElement && each.control === aimedAt);
  if (!ancestorsOf(elementAt(x, y)).some(leadsToIt)) throw changedSinceApproval();
}
