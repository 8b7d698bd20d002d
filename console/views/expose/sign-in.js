// Signing in to a source's server, and out.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { showIf } from '../../lib/reconcile.js';
import { whenUnlocked } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { confirm, dialog } from '../../ui/dialog.js';
import { toast } from '../../ui/notice.js';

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

/**
 * @param {() => import('../../lib/sources.js').Source} current
 * @returns {import('../../lib/reconcile.js').Component<import('../../lib/sources.js').Source>}
 */
export function loginPanel(current) {
  function onClick() {
    const { id, label } = current();
    async function onSubmit() {
      await whenUnlocked(`sign out of ${label}`, () => api.post(`/sources/${id}/sign-out`));
      toast(`Signed out of ${label}.`);
    }
    const body = h('p', {}, 'Plexus deletes the login, and calls fail until you sign in again. Agents keep their access. The server is not told, so revoke the login there if it may have leaked.');
    return confirm({ title: `Sign out of ${label}?`, body, action: 'Sign out', danger: true, onSubmit });
  }
  const element = h('div', { class: 'panel' }, h('h4', {}, 'Login'),
    h('div', { class: 'panel-body' }, h('p', { class: 'grow' }, 'Kept on this computer. No agent sees it.'), button('Sign out', { small: true, onClick })));
  return { element, update: ({ hasLogin }) => showIf(element, hasLogin) };
}
