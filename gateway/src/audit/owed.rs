//! What has already happened but could not be written. It goes first in the next transaction.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Commit;

/// Shared, so that it outlives an audit actor that dies.
#[derive(Clone, Default)]
pub struct Owed(Arc<Mutex<Commit>>);

impl Owed {
    pub fn lock(&self) -> MutexGuard<'_, Commit> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, commit: Commit) {
        let mut owed = self.lock();
        owed.rows.extend(commit.rows);
        owed.events.extend(commit.events);
    }
}

impl Commit {
    /// The part that holds even if it is not written: a revocation, or the outcome of an intent.
    pub(super) fn already_true(&self) -> Self {
        let events = self.events.iter().filter(|event| self.revokes || event.intent_id.is_some());
        Self {
            rows: if self.revokes { self.rows.clone() } else { Vec::new() },
            events: events.cloned().collect(),
            revokes: self.revokes,
        }
    }
}
