// The next few headers of a mailbox, from its newest end.
//
// A column or a filter goes through the whole mailbox, and freezes Mail meanwhile. JXA has no
// ranges, so a large mailbox is read one message at a time.

/**
 * How far a search has come. The script of one slice hands it to the next.
 * @typedef {object} Progress
 * @property {boolean} reversed The newest message is the last.
 * @property {boolean} sorted No two dates were found out of order.
 * @property {number} position The next message, counted from the newest end.
 * @property {number} seekEnd The first message before `before` is at most this far.
 * @property {number[]} anchors Ids just in front of the position, with none skipped before them.
 */
/**
 * @typedef {object} Request
 * @property {Address} mailbox
 * @property {Progress | null} progress
 * @property {number[]} seen The ids that earlier slices have given.
 * @property {number | null} since
 * @property {number | null} before
 * @property {number} size The most headers to read singly.
 * @property {number} small A mailbox of at most this many messages may be read whole.
 * @property {boolean} prefersWhole Whether to do so even if it is sorted.
 */

/** After this, a slice ends with what it has. */
const SLICE_MILLIS = 5000;
const ANCHORS = 200;
/** A message may be out of place, so the dates this far ahead are looked at too. */
const AHEAD = [0, 1, 2, 4, 8, 16, 32, 64, 128];

/** @param {Request} request */
function main(request) {
  const started = Date.now();
  const messages = messagesAt(Application('com.apple.mail'), request.mailbox);
  const count = messages.length;
  const isSmall = count <= request.small;
  let slice = null;
  if (!isSmall || !(request.prefersWhole || count <= request.size)) {
    const isLate = () => Date.now() > started + SLICE_MILLIS;
    slice = walk(messages, count, request, isLate);
  }
  if (slice === null || (isSmall && !slice.progress.sorted)) {
    slice = { headers: headers(messages), progress: null, ended: true };
  }
  return { ...slice, count, millis: Date.now() - started };
}

/**
 * @param {Jxa.Many<Jxa.Mail.Message>} messages
 * @param {number} count
 * @param {Address} mailbox
 * @returns {Progress}
 */
function begin(messages, count, mailbox) {
  const order = orderOf(messages, count);
  // The unified inbox may be grouped by account, which a few dates would not show.
  const sorted = order.sorted && mailbox !== null;
  return { ...order, sorted, position: 0, seekEnd: sorted ? count : 0, anchors: [] };
}

/**
 * Each loop takes one step even when late, so that the slowest Mail still gets on.
 * @param {Jxa.Many<Jxa.Mail.Message>} messages
 * @param {number} count
 * @param {Request} request
 * @param {() => boolean} isLate
 */
function walk(messages, count, request, isLate) {
  const { since, before, size } = request;
  const progress = request.progress || begin(messages, count, request.mailbox);
  const seen = new Set(request.seen);
  const { idAt, dateAt } = byPosition(messages, count, progress.reversed);
  /** @type {(position: number) => boolean} */
  const isTooNew = (position) =>
    progress.sorted && before !== null && dateAt(position) >= before + ORDER_TOLERANCE_MILLIS;
  const newestAhead = () => {
    const positions = AHEAD.map((step) => progress.position + step).filter((at) => at < count);
    return Math.max(0, ...positions.map(dateAt));
  };
  /** @type {(date: number) => boolean} */
  const isPast = (date) => progress.sorted && since !== null && date < since;
  const nothingYet = { headers: [], progress, ended: false };

  while (before !== null && progress.position < Math.min(progress.seekEnd, count)) {
    const middle = Math.floor((progress.position + Math.min(progress.seekEnd, count)) / 2);
    if (isTooNew(middle)) progress.position = middle + 1;
    else progress.seekEnd = middle;
    if (isLate()) return nothingYet;
  }
  progress.seekEnd = 0;

  // Deletions have moved unseen messages in front of the position, so it goes back over them.
  progress.position = Math.min(progress.position, count);
  let anchor = null;
  while (progress.position > 0) {
    anchor = idAt(progress.position - 1);
    if (progress.anchors.includes(Number(anchor)) || isTooNew(progress.position - 1)) break;
    [anchor, progress.position] = [null, progress.position - 1];
    if (isLate()) return nothingYet;
  }

  const start = progress.position;
  const ids = anchor === null ? [] : [anchor];
  const first = start - ids.length;
  const expected = newestAhead();
  const found = [];
  while (progress.position < count && found.length < size) {
    const id = idAt(progress.position);
    progress.position += 1;
    ids.push(Number(id));
    const next = id === null || seen.has(id) ? null : headerWithId(messages, id);
    if (next) found.push(next);
    if (isLate() || (next && isPast(Number(next.received)) && isPast(newestAhead()))) break;
  }
  const reached = newestAhead();

  // Mail that came or went meanwhile may have made the walk skip one, so it goes over these again.
  const shifted =
    messages.length !== count ||
    new Set(ids).size !== ids.length ||
    (ids.length > 0 && idAt(first) !== ids[0]);
  if (shifted) {
    return { headers: found, progress: { ...progress, position: start }, ended: false };
  }
  progress.anchors = [...progress.anchors, ...ids].slice(-ANCHORS);
  const newest = Math.max(reached, ...found.map((each) => Number(each.received)));
  if (progress.sorted && !isNewestFirst([expected, newest])) {
    progress.sorted = false;
    // What was passed over by its place may match after all.
    if (before !== null) Object.assign(progress, { position: 0, anchors: [] });
  }
  const ended = progress.position >= count || isPast(reached);
  return { headers: found, progress, reached, ended };
}
