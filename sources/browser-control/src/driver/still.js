/** Resolves once the document has stopped changing, or has gone on for too long. */
function main() {
  const [STILL_MS, LONGEST_MS] = [120, 700];
  return new Promise((resolve) => {
    const end = () => resolve(observer.disconnect());
    let timer = setTimeout(end, STILL_MS);
    const observer = new MutationObserver(() => {
      clearTimeout(timer);
      timer = setTimeout(end, STILL_MS);
    });
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    setTimeout(end, LONGEST_MS);
  });
}
