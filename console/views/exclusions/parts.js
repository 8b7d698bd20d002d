// What the forms for exclusions and for limits have in common.

import { h } from '../../lib/dom.js';
import { fillIfChanged } from '../../lib/reconcile.js';
import { reaches } from '../../lib/sources.js';
import { button } from '../../ui/button.js';
import { disclosure } from '../../ui/disclosure.js';
import { field, input, onEnter } from '../../ui/field.js';

/** @typedef {import('../../lib/sources.js').Source} Source */
/** @typedef {(text: string | false) => void} Summarize Sets the words beside a source's name. */

/**
 * A field whose text is added to a list by Enter or by its button.
 * @param {{label: string, placeholder: string, help: string}} words
 * @param {string} action
 * @param {(text: string) => void} add
 * @returns {{element: HTMLElement, flush(): void}} `flush` adds what was typed but not yet added.
 */
export function typedRow({ label, placeholder, help }, action, add) {
  function flush() {
    const text = typed.value.trim();
    typed.value = '';
    if (text) add(text);
  }
  const typed = input({ placeholder, maxlength: 1000, onkeydown: onEnter(flush) });
  return { element: h('div', { class: 'typed-row' }, field(label, typed, help), button(action, { onClick: flush })), flush };
}

/**
 * A fieldset with a row for each source, which opens that source's editor.
 * @template {{element: HTMLElement, open(): void}} Editor
 * @param {{legend: string, help: string, verb: string}} words `verb` comes before a source's name, for a screen reader.
 * @param {Source[]} sources
 * @param {(source: Source, summarize: Summarize) => Editor} makeEditor
 * @returns {{element: HTMLElement, editors: [Source, Editor][], showFor(capabilities: string[]): void}}
 */
export function editorsBySource({ legend, help, verb }, sources, makeEditor) {
  const groups = sources.map((source) => {
    const summary = h('span', { class: 'muted small' });
    const editor = makeEditor(source, (text) => fillIfChanged(summary, text));
    const arrow = disclosure([h('span', { class: 'sr-only' }, `${verb} `), source.label], editor.element);
    arrow.addEventListener('click', editor.open);
    return { source, editor, summary, element: h('li', { class: 'stack tight' }, h('div', { class: 'row' }, arrow, summary), editor.element) };
  });
  const element = h('fieldset', { class: 'choices' }, h('legend', {}, legend), h('p', { class: 'muted small' }, help),
    h('ul', { class: 'items boxed' }, groups.map((group) => group.element)));
  return {
    element,
    editors: groups.map(({ source, editor }) => [source, editor]),
    // A source that has a summary stays in view without any capability, since its list still holds.
    showFor(capabilities) {
      for (const group of groups) group.element.hidden = !group.summary.hasChildNodes() && !reaches(capabilities, group.source.id);
      element.hidden = groups.every((group) => group.element.hidden);
    },
  };
}
