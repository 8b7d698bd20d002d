//! The audit log, and the handle through which the gateway writes to its database.

mod actor;
mod blocks;
pub mod calls;
mod chain;
pub mod chart;
mod columns;
mod commit;
pub mod filter;
pub mod query;
mod retention;
mod search;
pub mod seen;
mod size_limit;
#[cfg(test)]
mod tests;
mod time_index;
pub mod verify;
mod writer;

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering},
};

use plexus_policy::{AuditDetail, Event};
use plexus_wire::{Refusal, Time};
use rusqlite::InterruptHandle;
use tokio::sync::watch;

use self::writer::Maintenance;
use crate::{actor_slot::ActorSlot, clock, home::Home, notice::Notices, random::OsRandom, store};

pub use self::{
    actor::AuditMessage,
    commit::{Commit, NotRecorded, UnwrittenCommits},
    retention::time_running_for,
    writer::AuditWriter,
};

/// An event that happens now.
pub fn event(detail: AuditDetail) -> Event {
    Event::of(&detail, clock::now(), &OsRandom)
}

/// For the events that the audit writes about itself.
pub fn new_event(kind: &str, at: Time) -> Event {
    Event::new(kind, at, &OsRandom)
}

#[derive(Clone)]
pub struct Audit {
    pub slot: ActorSlot<AuditMessage>,
    pub unwritten: UnwrittenCommits,
    failing: Arc<AtomicBool>,
    /// Every event once it is written. Separate from the other notices, which it would crowd out.
    pub feed: Notices,
    /// Notifies each time that the audit was over its size limit. True from the first time on.
    pub overflows: watch::Sender<bool>,
    home: Home,
    /// Set, with the cause, when the gateway can no longer serve.
    broken: watch::Sender<Option<String>>,
}

impl Audit {
    pub fn new(
        home: Home,
        unwritten: UnwrittenCommits,
        broken: watch::Sender<Option<String>>,
    ) -> Self {
        let (slot, failing, overflows) = Default::default();
        Self { slot, unwritten, failing, feed: Notices::new(), overflows, home, broken }
    }

    pub async fn commit(&self, commit: Commit) -> Result<(), NotRecorded> {
        // Written, it would count after the restart although its caller was refused.
        if self.broken.borrow().is_some() && commit.needs_sync() && !commit.revokes {
            return Err(NotRecorded::Unwritten);
        }
        let irreversible = commit.irreversible_part();
        self.slot.ask(|done| AuditMessage::Commit(commit, done)).await.unwrap_or_else(|| {
            // The actor died before it answered. The next one writes what cannot be taken back.
            self.unwritten.add(irreversible);
            self.maintain();
            Err(NotRecorded::Unwritten)
        })
    }

    /// Returns the event's id once it is written.
    pub async fn record(&self, event: Event) -> Result<String, NotRecorded> {
        let id = event.id.clone();
        self.commit(Commit { events: vec![event], ..Commit::default() }).await.map(|()| id)
    }

    /// Whether the latest ordinary write failed.
    pub fn is_failing(&self) -> bool {
        self.failing.load(Ordering::Relaxed)
    }

    /// Retries unwritten commits, drops expired events, summarises full blocks and erases
    /// replaced records.
    pub fn maintain(&self) {
        self.slot.tell(AuditMessage::Maintain(Maintenance::All));
    }

    /// Runs a query off the runtime's thread, on a connection of its own. Dropping the future
    /// interrupts it, since a search that nobody waits for could keep a core busy for minutes.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (home, guard) = (self.home.clone(), InterruptOnDrop::default());
        let handle = guard.0.clone();
        let read = move || {
            let db = store::open_reader(&home)?;
            handle.get_or_init(|| db.get_interrupt_handle());
            Ok::<_, store::StoreError>(query(&db)?)
        };
        let unreadable =
            |cause: String| Refusal::unavailable(format!("Cannot read the audit: {cause}."));
        tokio::task::spawn_blocking(read)
            .await
            .map_err(|panic| unreadable(panic.to_string()))?
            .map_err(|cause| unreadable(cause.to_string()))
    }
}

#[derive(Default)]
struct InterruptOnDrop(Arc<OnceLock<InterruptHandle>>);

impl Drop for InterruptOnDrop {
    fn drop(&mut self) {
        self.0.get().inspect(|handle| handle.interrupt());
    }
}
