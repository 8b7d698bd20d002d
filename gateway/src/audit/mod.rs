//! The audit actor. It is the database's only writer, so a change of authority and its record
//! share one transaction, and everything that waits at one moment shares one commit.

pub mod activity;
mod blocks;
pub mod chain;
mod eras;
pub mod event;
pub mod filter;
mod owed;
pub mod query;
mod redact;
mod retention;
#[cfg(test)]
mod tests;
mod thinning;
mod writer;

use std::{
    mem,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use ractor::{Actor, ActorProcessingErr, ActorRef};
use serde_json::json;
use tokio::{
    sync::{oneshot, watch},
    task::yield_now,
};

use self::writer::Chores;
pub use self::{event::Event, owed::Owed, redact::audited_input, writer::Writer};
use crate::{
    clock::Time,
    home::Home,
    notice::{Audience, Notice, Notices},
    refusal::Refusal,
    store::{self, Row},
    supervision::Slot,
};

#[derive(Debug, Default)]
pub struct Commit {
    pub rows: Vec<Row>,
    pub events: Vec<Event>,
    /// It takes authority away, so it may use the reserve.
    pub revokes: bool,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "The gateway cannot write its audit, so nothing runs. The owner should check that the disk has room; the gateway's log has the cause."
)]
pub struct NotRecorded;

impl From<NotRecorded> for Refusal {
    fn from(error: NotRecorded) -> Self {
        Self::unavailable(error.to_string())
    }
}

#[derive(Clone)]
pub struct Audit {
    pub slot: Slot<Message>,
    pub owed: Owed,
    failing: Arc<AtomicBool>,
    /// Every event once it is written. Apart from other notices, which it would crowd out.
    pub feed: Notices,
    /// Changes whenever the audit was over its size. True from the first time on.
    pub overflows: watch::Sender<bool>,
    home: Home,
}

impl Audit {
    pub fn new(home: Home, owed: Owed) -> Self {
        let (slot, failing, overflows) = Default::default();
        Self { slot, owed, failing, feed: Notices::new(), overflows, home }
    }

    pub async fn commit(&self, commit: Commit) -> Result<(), NotRecorded> {
        let already_true = commit.already_true();
        self.slot.ask(|done| Message::Commit(commit, done)).await.unwrap_or_else(|| {
            // The actor died with it. Its successor writes what cannot be taken back.
            self.owed.add(already_true);
            self.tidy();
            Err(NotRecorded)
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

    /// Writes what is owed, drops the events that are older than the audit is kept, summarises
    /// full blocks and erases replaced records.
    pub fn tidy(&self) {
        self.slot.tell(Message::Tidy(Chores::All));
    }

    /// Runs a query off the runtime's thread, on a connection of its own.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let home = self.home.clone();
        let read = move || Ok::<_, store::StoreError>(query(&store::open_reader(&home)?)?);
        let unreadable =
            |cause: String| Refusal::unavailable(format!("Cannot read the audit: {cause}."));
        tokio::task::spawn_blocking(read)
            .await
            .map_err(|panic| unreadable(panic.to_string()))?
            .map_err(|cause| unreadable(cause.to_string()))
    }

    fn announce(&self, commit: Commit, done: Done, result: Result<(), NotRecorded>) {
        if result.is_ok() && self.feed.has_listeners() {
            for event in commit.events {
                let data = json!({ "event": event.clipped() });
                self.feed.send(Notice { audience: Audience::OwnerOnly, kind: "audit", data });
            }
        }
        let _ = done.send(result);
    }
}

type Done = oneshot::Sender<Result<(), NotRecorded>>;

pub enum Message {
    Commit(Commit, Done),
    Tidy(Chores),
    /// Whoever was about to commit has done so.
    Gathered,
    /// The writer comes back from its thread, or `None` if it panicked there.
    Returned(Option<Box<Writer>>),
}

pub struct AuditActor(pub Audit);

pub struct State {
    /// Away while it writes.
    writer: Option<Box<Writer>>,
    waiting: Vec<(Commit, Done)>,
    chores: Chores,
    is_gathering: bool,
}

impl Actor for AuditActor {
    type Msg = Message;
    type State = State;
    type Arguments = Writer;

    async fn pre_start(
        &self,
        _: ActorRef<Message>,
        writer: Writer,
    ) -> Result<State, ActorProcessingErr> {
        let writer = Some(Box::new(writer));
        Ok(State { writer, waiting: Vec::new(), chores: Chores::None, is_gathering: false })
    }

    async fn handle(
        &self,
        myself: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Commit(commit, done) => state.waiting.push((commit, done)),
            Message::Tidy(chores) => state.chores = state.chores.max(chores),
            Message::Gathered => self.write(&myself, state),
            Message::Returned(writer) => state.writer = Some(writer.ok_or("the writer panicked")?),
        }
        let has_work = state.chores != Chores::None || !state.waiting.is_empty();
        if has_work && state.writer.is_some() && !mem::replace(&mut state.is_gathering, true) {
            tokio::spawn(async move {
                yield_now().await;
                let _ = myself.send_message(Message::Gathered);
            });
        }
        Ok(())
    }
}

impl AuditActor {
    fn write(&self, myself: &ActorRef<Message>, state: &mut State) {
        state.is_gathering = false;
        let Some(mut writer) = state.writer.take() else { return };
        let (mut batch, chores) = (mem::take(&mut state.waiting), mem::take(&mut state.chores));
        // A lone row takes less time than the way to another thread and back.
        if batch.len() == 1
            && chores == Chores::None
            && let Some((commit, done)) = batch.pop_if(|(commit, _)| writer.write_at_once(commit))
        {
            state.chores = writer.take_chores();
            state.writer = Some(writer);
            self.0.announce(commit, done, Ok(()));
        } else {
            tokio::spawn(write_batch(self.0.clone(), myself.clone(), writer, (batch, chores)));
        }
    }
}

async fn write_batch(
    audit: Audit,
    actor: ActorRef<Message>,
    mut writer: Box<Writer>,
    (batch, chores): (Vec<(Commit, Done)>, Chores),
) {
    let (commits, waiters): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
    let written = tokio::task::spawn_blocking(move || {
        let results = writer.write(&commits);
        let was_full = writer.tidy(chores, Time::now());
        (writer, commits, results, was_full)
    });
    let Ok((mut writer, commits, results, was_full)) = written.await else {
        let _ = actor.send_message(Message::Returned(None));
        return;
    };
    audit.failing.store(writer.is_failing(), Ordering::Relaxed);
    if was_full && !audit.overflows.send_replace(true) {
        tracing::warn!(
            "the audit is full; dropping its oldest reads. PLEXUS_AUDIT_MIB sets its size"
        );
    }
    let left = writer.take_chores();
    let _ = actor.send_message(Message::Returned(Some(writer)));
    if left != Chores::None {
        let _ = actor.send_message(Message::Tidy(left));
    }
    for ((commit, done), result) in commits.into_iter().zip(waiters).zip(results) {
        audit.announce(commit, done, result);
    }
}
