/** Scrolls to the last of the marked elements if it is out of sight, and gives the box of each. */
function main() {
  const shown = (state.marked ?? []).flatMap((each) => clickableParts(each.deref()).slice(0, 1));
  const last = shown.at(-1);
  state.scrolled = [];
  if (last && !(window === window.top && isInSight(last))) {
    state.scrolled = ancestorsOf(last).map((pane) => ({ pane, left: pane.scrollLeft, top: pane.scrollTop }));
    last.scrollIntoView({ block: shown.length > 1 ? 'end' : 'center', inline: 'nearest', behavior: 'instant' });
  }
  return shown.map((element) => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    return [left, top, right, bottom];
  });
}
