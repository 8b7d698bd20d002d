// Signing in to a source's server.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { dialog } from '../../ui/dialog.js';

/**
 * A dialog comes between: it names the site, and a browser would block a tab that opened so long after the click.
 * @param {() => import('../../lib/sources.js').Source} current
 * @param {import('../../ui/notice.js').ErrorSlot} errors
 */
export function signInButton(current, errors) {
  async function onClick() {
    const { id, label } = current();
    const { url } = await whenUnlocked(`sign in to ${label}`, () => api.post(`/sources/${id}/sign-in`));
    const body = h('p', {}, 'Its server sends you to ', h('strong', {}, new URL(url).host), ', in a new tab. Plexus keeps the login on this computer, and no agent sees it.');
    function onSubmit() {
      window.open(url, '_blank', 'noopener,noreferrer');
      return true;
    }
    dialog({ title: `Sign in to ${label}`, body, action: 'Continue', onSubmit });
  }
  return button('Sign in', { small: true, errors, onClick });
}
