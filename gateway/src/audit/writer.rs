//! The blocking side of the audit actor: transactions on the one connection that writes.

use std::{fs::File, mem, slice, sync::Arc, time::Duration};

use parking_lot::Mutex;
use plexus_policy::{CALL, Event, INTENT, Outcome};
use plexus_wire::Time;
use rusqlite::Connection;
use serde_json::json;

use super::{
    blocks,
    chain::ChainHead,
    commit::{Commit, NotRecorded, UnwrittenCommits},
    new_event, retention,
    size_limit::SizeLimit,
};
use crate::{
    home::{Home, reserve::Reserve},
    store::{
        self, BUSY_TIMEOUT, StoreError,
        checkpoint::{self, Checkpoints},
    },
};

/// Work that follows a commit. Each level includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Maintenance {
    #[default]
    None,
    /// Summarise full blocks, and enforce the size limit.
    Summaries,
    /// Also drop expired events, which adds an event each time, and erase replaced records.
    All,
}

pub struct AuditWriter {
    /// Dropped first, so that `db` is the last connection and deletes the WAL as it closes.
    checkpoints: Checkpoints,
    db: Connection,
    reserve: Reserve,
    wal: Arc<Mutex<File>>,
    /// A commit that must survive a power cut has been written, and nobody is syncing it yet.
    is_sync_due: bool,
    failing: bool,
    /// The next commit restarts the WAL, and so waits for a sync of its header.
    wal_restarts: bool,
    /// The files may still hold a record that has been replaced, such as a settled request.
    has_stale_records: bool,
    maintenance: Maintenance,
    unwritten: UnwrittenCommits,
    /// The uptime when retention last counted the running time.
    marked_at: Duration,
    size_limit: SizeLimit,
}

impl AuditWriter {
    pub fn open(
        home: &Home,
        unwritten: UnwrittenCommits,
        limit_bytes: i64,
    ) -> Result<Self, StoreError> {
        let db = store::open_writer(home)?;
        // The actor syncs the WAL where a commit needs it, so that later commits need not wait.
        db.pragma_update(None, "synchronous", "NORMAL")?;
        let checkpoints = Checkpoints::of(home, &db)?;
        // A crash leaves the WAL behind.
        let has_stale_records = checkpoint::wal_pages(&db)? > 0;
        Ok(Self {
            checkpoints,
            db,
            reserve: Reserve::of(home),
            wal: Arc::new(store::open_wal(home)?.into()),
            is_sync_due: false,
            failing: false,
            wal_restarts: true,
            has_stale_records,
            maintenance: Maintenance::None,
            unwritten,
            marked_at: retention::uptime(),
            size_limit: SizeLimit::new(limit_bytes),
        })
    }

    /// The date of the last event, unless there is none or it is damaged.
    pub fn last_time(&self) -> Option<Time> {
        let last = "SELECT event FROM audit ORDER BY seq DESC LIMIT 1";
        let text: String = self.db.query_row(last, [], |row| row.get(0)).ok()?;
        serde_json::from_str(&text).ok().map(|event: Event| event.at)
    }

    /// Records as unknown the outcome of every call that was running when the last gateway died.
    pub fn close_open_intents(&mut self, now: Time) -> Result<(), StoreError> {
        let mut select = self.db.prepare("SELECT id, event FROM open_intents")?;
        for row in select.query_map([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))? {
            let (id, text) = row?;
            let intent = serde_json::from_str::<Event>(&text).unwrap_or_default();
            let mut event = new_event(CALL, now).outcome(Outcome::Unknown).detail(json!({
                "pendingId": intent.detail.unwrap_or_default()["pendingId"],
                "reason": "outcome_unknown",
                "message": "The gateway stopped before it learned how this call ended.",
            }));
            (event.agent_id, event.capability_id) = (intent.agent_id, intent.capability_id);
            (event.verbs, event.input) = (intent.verbs, intent.input);
            self.unwritten.lock().events.push(Event { intent_id: Some(id), ..event });
        }
        Ok(())
    }

    pub fn is_failing(&self) -> bool {
        self.failing
    }

    /// The work for [`Self::maintain`] that has come due since the last call.
    pub fn take_maintenance(&mut self) -> Maintenance {
        mem::take(&mut self.maintenance)
    }

    /// The file to sync, if a commit since the last call must survive a power cut.
    pub fn take_due_sync(&mut self) -> Option<Arc<Mutex<File>>> {
        mem::take(&mut self.is_sync_due).then(|| self.wal.clone())
    }

    /// Writes a commit that has no sync, lock or checkpoint to wait for. If this returns false,
    /// nothing was written and the commit is for [`Self::write`].
    pub fn try_write_inline(&mut self, commit: &Commit) -> bool {
        let is_routine = !self.failing && self.unwritten.lock().is_empty();
        if !is_routine || commit.needs_sync() || self.wal_restarts || self.checkpoints.is_due() {
            return false;
        }
        let written = self.reserve.refill().is_ok()
            && self.db.busy_timeout(Duration::ZERO).is_ok()
            && self.transact(slice::from_ref(commit)).is_ok();
        let _ = self.db.busy_timeout(BUSY_TIMEOUT);
        written
    }

