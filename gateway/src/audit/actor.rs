//! The audit actor. It is the database's only writer, so a change of authority and its record
//! share one transaction, and everything that waits at one moment shares one commit.
//!
//! A commit that must survive a power cut is answered once the write-ahead log is synced. Other
//! commits go on meanwhile.

use std::{fs::File, mem, sync::atomic::Ordering};

use parking_lot::Mutex;
use plexus_policy::Audience;
use plexus_wire::Notice;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use serde_json::json;
use tokio::{
    sync::oneshot,
    task::{spawn_blocking, yield_now},
};

use super::{
    Audit,
    commit::{Commit, NotRecorded},
    writer::{AuditWriter, Maintenance},
};
use crate::clock;

type CommitReply = oneshot::Sender<Result<(), NotRecorded>>;

pub enum AuditMessage {
    Commit(Commit, CommitReply),
    Maintain(Maintenance),
    /// Every task that was ready to run has had its chance to add a commit to the batch.
    Flush,
    /// The writer comes back from its thread, or `None` if it panicked there.
    Returned(Option<Box<AuditWriter>>),
}

#[derive(Default)]
pub struct AuditState {
    /// `None` while it writes on a blocking thread.
    writer: Option<Box<AuditWriter>>,
    waiting: Vec<(Commit, CommitReply)>,
    maintenance: Maintenance,
    is_flush_scheduled: bool,
}

impl Actor for Audit {
    type Msg = AuditMessage;
    type State = AuditState;
    type Arguments = AuditWriter;

    async fn pre_start(
        &self,
        _: ActorRef<AuditMessage>,
        writer: AuditWriter,
    ) -> Result<AuditState, ActorProcessingErr> {
        Ok(AuditState { writer: Some(Box::new(writer)), ..AuditState::default() })
    }

    async fn handle(
        &self,
        myself: ActorRef<AuditMessage>,
        message: AuditMessage,
        state: &mut AuditState,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            AuditMessage::Commit(commit, done) => state.waiting.push((commit, done)),
            AuditMessage::Maintain(maintenance) => {
                state.maintenance = state.maintenance.max(maintenance)
            }
            AuditMessage::Flush => self.write(&myself, state),
            AuditMessage::Returned(writer) => {
                state.writer = Some(writer.ok_or("the writer panicked")?)
            }
        }
        let has_work = state.maintenance != Maintenance::None || !state.waiting.is_empty();
        if has_work && state.writer.is_some() && !mem::replace(&mut state.is_flush_scheduled, true)
        {
            tokio::spawn(async move {
                yield_now().await;
                let _ = myself.send_message(AuditMessage::Flush);
            });
        }
        Ok(())
    }
}

impl Audit {
    fn publish(&self, commit: &Commit) {
        if self.feed.has_listeners() {
            for event in &commit.events {
                let event = json!(event.clipped());
                self.feed.send(Audience::OwnerOnly, Notice::Audit { event });
            }
        }
    }

    /// After a failed sync the kernel may have dropped pages that later commits build on, so no
    /// later sync proves anything. The gateway stops, and its next start reads what is on disk.
    fn sync(&self, wal: &Mutex<File>) -> Result<(), NotRecorded> {
        // Of two syncs at once, only one would be told of the failure.
        let wal = wal.lock();
        let synced = wal.sync_data();
        #[cfg(test)]
        let synced = synced.and(crate::start::tests::hold_sync(&self.home));
        if let Err(cause) = synced {
            self.broken.send_replace(Some(format!("the database cannot be synced: {cause}")));
        }
        if self.broken.borrow().is_some() { Err(NotRecorded::Unsynced) } else { Ok(()) }
    }

    fn write(&self, myself: &ActorRef<AuditMessage>, state: &mut AuditState) {
        state.is_flush_scheduled = false;
        let Some(mut writer) = state.writer.take() else { return };
        let (mut batch, maintenance) =
            (mem::take(&mut state.waiting), mem::take(&mut state.maintenance));
        // Handing a single row to another thread costs more than writing it.
        if batch.len() == 1
            && maintenance == Maintenance::None
            && let Some((commit, done)) =
                batch.pop_if(|(commit, _)| writer.try_write_inline(commit))
        {
            state.maintenance = writer.take_maintenance();
            state.writer = Some(writer);
            self.publish(&commit);
            let _ = done.send(Ok(()));
        } else {
            tokio::spawn(write_batch(self.clone(), myself.clone(), writer, (batch, maintenance)));
        }
    }
}

async fn write_batch(
    audit: Audit,
    actor: ActorRef<AuditMessage>,
    mut writer: Box<AuditWriter>,
    (batch, maintenance): (Vec<(Commit, CommitReply)>, Maintenance),
) {
    let (commits, waiters): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
    let written = spawn_blocking(move || {
        let results = writer.write(&commits);
        let was_full = writer.maintain(maintenance, clock::now());
        (writer, commits, results, was_full)
    });
    let Ok((mut writer, commits, results, was_full)) = written.await else {
        let _ = actor.send_message(AuditMessage::Returned(None));
        return;
    };
    audit.failing.store(writer.is_failing(), Ordering::Relaxed);
    if was_full && !audit.overflows.send_replace(true) {
        tracing::warn!(
            "the audit is full; dropping its oldest reads. PLEXUS_AUDIT_MIB sets its size"
        );
    }
    let (left, wal) = (writer.take_maintenance(), writer.take_due_sync());
    let _ = actor.send_message(AuditMessage::Returned(Some(writer)));
    if left != Maintenance::None {
        let _ = actor.send_message(AuditMessage::Maintain(left));
    }
    let mut unsynced = Vec::new();
    for ((commit, done), result) in commits.into_iter().zip(waiters).zip(results) {
        if result.is_ok() {
            audit.publish(&commit);
        }
        match result {
            Ok(()) if commit.needs_sync() => unsynced.push(done),
            _ => _ = done.send(result),
        }
    }
    if let Some(wal) = wal {
        let synced = spawn_blocking(move || audit.sync(&wal)).await;
        let synced = synced.unwrap_or(Err(NotRecorded::Unsynced));
        unsynced.into_iter().for_each(|done| _ = done.send(synced));
    }
}
