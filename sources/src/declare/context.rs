//! What a handler knows of its call, besides the input.

use std::cell::RefCell;

use plexus_protocol::{
    call::{Call, Cancel},
    codec::Json,
    failure::{Failure, Reason},
};
use serde_json::{Map, Value};

pub struct Context<'a> {
    pub call: &'a Call,
    pub cancel: &'a Cancel,
    audit: RefCell<Map<String, Value>>,
}

impl<'a> Context<'a> {
    pub(super) fn new(call: &'a Call, cancel: &'a Cancel) -> Self {
        Self { call, cancel, audit: RefCell::default() }
    }

    /// Adds a fact to the owner's audit record, even if the call then fails. The agent never sees it.
    pub fn record(&self, key: &str, value: impl Into<Value>) {
        self.audit.borrow_mut().insert(key.into(), value.into());
    }

    /// Refuses if the owner approved a preview whose fingerprint is not the current one.
    /// `subject` names what was previewed, as the start of a sentence.
    pub fn confirm(
        &self,
        subject: &str,
        current: impl FnOnce() -> Result<String, Failure>,
    ) -> Result<(), Failure> {
        match &self.call.fingerprint {
            Some(approved) if *approved != current()? => {
                let message = format!(
                    "{subject} has changed since the owner saw the preview, so nothing was done. \
                     Look at it again, then repeat the call for a new approval."
                );
                Err(Failure::new(Reason::ChangedSinceApproval, message))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn into_audit(self) -> Option<Json> {
        let facts = self.audit.into_inner();
        (!facts.is_empty()).then(|| Json::from(&Value::Object(facts)))
    }
}
