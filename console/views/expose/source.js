// One source in the tree: a row that expands to show its settings, capabilities and health.

import { h, uniqueId } from '../../lib/dom.js';
import { editorsOf, excludedIn, folderOf, formSettings, isVault, lacksFolder } from '../../lib/sources.js';
import { keyedList, fillIfChanged, showIf } from '../../lib/reconcile.js';
import { button, toggle } from '../../ui/button.js';
import { disclosure } from '../../ui/disclosure.js';
import { errorSlot } from '../../ui/notice.js';
import { badge, facts, verbBadge } from '../../ui/parts.js';
import { isLost, lostNotices } from '../exclusions/lost.js';
import { exclusionsPanel } from '../exclusions/source.js';
import { healthNotice } from './remedies.js';
import { editingPanel } from './editing.js';
import { failureSlot } from './failure.js';
import { editSource, setFlag } from './forms.js';
import { healthBadge, workerPanel } from './health.js';
import { packagePanel } from './install.js';
import { refusedHostsPanel } from './refused-hosts.js';
import { loginPanel, signInButton } from './sign-in.js';
import { isOn, removeSource, switchCapability, switchSource } from './switches.js';
import { toolsPanel } from './tools.js';
import { settingLabel, valueText } from './labels.js';

/** @typedef {import('../../lib/sources.js').Capability} Capability */
/** @typedef {import('../../lib/sources.js').Source} Source */

const VERBS = ['read', 'write', 'execute'];

/**
 * @param {Source} source
 * @param {() => Source[]} all
 * @param {() => import('../../lib/exclusions.js').Exclusion[]} exclusions
 * @returns {import('../../lib/reconcile.js').Component<Source>}
 */
export function sourceRow(source, all, exclusions) {
  const current = () => source;
  const errors = errorSlot();
  const [name, summary, state] = [h('span', { id: uniqueId() }), h('p', { class: 'muted small' }), h('div', { class: 'source-state' })];
  const [remark, login] = [healthNotice(current, all), loginPanel(current)];
  const list = h('ul', { class: 'items' });
  const showCapabilities = keyedList(list, ({ id }) => id, (/** @type {Capability} */ capability) => capabilityRow(capability, current));
  const [settings, worker] = [settingsPanel(current, all), workerPanel(current)];
  const tools = source.kind.listsTools ? toolsPanel(current) : null;
  const installed = source.kind.listsTools ? packagePanel(current) : null;
  const excluded = source.kind.excludes ? exclusionsPanel(current, exclusions) : null;
  const editing = isVault(source) ? editingPanel(current, all) : null;
  const refused = refusedHostsPanel(current);
  const suspensions = lostNotices();
  const signIn = signInButton(current, errors);
  const remove = source.kind.managed && button('Remove source', { small: true, onClick: () => removeSource(source, all()) });
  const body = h('div', { class: 'source-body' }, remark.element, worker.lastError, suspensions.element, refused.element, editing?.element, settings.element, login.element, installed?.element, excluded?.element, tools?.element,
    h('div', { class: 'panel' }, h('h4', {}, 'Capabilities'), list), worker.element, remove && h('div', { class: 'row end' }, remove));
  const switchButton = toggle('', isOn(source), (on) => switchSource(source, on), errors);
  const head = h('div', { class: 'source-head' }, h('div', { class: 'grow' }, h('h3', {}, disclosure(name, body)), summary), state, signIn, switchButton);

  return {
    element: h('section', { class: 'source', role: 'group', 'aria-labelledby': name.id, tabindex: -1 }, head, errors.element, body),
    update(next) {
      source = next;
      const verbs = VERBS.filter((verb) => source.capabilities.some((capability) => capability.exposed && capability.verb === verb));
      const lost = exclusions().filter((one) => one.source === source.id && isLost(one));
      suspensions.show(lost, [source]);
      fillIfChanged(name, source.label);
      fillIfChanged(summary, summaryOf(source, all()));
      fillIfChanged(state, h('span', { class: 'verbs muted small' }, verbs.join(' · ')), lost.length > 0 && source.enabled ? badge('Suspended', 'danger') : healthBadge(source));
      showIf(signIn, source.needsSignIn);
      switchButton.ariaLabel = `Expose ${source.label}`;
      switchButton.ariaChecked = String(isOn(source));
      showCapabilities(VERBS.flatMap((verb) => source.capabilities.filter((capability) => capability.verb === verb)));
      for (const panel of [remark, refused, editing, settings, login, installed, excluded, tools, worker]) panel?.update(source);
    },
  };
}

