// Mail's mailboxes, and messages by their ids.

const MAX_MAILBOX_DEPTH = 32;
const EXCERPT_UNITS = 4000;
/** Less than the launcher's timeout, so that slow downloads keep the snippets read so far. */
const EXCERPTS_MILLIS = 10000;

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
 * The unified inbox has no order of its own, so a search goes through each account's part.
 * @param {Jxa.Mail.App} app
 * @returns {Address[]}
 */
function inboxes(app) {
  const accounts = inboxAccounts(app);
  const isSplit = accounts.length > 0 && new Set(accounts).size === accounts.length;
  if (!isSplit || accounts.includes(null)) return [null];
  return accounts.map((account) => ({ inboxOf: String(account) }));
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
  // `byId` alone may find it in any mailbox. Mail has an index for this filter.
  const found = messages.whose({ id }).length > 0 && headerWithId(messages, id);
  return found ? { header: found, content: contentOf(messages.byId(id)) } : null;
}

/**
 * @param {{want: 'accounts' | 'inboxes'}
 *   | {want: 'excerpts', mailbox: Address, ids: number[]}
 *   | {want: 'message', mailbox: Address, id: number}} input
 */
function main(input) {
  const app = Application('com.apple.mail');
  switch (input.want) {
    case 'accounts':
      return allAccounts(app);
    case 'inboxes':
      return inboxes(app);
    case 'excerpts':
      return excerpts(messagesAt(app, input.mailbox), input.ids);
    case 'message':
      return oneMessage(messagesAt(app, input.mailbox), input.id);
    default:
      return fail('invalid_input', 'The script has no such request.');
  }
}
