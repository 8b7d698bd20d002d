//! The inputs and results of the Mail scripts. None can send, move, flag or delete.

pub mod visible;

use std::collections::BTreeSet;

use plexus_kit::prelude::*;

use super::Mail;
use crate::{
    app::diagnosis::DiagnosisSteps,
    messages::{MAIL_EXCERPTS, MAIL_RECEIVED_AT, MAIL_SLICE, READ},
};

#[derive(Clone, Deserialize)]
pub struct MailAccount {
    /// Absent for the mailboxes on this Mac.
    pub id: Option<String>,
    pub name: Option<String>,
    /// In the app's own order.
    pub mailboxes: Vec<Mailbox>,
}

#[derive(Clone, Deserialize)]
pub struct Mailbox {
    /// Its place among all of its account's mailboxes, hidden or not.
    #[serde(skip)]
    index: usize,
    pub name: String,
    /// The mailboxes that hold this one, outermost first.
    #[serde(default)]
    pub parents: Vec<String>,
    pub unread: Option<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum MailboxAddress {
    /// A mailbox has no id, and Mail cannot find a nested one by name. The script compares `name`,
    /// in case the index now means another mailbox.
    Listed { account: Option<String>, index: usize, name: String },
    /// The part of the unified inbox that belongs to the account with this id.
    Inbox { inbox_of: String },
}

impl MailboxAddress {
    pub fn of(account: &MailAccount, mailbox: &Mailbox) -> Self {
        let (index, name) = (mailbox.index, mailbox.name.clone());
        Self::Listed { account: account.id.clone(), index, name }
    }

    fn is_in(&self, account: &MailAccount) -> bool {
        match self {
            Self::Listed { account: id, .. } => *id == account.id,
            Self::Inbox { inbox_of } => Some(inbox_of) == account.id.as_ref(),
        }
    }
}

/// `slice.js` describes the fields.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SliceRequest<'a> {
    pub mailbox: Option<&'a MailboxAddress>,
    pub progress: Option<&'a Value>,
    pub seen: Vec<u64>,
    pub since: Option<i64>,
    pub before: Option<i64>,
    pub size: usize,
    pub small: usize,
    pub prefers_whole: bool,
}

#[derive(Deserialize)]
pub struct Slice {
    pub headers: Vec<MailHeader>,
    /// For the next slice. `None` if the mailbox was read whole.
    pub progress: Option<Value>,
    /// Nothing further can match.
    pub ended: bool,
    /// The newest date that is still to come, if the slice could tell.
    pub reached: Option<i64>,
    /// Of all the mailbox's messages.
    pub count: usize,
    pub millis: u64,
}

#[derive(Clone, Deserialize)]
pub struct MailHeader {
    pub id: u64,
    pub sender: String,
    pub subject: String,
    /// Milliseconds since 1970.
    pub received: Option<i64>,
    pub unread: bool,
}

#[derive(Deserialize)]
pub struct MailMessage {
    pub header: MailHeader,
    /// `None` if Mail cannot give it now.
    pub content: Option<String>,
}

/// Where `mailbox` is `None`, it means the unified inbox.
impl Mail {
    /// The enabled accounts, then the mailboxes that belong to none.
    fn accounts(&self, cancel: &Cancel) -> Result<Vec<MailAccount>, Failure> {
        let mut accounts: Vec<MailAccount> =
            self.run(READ, json!({ "want": "accounts" }), cancel)?;
        for account in &mut accounts {
            account.mailboxes.iter_mut().zip(0..).for_each(|(each, index)| each.index = index);
        }
        Ok(accounts)
    }

    /// The parts of the unified inbox, or itself if Mail does not name them.
    fn inboxes(&self, cancel: &Cancel) -> Result<Vec<Option<MailboxAddress>>, Failure> {
        self.run(READ, json!({ "want": "inboxes" }), cancel)
    }

    fn slice(&self, request: &SliceRequest, cancel: &Cancel) -> Result<Slice, Failure> {
        self.run(MAIL_SLICE, json!(request), cancel)
    }

    /// The messages of `mailbox` that were received when one of `others` was.
    fn received_with(
        &self,
        mailbox: &MailboxAddress,
        others: &[MailHeader],
        cancel: &Cancel,
    ) -> Result<Vec<MailHeader>, Failure> {
        let dates = BTreeSet::from_iter(others.iter().map(|header| header.received));
        self.run(MAIL_RECEIVED_AT, json!({ "mailbox": mailbox, "dates": dates }), cancel)
    }

    /// For each id, at least the start of its text, or `None` if Mail cannot give it now.
    fn excerpts(
        &self,
        mailbox: Option<&MailboxAddress>,
        ids: &[u64],
        cancel: &Cancel,
    ) -> Result<Vec<Option<String>>, Failure> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let input = json!({ "want": "excerpts", "mailbox": mailbox, "ids": ids });
        none_on_timeout(self.run(MAIL_EXCERPTS, input, cancel), ids.len())
    }

    fn message(
        &self,
        mailbox: Option<&MailboxAddress>,
        id: u64,
        cancel: &Cancel,
    ) -> Result<Option<MailMessage>, Failure> {
        self.run(READ, json!({ "want": "message", "mailbox": mailbox, "id": id }), cancel)
    }
}

fn none_on_timeout(
    excerpts: Result<Vec<Option<String>>, Failure>,
    count: usize,
) -> Result<Vec<Option<String>>, Failure> {
    match excerpts {
        Err(Failure { reason: Reason::Timeout, .. }) => Ok(vec![None; count]),
        other => other,
    }
}

pub fn diagnose(source: &Mail, diagnosis: &mut DiagnosisSteps, cancel: &Cancel) -> Option<()> {
    diagnosis.step("list the mailboxes", source.accounts(cancel), |all| {
        let mailboxes: usize = all.iter().map(|account| account.mailboxes.len()).sum();
        format!("{mailboxes} mailboxes in {} accounts", all.len())
    })?;
    let newest = source.inboxes(cancel).and_then(|inboxes| {
        let first = |inbox: &Option<MailboxAddress>| {
            let request = SliceRequest { mailbox: inbox.as_ref(), size: 1, ..Default::default() };
            source.slice(&request, cancel).map(|slice| slice.count)
        };
        inboxes.iter().map(first).sum::<Result<usize, Failure>>()
    });
    diagnosis
        .step("read each inbox's newest", newest, |count| format!("{count} messages"))
        .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_costs_only_the_snippets_and_other_failures_stand() {
        let after = |reason| none_on_timeout(Err(Failure::new(reason, "")), 2);
        assert_eq!(after(Reason::Timeout).unwrap(), [None, None]);
        for reason in [Reason::Cancelled, Reason::PermissionDenied] {
            assert_eq!(after(reason).unwrap_err().reason, reason);
        }
    }
}
