// What is left of each source for one agent. The gateway filters it as it does the agent's own calls.

import { h } from '../../lib/dom.js';
import { dialog } from '../../ui/dialog.js';
import { disclosure } from '../../ui/disclosure.js';
import { notice } from '../../ui/notice.js';
import { itemTree } from './tree.js';

/**
 * @param {import('../agents/data.js').Agent} agent
 * @param {import('../../lib/sources.js').Source[]} sources
 */
export function viewAsAgent({ agentId, capabilities }, sources) {
  const held = sources.filter((source) => source.capabilities.some(({ id, exposed }) => exposed && capabilities.includes(id)));
  const [listed, others] = [held.filter(({ kind }) => kind.excludes), held.filter(({ kind }) => !kind.excludes)];
  const trees = listed.map((source) => {
    const tree = itemTree(source, ({ name }) => h('span', {}, name), { agentId });
    const arrow = disclosure(source.label, tree.element);
    arrow.addEventListener('click', tree.open);
    return { arrow, element: h('div', { class: 'stack tight' }, arrow, tree.element) };
  });
  const body = [
    held.length === 0 && notice('neutral', 'It can reach nothing now.'),
    listed.length > 0 && h('p', {}, 'This is what is left after its exclusions and limits. Open a source to look.'),
    trees.map(({ element }) => element),
    others.length > 0 && h('p', { class: 'muted small' }, `It also has ${others.map(({ label }) => label).join(', ')}, which cannot be listed here.`),
  ];
  dialog({ title: `What ${agentId} can see`, body, wide: true });
  if (trees.length === 1) trees[0].arrow.click();
}
