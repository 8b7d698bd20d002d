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
 * @property {number[]} seen The ids of earlier slices.
 * @property {number | null} since
 * @property {number | null} before
 * @property {number} size The most headers to read singly.
 * @property {number} small A mailbox of at most this many messages may be read whole.
 * @property {boolean} prefersWhole Whether to do so even if it is sorted.
 */

/** After this, a slice ends with what it has. */
const SLICE_MILLIS = 5000;
const ORDER_SAMPLES = 9;
const ANCHORS = 200;
/** One message older than `since` may only be out of place. */
const PAST_TO_END = 3;
/** The mailbox shrank, or the message went. */
const GONE = [-1728, -1719];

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
    slice = { headers: headers(messages), progress: null, ended: true, shifted: false };
  }
  return { ...slice, count, millis: Date.now() - started };
}

/**
 * Mail promises no order, so a few dates are compared. The walk compares all that it reads.
 * @param {Jxa.Many<Jxa.Mail.Message>} messages
 * @param {number} count
 * @returns {Progress}
 */
function begin(messages, count) {
  const dates = Array.from({ length: ORDER_SAMPLES }, (_, n) => {
    const index = Math.floor((n * (count - 1)) / (ORDER_SAMPLES - 1));
    return orNull(() => messages[index].dateReceived(), GONE);
  });
  const known = dates.filter(Boolean).map(Number);
  const reversed = known[0] < known[known.length - 1];
  const sorted = isNewestFirst(reversed ? known.reverse() : known);
  return { reversed, sorted, position: 0, seekEnd: sorted ? count : 0, anchors: [] };
}

/** @param {number[]} dates */
function isNewestFirst(dates) {
  return dates.every((date, at) => at === 0 || date <= dates[at - 1]);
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
  const progress = request.progress || begin(messages, count);
  const seen = new Set(request.seen);
  /** @type {(position: number) => Jxa.Mail.Message} */
  const at = (position) => messages[progress.reversed ? count - 1 - position : position];
  /** @type {(position: number) => number | null} */
  const idAt = (position) => orNull(() => at(position).id(), GONE);
  /** @type {(position: number) => number} */
  const dateAt = (position) => Number(orNull(() => at(position).dateReceived(), GONE));
  /** @type {(position: number) => boolean} */
  const isTooNew = (position) => progress.sorted && before !== null && dateAt(position) >= before;
  const nothingYet = { headers: [], progress, ended: false, shifted: false };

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
  const dates = ids.map(() => dateAt(first)).filter(Boolean);
  const found = [];
  const isPast = () =>
    progress.sorted && since !== null && dates.filter((date) => date < since).length >= PAST_TO_END;
  while (progress.position < count && found.length < size && !isPast()) {
    const id = idAt(progress.position);
    progress.position += 1;
    ids.push(Number(id));
    const next = id === null || seen.has(id) ? null : headerWithId(messages, id);
    if (next) found.push(next);
    if (next && next.received !== null) dates.push(next.received);
    if (isLate()) break;
  }

  // Mail that came or went meanwhile may have made the walk skip one, so it goes over these again.
  const shifted =
    messages.length !== count ||
    new Set(ids).size !== ids.length ||
    (ids.length > 0 && idAt(first) !== ids[0]);
  if (shifted) {
    return { headers: found, progress: { ...progress, position: start }, ended: false, shifted };
  }
  progress.anchors = [...progress.anchors, ...ids].slice(-ANCHORS);
  if (progress.sorted && !isNewestFirst(dates)) {
    progress.sorted = false;
    // What was passed over by its place may match after all.
    if (before !== null) Object.assign(progress, { position: 0, anchors: [] });
  }
  return { headers: found, progress, ended: progress.position >= count || isPast(), shifted };
}
