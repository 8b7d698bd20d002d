// What one ask would do, as the gateway saw it.

import { h } from '../../lib/dom.js';
import { limitWords } from '../../lib/limits.js';
import { hidesSomething } from '../../lib/unseen.js';
import { anyValue, longText } from '../../ui/long-text.js';
import { notice, withCode } from '../../ui/notice.js';
import { facts } from '../../ui/parts.js';
import { diffView } from './diff.js';

/** @typedef {import('./request.js').Ask} Ask */

const UNKNOWN = 'The agent did not say what it will send. If you approve, it may send anything.';
const HIDDEN = 'This request has invisible or direction-changing characters. Each is shown by its code.';

/** @param {Ask} ask */
export function previewOf(ask) {
  const { preview, previewError, input, inputUnknown, constraint } = ask;
  const limit = constraint && limitWords(constraint);
  const rows = [...(preview?.facts ?? []), ...(limit ? [{ label: 'Its own limit', value: limit }] : [])];
  const says = Boolean(preview?.diff || preview?.text || preview?.facts.length);
  return [
    inputUnknown && notice('danger', h('strong', {}, 'No preview. '), UNKNOWN),
    previewError && notice('warn', h('strong', {}, 'Plexus could not preview this. '), withCode(previewError)),
    preview?.launches === true && notice('danger', h('strong', {}, 'This will really launch'), ' on your computer.'),
    preview?.launches === false && notice('neutral', h('strong', {}, 'Nothing will launch. '), 'Real launch is off, so the call is only recorded.'),
    ...(preview?.warnings ?? []).map((warning) => notice('warn', warning)),
    hides(input) && notice('warn', HIDDEN),
    rows.length > 0 && facts(rows.map(({ label, value }) => [label, anyValue(value)])),
    preview?.diff && diffView(preview.diff),
    preview?.text && longText(preview.text),
    input && Object.keys(input).length > 0 && exactInput(input, !says),
  ];
}

/**
 * @param {unknown} value
 * @returns {boolean}
 */
function hides(value) {
  if (typeof value === 'string') return hidesSomething(value);
  return typeof value === 'object' && value !== null && Object.entries(value).flat().some(hides);
}

/**
 * Drawn when it is first opened, since an input may run to megabytes.
 * @param {Record<string, unknown>} input
 * @param {boolean} open
 */
function exactInput(input, open) {
  const details = h('details', { class: 'exact', open }, h('summary', { class: 'small' }, 'Exact input'));
  const draw = () => details.append(facts(Object.entries(input).map(([name, value]) => [name, anyValue(value)])));
  if (open) draw();
  else details.addEventListener('toggle', draw, { once: true });
  return details;
}
