//! List the mailboxes, search one, and read a message.

use jiff::tz::TimeZone;
use plexus_kit::{
    dates::{DateInput, iso},
    fold::Needle,
    format::truncate_chars,
    prelude::*,
};

use super::{
    Mail,
    id::MessageId,
    mailboxes::{SelectedMailbox, select_mailbox},
    scripts::{MailHeader, MailMessage, Mailbox, visible::VisibleMail},
    search::{Page, Query, Search},
};
use crate::app::{
    period::{self, Period},
    slices::{Budget, Coverage, PageKey, unknown_cursor},
};

const SNIPPET_CHARS: usize = 200;
const BY_DATE: &str = "To reach older mail at once, give its likely dates as `since` and `before`.";
const UNSORTED: &str = "This search is incomplete. Mail does not keep this mailbox in order of date, \
                        so newer matches may follow.";

const LIST: CapabilityInfo = CapabilityInfo {
    name: "mailboxes.list",
    label: "List the mailboxes",
    describe: "Lists the accounts in Apple Mail and their mailboxes, with unread counts.",
};

const SEARCH: CapabilityInfo = CapabilityInfo {
    name: "messages.search",
    label: "Search a mailbox",
    describe: "Finds messages in one Apple Mail mailbox by sender, subject, date and unread state, \
               newest first, with ids and snippets. With no input it gives the latest in the \
               inbox. A `partial` result has not covered the whole mailbox: for old mail, give dates.",
};

const READ: CapabilityInfo = CapabilityInfo {
    name: "message.read",
    label: "Read a message",
    describe: "Reads one Apple Mail message as plain text.",
};

pub fn all() -> Vec<CapabilityDef<Mail>> {
    vec![
        CapabilityDef::read(LIST, list),
        CapabilityDef::read(SEARCH, search),
        CapabilityDef::read(READ, read),
    ]
}

#[derive(Serialize, JsonSchema)]
struct ListOutput {
    accounts: Vec<ListedAccount>,
}