/**
 * @param {Source} source
 * @param {Source[]} sources
 */
function summaryOf(source, sources) {
  const { capabilities, enabled, kind, values, withheld } = source;
  const on = capabilities.filter(({ exposed }) => exposed).length;
  const total = `${capabilities.length} ${capabilities.length === 1 ? 'capability' : 'capabilities'}`;
  const partly = enabled && on > 0 && on < capabilities.length;
  const launch = kind.settings.some(({ key }) => key === 'realLaunch') && (values.realLaunch ? 'Really launches' : 'Only records calls');
  const lists = kind.settings.filter(({ key, shape }) => shape === 'choice' || key === 'origins').map((setting) => valueText(setting, values));
  const where = lacksFolder(source) ? 'No folder chosen' : folderOf(source) ?? lists.join(' · ');
  const excluded = excludedIn(source).length;
  const editing = isVault(source) && (editorsOf(source, sources).some((editor) => editor.enabled) ? 'Editing is on' : 'Editing is off');
  return [where, partly ? `${on} of ${total} on` : !where && total, launch, editing, excluded && `${excluded} excluded`, withheld?.length && `${withheld.length} withheld`].filter(Boolean).join(' · ');
}

/**
 * @param {Capability} capability
 * @param {() => Source} current
 * @returns {import('../../lib/reconcile.js').Component<Capability>}
 */
function capabilityRow(capability, current) {
  const [words, errors] = [h('span', { class: 'item grow' }), errorSlot()];
  const switchButton = toggle('', capability.exposed, (on) => switchCapability(current(), capability, on), errors);
  return {
    element: h('li', { class: 'switch-row stack tight' }, h('div', { class: 'item' }, words, switchButton), errors.element),
    update(next) {
      capability = next;
      fillIfChanged(words, h('span', { class: 'grow' }, next.label, ' ', h('code', { class: 'id' }, next.id)), verbBadge(next.verb));
      Object.assign(switchButton, { ariaLabel: next.label, ariaChecked: String(next.exposed), disabled: !current().enabled });
    },
  };
}

/**
 * @param {() => Source} current
 * @param {() => Source[]} all
 * @returns {import('../../lib/reconcile.js').Component<Source>}
 */
function settingsPanel(current, all) {
  const { kind } = current();
  const settings = formSettings(kind);
  const others = settings.filter(({ shape }) => shape !== 'flag');
  const flags = settings.filter(({ shape }) => shape === 'flag').map((setting) => {
    const errors = failureSlot();
    const switchButton = toggle(settingLabel(setting), false, (on) => setFlag(current(), setting, on), errors);
    const words = h('span', { class: 'grow' }, settingLabel(setting), h('p', { class: 'muted small' }, `${setting.help}.`));
    return { key: setting.key, switchButton, element: h('div', { class: 'stack tight' }, h('div', { class: 'item' }, words, switchButton), errors.element) };
  });
  const shown = h('div', { class: 'grow' });
  const edit = button('Edit', { small: true, onClick: () => editSource(current, all) });
  const editable = (kind.managed || others.length > 0) && h('div', { class: 'panel-body' }, shown, edit);
  const element = h('div', { class: 'panel' }, h('h4', {}, 'Settings'), editable, flags.map((flag) => flag.element));
  showIf(element, editable || flags.length > 0);
  return {
    element,
    update({ values }) {
      fillIfChanged(shown, facts(others.map((setting) => [settingLabel(setting), valueText(setting, values)])));
      for (const { key, switchButton } of flags) switchButton.ariaChecked = String(values[key] === true);
    },
  };
}
