// Goes in front of each script of Mail.

/**
 * A listed mailbox, the part of the unified inbox that is one account's, or the unified inbox.
 * @typedef {{account: string | null, index: number, name: string} | {inboxOf: string} | null} Address
 */

/** Mail has no such value. A refusal, a timeout or a lost app has another number. */
const NO_VALUE = [-1728, -1700, -10000];
/** The mailbox shrank, or the message went. */
const GONE = [-1728, -1719];
const ORDER_SAMPLES = 9;
/** Messages that are out of order by less than this still count as sorted. */
const ORDER_TOLERANCE_MILLIS = 6 * 3600 * 1000;

/**
 * The account of each mailbox in the unified inbox.
 * @param {Jxa.Mail.App} app
 * @returns {(string | null)[]}
 */
function inboxAccounts({ inbox }) {
  const length = orNull(() => inbox.mailboxes.length, NO_VALUE) || 0;
  return Array.from({ length }, (_, at) => orNull(() => inbox.mailboxes[at].account.id(), NO_VALUE));
}

/**
 * By index, because Mail finds neither a nested mailbox nor a Gmail label by name.
 * @param {Jxa.Mail.App} app
 * @param {Address} address
 */
function messagesAt(app, address) {
  const changed = () => fail('upstream', 'The mailboxes just changed. Try again.');
  if (address === null) return app.inbox.messages;
  if ('inboxOf' in address) {
    const index = inboxAccounts(app).indexOf(address.inboxOf);
    return index < 0 ? changed() : app.inbox.mailboxes[index].messages;
  }
  const owner = address.account === null ? app : app.accounts.byId(address.account);
  const mailbox = owner.mailboxes[address.index];
  return mailbox.name() === address.name ? mailbox.messages : changed();
}

/** @param {Record<string, any>} row */
function header({ id, sender, subject, dateReceived, readStatus }) {
  const received = dateReceived ? Number(dateReceived) : null;
  return { id, sender: sender || '', subject: subject || '', received, unread: readStatus === false };
}

/** @param {Jxa.Many<Jxa.Mail.Message>} messages */
function headers(messages) {
  return columns(messages, ['sender', 'subject', 'dateReceived', 'readStatus']).map(header);
}

/**
 * By id, so that its parts belong together whatever arrives meanwhile. `null` if it is gone.
 * @param {Jxa.Many<Jxa.Mail.Message>} messages
 * @param {number} id
 */
function headerWithId(messages, id) {
  const message = messages.byId(id);
  return orNull(() =>
    header({
      id,
      subject: message.subject(),
      sender: message.sender(),
      dateReceived: message.dateReceived(),
      readStatus: message.readStatus(),
    }),
  );
}

/**
 * Mail promises no order, so a few dates are compared. `reversed` if the newest message is last.
 * @param {Jxa.Many<Jxa.Mail.Message>} messages
 * @param {number} count
 */
function orderOf(messages, count) {
  const { dateAt } = byPosition(messages, count, false);
  const step = (count - 1) / (ORDER_SAMPLES - 1);
  const dates = Array.from({ length: ORDER_SAMPLES }, (_, n) => dateAt(Math.floor(n * step)));
  const known = dates.filter(Boolean);
  const reversed = known[0] < known[known.length - 1];
  return { reversed, sorted: isNewestFirst(reversed ? known.reverse() : known) };
}

/** @param {number[]} dates */
function isNewestFirst(dates) {
  return dates.every((date, at) => at === 0 || date <= dates[at - 1] + ORDER_TOLERANCE_MILLIS);
}

/**
 * A position counts from the newest end. A message that is gone has the id `null` and the date 0.
 * @param {Jxa.Many<Jxa.Mail.Message>} messages
 * @param {number} count
 * @param {boolean} reversed
 * @returns {{idAt: (position: number) => number | null, dateAt: (position: number) => number}}
 */
function byPosition(messages, count, reversed) {
  /** @type {(position: number) => Jxa.Mail.Message} */
  const at = (position) => messages[reversed ? count - 1 - position : position];
  return {
    idAt: (position) => orNull(() => at(position).id(), GONE),
    dateAt: (position) => Number(orNull(() => at(position).dateReceived(), GONE)),
  };
}
