//! The names that agents know mailboxes by, and which mailbox a name means.

use plexus_kit::{
    fold::{fold, fold_case},
    look_alike,
    prelude::*,
};

use super::scripts::{MailAccount, Mailbox, MailboxAddress, visible::VisibleMail};

const INBOX: &str = "INBOX";
const LOCAL_ACCOUNT: &str = "On My Mac";
/// What an account may call its own inbox, folded.
const INBOX_NAMES: &[&str] = &[
    "inbox",
    "收件箱",
    "收件匣",
    "受信トレイ",
    "posteingang",
    "boîte de réception",
    "bandeja de entrada",
];

impl MailAccount {
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(LOCAL_ACCOUNT)
    }
}

impl Mailbox {
    pub fn is_inbox(&self) -> bool {
        INBOX_NAMES.contains(&fold_case(&self.path()).as_str())
    }

    pub fn path(&self) -> String {
        self.parents.iter().map(|parent| format!("{parent}/")).chain([self.name.clone()]).collect()
    }
}

pub struct SelectedMailbox {
    /// `None` for the unified inbox, as is `account`.
    pub address: Option<MailboxAddress>,
    pub account: Option<String>,
    pub path: String,
}

pub fn select_mailbox(
    mail: &VisibleMail,
    account: Option<&NonBlank>,
    mailbox: Option<&NonBlank>,
) -> Result<SelectedMailbox, Failure> {
    let mailbox = mailbox.map_or(INBOX, NonBlank::as_str);
    if account.is_none() && mailbox.eq_ignore_ascii_case(INBOX) {
        return Ok(SelectedMailbox { address: None, account: None, path: INBOX.into() });
    }
    let mut accounts = mail.accounts()?;
    if let Some(wanted) = account {
        let names: Vec<_> = accounts.iter().map(|each| format!("{:?}", each.label())).collect();
        accounts = look_alike::named(accounts, MailAccount::label, wanted.as_str(), fold_case)?;
        if accounts.is_empty() {
            let message = format!("No account has that name. Mail has [{}].", names.join(", "));
            return Err(Failure::new(Reason::NotFound, message));
        }
    }
    find(&accounts, mailbox)
}

/// How well a mailbox matches the name that was asked for. The best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NameMatch {
    Path,
    FoldedPath,
    Inbox,
    Leaf,
    LookAlikePath,
    LookAlikeLeaf,
}

fn name_match(mailbox: &Mailbox, wanted: &str) -> Option<NameMatch> {
    let (path, folded) = (mailbox.path(), fold_case(wanted));
    if path == wanted {
        Some(NameMatch::Path)
    } else if fold_case(&path) == folded {
        Some(NameMatch::FoldedPath)
    } else if wanted.eq_ignore_ascii_case(INBOX) && mailbox.is_inbox() {
        Some(NameMatch::Inbox)
    } else if fold_case(&mailbox.name) == folded {
        Some(NameMatch::Leaf)
    } else if fold(&path) == fold(wanted) {
        Some(NameMatch::LookAlikePath)
    } else {
        (fold(&mailbox.name) == fold(wanted)).then_some(NameMatch::LookAlikeLeaf)
    }
}

fn find(accounts: &[MailAccount], wanted: &str) -> Result<SelectedMailbox, Failure> {
    let mut found = Vec::new();
    for account in accounts {
        for mailbox in &account.mailboxes {
            found.extend(
                name_match(mailbox, wanted).map(|name_match| (name_match, account, mailbox)),
            );
        }
    }
    let best = found.iter().map(|&(name_match, ..)| name_match).min();
    found.retain(|&(name_match, ..)| Some(name_match) == best);
    match found.as_slice() {
        &[(_, account, mailbox)] => Ok(SelectedMailbox {
            address: Some(MailboxAddress::of(account, mailbox)),
            account: Some(account.label().into()),
            path: mailbox.path(),
        }),
        [] => Err(Failure::new(
            Reason::NotFound,
            "No mailbox has that name. List the mailboxes, and pass one's `name` as `mailbox`.",
        )),
        many => {
            let choices: Vec<_> = many
                .iter()
                .map(|(_, account, mailbox)| {
                    format!("{:?} in {:?}", mailbox.path(), account.label())
                })
                .collect();
            let message = format!(
                "Several mailboxes have that name. Pass `mailbox` and `account` for one of: {}.",
                choices.join(", ")
            );
            Err(Failure::new(Reason::Ambiguous, message))
        }
    }
}
