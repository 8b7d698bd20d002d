// Everything that the source asks of Mail. Only the messages that are returned cost an event each.

/** @typedef {{account: string | null, index: number, name: string} | null} Address */

const MAX_MAILBOX_DEPTH = 32;
const EXCERPT_UNITS = 4000;
/** Less than the launcher's timeout, so that slow downloads keep the snippets read so far. */
const EXCERPTS_MILLIS = 10000;
/** Mail has no such value. A refusal, a timeout or a lost app has another number. */
const NO_VALUE = [-1728, -1700, -10000];

/**
 * Above a top mailbox there is nothing, or else its account.
 * @param {Jxa.Mail.Mailbox} mailbox
 * @param {string | null} accountName
 * @returns {string[]}
 */
function parentsOf(mailbox, accountName) {
  const names = [];
  for (let parent = mailbox.container; names.length < MAX_MAILBOX_DEPTH; parent = parent.container) {
    const name = orNull(() => parent.name(), NO_VALUE);
    if (!name) break;
    names.unshift(name);
  }
  return names[0] === accountName ? names.slice(1) : names;
}

/**
 * @param {Jxa.Many<Jxa.Mail.Mailbox>} mailboxes
 * @param {string | null} accountName
 */
function describe(mailboxes, accountName) {
  return columns(mailboxes, [], 'name').map(({ name }, index) => ({
    name,
    parents: parentsOf(mailboxes[index], accountName),
    // Read singly, since one missing count may fail the whole column.
    unread: orNull(() => mailboxes[index].unreadCount(), NO_VALUE),
  }));
}

/** @param {Jxa.Mail.App} app */
function allAccounts(app) {
  const accounts = columns(app.accounts, ['name', 'enabled'])
    .filter(({ enabled }) => enabled)
    .map(({ id, name }) => ({
      id,
      name,
      mailboxes: describe(app.accounts.byId(id).mailboxes, name),
    }));
  const local = describe(app.mailboxes, null);
  return local.length === 0 ? accounts : [...accounts, { id: null, name: null, mailboxes: local }];
}

/**
 * By index, because Mail finds neither a nested mailbox nor a Gmail label by name.
 * @param {Jxa.Mail.App} app
 * @param {Address} address
 */
function messagesAt(app, address) {
  if (address === null) return app.inbox.messages;
  const owner = address.account === null ? app : app.accounts.byId(address.account);
  const mailbox = owner.mailboxes[address.index];
  if (mailbox.name() !== address.name) fail('upstream', 'The mailboxes just changed. Try again.');
  return mailbox.messages;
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
 * @param {Jxa.Mail.Message} message
 * @returns {string | null}
 */
function contentOf(message) {
  return orNull(() => message.content() || '', NO_VALUE);
}

/**
 * @param {Jxa.Many<Jxa.Mail.Message>} messages
 * @param {number[]} ids
 */
function excerpts(messages, ids) {
  const deadline = Date.now() + EXCERPTS_MILLIS;
  return ids.map((id) => {
    const content = Date.now() < deadline ? contentOf(messages.byId(id)) : null;
    return content && content.replace(/\s+/g, ' ').slice(0, EXCERPT_UNITS);
  });
}

/**
 * @param {Jxa.Many<Jxa.Mail.Message>} messages
 * @param {number} id
 */
function oneMessage(messages, id) {
  const message = messages.byId(id);
  const subject = orNull(() => message.subject() || '');
  if (subject === null) return null;
  const [sender, dateReceived] = [message.sender(), message.dateReceived()];
  return {
    header: header({ id, subject, sender, dateReceived, readStatus: message.readStatus() }),
    content: contentOf(message),
  };
}

/**
 * @param {{want: 'accounts'} | {want: 'headers', mailbox: Address}
 *   | {want: 'excerpts', mailbox: Address, ids: number[]}
 *   | {want: 'message', mailbox: Address, id: number}} input
 */
function main(input) {
  const app = Application('com.apple.mail');
  switch (input.want) {
    case 'accounts':
      return allAccounts(app);
    case 'headers':
      return headers(messagesAt(app, input.mailbox));
    case 'excerpts':
      return excerpts(messagesAt(app, input.mailbox), input.ids);
    case 'message':
      return oneMessage(messagesAt(app, input.mailbox), input.id);
    default:
      return fail('invalid_input', 'The script has no such request.');
  }
}
