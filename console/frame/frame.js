// The navigation, banners and router around every view of a signed-in owner.

import { api, session } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { connect, listen, watch } from '../lib/live.js';
import { plural } from '../lib/time.js';
import { button } from '../ui/button.js';
import { closeDialogs, replacePage } from '../ui/dialog.js';
import { icon } from '../ui/icon.js';
import { notice, toasts } from '../ui/notice.js';
import { lostBanner } from '../views/exclusions/lost.js';
import { lockControls } from './lock.js';
import { pauseControls } from './pause.js';
import { ROUTES, defaultRoute } from './routes.js';
import { themeSwitch } from './theme.js';

/** Made once, so that the sign-in page has it while the gateway is down. */
const logo = h('img', { src: '/admin/assets/icon.svg', alt: '', width: 26, height: 26 });

export const brand = () => h('div', { class: 'brand' }, logo, 'Plexus');

/** @param {AbortSignal} signal Aborted when the session ends. */
export function showFrame(signal) {
  const count = h('span', { class: 'count', hidden: true });
  const liveRegion = h('div', { class: 'sr-only', role: 'status' });
  const links = ROUTES.flatMap(({ path, title, icon: iconName }) =>
    iconName ? [h('a', { href: path }, icon(iconName), title, path === '#/approvals' && count)] : []);
  const main = h('main', { tabindex: -1 });
  const signOut = button('Sign out', { kind: 'quiet', icon: 'leave', small: true, onClick: session.end });
  const pause = pauseControls((now) => {
    paused = now;
    retitle();
  }, signal);
  const lock = lockControls(signal);
  const side = h('header', { class: 'side' }, brand(),
    h('nav', { class: 'nav', 'aria-label': 'Views' }, links),
    lock.control,
    pause.control,
    h('div', { class: 'side-foot' }, themeSwitch(), signOut));
  replacePage(h('div', { class: 'frame' }, side, h('div', {}, pause.banner, lock.banner, lostBanner(signal), main)), disconnectedBanner(signal), toasts, liveRegion);

  let waiting = 0;
  let paused = false;
  let title = '';
  let viewController = new AbortController();
  /** @type {{path: string, update: ReturnType<import('./routes.js').Route['mount']>} | null} */
  let mounted = null;
  const retitle = () => (document.title = `${waiting ? `(${waiting}) ` : ''}${paused ? 'Paused · ' : ''}${title && `${title} · `}Plexus`);

  async function navigate() {
    const [path, search] = location.hash.split('?');
    const params = new URLSearchParams(search);
    if (path === mounted?.path && mounted.update) return mounted.update(params);
    mounted = null;
    viewController.abort();
    const viewSignal = AbortSignal.any([signal, (viewController = new AbortController()).signal]);
    const route = ROUTES.find((route) => route.path === path);
    if (!route) {
      const target = await defaultRoute().catch(() => '#/approvals');
      if (!viewSignal.aborted) location.replace(target);
      return;
    }
    closeDialogs();
    for (const link of links) link.setAttribute('aria-current', link.hash === path ? 'page' : 'false');
    const root = h('div');
    fill(main, root);
    scrollTo(0, 0);
    if (title) main.focus({ preventScroll: true });
    title = route.title;
    retitle();
    mounted = { path, update: route.mount(root, { signal: viewSignal, params }) };
  }

  connect(signal);
  watch(['pending_changed', 'grant_resolved', 'call_changed'], async () => {
    const { pending } = await api.get('/pending?brief=true');
    if (signal.aborted || pending.length === waiting) return;
    waiting = pending.length;
    count.hidden = waiting === 0;
    fill(count, waiting);
    fill(liveRegion, `${plural(waiting, 'request')} waiting`);
    retitle();
  }, { signal });
  addEventListener('hashchange', navigate, { signal });
  navigate();
}

/** @param {AbortSignal} signal */
function disconnectedBanner(signal) {
  const banner = h('div', { class: 'lost', role: 'alert' });
  listen(({ type }) => {
    if (type === 'connected') fill(banner);
    if (type === 'lost' && !banner.hasChildNodes()) {
      fill(banner, notice('warn', h('strong', {}, 'Plexus is not answering. '), 'This page may be out of date. Reconnecting…'));
    }
  }, signal);
  return banner;
}
