/** Where in a box to try, as fractions of its sides. */
const SAMPLE_POINTS = [
  [0.5, 0.5],
  [0.15, 0.5],
  [0.85, 0.5],
  [0.5, 0.15],
  [0.5, 0.85],
];
const MAX_BOXES = 20;

/** @param {Target & { onlyHovers?: boolean, waitsForMotion?: boolean }} input */
function main(input) {
  return input.waitsForMotion && input.selector && isMoving(locate(input)) ? null : pointFor(input);
}

/** A menu that is still growing would be elsewhere by the time of the click. @param {Element} element */
function isMoving(element) {
  const animations = ancestorsOf(element).flatMap((each) => each.getAnimations());
  return animations.some((each) => each.playState === 'running' && each.effect?.getComputedTiming().endTime !== Infinity);
}

/** The point of the viewport at which a click reaches the target. @param {Target & { onlyHovers?: boolean }} input */
function pointFor(input) {
  requireApproved(input);
  const { selector, x, y, onlyHovers } = input;
  state.pointedAt = new WeakRef(targetElement(input));
  if (!selector) {
    requireEnabled(findAt(x ?? -1, y ?? -1));
    return [x, y];
  }
  const element = locate(input);
  const candidates = clickableParts(element);
  if (candidates.length === 0) requireUsable(element);
  if (!onlyHovers) requireEnabled(element);
  for (const candidate of candidates) {
    // A frame may itself be out of sight, which cannot be seen from inside it.
    const point = (window === window.top && unobstructedPoint(candidate)) || scrolledTo(candidate);
    if (point) return point;
  }
  throw obstructionError(candidates[0]);
}

/** @param {Element} element */
function scrolledTo(element) {
  element.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
  return unobstructedPoint(element);
}

/** @param {Element} element */
function unobstructedPoint(element) {
  return pointsOf(element).find(([x, y]) => ancestorsOf(elementAt(x, y)).includes(element));
}

/** @param {Element} element */
function pointsOf(element) {
  return boxesOf(element)
    .slice(0, MAX_BOXES)
    .flatMap((box) => {
      const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
      const width = Math.min(box.right, innerWidth) - left;
      const height = Math.min(box.bottom, innerHeight) - top;
      if (width <= 0 || height <= 0) return [];
      return SAMPLE_POINTS.map(([across, down]) => [left + width * across, top + height * down]);
    });
}

/** @param {Element} element */
function obstructionError(element) {
  const [point] = pointsOf(element);
  const cover = point && elementAt(point[0], point[1]);
  if (!cover) return new Refusal('wrong_kind', 'The element is hidden outside the viewport.');
  const id = cover.getAttribute('id');
  const name = truncate(cover.localName + (id ? `#${CSS.escape(id)}` : ''), LABEL_CHARS);
  return new Refusal(
    'wrong_kind',
    `The element is covered: a click would land on \`${name}\`. Close that first.`,
  );
}
