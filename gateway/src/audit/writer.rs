//! The blocking side of the audit actor: transactions on the one connection that writes.

use std::{mem, slice, time::Duration};

use rusqlite::{Connection, TransactionBehavior};
use serde_json::json;

use super::{
    Commit, NotRecorded, Owed, blocks,
    chain::Head,
    event::{CALL, Event, INTENT, Outcome},
    retention,
    thinning::Thinning,
};
use crate::{
    clock::Time,
    home::Home,
    store::{
        self, BUSY_WAIT, StoreError, Table,
        checkpoint::{self, Checkpoints},
        reserve::Reserve,
    },
};

/// Work that follows a commit. Each includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chores {
    #[default]
    None,
    /// And the limit on size.
    Summaries,
    /// Retention too, which adds an event each time that it drops any, and erasure.
    All,
}

pub struct Writer {
    /// Dropped first, so that `db` is the last connection and takes the log away with it.
    checkpoints: Checkpoints,
    db: Connection,
    reserve: Reserve,
    synced: Option<bool>,
    failing: bool,
    log_starts_over: bool,
    /// The files may still hold a record that has been replaced, such as a settled request.
    has_stale_records: bool,
    chores: Chores,
    owed: Owed,
    /// The uptime when retention last counted the running time.
    marked_at: Duration,
    thinning: Thinning,
}

impl Writer {
    pub fn open(home: &Home, owed: Owed, limit_bytes: i64) -> Result<Self, StoreError> {
        let db = store::open_writer(home)?;
        let checkpoints = Checkpoints::of(home, &db)?;
        // A crash leaves the log behind.
        let has_stale_records = checkpoint::log_pages(&db)? > 0;
        Ok(Self {
            checkpoints,
            db,
            reserve: Reserve::of(home),
            synced: None,
            failing: false,
            log_starts_over: false,
            has_stale_records,
            chores: Chores::None,
            owed,
            marked_at: retention::uptime(),
            thinning: Thinning::new(limit_bytes),
        })
    }

    /// The date of the last event, unless there is none or it is damaged.
    pub fn last_time(&self) -> Option<Time> {
        let last = "SELECT event FROM audit ORDER BY seq DESC LIMIT 1";
        let text: String = self.db.query_row(last, [], |row| row.get(0)).ok()?;
        serde_json::from_str(&text).ok().map(|event: Event| event.at)
    }

