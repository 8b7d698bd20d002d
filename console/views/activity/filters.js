// The filters' controls, and the query that they stand for.

import { fill, h } from '../../lib/dom.js';
import { DAY_MS, HOUR_MS } from '../../lib/time.js';
import { segments } from '../../ui/button.js';
import { input, select, setOptions } from '../../ui/field.js';
import { RESULTS } from './calls.js';

/** @param {number} span */
const ago = (span) => () => Date.now() - span;

/** Each has its start, and the chart's number of bars. */
const PERIODS = [
  { value: '', label: 'Any time', words: 'in all', bars: 48, since: () => undefined },
  { value: '1h', label: 'Last hour', words: 'in the last hour', bars: 60, since: ago(HOUR_MS) },
  { value: 'today', label: 'Today', words: 'today', bars: 48, since: () => new Date().setHours(0, 0, 0, 0) },
  { value: '1d', label: 'Last 24 hours', words: 'in the last 24 hours', bars: 48, since: ago(DAY_MS) },
  { value: '7d', label: 'Last 7 days', words: 'in the last 7 days', bars: 42, since: ago(7 * DAY_MS) },
  { value: '30d', label: 'Last 30 days', words: 'in the last 30 days', bars: 30, since: ago(30 * DAY_MS) },
];
const VERBS = [{ value: '', label: 'Reads and writes' }, { value: 'read', label: 'Reads' }, { value: 'write', label: 'Writes and runs' }];
const DECISIONS = [{ value: '', label: 'Any decision' }, { value: 'approved', label: 'You approved' }, { value: 'denied', label: 'You denied' }, { value: 'unasked', label: 'Did not ask' }];
const RESULT_CHOICES = [{ value: '', label: 'Any result' }, ...Object.entries(RESULTS).map(([value, [label]]) => ({ value, label }))];
const SHOWN = [{ value: '', label: 'Calls' }, { value: 'all', label: 'Everything' }];

/** @typedef {ReturnType<typeof readFilters>} Filters */

/**
 * From the address. `what` is the id of a source or of a capability.
 * @param {URLSearchParams} params
 */
export function readFilters(params) {
  /** @type {(choices: {value: string}[], name: string) => string} */
  const choice = (choices, name) => choices.find(({ value }) => value === params.get(name))?.value ?? '';
  const show = choice(SHOWN, 'show');
  return {
    show,
    search: params.get('search') ?? '',
    agentId: params.get('agentId') ?? '',
    what: params.get('what') ?? '',
    verb: choice(VERBS, 'verb'),
    decision: show ? '' : choice(DECISIONS, 'decision'),
    result: show ? '' : choice(RESULT_CHOICES, 'result'),
    period: choice(PERIODS, 'period'),
  };
}

/** @param {Filters} filters */
export const periodOf = ({ period }) => PERIODS.find(({ value }) => value === period) ?? PERIODS[0];

/**
 * What the list, the chart and the export all ask for.
 * @param {Filters} filters
 */
export function asQuery(filters) {
  const { search, agentId, what, verb, decision, result } = filters;
  const since = periodOf(filters).since();
  return { search, agentId, [what.includes('.') ? 'capabilityId' : 'source']: what, verb, decision, result, since: since && new Date(since).toISOString() };
}

/** @param {(filters: Filters) => void} onChange */
export function filterControls(onChange) {
  let filters = readFilters(new URLSearchParams());
  /** @type {import('./names.js').Names | null} */
  let names = null;
  const controls = {
    search: input({ type: 'search', placeholder: 'Search', 'aria-label': 'Search' }),
    agentId: select([], { 'aria-label': 'Agent' }),
    what: select([], { 'aria-label': 'Source' }),
    verb: select(VERBS, { 'aria-label': 'Reads or writes' }),
    decision: select(DECISIONS, { 'aria-label': 'Decision' }),
    result: select(RESULT_CHOICES, { 'aria-label': 'Result' }),
    period: select(PERIODS, { 'aria-label': 'Period' }),
  };
  const entries = /** @type {[keyof typeof controls, HTMLInputElement | HTMLSelectElement][]} */ (Object.entries(controls));
  for (const [name, control] of entries) control.addEventListener('input', () => onChange({ ...filters, [name]: control.value }));
  const shown = segments('Show', SHOWN, '', (show) => onChange({ ...filters, show }));

  function draw() {
    setOptions(controls.agentId, 'All agents', names?.agents ?? [], filters.agentId);
    for (const [name, control] of entries) if (control.value !== filters[name]) control.value = filters[name];
    if (controls.what.value !== filters.what || controls.what.selectedIndex < 0) listSources(controls.what, names, filters.what);
    SHOWN.forEach(({ value }, at) => (shown.children[at].ariaPressed = String(value === filters.show)));
    controls.decision.hidden = controls.result.hidden = Boolean(filters.show);
  }

  return {
    element: h('div', { class: 'filters' }, h('div', { class: 'row' }, shown, controls.search), entries.slice(1).map(([, control]) => control)),
    /** @param {Filters} next */
    show(next) {
      filters = next;
      draw();
    },
    /** @param {import('./names.js').Names} next */
    setNames(next) {
      if (JSON.stringify(next.sources) !== JSON.stringify(names?.sources)) listSources(controls.what, next, filters.what);
      names = next;
      draw();
    },
  };
}

/**
 * @param {HTMLSelectElement} list
 * @param {import('./names.js').Names | null} names
 * @param {string} chosen It stays in the list, since records outlive sources.
 */
function listSources(list, names, chosen) {
  /** @type {(value: string, label: string) => HTMLElement} */
  const option = (value, label) => h('option', { value }, label);
  fill(list, option('', 'All sources'), names?.sources.map((source) =>
    h('optgroup', { label: source.label }, option(source.id, `All of ${source.label}`), source.capabilities.map(({ id, label }) => option(id, label)))));
  if (![...list.options].some(({ value }) => value === chosen)) list.append(option(chosen, chosen));
  list.value = chosen;
}
