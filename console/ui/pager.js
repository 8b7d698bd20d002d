// The row below a list that shows one page at a time, newest first.

import { fill, h } from '../lib/dom.js';
import { showIf } from '../lib/reconcile.js';
import { button } from './button.js';

/**
 * @param {() => unknown} onNewer
 * @param {() => unknown} onOlder
 */
export function pagerRow(onNewer, onOlder) {
  const label = h('span', { class: 'grow muted small' });
  const [newer, older] = [button('Newer', { small: true, onClick: onNewer }), button('Older', { small: true, onClick: onOlder })];
  const element = h('div', { class: 'pager row', hidden: true }, label, newer, older);
  return {
    element,
    /**
     * @param {number} newerPages
     * @param {boolean} hasOlder
     */
    show(newerPages, hasOlder) {
      showIf(element, hasOlder || newerPages > 0);
      fill(label, `Page ${newerPages + 1}`);
      newer.ariaDisabled = String(newerPages === 0);
      older.ariaDisabled = String(!hasOlder);
    },
  };
}
