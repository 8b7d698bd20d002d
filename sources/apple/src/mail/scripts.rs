//! The inputs and results of the Mail scripts. None can send, move, flag or delete.

pub mod visible;

use plexus_kit::prelude::*;

use super::Mail;
use crate::{
    app::diagnosis::DiagnosisSteps,
    messages::{MAIL_EXCERPTS, READ},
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

/// A mailbox has no id, and Mail cannot find a nested one by name.
#[derive(Serialize)]
pub struct MailboxAddress {
    account: Option<String>,
    index: usize,
    /// The script compares it, in case the index now means another mailbox.
    name: String,
}

impl MailboxAddress {
    pub fn of(account: &MailAccount, mailbox: &Mailbox) -> Self {
        Self { account: account.id.clone(), index: mailbox.index, name: mailbox.name.clone() }
    }
}

#[derive(Deserialize)]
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

    /// Every message, in no order.
    fn headers(
        &self,
        mailbox: Option<&MailboxAddress>,
        cancel: &Cancel,
    ) -> Result<Vec<MailHeader>, Failure> {
        self.run(READ, json!({ "want": "headers", "mailbox": mailbox }), cancel)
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
    let inbox = source.headers(None, cancel);
    diagnosis.step("list the inbox", inbox, |all| format!("{} messages", all.len())).map(drop)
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
