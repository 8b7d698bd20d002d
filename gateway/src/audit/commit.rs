//! What one transaction writes, and what must still be written after a failure.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use plexus_policy::{Event, INTENT, LOCK_CHANGED, Row, Table, UNDO_INTENT};
use plexus_wire::Refusal;

#[derive(Debug, Default)]
pub struct Commit {
    pub rows: Vec<Row>,
    pub events: Vec<Event>,
    /// It takes authority away, so it may use the reserved disk space.
    pub revokes: bool,
}

impl Commit {
    /// Without a sync a commit survives a crash but not a power cut, which is enough for a read's row.
    pub(super) fn needs_sync(&self) -> bool {
        let is_lasting =
            |event: &Event| [INTENT, UNDO_INTENT, LOCK_CHANGED].contains(&event.kind.as_str());
        self.changes_records() || self.events.iter().any(is_lasting)
    }

    /// A read receipt does not count: it holds no authority and no content.
    pub(super) fn changes_records(&self) -> bool {
        self.rows.iter().any(|row| row.table != Table::Readings)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.events.is_empty()
    }

    /// The part that holds even if it is not written: a revocation, or the outcome of an intent.
    pub(super) fn irreversible_part(&self) -> Self {
        let events = self.events.iter().filter(|event| self.revokes || event.intent_id.is_some());
        Self {
            rows: if self.revokes { self.rows.clone() } else { Vec::new() },
            events: events.cloned().collect(),
            revokes: self.revokes,
        }
    }
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum NotRecorded {
    #[error(
        "The gateway cannot write its audit, so nothing runs. The owner should check that the disk has room; the gateway's log has the cause."
    )]
    Unwritten,
    #[error(
        "The disk failed while this was being saved, so the gateway is stopping. It may yet take effect: check after the restart."
    )]
    Unsynced,
}

impl From<NotRecorded> for Refusal {
    fn from(error: NotRecorded) -> Self {
        Self::unavailable(error.to_string())
    }
}

/// What has already happened but could not be written. It goes first in the next transaction.
/// Clones share it, so that it outlives an audit actor that dies.
#[derive(Clone, Default)]
pub struct UnwrittenCommits(Arc<Mutex<Commit>>);

impl UnwrittenCommits {
    pub(super) fn lock(&self) -> MutexGuard<'_, Commit> {
        self.0.lock()
    }

    pub(super) fn add(&self, commit: Commit) {
        let mut unwritten = self.lock();
        unwritten.rows.extend(commit.rows);
        unwritten.events.extend(commit.events);
    }
}
