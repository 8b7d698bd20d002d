// Documents that Chrome shows in a viewer of its own, which no script can read.

/** What to tell the agent of such a document, or null for a page. */
function viewerNotice() {
  const type = document.contentType;
  if (type === 'application/pdf') {
    return 'This is a PDF. Chrome shows it in a viewer that cannot be read or pictured, so ask the owner for its text.';
  }
  if (/^(video|audio)\//.test(type)) return `This is a media file (${type}), and has no text.`;
  const isImage = type.startsWith('image/') && type !== 'image/svg+xml';
  return isImage ? `This is an image (${type}), and has no text. \`page.screenshot\` shows it.` : null;
}

function requireWebPage() {
  const notice = viewerNotice();
  if (notice) throw new Refusal('wrong_kind', notice);
}

/** The HTTP status of the document, if it is one of failure. */
function errorStatus() {
  const [entry] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType('navigation'));
  return entry?.responseStatus >= 400 ? entry.responseStatus : null;
}
