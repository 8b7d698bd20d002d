// Importing the servers of MCP clients: what was found, what to add, and what is left to do.

import { Cancelled, api, messageOf } from '../../lib/api.js';
import { fill, h } from '../../lib/dom.js';
import { plural } from '../../lib/time.js';
import { whenUnlocked } from '../../lock/presence.js';
import { dialog } from '../../ui/dialog.js';
import { checkbox, field, input, secretInput, textarea } from '../../ui/field.js';
import { notice, withCode } from '../../ui/notice.js';
import { postWithProgress } from '../expose/install.js';
import { proposalView } from './proposal.js';
import { showResults } from './results.js';

/** @typedef {import('./proposal.js').Proposal} Proposal */
/** @typedef {{path?: string, text?: string, variables?: Record<string, string>}} Input */
/** @typedef {{entry: import('./proposal.js').Entry, cause: string, isFault: boolean, missing: string[]}} Skipped */
/** @typedef {{files: string[], proposals: Proposal[], skipped: Skipped[]}} Plan */

const PURPOSE = 'import MCP servers';

/**
 * @param {Input} from
 * @returns {Promise<Plan>}
 */
const preview = (from) => whenUnlocked(PURPOSE, () => api.post('/import/preview', from));

export function importServers() {
  const text = textarea({ rows: 6, spellcheck: 'false', autocomplete: 'off' });
  const pasted = h('div', { hidden: true }, field('Config', text, 'JSON or TOML, as the client or the server’s README has it.'));
  const path = input({ placeholder: '~/project/.mcp.json' });
  const named = h('div', { hidden: true }, field('File', path, 'The path of a client’s config, in JSON or TOML.'));
  function onchange() {
    [pasted.hidden, named.hidden, path.required] = [!paste.input.checked, !file.input.checked, file.input.checked];
  }
  const find = checkbox('From my clients', { type: 'radio', name: 'import', checked: true, onchange }, 'Claude Desktop, Claude Code, Codex, Cursor and VS Code.');
  const file = checkbox('From a file', { type: 'radio', name: 'import', onchange });
  const paste = checkbox('From a config that I paste', { type: 'radio', name: 'import', onchange });
  async function onSubmit() {
    const from = { text: paste.input.checked ? text.value : undefined, path: file.input.checked ? path.value : undefined };
    const plan = await preview(from);
    if (!element.open) return;
    if (plan.files.length === 0) throw new Error('No config of these clients was found. Paste one.');
    if (plan.proposals.length === 0 && !plan.skipped.some(({ missing }) => missing.length > 0)) {
      throw new Error(['There is no server to add.', ...plan.skipped.map(skippedText)].join(' '));
    }
    void askForMissing(from, plan);
  }
  const body = [h('fieldset', { class: 'choices' }, h('legend', {}, 'Where to look'), find.element, file.element, paste.element), named, pasted,
    h('p', { class: 'muted' }, 'You see each server before it is added. No client’s file is changed.')];
  const { element } = dialog({ title: 'Import MCP servers', body, action: 'Continue', onSubmit });
}

/** @param {Skipped} skipped */
const skippedText = ({ entry: { key, file }, cause }) => `Left out ${key ? `\`${key}\` in ${file}` : file}. ${cause}`;

/**
 * @param {Input} from
 * @param {Plan} plan
 */
function askForMissing(from, plan) {
  const names = [...new Set(plan.skipped.flatMap(({ missing }) => missing))];
  if (names.length === 0) return choose(from, plan);
  const fields = names.map((name) => ({ name, control: secretInput({ required: false }) }));
  /** @param {string} name */
  const usersOf = (name) => plan.skipped.filter(({ missing }) => missing.includes(name)).map(({ entry }) => entry.key).join(', ');
  async function onSubmit() {
    const given = { ...from, variables: Object.fromEntries(fields.map(({ name, control }) => [name, control.value.trim()])) };
    const replanned = await preview(given);
    if (element.open) choose(given, replanned);
  }
  const body = [h('p', { class: 'muted' }, 'The config names these, and Plexus has no value for them. Leave one empty to leave its server out.'),
    fields.map(({ name, control }) => field(name, control, `For ${usersOf(name)}.`))];
  const { element } = dialog({ title: 'Missing values', body, action: 'Continue', onSubmit });
}

/**
 * @param {Input} from
 * @param {Plan} plan
 */
function choose(from, { proposals, skipped }) {
  const views = proposals.map(proposalView);
  const progress = h('p', { class: 'muted', role: 'status' });
  /** @type {import('./results.js').Result[]} */
  const results = [];
  const stop = new AbortController();
  async function onSubmit() {
    const chosen = views.filter(({ isChosen }) => isChosen());
    if (chosen.length === 0) throw new Error('Tick the servers to add.');
    const left = chosen.filter(({ proposal }) => !results.some((result) => result.proposal === proposal));
    for (const { proposal, folders } of left.map((view) => ({ ...view, folders: view.folders() }))) {
      fill(progress, `Adding ${proposal.id}, ${results.length + 1} of ${chosen.length}…`);
      const request = { from, id: proposal.id, digest: proposal.digest, folders };
      try {
        const { registered, warnings } = await whenUnlocked(PURPOSE, () => postWithProgress('/import', request, stop.signal, (line) => fill(progress, `${proposal.id}: ${line}`)));
        results.push({ proposal, capabilities: registered, warnings });
      } catch (error) {
        // Those that were added before a cancel stay, so the owner is told of them.
        if (error instanceof Cancelled && stop.signal.aborted && results.length > 0) break;
        if (error instanceof Cancelled) throw error;
        results.push({ proposal, capabilities: [], error: messageOf(error) });
      }
    }
    await showResults(results);
  }
  const body = [
    skipped.map((one) => notice(one.isFault ? 'warn' : 'neutral', withCode(skippedText(one)))),
    h('ul', { class: 'items boxed' }, views.map(({ element }) => element)),
    h('p', { class: 'muted' }, 'Each runs in a sandbox, and no agent has it until you say so. Every tool counts as a write at first.'),
  ];
  const action = views.length > 0 ? (proposals.some((proposal) => proposal.package) ? 'Install and add' : 'Add') : undefined;
  dialog({ title: `Found ${plural(views.length, 'server')}`, body, action, onSubmit, status: progress, wide: true }).closed.then(() => stop.abort());
}
