/** @param {{ selector: string | null, to: 'top' | 'bottom' | null, by: number | null }} input */
function main({ selector, to, by }) {
  const element = selector === null ? null : find(selector);
  if (element && !isRendered(element)) {
    throw new Refusal('wrong_kind', 'The element is hidden, so there is nowhere to scroll to.');
  }
  const pane = paneOf(element);
  if (to !== null)
    pane.scrollTo({ top: to === 'top' ? 0 : pane.scrollHeight, behavior: 'instant' });
  else if (by !== null) pane.scrollBy({ top: by, behavior: 'instant' });
  else element?.scrollIntoView({ block: 'center', behavior: 'instant' });
  return {
    scrollY: Math.round(pane.scrollTop),
    pageHeight: pane.scrollHeight,
    atBottom: pane.scrollTop + pane.clientHeight >= pane.scrollHeight - 1,
  };
}

/** @param {Element | null} element */
function paneOf(element) {
  const page = document.scrollingElement ?? document.documentElement;
  if (!element && overflows(page)) return page;
  // Many applications never scroll as a whole, only in their main pane.
  const around = ancestorsOf(element ?? elementAt(innerWidth / 2, innerHeight / 2));
  return around.find(isPane) ?? page;
}
