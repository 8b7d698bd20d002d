// One page of calls or events.

import { h } from '../../lib/dom.js';
import { fillIfChanged, keyedList } from '../../lib/reconcile.js';
import { formatTime } from '../../lib/time.js';
import { withCode } from '../../ui/notice.js';
import { badge } from '../../ui/parts.js';

/**
 * @typedef {object} Row
 * @property {string} id
 * @property {string} at
 * @property {string | null} [agentId]
 * @property {string} title
 * @property {string} [about]
 * @property {unknown[]} notes Those that are set make the second line.
 * @property {[string, import('../../ui/notice.js').Tone]} [result]
 */

/** @param {(id: string) => void} onOpen */
export function activityTable(onOpen) {
  const body = h('tbody');
  const head = h('thead', {}, h('tr', {}, ['What', 'Agent', 'Result', 'When'].map((name) => h('th', { scope: 'col' }, name))));
  const element = h('table', { class: 'events', 'aria-label': 'Activity', hidden: true, tabindex: -1 }, head, body);
  return { element, show: keyedList(body, ({ id }) => id, (/** @type {Row} */ { id }) => tableRow(() => onOpen(id))) };
}

/**
 * A row keeps its button, and so the focus, while its call goes on.
 * @param {() => void} onOpen
 * @returns {import('../../lib/reconcile.js').Component<Row>}
 */
function tableRow(onOpen) {
  const [open, notesLine] = [h('button', { type: 'button' }), h('div', { class: 'muted small' })];
  const [agent, outcome, when] = [h('td'), h('td'), h('td', { class: 'muted small' })];
  const onclick = () => {
    open.focus();
    onOpen();
  };
  return {
    element: h('tr', { onclick }, h('td', {}, open, notesLine), agent, outcome, when),
    update({ at, agentId, title, about, notes, result }) {
      fillIfChanged(open, h('bdi', { class: 'title' }, title), about && [': ', h('bdi', {}, about)]);
      fillIfChanged(notesLine, withCode(notes.filter(Boolean).join(' · ')));
      fillIfChanged(agent, agentId);
      fillIfChanged(outcome, result && badge(...result));
      fillIfChanged(when, h('time', { datetime: at }, formatTime(at, { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit', second: '2-digit' })));
    },
  };
}
