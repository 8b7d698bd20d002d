// Running one script: its caller, the state that outlasts it, and refusals that an agent can act on.

/** @typedef {'invalid_input' | 'ambiguous' | 'not_found' | 'wrong_kind' | 'upstream' | 'changed_since_approval' | 'changed_since_read'} Reason */
/** @typedef {{ selector?: string | null, x?: number | null, y?: number | null, pin?: number, isApproved?: boolean }} Target */
/** @typedef {{ element: WeakRef<Element>, description: string }} DescribedElement */
/** @typedef {{ prefix: string, mayRead: boolean, passwords: string[] }} Caller */

/**
 * State that is kept between scripts. The page's own code cannot see this world's globals.
 * @typedef {object} WorldState
 * @property {References} [references]
 * @property {DescribedElement} [described]
 * @property {DescribedElement[]} [pinned] The elements of a fill, as it found them when it began.
 * @property {WeakRef<Element>[]} [marked] What a card's picture points out.
 * @property {{ pane: Element, left: number, top: number }[]} [scrolled] To undo after that picture.
 * @property {WeakRef<HTMLElement>} [typedInto]
 * @property {WeakRef<Element>} [pointedAt]
 * @property {PointerEvent} [pointer]
 * @property {Element} [chooser] The field whose file chooser a click has opened.
 * @property {WeakSet<Element>} [otherOptions] Those that showed before a list was opened.
 * @property {Action} [action]
 * @property {WeakMap<Element, string[]>} [questions] What each element's last action asked in dialogs.
 * @property {WeakMap<Element, { before: string, after: string }[]>} [approvedEdits] By form.
 * @property {WeakMap<Element, string>} [frameIds] Of the frames that the caller may read.
 * @property {Set<Element>} [passwordFields] The fields that have held a stored password.
 * @property {number} [guardEnd]
 */
const state = /** @type {WorldState} */ (/** @type {unknown} */ (globalThis));

/** @type {Caller} */
const caller = { prefix: '', mayRead: false, passwords: [] };

class Refusal extends Error {
  /** @param {Reason} reason @param {string} message */
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }
}

/** @template I @param {(input: I) => unknown} script @param {{ input: I, caller: Caller }} call */
function runScript(script, call) {
  Object.assign(caller, call.caller);
  guardPasswordFields();
  try {
    return { done: script(call.input) ?? null };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { refused: { reason: error.reason, message: error.message } };
  }
}

/** Computes each result once in a script's run. @template K, V @param {(key: K) => V} compute */
function remembered(compute) {
  /** @type {Map<K, V>} */
  const results = new Map();
  return (/** @type {K} */ key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return /** @type {V} */ (results.get(key));
  };
}