#[derive(Serialize, JsonSchema)]
struct ListedAccount {
    account: String,
    mailboxes: Vec<ListedMailbox>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListedMailbox {
    /// A nested mailbox has its path, such as `Projects/Garden`.
    name: String,
    /// Null if it is not known.
    unread_count: Option<u64>,
}

fn list(mail: &Mail, _: NoInput, context: &Context) -> Result<ListOutput, Failure> {
    let accounts = VisibleMail::of(mail, context)?.accounts()?.into_iter().map(|account| {
        let saw = |each: &&Mailbox| context.saw(&format!("{}/{}", account.label(), each.path()));
        let mailboxes = account.mailboxes.iter().inspect(saw);
        let mailboxes =
            mailboxes.map(|each| ListedMailbox { name: each.path(), unread_count: each.unread });
        ListedAccount { account: account.label().into(), mailboxes: mailboxes.collect() }
    });
    Ok(ListOutput { accounts: accounts.collect() })
}

/// What every message is shown with.
#[derive(Serialize, JsonSchema)]
struct MessageSummary {
    id: String,
    sender: String,
    subject: String,
    /// When it was received.
    date: Option<String>,
    unread: bool,
    mailbox: String,
    /// Absent for the unified inbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    account: Option<String>,
}

impl Mail {
    fn summary(&self, header: MailHeader, selected: &SelectedMailbox) -> MessageSummary {
        MessageSummary {
            id: header.id.to_string(),
            sender: header.sender,
            subject: header.subject,
            date: header.received.map(|time| iso(time, &self.zone)),
            unread: header.unread,
            mailbox: selected.path.clone(),
            account: selected.account.clone(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct SearchInput {
    /// A mailbox's listed name. The default is `INBOX`, which without `account` is every inbox.
    mailbox: Option<NonBlank>,
    /// An account's listed name.
    account: Option<NonBlank>,
    /// Part of the sender's name or address, in any case.
    sender: Option<NonBlank>,
    /// Part of the subject, in any case.
    subject: Option<NonBlank>,
    /// Only mail received on or after this ISO-8601 date or time.
    since: Option<DateInput>,
    /// Only mail received before this ISO-8601 date or time. The day of a bare date is left out.
    before: Option<DateInput>,
    /// The most messages to return.
    #[serde(default)]
    limit: Limit<20, 50>,
    /// True for only unread mail, false for only read mail.
    unread: Option<bool>,
    /// The `nextCursor` of the same search, to go on from there.
    cursor: Option<NonBlank>,
}

impl SearchInput {
    fn period(&self, zone: &TimeZone) -> Result<Period, Failure> {
        let start = |date: Option<DateInput>| date.map(|date| date.start(zone));
        period::between(("since", start(self.since)), ("before", start(self.before)))
    }
}

impl Input for SearchInput {
    fn check(&self) -> Result<(), Failure> {
        period::check(|zone| self.period(zone))
    }
}

#[derive(Serialize, JsonSchema)]
struct SearchOutput {
    messages: Vec<MessageHit>,
    /// How many messages match. Absent if the search ended before that was known.
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<usize>,
    truncated: bool,
    #[serde(flatten)]
    coverage: Coverage,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct MessageHit {
    #[serde(flatten)]
    summary: MessageSummary,
    snippet: String,
    /// Mail could not give the text now, so the empty snippet says nothing of the message.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    snippet_unavailable: bool,
}

fn search(mail: &Mail, input: SearchInput, context: &Context) -> Result<SearchOutput, Failure> {
    let mut budget = Budget::start();
    let needle = |query: &Option<NonBlank>| query.as_ref().map(|query| Needle::new(query.as_str()));
    let query = Query {
        period: input.period(&mail.zone)?,
        sender: needle(&input.sender),
        subject: needle(&input.subject),
        unread: input.unread,
        limit: input.limit.get(),
    };
    let words = [&input.account, &input.mailbox, &input.sender, &input.subject];
    let words = words.map(|word| word.as_ref().map(NonBlank::as_str));
    let key =
        PageKey::new(context, json!([words, query.period, query.unread]), input.cursor.as_ref());
    let saved = mail.app.searches.resume(&key)?;

    let visible = VisibleMail::of(mail, context)?;
    let selected = select_mailbox(&visible, input.account.as_ref(), input.mailbox.as_ref())?;
    let parts = visible.parts(selected.address.as_ref())?;
    let mut search = match saved {
        Some(search) if search.is_of(&parts) => search,
        Some(_) => return Err(unknown_cursor()),
        None => Search::new(parts),
    };
    let Page { messages: found, interruption, total } =
        search.next_page(&visible, &query, &mut budget)?;

    let gap = interruption.map(|why| format!("{} {BY_DATE}", why.notice()));
    let gap = gap.or_else(|| search.is_unsorted().then(|| UNSORTED.into()));
    let back_to = search.searched_back_to(&visible).map(|at| iso(at, &mail.zone));
    let (truncated, ids) = (search.has_more(), found.iter().map(|each| each.id).collect());
    let next_cursor = truncated.then(|| mail.app.searches.save(&key, &ids, search));
    found.iter().for_each(|each| context.saw_titled(&each.id.to_string(), &each.subject));
    let excerpts = visible.excerpts(selected.address.as_ref(), &found)?;
    let hits = found.into_iter().zip(excerpts).map(|(header, excerpt)| MessageHit {
        summary: mail.summary(header, &selected),
        snippet_unavailable: excerpt.is_none(),
        snippet: snippet(&excerpt.unwrap_or_default()),
    });
    let coverage = Coverage::new(gap, back_to, next_cursor);
    Ok(SearchOutput { messages: hits.collect(), total, truncated, coverage })
}

fn snippet(text: &str) -> String {
    // U+FFFC stands where the message has an attachment.
    let words = text.split(|c: char| c.is_whitespace() || c == '\u{fffc}');
    let words = words.filter(|word| !word.is_empty());
    words.flat_map(|word| " ".chars().chain(word.chars())).skip(1).take(SNIPPET_CHARS).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReadInput {
    /// The message's id, from a search.
    id: MessageId,
    /// The mailbox that was searched. The default is `INBOX`.
    mailbox: Option<NonBlank>,
    /// The account that was searched, if any.
    account: Option<NonBlank>,
    /// The most characters of text to return.
    #[serde(default)]
    max_chars: Limit<20_000, 20_000>,
}

impl Input for ReadInput {}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReadOutput {
    #[serde(flatten)]
    summary: MessageSummary,
    content: String,
    truncated: bool,
    total_chars: usize,
}

fn read(mail: &Mail, input: ReadInput, context: &Context) -> Result<ReadOutput, Failure> {
    let visible = VisibleMail::of(mail, context)?;
    let selected = select_mailbox(&visible, input.account.as_ref(), input.mailbox.as_ref())?;
    let message = visible.message(selected.address.as_ref(), input.id.0)?;
    let Some(MailMessage { header, content }) = message else {
        let message = format!(
            "No message in {:?} has that id. Pass the `mailbox` and `account` of the search, \
             or search again: an id changes when its message moves.",
            selected.path
        );
        return Err(Failure::new(Reason::NotFound, message));
    };
    let Some(content) = content else {
        let message = "Mail could not give that message's text, perhaps because it is not \
                       downloaded yet. Ask the owner to open it in Mail, then try again.";
        return Err(Failure::new(Reason::Upstream, message));
    };
    context.saw_titled(&header.id.to_string(), &header.subject);
    let (shown, truncated) = truncate_chars(&content, input.max_chars.get());
    Ok(ReadOutput {
        summary: mail.summary(header, &selected),
        content: shown.into(),
        truncated,
        total_chars: content.chars().count(),
    })
}
