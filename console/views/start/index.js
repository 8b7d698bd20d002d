// The first run: add a folder, connect an agent, see its first call. The steps follow the gateway's state.

import { query } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { watch } from '../../lib/live.js';
import { folderOf, isUserSource, lacksFolder, loadCatalog } from '../../lib/sources.js';
import { keyedList, fillIfChanged, showIf } from '../../lib/reconcile.js';
import { button } from '../../ui/button.js';
import { select } from '../../ui/field.js';
import { icon } from '../../ui/icon.js';
import { errorSlot } from '../../ui/notice.js';
import { copyLine, pageHead } from '../../ui/parts.js';
import { loadSetup } from '../agents/clients.js';
import { activityOf, loadAgents, pageOf } from '../agents/data.js';
import { showClientSetup } from '../agents/enroll.js';
import { connectAgent } from '../agents/forms.js';
import { addSource } from '../expose/forms.js';
import { firstAsks, isAvailable, loadFirstCall } from './first-call.js';

/** @typedef {import('../../lib/sources.js').Source} Source */
/** @typedef {import('../agents/data.js').Agent} Agent */

const NOTICES = ['manifest_changed', 'agent_changed', 'grant_resolved'];

/**
 * @param {HTMLElement} root
 * @param {import('../../frame/routes.js').RouteContext} context
 */
export function mount(root, { signal, params }) {
  /** @type {Agent | undefined} */
  let agent;
  let chosen = params.get('agent');
  let called = false;
  const errors = errorSlot();
  /** @param {Agent} [again] */
  async function connect(again) {
    const { sources } = await loadCatalog();
    const folders = sources.filter(isUsable);
    const capabilities = folderNames(folders).length === 1 ? folders.flatMap((source) => source.capabilities.map(({ id }) => id)) : [];
    connectAgent(sources, again ?? { capabilities }).then((agentId) => agentId && choose(agentId));
  }
  /** @param {string} agentId */
  function choose(agentId) {
    chosen = agentId;
    if (!signal.aborted) history.replaceState(null, '', `#/start?${query({ agent: agentId })}`);
    refresh();
  }
  const asks = h('div', { class: 'grow stack tight' });
  const showAsks = keyedList(asks, ({ text }) => text, (/** @type {import('./first-call.js').Ask} */ { name, words, text }) => (
    { element: h('div', { class: 'stack tight', role: 'group', 'aria-label': name }, h('p', {}, words), copyLine(text)), update() {} }));
  const mend = h('a', { class: 'button', href: '#/expose' }, 'Mend it under What I expose');
  const setUp = button('Set up its client', { small: true, errors, onClick: () => agent && showClientSetup(agent.agentId) });
  const steps = [
    step(1, 'Add a folder', [button('Add a folder', { kind: 'primary', errors, onClick: async () => void addSource(await loadCatalog()) }), mend]),
    step(2, 'Connect an agent', button('Connect an agent', { kind: 'primary', errors, onClick: () => connect(agent) })),
    step(3, 'See its first call', h('div', { class: 'grow stack tight' }, asks, h('div', {}, setUp))),
  ];
  const which = select([], { 'aria-label': 'Agent', onchange: () => choose(which.value) });
  const [activity, page] = [h('a', { class: 'button primary' }, 'See it in Activity'), h('a', { class: 'button' }, 'Open its page')];
  const another = button('Connect another agent', { errors, onClick: () => connect() });
  const after = h('div', { class: 'row', hidden: true }, activity, page, another);
  const list = h('ol', { class: 'card flush steps', hidden: true }, steps.map(({ element }) => element));
  const picker = h('div', { hidden: true }, which);
  fill(root, pageHead('Welcome to Plexus', 'Three steps, and an agent can work with your files on your terms.', picker), h('div', { class: 'stack' }, errors.element, list, after));

  async function load() {
    const [{ sources }, all] = await Promise.all([loadCatalog(), loadAgents()]);
    const agents = all.filter(({ status }) => status !== 'revoked').toSorted((a, b) => Date.parse(b.issuedAt) - Date.parse(a.issuedAt));
    agent = agents.find(({ agentId }) => agentId === chosen) ?? agents[0];
    const [agentId, enrolled] = [agent?.agentId, agent?.status === 'active'];
    const call = enrolled && (await loadFirstCall(agent, sources));
    if (enrolled && !call) showAsks(firstAsks(agent, sources, (await loadSetup(agentId)).call));
    called = Boolean(call);

    const [folders, lost] = [folderNames(sources.filter(isUsable)), folderNames(sources.filter((source) => isFolder(source) && !isUsable(source)))];
    const needsFolder = folders.length === 0 && !call && !agent?.capabilities.some((id) => isAvailable(sources, id));
    if (folders.length > 0) steps[0].show('done', `You added ${folders.join(', ')}.`);
    else if (lost.length > 0) steps[0].show('now', `Plexus cannot use ${lost.join(', ')}. Put it back, or add another folder.`);
    else steps[0].show(needsFolder ? 'now' : 'later', 'Choose a folder or an Obsidian vault for agents to work with. A vault is only read, until you switch on its editing.');
    if (enrolled) steps[1].show('done', `${agentId} has enrolled.`);
    else if (agent) steps[1].show('now', `Waiting for you to run the line that enrolls ${agentId}. If that is lost or has expired, connect it again.`);
    else steps[1].show(folders.length > 0 ? 'now' : 'later', 'Name it and tick what it may reach. You get one line to run.');
    if (call) steps[2].show('done', `${agentId} used “${call.label}” in ${call.sourceLabel}. When it wants to change something, you will see that under Approvals, and can undo it under Changes.`);
    else if (!enrolled) steps[2].show('later', 'Reads run at once. A write waits until you approve it.');
    else if (agent.capabilities.some((id) => isAvailable(sources, id))) steps[2].show('now', `The first call of ${agentId} will show here.`);
    else steps[2].show('later', `${agentId} can reach nothing that works now. Press Edit on its page, and give it something.`);

    if (agents.map((one) => one.agentId).join() !== [...which.options].map(({ value }) => value).join()) fill(which, agents.map((one) => h('option', {}, one.agentId)));
    which.value = agentId ?? '';
    [activity.href, page.href] = [activityOf(agentId ?? ''), pageOf(agentId ?? '')];
    list.hidden = false;
    showIf(picker, agents.length > 1);
    showIf(mend, lost.length > 0);
    showIf(activity, called);
    showIf(after, agent);
  }

  /** @param {import('../../lib/live.js').Notice} notice */
  const mayChange = ({ type, event }) => NOTICES.includes(type) || (type === 'audit' && (event.type.startsWith('source.') || (!called && event.type === 'invoke')));
  const refresh = watch(mayChange, load, { signal, errors });
  // Folders are moved and put back in other windows.
  addEventListener('focus', refresh, { signal });
}

