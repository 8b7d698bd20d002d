// The rows of a setting that the owner adds and removes one by one.

import { h } from '../../lib/dom.js';
import { button } from '../../ui/button.js';

/**
 * @template Row
 * @param {string} addLabel
 * @param {() => void} onAdd
 */
export function removableRows(addLabel, onAdd) {
  /** @type {Set<Row>} */
  const rows = new Set();
  const list = h('div', { class: 'stack tight' });
  const add = button(addLabel, { small: true, icon: 'plus', onClick: onAdd });
  return {
    rows,
    elements: [list, h('div', { class: 'row' }, add)],
    /**
     * @param {Row} row
     * @param {{name: string, className: string, fields: HTMLElement[]}} look
     */
    append(row, { name, className, fields }) {
      const element = h('div', { class: className }, fields, button('Remove', { name: `Remove ${name}`, onClick: drop }));
      function drop() {
        rows.delete(row);
        element.remove();
        add.focus();
      }
      rows.add(row);
      list.append(element);
    },
  };
}
