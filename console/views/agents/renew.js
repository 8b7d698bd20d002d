// Giving an agent back a read whose grant has ended.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { whenUnlocked } from '../../lock/presence.js';
import { dialog } from '../../ui/dialog.js';
import { subsetRoute } from './data.js';
import { windowField } from './window.js';

/**
 * @param {string} agentId
 * @param {{id: string, label: string, sourceLabel: string}} read
 */
export function renewRead(agentId, { id, label, sourceLabel }) {
  const lasts = windowField('Access lasts');
  const body = [h('p', {}, `${agentId} will be able to use “${label}” in ${sourceLabel} without asking.`), lasts.element];
  const onSubmit = () => whenUnlocked(`let ${agentId} use “${label}”`, () => api.put(subsetRoute(agentId), { renew: [id], trustWindow: lasts.read() }));
  dialog({ title: 'Allow this read again?', body, action: 'Allow', onSubmit });
}
