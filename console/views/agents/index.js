// Agents: who is connected. With `?agent=`, one agent's page.

import { fill, h } from '../../lib/dom.js';
import { loadCatalog } from '../../lib/sources.js';
import { keyedList, showIf } from '../../lib/reconcile.js';
import { button } from '../../ui/button.js';
import { errorSlot } from '../../ui/notice.js';
import { emptyState, pageHead } from '../../ui/parts.js';
import { agentCard } from './card.js';
import { watchAgents } from './data.js';
import { connectAgent } from './forms.js';
import { mountPage } from './page.js';

/**
 * @param {HTMLElement} root
 * @param {import('../../frame/routes.js').RouteContext} context
 */
export function mount(root, { signal, params }) {
  const agentId = params.get('agent');
  if (agentId) return mountPage(root, agentId, signal);
  const errors = errorSlot();
  const list = h('div', { class: 'stack' });
  const show = keyedList(list, ({ agent }) => agent.agentId, agentCard);
  const connect = button('Connect an agent', { kind: 'primary', icon: 'plus', errors, onClick: async () => void connectAgent((await loadCatalog()).sources) });
  const empty = h('div', { class: 'card', hidden: true }, emptyState('agent', 'No agents yet',
    'Connect Claude Code, Codex, Claude Desktop or any other agent. Each gets only what you tick for it.'));
  const steps = h('a', { class: 'button', href: '#/start' }, 'Show me the steps');
  fill(root, pageHead('Agents', 'Who can use Plexus, and what each of them may do.', h('div', { class: 'row' }, steps, connect)), h('div', { class: 'stack' }, errors.element, empty, list));

  watchAgents((states) => {
    show(states);
    showIf(empty, states.length === 0);
  }, { signal, errors });
}
