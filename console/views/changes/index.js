// Changes: what agents have done to files, and taking it back. Only one page is ever fetched or drawn.

import { api, query } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { listen, watch } from '../../lib/live.js';
import { isLockNotice, onLockChange } from '../../lib/lock.js';
import { fillIfChanged, keyedList, showIf } from '../../lib/reconcile.js';
import { requirePresence } from '../../lock/presence.js';
import { button } from '../../ui/button.js';
import { select, setOptions } from '../../ui/field.js';
import { errorSlot } from '../../ui/notice.js';
import { pagerRow } from '../../ui/pager.js';
import { emptyState, pageHead } from '../../ui/parts.js';
import { byAuditId, isUndoNotice, loadIfUnlocked, mayChangeFiles } from './data.js';
import { changeRow, unlistedNotices } from './row.js';
import { undoControls } from './undo.js';

/** @typedef {import('./row.js').Entry} Entry */

const THROTTLE_MS = 300;

/**
 * @param {HTMLElement} root
 * @param {import('../../frame/routes.js').RouteContext} context
 */
export function mount(root, { signal, params }) {
  const auditId = params.get('auditId') ?? undefined;
  /** @type {string[]} The cursor of each page after the first, up to the one on show. */
  let cursors = [];
  /** @type {string | null} */
  let next = null;
  /** @type {Map<string, string> | null} */
  let labels = null;
  let undoCount = 0;

  const errors = errorSlot();
  const undoing = undoControls(() => {
    undoCount++;
    return refresh();
  });
  const agent = select([], { 'aria-label': 'Agent', onchange: chooseAgent });
  setOptions(agent, 'All agents', [], params.get('agentId') ?? '');
  const lastHour = button('Undo its last hour…', { onClick: () => undoing.undoLastHour(agent.value) });
  const filters = auditId
    ? h('div', { class: 'row' }, h('p', { class: 'grow muted' }, 'Only the changes of one call or undo are shown.'), h('a', { class: 'button', href: '#/changes' }, 'Show all changes'))
    : h('div', { class: 'row change-filters' }, agent, lastHour);
  const [missing, rows, empty] = [h('div', { class: 'stack tight unlisted', role: 'status' }), h('div', { tabindex: -1 }), h('div')];
  // A row is drawn anew if more of its undo arrives.
  const showRows = keyedList(rows, ({ changes }) => `${changes[0].auditId} ${changes.length}`, (/** @type {Entry} */ entry) => {
    const row = changeRow(entry, undoing.undo);
    if (auditId) row.open();
    return row;
  });
  const pager = pagerRow(() => goToPage(cursors.slice(0, -1)), () => next && goToPage([...cursors, next]));
  const listing = h('div', { class: 'stack', hidden: true }, filters, undoing.element, missing, h('div', { class: 'card flush' }, rows, empty, pager.element));
  const unlock = button('Unlock', { kind: 'primary', errors, onClick: () => requirePresence('see what changed').then(refresh) });
  const locked = h('div', { class: 'card', hidden: true }, emptyState('lock', 'Unlock to see changes', 'They show what your files hold, so signing in is not enough.', unlock));
  fill(root, pageHead('Changes', 'What agents changed in your files. Each change can be undone for up to 30 days.'),
    h('div', { class: 'stack', tabindex: -1 }, errors.element, locked, listing));

  function chooseAgent() {
    history.replaceState(null, '', `#/changes${agent.value && `?${query({ agentId: agent.value })}`}`);
    [cursors, next] = [[], null];
    refresh();
  }

  /** @param {string[]} pages */
  async function goToPage(pages) {
    [cursors, next] = [pages, null];
    await refresh();
    scrollTo(0, 0);
  }

  async function loadNames() {
    /** @type {[{agents: {agentId: string}[]}, {sources: {id: string, label: string}[]}]} */
    const [{ agents }, { sources }] = await Promise.all([api.get('/agents/enrollments'), api.get('/health')]);
    setOptions(agent, 'All agents', agents.map(({ agentId }) => agentId));
    return new Map(sources.map(({ id, label }) => [id, label]));
  }

  async function load() {
    const asked = cursors;
    const [names, page] = await Promise.all([labels ?? loadNames(), loadIfUnlocked(auditId ? { auditId } : { agentId: agent.value }, asked.at(-1))]);
    labels = names;
    if (asked !== cursors) return;
    showIf(locked, !page);
    showIf(listing, page);
    showRows(byAuditId(page?.changes ?? []).map((changes) => ({ changes, labels: names, undoCount })));
    if (!page) return undoing.clear();
    ({ next } = page);
    showIf(lastHour, agent.value);
    fillIfChanged(missing, unlistedNotices(page, names));
    fillIfChanged(empty, page.changes.length === 0 && emptyList(auditId, agent.value, page.unavailable.length > 0 || cursors.length > 0));
    pager.show(cursors.length, Boolean(next));
  }

  const refresh = watch((notice) => isLockNotice(notice) || isUndoNotice(notice) || (cursors.length === 0 && mayChangeFiles(notice)), load, { signal, errors, throttleMs: THROTTLE_MS });
  listen((notice) => {
    if (isUndoNotice(notice) || notice.type === 'connected') undoCount++;
    if (!['agent_changed', 'manifest_changed'].includes(notice.type)) return;
    labels = null;
    refresh();
  }, signal);
  onLockChange(refresh, signal);
}

/**
 * @param {string | undefined} auditId
 * @param {string} agentId
 * @param {boolean} mayBeMore
 */
function emptyList(auditId, agentId, mayBeMore) {
  if (mayBeMore) return emptyState('undo', 'No changes to show', 'There may be others that are not listed here.');
  if (auditId) return emptyState('undo', 'This change is not kept', 'It is over 30 days old, or made room for newer ones, or its source was removed.');
  if (agentId) return emptyState('undo', 'No changes by this agent', 'Choose another, or all agents.');
  return emptyState('undo', 'No changes yet', 'When an agent edits, moves or deletes a file, it shows up here, and you can undo it.');
}
