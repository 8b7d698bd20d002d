//! What a handler knows of its call, besides the input.

use std::cell::{Cell, RefCell};

use plexus_protocol::{
    call::{Call, CallOutput},
    cancel::Cancel,
    codec::Json,
    exclusion::{ExcludedName, Exclusions, Item},
    failure::{Failure, Reason},
    read_receipt::ReadReceipt,
    seen::Seen,
};
use serde_json::{Map, Value};

use crate::exclude::{
    DomainFilter, FileFilter, FileRoot, NameFilter, items, names::check_unchanged,
};

pub struct Context<'a> {
    pub call: &'a Call,
    pub cancel: &'a Cancel,
    audit: RefCell<Map<String, Value>>,
    receipt: RefCell<Option<Box<ReadReceipt>>>,
    seen: RefCell<Seen>,
    has_filtered: Cell<bool>,
}

impl<'a> Context<'a> {
    pub(super) fn new(call: &'a Call, cancel: &'a Cancel) -> Self {
        let (audit, receipt, seen, has_filtered) = Default::default();
        Self { call, cancel, audit, receipt, seen, has_filtered }
    }

    pub fn file_filter<'r>(&self, root: FileRoot<'r>) -> FileFilter<'r> {
        FileFilter::new(self.exclusions(), root)
    }

    /// `all` lists the source's items, hidden or not. It is called only if something is excluded.
    pub fn name_filter(
        &self,
        all: impl FnOnce() -> Result<Vec<Item>, Failure>,
    ) -> Result<NameFilter, Failure> {
        match self.exclusions().names.as_slice() {
            [] => Ok(NameFilter::default()),
            names => NameFilter::new(names, &all()?),
        }
    }

    /// For files that the gateway cannot see on disk: fails if an excluded path names others than
    /// it did. `list` gives a folder's items, hidden or not.
    pub fn check_paths_unchanged(&self, list: items::Listing) -> Result<(), Failure> {
        let mut listings = items::Listings::new(list);
        let check = |name: &ExcludedName| check_unchanged(name, &listings.at_path(&name.what)?);
        self.call.bounds.exclusions.names.iter().try_for_each(check)
    }

    pub fn domain_filter(&self) -> DomainFilter<'a> {
        DomainFilter(&self.exclusions().domains)
    }

    fn exclusions(&self) -> &'a Exclusions {
        self.has_filtered.set(true);
        &self.call.bounds.exclusions
    }

    /// Whether something is excluded, and the handler never asked what.
    pub(super) fn ignored_exclusions(&self) -> bool {
        !self.has_filtered.get() && !self.call.bounds.exclusions.is_empty()
    }

    /// Whether the caller is a model, which wants an image [fitted](crate::images::fit) and not as
    /// base64.
    pub fn takes_images(&self) -> bool {
        self.call.result_bytes.is_some()
    }

    /// Names an item that a read returns, for the audit: by its path, address or id.
    pub fn saw(&self, id: &str) {
        self.seen.borrow_mut().add(id, None);
    }

    /// As [`Self::saw`], for an id that would tell the owner nothing.
    pub fn saw_titled(&self, id: &str, title: &str) {
        self.seen.borrow_mut().add(id, Some(title));
    }

    /// Adds a fact to the owner's audit record, even if the call then fails. The agent never sees it.
    pub fn audit(&self, key: &str, value: impl Into<Value>) {
        self.audit.borrow_mut().insert(key.into(), value.into());
    }

    /// Reports the version of a file that the agent has now seen. It counts only if the call
    /// succeeds, or fails with `NotFound`.
    pub fn report_read(&self, receipt: ReadReceipt) {
        self.receipt.replace(Some(receipt.into()));
    }

    /// Refuses if the owner approved a preview whose fingerprint is not the current one.
    /// `subject` names what was previewed, as the start of a sentence.
    pub fn check_fingerprint(
        &self,
        subject: &str,
        current: impl FnOnce() -> Result<String, Failure>,
    ) -> Result<(), Failure> {
        match &self.call.fingerprint {
            Some(approved) if *approved != current()? => Err(changed_since_approval(subject)),
            _ => Ok(()),
        }
    }

    pub(super) fn finish(self, result: Result<Json, Failure>) -> Result<CallOutput, Failure> {
        let facts = self.audit.into_inner();
        let audit = (!facts.is_empty()).then(|| Json::from(&Value::Object(facts)));
        match result {
            Ok(value) => {
                let (receipt, seen) = (self.receipt.into_inner(), self.seen.into_inner());
                Ok(CallOutput { value, audit, receipt, seen })
            }
            Err(failure) => {
                let receipt =
                    self.receipt.into_inner().filter(|_| failure.reason == Reason::NotFound);
                Err(Failure { audit, receipt, ..failure })
            }
        }
    }
}

pub fn changed_since_approval(subject: &str) -> Failure {
    let message = format!(
        "{subject} has changed since the owner saw the preview, so nothing was done. \
         Look at it again, and make a new call on what you find."
    );
    Failure::new(Reason::ChangedSinceApproval, message)
}
