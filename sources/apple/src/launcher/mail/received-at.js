// The headers of a mailbox's messages that were received at given times. The source asks this of
// an excluded mailbox, to tell which messages of another one are copies.

/** The most messages of which the dates are fetched as a column. */
const COLUMN_MESSAGES = 500;
/** How many places out of order a message is still found. */
const NEARBY = 2;

/** @param {{mailbox: Address, dates: (number | null)[]}} input */
function main({ mailbox, dates }) {
  const messages = messagesAt(Application('com.apple.mail'), mailbox);
  const canSeek = messages.length > COLUMN_MESSAGES && !dates.includes(null);
  const ids = (canSeek && seek(messages, dates.map(Number))) || fromColumn(messages, dates);
  return ids.map((id) => headerWithId(messages, id)).filter(Boolean);
}

/**
 * @param {Jxa.Many<Jxa.Mail.Message>} messages
 * @param {(number | null)[]} dates
 */
function fromColumn(messages, dates) {
  const rows = columns(messages, ['dateReceived']);
  return rows.filter((row) => dates.includes(header(row).received)).map((row) => row.id);
}

/**
 * A binary search for each date. `null` if the dates that it met are out of order.
 * @param {Jxa.Many<Jxa.Mail.Message>} messages
 * @param {number[]} dates
 */
function seek(messages, dates) {
  for (let attempt = 0; attempt < 3; attempt += 1) {
    const count = messages.length;
    const { reversed, sorted } = orderOf(messages, count);
    if (!sorted) return null;
    const { idAt, dateAt } = byPosition(messages, count, reversed);
    const newest = idAt(0);
    /** @type {Map<number, number>} */
    const known = new Map();
    /** @type {(position: number) => number} */
    const date = (position) =>
      known.get(position) ?? Number(known.set(position, dateAt(position)).get(position));

    const ids = dates.flatMap((wanted) => positionsOf(wanted, date, count)).map(idAt);
    // Mail that came or went meanwhile has moved the others.
    if (messages.length !== count || idAt(0) !== newest) continue;
    const met = [...known].sort(([a], [b]) => a - b).map(([, each]) => each);
    return isNewestFirst(met) ? ids.map(Number) : null;
  }
  return fail('upstream', 'The app kept changing while it was read. Try again in a moment.');
}

/**
 * @param {number} wanted
 * @param {(position: number) => number} date
 * @param {number} count
 */
function positionsOf(wanted, date, count) {
  let [first, end] = [0, count];
  while (first < end) {
    const middle = Math.floor((first + end) / 2);
    if (date(middle) > wanted) first = middle + 1;
    else end = middle;
  }
  const found = [];
  for (let at = Math.max(0, first - NEARBY); at < Math.min(end + NEARBY + 1, count); at += 1) {
    if (date(at) !== wanted) continue;
    found.push(at);
    end = Math.max(end, at);
  }
  return found;
}
