//! The blocking side of the audit actor: transactions on the one connection that writes.

use rusqlite::{Connection, TransactionBehavior};
use serde_json::json;

use super::{
    Commit, NotRecorded, Owed,
    chain::Head,
    event::{CALL, Event, INTENT, Outcome},
    retention,
};
use crate::{
    clock::Time,
    home::Home,
    store::{self, StoreError, reserve::Reserve},
};

pub struct Writer {
    db: Connection,
    reserve: Reserve,
    synced: Option<bool>,
    failing: bool,
    owed: Owed,
}

impl Writer {
    pub fn open(home: &Home, owed: Owed) -> Result<Self, StoreError> {
        let db = store::open_writer(home)?;
        Ok(Self { db, reserve: Reserve::of(home), synced: None, failing: false, owed })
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

    /// Writes the commits together. If that fails, each revocation is tried alone on the reserve.
    pub fn write(&mut self, commits: &[Commit]) -> Vec<Result<(), NotRecorded>> {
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
        let alone = std::slice::from_ref(commit);
        if commit.revokes && self.reserve.clone().spend(|| self.transact(alone)).is_ok() {
            return Ok(());
        }
        self.owed.add(commit.already_true());
        Err(NotRecorded)
    }

    fn transact(&mut self, commits: &[Commit]) -> Result<(), StoreError> {
        let mut owed = self.owed.lock();
        let all = || std::iter::once(&*owed).chain(commits);
        // NORMAL survives a crash but not a power cut, which is enough for a read's row.
        let synced = all().any(|c| !c.rows.is_empty() || c.events.iter().any(|e| e.kind == INTENT));
        if self.synced != Some(synced) {
            self.db.pragma_update(None, "synchronous", if synced { "FULL" } else { "NORMAL" })?;
            self.synced = Some(synced);
        }
        let change = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut head = Head::read(&change)?;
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
        *owed = Commit::default();
        Ok(())
    }

    /// Drops one batch of old events, and says whether more remain.
    pub fn prune(&mut self, now: Time) -> bool {
        !self.failing
            && retention::prune(&mut self.db, now).unwrap_or_else(|cause| {
                tracing::warn!(%cause, "cannot drop old audit events");
                false
            })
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
