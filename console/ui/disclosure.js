import { h, uniqueId } from '../lib/dom.js';
import { icon } from './icon.js';

/**
 * A button that shows and hides `body`. Unlike a summary, it can share its row with other controls.
 * @param {import('../lib/dom.js').Child} label
 * @param {HTMLElement} body
 */
export function disclosure(label, body, open = false) {
  body.id ||= uniqueId();
  body.hidden = !open;
  const element = h('button', { type: 'button', class: 'disclosure', 'aria-expanded': open, 'aria-controls': body.id }, icon('chevron'), label);
  element.addEventListener('click', () => {
    body.hidden = !body.hidden;
    element.ariaExpanded = String(!body.hidden);
  });
  return element;
}
