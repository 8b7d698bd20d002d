// Checkboxes for an agent's capabilities and, separately, for those that it may use without approval.

import { constraintText } from '../../lib/constraints.js';
import { h } from '../../lib/dom.js';
import { editsFiles, isUserSource } from '../../lib/sources.js';
import { fillIfChanged } from '../../lib/reconcile.js';
import { plural } from '../../lib/time.js';
import { disclosure } from '../../ui/disclosure.js';
import { checkbox } from '../../ui/field.js';
import { notice } from '../../ui/notice.js';
import { badge, verbBadge } from '../../ui/parts.js';
import { endOf } from './access.js';
import { lookUp } from './data.js';

/** @typedef {import('../../lib/sources.js').Capability} Capability */
/** @typedef {import('../../lib/sources.js').Source} Source */
/** @typedef {{capabilities: string[], standing: string[]}} SubsetSelection */

const BATCH_HELP = {
  given: 'With one approval, and only of the kinds that are ticked here.',
  standing: 'This covers every kind of change that it has there, moves and deletions too.',
};

/**
 * @param {Source[]} sources
 * @param {string} id
 */
const isBatch = (sources, id) => sources.some((source) => editsFiles(source.kind.kind) && id === `${source.id}.batch`);

/**
 * @param {Source[]} sources
 * @param {SubsetSelection & Partial<import('./data.js').Agent>} first With `grants`, it shows the terms of those.
 * @returns {{element: HTMLElement, read(): SubsetSelection}}
 */
export function subsetPicker(sources, first) {
  const groups = offered(sources, first.capabilities).map((group) => sourceGroup(group, first.capabilities, sources));
  const grants = first.grants?.filter(({ standing }) => standing) ?? [];
  const ended = first.grants ? first.capabilities.filter((id) => !grants.some(({ capabilityId }) => capabilityId === id)) : [];
  const boxes = groups.flatMap((group) => group.boxes);
  const optIns = boxes.filter(({ capability }) => ['write', 'execute'].includes(capability.verb)).map((box) => {
    const { id, label, verb } = box.capability;
    const optIn = checkbox(`${label} in ${lookUp(sources, id).sourceLabel}`, { checked: first.standing.includes(id) }, isBatch(sources, id) && BATCH_HELP.standing);
    const terms = grants.filter(({ capabilityId }) => capabilityId === id).map((grant) => {
      const where = grant.constraint && constraintText(grant.constraint);
      return h('p', { class: 'muted small' }, `Its grant: ${where || 'With any input'}, `, endOf(grant));
    });
    return { id, box, input: optIn.input, element: h('li', {}, h('div', { class: 'item' }, optIn.element, verbBadge(verb)), h('div', { class: 'grant-terms' }, terms)) };
  });
  const standingBody = h('div', { class: 'stack tight' },
    notice('warn', 'What you tick here runs at once, wherever its limits allow. You will not see it first.'),
    h('ul', { class: 'items boxed' }, optIns.map(({ element }) => element)));
  const standing = h('div', { class: 'stack tight', role: 'group', 'aria-label': 'Without asking' },
    disclosure('Let it write or execute without asking', standingBody, first.standing.length > 0), standingBody);
  const summary = h('p', { class: 'muted small', role: 'status' });

  const read = () => ({
    capabilities: boxes.filter(({ input }) => input.checked).map(({ capability }) => capability.id),
    standing: optIns.filter(({ input }) => input.checked).map(({ id }) => id),
  });
  function sync() {
    for (const group of groups) group.sync();
    for (const { box, input, element } of optIns) {
      element.hidden = !box.input.checked;
      input.checked &&= box.input.checked;
    }
    standing.hidden = optIns.every(({ element }) => element.hidden);
    fillIfChanged(summary, summaryOf(sources, read(), ended));
  }
  sync();

  const tree = h('fieldset', { class: 'choices' }, h('legend', {}, 'What it may reach'),
    groups.length > 0 ? h('ul', { class: 'items boxed picker' }, groups.map(({ element }) => element)) : notice('neutral', 'Nothing is exposed yet.'), summary);
  return { element: h('div', { class: 'stack', onchange: sync }, tree, standing), read };
}

/**
 * What is switched off is left out, unless the agent has it already.
 * @param {Source[]} sources
 * @param {string[]} held
 */
function offered(sources, held) {
  /** @param {Source} source */
  const rank = (source) => (source.status === 'unavailable' ? 2 : Number(!isUserSource(source)));
  const groups = sources.toSorted((a, b) => rank(a) - rank(b)).map((source) => ({
    label: source.label,
    unavailable: source.status === 'unavailable' && source.worker.state !== 'paused',
    capabilities: source.capabilities.filter(({ id, exposed }) => exposed || held.includes(id)),
  }));
  const gone = held.map((id) => lookUp(sources, id)).filter(({ verb }) => !verb);
  return [...groups, { label: 'No longer offered', unavailable: true, capabilities: gone }].filter(({ capabilities }) => capabilities.length > 0);
}

/**
 * @param {{label: string, unavailable: boolean, capabilities: Capability[]}} group
 * @param {string[]} held
 * @param {Source[]} sources
 */
function sourceGroup({ label, unavailable, capabilities }, held, sources) {
  const boxes = capabilities.map((capability) => ({
    capability,
    ...checkbox(capability.label, { checked: held.includes(capability.id) }, isBatch(sources, capability.id) && BATCH_HELP.given),
  }));
  const whole = checkbox(label, { onchange: () => boxes.forEach(({ input }) => (input.checked = whole.input.checked)) });
  const list = h('ul', { class: 'items' }, boxes.map(({ capability, element }) =>
    h('li', { class: 'item' }, element, !capability.exposed && badge('Switched off'), capability.verb && verbBadge(capability.verb))));
  const count = h('span');
  const head = h('div', { class: 'item' }, whole.element, unavailable && badge('Unavailable'),
    disclosure([count, h('span', { class: 'sr-only' }, ` in ${label}`)], list));
  function sync() {
    const ticked = boxes.filter(({ input }) => input.checked).length;
    Object.assign(whole.input, { checked: ticked === boxes.length, indeterminate: ticked > 0 && ticked < boxes.length });
    fillIfChanged(count, `${ticked} of ${boxes.length}`);
  }
  return { boxes, sync, element: h('li', {}, head, list) };
}

/**
 * @param {Source[]} sources
 * @param {SubsetSelection} ticks
 * @param {string[]} ended Those that it has without a grant, which an edit does not give back.
 */
function summaryOf(sources, { capabilities, standing }, ended) {
  if (capabilities.length === 0) return 'Reads run at once. Each write or execute waits for your approval.';
  const reads = capabilities.filter((id) => lookUp(sources, id).verb === 'read' && !ended.includes(id)).length;
  const asking = capabilities.length - reads - standing.length;
  return [
    reads > 0 && `${plural(reads, 'read')} will run at once.`,
    asking > 0 && `${plural(asking, 'action')} will wait for your approval each time.`,
    standing.length > 0 && `${plural(standing.length, 'action')} will run without asking.`,
  ].filter(Boolean).join(' ');
}
