// The gateway's preview of one requested call.

import { h } from '../../lib/dom.js';
import { constraintText } from '../../lib/constraints.js';
import { hasInvisible } from '../../lib/invisible.js';
import { compactDiffView, diffView, filesDiffView, parseDiff } from '../../ui/diff.js';
import { COMPACT, anyValue, labelledText } from '../../ui/long-text.js';
import { notice, withCode } from '../../ui/notice.js';
import { facts } from '../../ui/parts.js';

/** @typedef {import('./request.js').RequestedCall} RequestedCall */

const UNKNOWN = 'The agent did not say what it will send. If you approve, it may send anything.';
const HIDDEN = 'This request has invisible or direction-changing characters. Each is shown by its code.';

/**
 * The compact form keeps every warning. It leaves out what a diff or the preview already says, and most unchanged lines.
 * @param {RequestedCall} call
 * @param {{compact: boolean, obstacle?: import('./request.js').Obstacle}} options
 */
export function previewOf(call, { compact, obstacle }) {
  const { preview, previewError, input, inputUnknown, constraint } = call;
  const limit = constraint && constraintText(constraint);
  const stated = (preview?.facts ?? []).filter(({ label }) => !(compact && preview?.diff && label === 'Size'));
  const rows = [...stated, ...(limit ? [{ label: 'Its own limit', value: limit }] : [])];
  const hasPreviewContent = Boolean(preview?.diff || preview?.text || preview?.facts.length);
  const isExplained = obstacle?.code === 'preview_pending' || obstacle?.message.includes(previewError ?? '');
  return [
    inputUnknown && notice('danger', h('strong', {}, 'No preview. '), UNKNOWN),
    previewError && !isExplained && notice('warn', h('strong', {}, 'Plexus could not preview this. '), withCode(previewError)),
    ...(preview?.warnings ?? []).map((warning) => notice('warn', warning)),
    preview?.launches === true && notice('danger', h('strong', {}, 'This will really launch'), ' on your computer.'),
    preview?.launches === false && notice('neutral', h('strong', {}, 'Nothing will launch. '), 'Real launch is off, so the call is only recorded.'),
    containsInvisible(input) && notice('warn', HIDDEN),
    rows.length > 0 && facts(rows.map(({ label, value }) => [label, anyValue(value)])),
    preview?.diff && diffOf(preview.diff, input?.path, compact),
    preview?.text && labelledText(preview.textLabel ?? 'Details', preview.text, compact ? COMPACT : undefined),
    input && Object.keys(input).length > 0 && !(compact && hasPreviewContent) && exactInput(input, !hasPreviewContent),
  ];
}

/**
 * Files are named, unless the only one is that of the card's title.
 * @param {string} diff
 * @param {unknown} target The input's `path`.
 * @param {boolean} compact
 */
function diffOf(diff, target, compact) {
  const files = parseDiff(diff);
  const [{ path, lines }] = files;
  if (files.length > 1 || (path !== undefined && path !== target)) return filesDiffView(files, compact);
  return compact ? compactDiffView(lines) : diffView(lines);
}

/**
 * Whether some of a drawn preview is still behind Show more.
 * @param {HTMLElement} element
 */
export const isPartlyShown = (element) => element.querySelector('.more:not(.optional *)') !== null;

/**
 * @param {unknown} value
 * @returns {boolean}
 */
function containsInvisible(value) {
  if (typeof value === 'string') return hasInvisible(value);
  return typeof value === 'object' && value !== null && Object.entries(value).flat().some(containsInvisible);
}

/**
 * Drawn when it is first opened, since an input may run to megabytes.
 * @param {Record<string, unknown>} input
 * @param {boolean} open
 */
function exactInput(input, open) {
  const details = h('details', { class: open ? 'exact' : 'exact optional', open }, h('summary', { class: 'small' }, 'Exact input'));
  const draw = () => details.append(facts(Object.entries(input).map(([name, value]) => [name, anyValue(value)])));
  if (open) draw();
  else details.addEventListener('toggle', draw, { once: true });
  return details;
}
