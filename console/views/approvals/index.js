import { fill } from '../../lib/dom.js';
import { pageHead } from '../../ui/parts.js';

/**
 * @param {HTMLElement} root
 * @param {import('../../frame/routes.js').Visit} _visit
 */
export function mount(root, _visit) {
  fill(root, pageHead('Approvals', 'Use the command line for this.'));
}
