//! Mail as one call may see it: without the excluded mailboxes and accounts, and their messages.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use plexus_kit::prelude::*;

use super::{
    Mail, MailAccount, MailHeader, MailMessage, Mailbox, MailboxAddress, Slice, SliceRequest,
};
use crate::app::exclusion::{Filtered, visible_items};

/// Later in a call than this, no excluded mailbox is looked into.
const LATEST_LOOK: Duration = Duration::from_secs(60);
/// How many messages one script looks for in an excluded mailbox.
const LOOKED_FOR: usize = 50;

pub struct VisibleMail<'a> {
    source: &'a Mail,
    cancel: &'a Cancel,
    started: Instant,
    /// `None` if nothing is excluded.
    filtered: Option<Filtered<Vec<MailAccount>>>,
}

pub fn items(source: &Mail, context: &Context) -> Result<Vec<Item>, Failure> {
    visible_items(as_items(&source.accounts(context.cancel)?), context)
}

fn account_id(account: &MailAccount) -> &str {
    account.id.as_deref().unwrap_or("local")
}

/// A mailbox has no id of its own, so its rename cannot be followed.
fn mailbox_id(account: &MailAccount, mailbox: &Mailbox) -> String {
    format!("{}/{}", account_id(account), mailbox.path())
}

/// It includes the holders that Mail does not list as mailboxes, such as `[Gmail]`.
fn as_items(accounts: &[MailAccount]) -> Vec<Item> {
    let (mut items, mut known) = (Vec::new(), HashSet::new());
    for account in accounts {
        let top = Item::new("account", account_id(account), account.label());
        items.push(top.clone());
        for mailbox in &account.mailboxes {
            let mut item = top.clone();
            for name in mailbox.parents.iter().chain([&mailbox.name]) {
                item = Item::new("mailbox", &format!("{}/{name}", item.id), name).inside(&item);
                if known.insert(item.id.clone()) {
                    items.push(item.clone());
                }
            }
        }
    }
    items
}

/// Where `mailbox` is `None`, it means the unified inbox.
impl<'a> VisibleMail<'a> {
    pub fn of(source: &'a Mail, context: &Context<'a>) -> Result<Self, Failure> {
        let (cancel, started) = (context.cancel, Instant::now());
        let filtered = Filtered::read(context, || source.accounts(cancel), |all| as_items(all))?;
        Ok(Self { source, cancel, started, filtered })
    }

    pub fn accounts(&self) -> Result<Vec<MailAccount>, Failure> {
        let Some(Filtered { all, filter }) = &self.filtered else {
            return self.source.accounts(self.cancel);
        };
        let visible = all.iter().filter(|each| !filter.hides(account_id(each))).map(|account| {
            let mut shown = account.clone();
            shown.mailboxes.retain(|mailbox| !filter.hides(&mailbox_id(account, mailbox)));
            // Mail's own count includes a hidden message that a label puts here too. No account
            // keeps its counts, or the others' lack of them would show where something is hidden.
            shown.mailboxes.iter_mut().for_each(|mailbox| mailbox.unread = None);
            shown
        });
        // Without local mailboxes, there is no account for them.
        Ok(visible.filter(|each| each.id.is_some() || !each.mailboxes.is_empty()).collect())
    }

    pub fn has_exclusions(&self) -> bool {
        self.filtered.is_some()
    }

    /// What a search of `mailbox` goes through, less the hidden parts of the unified inbox.
    pub fn parts(
        &self,
        mailbox: Option<&MailboxAddress>,
    ) -> Result<Vec<Option<MailboxAddress>>, Failure> {
        if mailbox.is_some() {
            return Ok(vec![mailbox.cloned()]);
        }
        let mut inboxes = self.source.inboxes(self.cancel)?;
        if let Some(Filtered { all, filter }) = &self.filtered {
            let shows_inbox = |account: &MailAccount| {
                let is_shown = |each: &Mailbox| !filter.hides(&mailbox_id(account, each));
                let is_named = account.mailboxes.iter().any(Mailbox::is_inbox);
                account
                    .mailboxes
                    .iter()
                    .any(|each| is_shown(each) && (each.is_inbox() || !is_named))
            };
            inboxes.retain(|inbox| {
                inbox.as_ref().is_none_or(|it| all.iter().any(|a| it.is_in(a) && shows_inbox(a)))
            });
        }
        Ok(inboxes)
    }

