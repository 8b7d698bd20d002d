/**
 * Resolves once the document has stopped changing, or has gone on for too long.
 * @param {number} leastMs
 */
function main(leastMs) {
  const [STILL_MS, LONGEST_MS] = [120, 800];
  const earliest = performance.now() + leastMs;
  return new Promise((resolve) => {
    const end = () => resolve(observer.disconnect());
    const restart = () => setTimeout(end, Math.max(STILL_MS, earliest - performance.now()));
    let timer = restart();
    const observer = new MutationObserver(() => {
      clearTimeout(timer);
      timer = restart();
    });
    observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
    setTimeout(end, LONGEST_MS);
  });
}
