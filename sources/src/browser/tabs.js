// The open tabs of Safari or Chrome, in a number of events that does not depend on how many.
/* exported main */
/* global fail */

/**
 * @param {{browser: 'safari' | 'chrome'}} input
 * @returns {{window: number, title: string, url: string}[]}
 */
function main({ browser }) {
  const isChrome = browser === 'chrome';
  /** @type {any} */
  const windows = Application(isChrome ? 'com.google.Chrome' : 'com.apple.Safari').windows;
  for (let attempt = 0; attempt < 3; attempt += 1) {
    if (windows.length === 0) return [];
    // Safari lists windows that have no tabs, and tabs that have no address.
    /** @type {((string | null)[] | null)[]} */
    const urls = windows.tabs.url();
    /** @type {((string | null)[] | null)[]} */
    const titles = isChrome ? windows.tabs.title() : windows.tabs.name();
    /** @type {string[]} */
    const modes = isChrome ? windows.mode() : [];
    if (JSON.stringify(windows.tabs.url()) !== JSON.stringify(urls)) continue;
    return urls
      .map((tabs, at) => (tabs || []).map((url, tab) => ({ url, title: (titles[at] || [])[tab] })))
      .filter((tabs, at) => tabs.length > 0 && (!isChrome || modes[at] === 'normal'))
      .flatMap((tabs, at) =>
        tabs.map(({ title, url }) => ({ window: at + 1, title: title || '', url: url || '' })),
      );
  }
  return fail('upstream', 'The tabs kept changing while they were read. Try again in a moment.');
}