    /// The slice with only its visible messages that are `wanted`.
    pub fn slice(
        &self,
        request: &SliceRequest,
        wanted: impl Fn(&MailHeader) -> bool,
    ) -> Result<Slice, Failure> {
        let mut slice = self.source.slice(request, self.cancel)?;
        slice.headers.retain(wanted);
        Ok(Slice { headers: self.without_hidden(request.mailbox, slice.headers)?, ..slice })
    }

    /// Leaves out those of `mailbox`'s messages that are in an excluded mailbox too.
    pub fn without_hidden(
        &self,
        mailbox: Option<&MailboxAddress>,
        mut messages: Vec<MailHeader>,
    ) -> Result<Vec<MailHeader>, Failure> {
        let Some(Filtered { all, filter }) = &self.filtered else { return Ok(messages) };
        for account in all.iter().filter(|each| mailbox.is_none_or(|it| it.is_in(each))) {
            let is_hidden = |each: &&Mailbox| filter.hides(&mailbox_id(account, each));
            let mut hidden = Vec::from_iter(account.mailboxes.iter().filter(is_hidden));
            let is_wholly_hidden = hidden.len() == account.mailboxes.len();
            // Such an account shows only through the unified inbox.
            if is_wholly_hidden && hidden.iter().any(|each| each.is_inbox()) {
                hidden.retain(|each| each.is_inbox());
            }
            for each in hidden {
                let private = self.received_with(&MailboxAddress::of(account, each), &messages)?;
                let ids: HashSet<_> = private.iter().map(|header| header.id).collect();
                messages.retain(|header| !ids.contains(&header.id));
                if !is_wholly_hidden {
                    let copies: HashSet<_> = private.iter().map(likeness).collect();
                    messages.retain(|header| !copies.contains(&likeness(header)));
                }
            }
        }
        Ok(messages)
    }

    fn received_with(
        &self,
        mailbox: &MailboxAddress,
        others: &[MailHeader],
    ) -> Result<Vec<MailHeader>, Failure> {
        let mut found = Vec::new();
        for others in others.chunks(LOOKED_FOR) {
            if self.started.elapsed() > LATEST_LOOK {
                return Err(Failure::new(Reason::Timeout, "Mail did not answer in time."));
            }
            found.extend(self.source.received_with(mailbox, others, self.cancel)?);
        }
        Ok(found)
    }

    /// For each of the `found` headers, at least the start of its text, if Mail can give it now.
    pub fn excerpts(
        &self,
        mailbox: Option<&MailboxAddress>,
        found: &[MailHeader],
    ) -> Result<Vec<Option<String>>, Failure> {
        let ids: Vec<_> = found.iter().map(|header| header.id).collect();
        self.source.excerpts(mailbox, &ids, self.cancel)
    }

    pub fn message(
        &self,
        mailbox: Option<&MailboxAddress>,
        id: u64,
    ) -> Result<Option<MailMessage>, Failure> {
        if !self.has_exclusions() {
            return self.source.message(mailbox, id, self.cancel);
        }
        for part in self.parts(mailbox)? {
            if let Some(message) = self.source.message(part.as_ref(), id, self.cancel)? {
                let shown = self.without_hidden(part.as_ref(), vec![message.header.clone()])?;
                return Ok((!shown.is_empty()).then_some(message));
            }
        }
        Ok(None)
    }
}

/// A message with several labels is in a mailbox for each, and may have another id in each.
fn likeness(header: &MailHeader) -> (&str, &str, Option<i64>) {
    (&header.sender, &header.subject, header.received)
}
