const COUNTED_CHARS = 20_000_000;

/** @param {{ limit: number }} input */
function main({ limit }) {
  requireWebPage();
  const text = textOf(document.body ?? document.documentElement, COUNTED_CHARS, (element) => {
    const isButton = element instanceof HTMLInputElement && INPUT_BUTTONS.includes(element.type);
    return isButton && isRendered(element) ? captionOf(element) : undefined;
  });
  const truncated = text.length > limit;
  const notice = text === '' ? whyEmpty() : null;
  return { title: pageTitle(), text: truncate(text, limit), truncated, totalChars: truncated ? text.length : null, notice };
}

function whyEmpty() {
  /** @param {string} selector */
  const shows = (selector) => allElements().some((element) => fits(element, selector) && isVisible(element));
  if (shows('iframe, frame')) return 'The page has no text outside its frames. `page.snapshot` includes those that are allowed.';
  if (shows('embed, object')) return 'The page only embeds a document, such as a PDF, which cannot be read.';
  if (shows('canvas, img, video, svg')) return 'The page has pictures, and no text. `page.screenshot` shows it.';
  return 'The page shows no text. If it is still loading, use `page.wait`.';
}
