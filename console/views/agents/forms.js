// Connecting an agent, and changing what it may reach.

import { api } from '../../lib/api.js';
import { h } from '../../lib/dom.js';
import { merged, without } from '../../lib/merge.js';
import { retryIfLocked, whenUnlocked } from '../../lock/presence.js';
import { confirm, dialog } from '../../ui/dialog.js';
import { field, input } from '../../ui/field.js';
import { notice, toast } from '../../ui/notice.js';
import { changedLists, exclusionPicker, liftsAny } from '../exclusions/agent.js';
import { showWarnings } from '../exclusions/status.js';
import { capabilityList } from '../expose/warnings.js';
import { lookUp, pageOf, subsetRoute } from './data.js';
import { showEnrollment } from './enroll.js';
import { limitPicker } from './limit-picker.js';
import { subsetPicker } from './picker.js';
import { AFTERWARDS, editedWindowField, windowField } from './window.js';

/** @typedef {import('../../lib/sources.js').Source} Source */
/** @typedef {import('./data.js').Agent} Agent */

const NAME_RULE = 'Letters, digits, dots, _ and -, with no spaces.';

/**
 * @param {Source[]} sources
 * @param {Partial<Agent>} [start] The form's initial values. Standing grants are never preselected.
 * @returns {Promise<string | undefined>} The name of the agent that was connected.
 */
export async function connectAgent(sources, { agentId, capabilities = [], constraints = {}, exclude } = {}) {
  const name = input({ value: agentId, required: true, maxlength: 200, pattern: String.raw`[\w\-][\w.\-]*`, title: NAME_RULE, placeholder: 'claude' });
  const picker = subsetPicker(sources, { capabilities: capabilities.filter((id) => lookUp(sources, id).exposed), standing: [] });
  const limits = following(picker, limitPicker(sources, { capabilities, constraints }));
  const hidden = following(picker, exclusionPicker(sources, exclude));
  const lasts = windowField('Access lasts', AFTERWARDS, agentId ? 'As long as it had left' : 'Until I revoke it');
  /** @type {Promise<any> | undefined} */
  let sent;
  async function onSubmit() {
    const ticks = picker.read();
    if (ticks.capabilities.length === 0) throw new Error('Tick at least one thing that this agent may reach.');
    const { chosen: limited, changes } = limits.read();
    if (!(await confirmReplace(name.value)) || !(await confirmStanding(name.value, sources, ticks.standing))) return false;
    const ofTicked = Object.fromEntries(Object.entries(limited).filter(([id]) => ticks.capabilities.includes(id)));
    const request = { agentId: name.value, ...ticks, constraints: { ...ofTicked, ...(name.value === agentId && changes) }, trustWindow: lasts.read() };
    const chosen = hidden.read();
    return (sent = whenUnlocked(`connect ${request.agentId}`, async () => {
      // Under another name, the form has shown nothing of what that agent has.
      const lists = changedLists(request.agentId === agentId ? exclude : {}, chosen, await storedExclusions(request.agentId));
      return api.post('/agents/connect', { ...request, exclude: lists });
    }));
  }
  const body = [field('Name', name, NAME_RULE), picker.element, limits.element, hidden.element, lasts.element];
  await dialog({ title: 'Connect an agent', body, action: 'Connect', wide: true, onSubmit }).closed;
  // Also if the dialog was closed while the request was under way: the code is given only once.
  const connected = await sent?.catch(() => null);
  if (connected) showEnrollment(connected);
  return connected?.agentId;
}

/**
 * Has a part of the form follow what is ticked in `picker`.
 * @template {{showFor(capabilities: string[]): void}} Part
 * @param {ReturnType<typeof subsetPicker>} picker
 * @param {Part} part
 */
function following(picker, part) {
  const follow = () => part.showFor(picker.read().capabilities);
  picker.element.addEventListener('change', follow);
  follow();
  return part;
}

/**
 * @param {string} agentId
 * @returns {Promise<Agent['exclude']>}
 */
async function storedExclusions(agentId) {
  const { agents } = await api.get('/agents/enrollments');
  return agents.some((/** @type {Agent} */ agent) => agent.agentId === agentId) ? (await api.get(subsetRoute(agentId))).exclude : undefined;
}