    /// Writes the commits together. If that fails, each revocation is retried alone, in the
    /// reserved disk space.
    pub fn write(&mut self, commits: &[Commit]) -> Vec<Result<(), NotRecorded>> {
        self.wal_restarts |= self.checkpoints.before_commit(&self.db);
        let together = match self.reserve.refill() {
            Ok(()) => self.transact(commits),
            Err(cause) => Err(cause.into()),
        };
        match (&together, self.failing) {
            (Err(cause), false) => {
                tracing::error!(%cause, "cannot write the audit; refusing calls")
            }
            (Ok(()), true) => tracing::info!("the audit can be written again"),
            _ => {}
        }
        self.failing = together.is_err();
        commits
            .iter()
            .map(|commit| if self.failing { self.retry_alone(commit) } else { Ok(()) })
            .collect()
    }

    fn retry_alone(&mut self, commit: &Commit) -> Result<(), NotRecorded> {
        let alone = slice::from_ref(commit);
        if commit.revokes && self.reserve.clone().spend(|| self.transact(alone)).is_ok() {
            return Ok(());
        }
        self.unwritten.add(commit.irreversible_part());
        Err(NotRecorded::Unwritten)
    }

    fn transact(&mut self, commits: &[Commit]) -> Result<(), StoreError> {
        let mut unwritten = self.unwritten.lock();
        if commits.is_empty() && unwritten.is_empty() && !self.failing {
            return Ok(());
        }
        let all = || std::iter::once(&*unwritten).chain(commits);
        let synced = all().any(Commit::needs_sync);
        let has_filled_block =
            write_all(&self.db, all()).inspect_err(|_| drop(self.db.execute_batch("ROLLBACK")))?;
        self.wal_restarts = false;
        self.is_sync_due |= synced;
        self.has_stale_records |= all().any(Commit::changes_records);
        self.checkpoints.after_commit(&self.db, !synced && commits.len() == 1);
        if has_filled_block {
            self.maintenance = self.maintenance.max(Maintenance::Summaries);
        }
        *unwritten = Commit::default();
        Ok(())
    }

    /// Does one batch of each task. [`Self::take_maintenance`] then tells what remains. Returns
    /// whether the audit was over its size limit.
    pub fn maintain(&mut self, maintenance: Maintenance, now: Time) -> bool {
        if self.failing || maintenance == Maintenance::None {
            return false;
        }
        let has_more = |step: &str, outcome: rusqlite::Result<bool>| {
            outcome.inspect_err(|cause| tracing::warn!(%cause, "cannot {step}")) == Ok(true)
        };
        if maintenance == Maintenance::All && has_more("drop old audit events", self.prune(now)) {
            self.maintenance = Maintenance::All;
        }
        let is_behind = has_more("summarise audit events", blocks::catch_up(&mut self.db));
        // Only rows that have their summary can be dropped for size.
        let was_full =
            !is_behind && has_more("thin the audit", self.size_limit.make_room(&mut self.db, now));
        if is_behind || was_full {
            self.maintenance = self.maintenance.max(Maintenance::Summaries);
        }
        self.checkpoints.after_commit(&self.db, false);
        if maintenance == Maintenance::All
            && self.has_stale_records
            && self.checkpoints.truncate_wal(&self.db)
        {
            (self.has_stale_records, self.wal_restarts) = (false, true);
        }
        was_full
    }

    fn prune(&mut self, now: Time) -> rusqlite::Result<bool> {
        let elapsed = retention::uptime().saturating_sub(self.marked_at);
        if elapsed >= retention::MARK_INTERVAL {
            retention::mark(&self.db, elapsed)?;
            self.marked_at += elapsed;
        }
        retention::prune(&mut self.db, now)
    }
}

/// One transaction, which a failure leaves open. Returns whether it filled a block of rows.
fn write_all<'a>(
    db: &Connection,
    commits: impl Iterator<Item = &'a Commit>,
) -> rusqlite::Result<bool> {
    // rusqlite's transactions would parse these two statements each time.
    db.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
    let mut head = ChainHead::read(db)?;
    let open_block = blocks::of(head.seq);
    for commit in commits {
        for row in &commit.rows {
            store::write_row(db, row)?;
        }
        for event in &commit.events {
            let text = head.append(db, event)?;
            track_intent(db, event, &text)?;
        }
    }
    db.prepare_cached("COMMIT")?.execute([])?;
    Ok(blocks::of(head.seq) != open_block)
}

fn track_intent(db: &Connection, event: &Event, text: &str) -> rusqlite::Result<()> {
    if event.kind == INTENT {
        db.prepare_cached("INSERT INTO open_intents VALUES (?, ?)")?.execute((&event.id, text))?;
    } else if let Some(intent) = &event.intent_id {
        db.prepare_cached("DELETE FROM open_intents WHERE id = ?")?.execute([intent])?;
    }
    Ok(())
}