    /// Records as unknown the outcome of every call that the last gateway died in.
    pub fn close_open_intents(&mut self, now: Time) -> Result<(), StoreError> {
        let mut select = self.db.prepare("SELECT id, event FROM open_intents")?;
        for row in select.query_map([], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))? {
            let (id, text) = row?;
            let mut event = Event::new(CALL, now).outcome(Outcome::Unknown).detail(json!({
                "reason": "outcome_unknown",
                "message": "The gateway stopped before it learned how this call ended.",
            }));
            if let Ok(intent) = serde_json::from_str::<Event>(&text) {
                (event.agent_id, event.capability_id) = (intent.agent_id, intent.capability_id);
                (event.verbs, event.input) = (intent.verbs, intent.input);
            }
            self.owed.lock().events.push(Event { intent_id: Some(id), ..event });
        }
        Ok(())
    }

    pub fn is_failing(&self) -> bool {
        self.failing
    }

    /// The work that [`Self::tidy`] has got since this was last asked.
    pub fn take_chores(&mut self) -> Chores {
        mem::take(&mut self.chores)
    }

    /// Writes a commit that has no sync, lock or checkpoint to wait for. If this returns false,
    /// nothing was written and the commit is for [`Self::write`].
    pub fn write_at_once(&mut self, commit: &Commit) -> bool {
        let is_routine = !self.failing && self.synced == Some(false) && self.owed.lock().is_empty();
        if !is_routine || commit.needs_sync() || self.log_starts_over || self.checkpoints.is_due() {
            return false;
        }
        let written = self.reserve.hold().is_ok()
            && self.db.busy_timeout(Duration::ZERO).is_ok()
            && self.transact(slice::from_ref(commit)).is_ok();
        let _ = self.db.busy_timeout(BUSY_WAIT);
        written
    }

    /// Writes the commits together. If that fails, each revocation is tried alone on the reserve.
    pub fn write(&mut self, commits: &[Commit]) -> Vec<Result<(), NotRecorded>> {
        self.log_starts_over |= self.checkpoints.before_commit(&self.db);
        let together = match self.reserve.hold() {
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
            .map(|commit| if self.failing { self.rescue(commit) } else { Ok(()) })
            .collect()
    }

    fn rescue(&mut self, commit: &Commit) -> Result<(), NotRecorded> {
        let alone = slice::from_ref(commit);
        if commit.revokes && self.reserve.clone().spend(|| self.transact(alone)).is_ok() {
            return Ok(());
        }
        self.owed.add(commit.already_true());
        Err(NotRecorded)
    }

    fn transact(&mut self, commits: &[Commit]) -> Result<(), StoreError> {
        let mut owed = self.owed.lock();
        if commits.is_empty() && owed.is_empty() && !self.failing {
            return Ok(());
        }
        let all = || std::iter::once(&*owed).chain(commits);
        let synced = all().any(Commit::needs_sync);
        if self.synced != Some(synced) {
            self.db.pragma_update(None, "synchronous", if synced { "FULL" } else { "NORMAL" })?;
            self.synced = Some(synced);
        }
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut head = Head::read(&change)?;
        let open_block = blocks::of(head.seq);
        for commit in all() {
            for row in &commit.rows {
                store::write_row(&change, row)?;
            }
            for event in &commit.events {
                let text = head.append(&change, event)?;
                track_intent(&change, event, &text)?;
            }
        }
        change.commit()?;
        self.log_starts_over = false;
        self.has_stale_records |= all().any(Commit::changes_records);
        self.checkpoints.after_commit(&self.db, !synced && commits.len() == 1);
        if blocks::of(head.seq) != open_block {
            self.chores = self.chores.max(Chores::Summaries);
        }
        *owed = Commit::default();
        Ok(())
    }

    /// Does one batch of each chore. [`Self::take_chores`] then tells what remains. Returns
    /// whether the audit was over its size.
    pub fn tidy(&mut self, chores: Chores, now: Time) -> bool {
        if self.failing || chores == Chores::None {
            return false;
        }
        let has_more = |step: &str, outcome: rusqlite::Result<bool>| {
            outcome.inspect_err(|cause| tracing::warn!(%cause, "cannot {step}")) == Ok(true)
        };
        if chores == Chores::All && has_more("drop old audit events", self.prune(now)) {
            self.chores = Chores::All;
        }
        let is_behind = has_more("summarise audit events", blocks::catch_up(&mut self.db));
        // Only rows that have their summary can be thinned.
        let was_full =
            !is_behind && has_more("thin the audit", self.thinning.make_room(&mut self.db, now));
        if is_behind || was_full {
            self.chores = self.chores.max(Chores::Summaries);
        }
        self.checkpoints.after_commit(&self.db, false);
        if chores == Chores::All && self.has_stale_records && self.checkpoints.empty_log(&self.db) {
            (self.has_stale_records, self.log_starts_over) = (false, true);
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

impl Commit {
    /// Without a sync a commit survives a crash but not a power cut, which is enough for a read's row.
    fn needs_sync(&self) -> bool {
        self.changes_records() || self.events.iter().any(|event| event.kind == INTENT)
    }

    /// A reading is part of a read's row, and holds no authority and no content.
    fn changes_records(&self) -> bool {
        self.rows.iter().any(|row| row.table != Table::Readings)
    }

    fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.events.is_empty()
    }
}

fn track_intent(db: &Connection, event: &Event, text: &str) -> rusqlite::Result<()> {
    if event.kind == INTENT {
        db.prepare_cached("INSERT INTO open_intents VALUES (?, ?)")?.execute((&event.id, text))?;
    } else if let Some(intent) = &event.intent_id {
        db.prepare_cached("DELETE FROM open_intents WHERE id = ?")?.execute([intent])?;
    }
    Ok(())
}