/** @param {string} agentId */
async function confirmReplace(agentId) {
  const { agents } = await api.get('/agents/enrollments');
  const status = agents.find((/** @type {Agent} */ agent) => agent.agentId === agentId)?.status;
  if (status !== 'active' && status !== 'pending') return true;
  const loss = status === 'active' ? 'is connected. Its credential ends, and it must enroll again' : 'has not enrolled yet. The line that it was given stops working';
  const body = [
    h('p', {}, `An agent of that name ${loss}. It gets only what is ticked here. The limits and exclusions that you have not changed stay.`),
    h('p', { class: 'muted' }, 'To change it without that, press Edit on ', h('a', { href: pageOf(agentId) }, 'its page'), '.'),
  ];
  return confirm({ title: `Replace ${agentId}?`, body, action: 'Replace', danger: true });
}

/**
 * @param {string} agentId
 * @param {Source[]} sources
 * @param {string[]} ids
 */
function confirmStanding(agentId, sources, ids) {
  if (ids.length === 0) return true;
  const named = ids.map((id) => lookUp(sources, id)).map(({ label, sourceLabel, verb }) => ({ label: `${label} in ${sourceLabel}`, verb }));
  const body = [capabilityList(named), notice('warn', 'These will run at once, even if a page or a file has misled the agent. You will see them only afterwards, in Activity.')];
  return confirm({ title: `Let ${agentId} act without asking?`, body, action: 'Allow without asking', danger: true });
}

/**
 * @param {Source[]} sources
 * @param {Agent} agent
 */
export function editAgent(sources, agent) {
  const { agentId } = agent;
  const picker = subsetPicker(sources, agent);
  const limits = following(picker, limitPicker(sources, agent));
  const hidden = following(picker, exclusionPicker(sources, agent.exclude));
  const reads = agent.capabilities.filter((id) => lookUp(sources, id).verb === 'read');
  const ended = without(reads, agent.grants.filter(({ standing }) => standing).map(({ capabilityId }) => capabilityId));
  const lasts = editedWindowField(() => {
    const { capabilities, standing } = picker.read();
    return without(standing, agent.standing).length > 0 || without(capabilities, agent.capabilities).some((id) => lookUp(sources, id).verb === 'read');
  }, { ended: ended.length, live: reads.length - ended.length });
  picker.element.addEventListener('change', lasts.sync);
  /** @type {string[] | undefined} */
  let warnings;
  async function onSubmit() {
    const ticks = picker.read();
    const chosen = hidden.read();
    const { changes } = limits.read();
    const { trustWindow, isForAll, renewsEnded } = lasts.read();
    const newlyStanding = isForAll ? ticks.standing : without(ticks.standing, agent.standing);
    if (!(await confirmStanding(agentId, sources, newlyStanding))) return false;
    const widens = isForAll || newlyStanding.length > 0 || without(ticks.capabilities, agent.capabilities).length > 0
      || liftsAny(agent.exclude, chosen) || Object.keys(changes).some((id) => agent.constraints[id]);
    await (widens ? whenUnlocked : retryIfLocked)(`change what ${agentId} may reach`, async () => {
      const now = await api.get(subsetRoute(agentId));
      // A grant that ended while the form was open stays ended.
      const capabilities = merged(agent.capabilities, ticks.capabilities, now.capabilities);
      const standing = merged(agent.standing, ticks.standing, now.standing).filter((id) => capabilities.includes(id));
      const lists = changedLists(agent.exclude, chosen, now.exclude);
      // Sending them makes the gateway ask each app about them.
      const exclude = Object.keys(lists).length > 0 ? { ...now.exclude, ...lists } : undefined;
      const constraints = { ...now.constraints, ...changes };
      const [retime, renew] = [isForAll ? capabilities : [], renewsEnded ? ended.filter((id) => capabilities.includes(id)) : []];
      ({ warnings } = await api.put(subsetRoute(agentId), { capabilities, standing, constraints, exclude, trustWindow, retime, renew }));
    });
    toast(`Saved what ${agentId} may reach.`);
    return true;
  }
  const body = [picker.element, limits.element, hidden.element, lasts.element];
  dialog({ title: `Edit ${agentId}`, body, action: 'Save', wide: true, onSubmit }).closed.then(() => showWarnings(warnings));
}
