// Goes in front of each script of Mail.

/**
 * A listed mailbox, the part of the unified inbox that is one account's, or the unified inbox.
 * @typedef {{account: string | null, index: number, name: string} | {inboxOf: string} | null} Address
 */

/** Mail has no such value. A refusal, a timeout or a lost app has another number. */
const NO_VALUE = [-1728, -1700, -10000];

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