/** @param {Source} source */
const isFolder = (source) => isUserSource(source) && source.enabled && !lacksFolder(source);

/** @param {Source} source */
const isUsable = (source) => isFolder(source) && source.status !== 'unavailable';

/**
 * A vault and the source that edits it are one folder.
 * @param {Source[]} sources
 */
const folderNames = (sources) => [...new Set(sources.map((source) => folderOf(source) ?? source.label))];

/**
 * @param {number} number
 * @param {string} title
 * @param {import('../../lib/dom.js').Child} action Shown while this is the current step.
 */
function step(number, title, action) {
  const [mark, words] = [h('span', { class: 'step-mark' }), h('p', { class: 'muted', role: 'status' })];
  const actionRow = h('div', { class: 'row' }, action);
  const element = h('li', { tabindex: -1 }, mark, h('div', { class: 'grow stack tight' }, h('div', {}, h('h2', {}, title), words), actionRow));
  return {
    element,
    /**
     * @param {'done' | 'now' | 'later'} state
     * @param {string} text
     */
    show(state, text) {
      Object.assign(element, { className: `step ${state}`, ariaCurrent: state === 'now' ? 'step' : null });
      fillIfChanged(mark, state === 'done' ? [icon('check'), h('span', { class: 'sr-only' }, 'Done')] : number);
      fillIfChanged(words, text);
      showIf(actionRow, state === 'now');
    },
  };
}
