//! The Mail app, through its script.

use plexus_protocol::{call::Cancel, failure::Failure};
use serde_json::json;

use super::provider::{Account, Address, Header, Message, Provider};
use crate::apple::{Script, Scripts};

const READ: Script = Script { name: "read", text: include_str!("read.js"), has_effect: false };
pub const SCRIPTS: &[Script] = &[READ];

pub struct Real(pub Scripts);

impl Provider for Real {
    fn accounts(&self, cancel: &Cancel) -> Result<Vec<Account>, Failure> {
        self.0.run(&READ, &json!({ "want": "accounts" }), cancel)
    }

    fn headers(&self, mailbox: Option<&Address>, cancel: &Cancel) -> Result<Vec<Header>, Failure> {
        self.0.run(&READ, &json!({ "want": "headers", "mailbox": mailbox }), cancel)
    }

    fn openings(
        &self,
        mailbox: Option<&Address>,
        ids: &[u64],
        cancel: &Cancel,
    ) -> Result<Vec<Option<String>>, Failure> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.0.run(&READ, &json!({ "want": "openings", "mailbox": mailbox, "ids": ids }), cancel)
    }

    fn message(
        &self,
        mailbox: Option<&Address>,
        id: u64,
        cancel: &Cancel,
    ) -> Result<Option<Message>, Failure> {
        self.0.run(&READ, &json!({ "want": "message", "mailbox": mailbox, "id": id }), cancel)
    }
}
