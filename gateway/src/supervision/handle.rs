//! How the rest of the gateway uses a source: it sends the actor messages and watches its status.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::future::join_all;
use parking_lot::RwLock;
use plexus_policy::Source;
use plexus_protocol::{
    failure::{Failure, Reason},
    limits::{CALLS_PER_SOURCE, PREVIEWS_PER_SOURCE},
};
use plexus_wire::{Code, Health, HealthStatus, Refusal};
use tokio::{
    sync::{Semaphore, oneshot, watch},
    time::timeout,
};

use super::{
    health::{WorkerStatus, with_source_id},
    prerequisites::PrerequisiteChecker,
    source_actor::{SourceActor, SourceMessage},
};
use crate::{actor_slot::ActorSlot, catalog::logins};

pub use super::{job::JobReply, permit::QueuePermit};

/// How long to wait for a heartbeat from a worker that is always on.
const HEARTBEAT_WAIT: Duration = Duration::from_secs(3);

/// The handle of every source, by id. Only the root supervisor adds and removes them.
#[derive(Clone, Default)]
pub struct SourceHandles(pub(super) Arc<RwLock<HashMap<String, Arc<SourceHandle>>>>);

impl SourceHandles {
    pub fn get(&self, id: &str) -> Result<Arc<SourceHandle>, Refusal> {
        let changing = || Refusal::unavailable("The source is being added or removed. Try again.");
        self.0.read().get(id).cloned().ok_or_else(changing)
    }

    pub async fn health(&self, source: &Arc<Source>) -> Health {
        match self.get(source.id()) {
            Ok(handle) => handle.health(source).await,
            Err(refusal) => Health::new(HealthStatus::Unknown, refusal.message),
        }
    }

    /// Applies a pause or a resume to every source. After a pause, no worker is left.
    pub async fn apply_pause(&self) {
        self.ask_all(SourceMessage::PauseChanged).await;
    }

    pub(super) async fn ask_all(&self, message: fn(oneshot::Sender<()>) -> SourceMessage) {
        let handles = self.0.read().clone();
        join_all(handles.values().map(|handle| handle.slot.ask(message))).await;
    }
}

pub struct SourceHandle {
    pub(super) slot: ActorSlot<SourceMessage>,
    status: watch::Receiver<WorkerStatus>,
    prerequisites: Arc<PrerequisiteChecker>,
    /// These bound the queue, because an actor's mailbox is unbounded.
    call_permits: Arc<Semaphore>,
    preview_permits: Arc<Semaphore>,
    /// Apart from the others, since a call or a preview that holds one of those may wait for a query.
    query_permits: Arc<Semaphore>,
}

impl SourceHandle {
    pub(super) fn new(actor: &SourceActor) -> Self {
        Self {
            slot: ActorSlot::default(),
            status: actor.status.subscribe(),
            prerequisites: actor.prerequisites.clone(),
            call_permits: Arc::new(Semaphore::new(CALLS_PER_SOURCE)),
            preview_permits: Arc::new(Semaphore::new(PREVIEWS_PER_SOURCE)),
            query_permits: Arc::new(Semaphore::new(PREVIEWS_PER_SOURCE)),
        }
    }

    pub fn status(&self) -> WorkerStatus {
        self.status.borrow().clone()
    }

    async fn health(&self, source: &Arc<Source>) -> Health {
        if source.config.enabled {
            let missing = self.prerequisites.check(source).await.err();
            self.slot.ask(|done| SourceMessage::PrerequisitesChecked(missing, Some(done))).await;
        }
        // Without the wait, a new source would pass for healthy before its worker had checked.
        let is_unknown =
            source.plan.always_on && !self.wait_while(WorkerStatus::awaits_first_heartbeat).await;
        let mut health = if is_unknown {
            Health::new(HealthStatus::Unknown, "The source's worker is starting.")
        } else {
            self.status.borrow().health()
        };
        if self.needs_sign_in(source) {
            let remedy = format!(
                "The source's server asks for a sign-in. The owner can run `plexus source sign-in {}`.",
                source.id()
            );
            health = Health::new(HealthStatus::Unavailable, remedy);
        }
        if let Some(note) = &source.plan.note {
            health.detail =
                Some(health.detail.map_or(note.clone(), |detail| format!("{detail} {note}")));
        }
        health
    }

    /// Unless something else keeps the source from working.
    pub fn needs_sign_in(&self, source: &Source) -> bool {
        logins::is_needed(source) && self.status.borrow().can_take_calls()
    }

    /// After a recovery, which the last heartbeat may be too old to show.
    pub async fn wait_for_good_heartbeat(&self) {
        self.wait_while(WorkerStatus::only_heartbeat_is_bad).await;
    }

    /// False if the status was still undecided after [`HEARTBEAT_WAIT`], or the source is gone.
    async fn wait_while(&self, is_undecided: fn(&WorkerStatus) -> bool) -> bool {
        let mut status = self.status.clone();
        let decided = status.wait_for(|status| !is_undecided(status));
        matches!(timeout(HEARTBEAT_WAIT, decided).await, Ok(Ok(_)))
    }

    pub async fn ensure_available(&self, source: &Arc<Source>) -> Result<(), Refusal> {
        if source.plan.always_on {
            // A bad heartbeat may date from just before the extension reconnected.
            self.wait_while(|now| now.awaits_first_heartbeat() || now.only_heartbeat_is_bad())
                .await;
        }
        match self.health(source).await {
            // A worker that is not always on notices a recovery only by trying a call.
            _ if !source.plan.always_on && self.status.borrow().can_take_calls() => Ok(()),
            Health { status: HealthStatus::Unavailable, detail } => {
                Err(Failure::new(Reason::Unavailable, detail.unwrap_or_default()).into())
            }
            _ => Ok(()),
        }
    }

    /// Starts a worker if none is running. Some reasons why none can are found only by trying.
    pub async fn ensure_running(&self, deadline: Duration) -> Result<(), Refusal> {
        let started = timeout(deadline, self.slot.ask(SourceMessage::EnsureRunning)).await;
        let no_answer = || Err("The source's worker did not start. Try again.".into());
        let started = started.ok().flatten().unwrap_or_else(no_answer);
        let advice = |cause: String| with_source_id(&cause, &self.status.borrow().source_id);
        started.map_err(|cause| Failure::new(Reason::Unavailable, advice(cause)).into())
    }

    /// Applies the catalog's new settings now, rather than with the next call.
    pub async fn refresh(&self) {
        self.slot.ask(SourceMessage::CatalogChanged).await;
    }

    pub async fn restart(&self) {
        self.slot.ask(SourceMessage::Restart).await;
    }

    pub fn try_acquire_permit(&self) -> Result<QueuePermit, Refusal> {
        let permit = self.call_permits.clone().try_acquire_owned().map_err(|_| {
            let message =
                format!("This source has reached its limit of {CALLS_PER_SOURCE} waiting calls. Try again shortly.");
            Refusal::new(Code::RateLimited, message)
        })?;
        Ok(QueuePermit { actor: self.slot.clone(), _permit: permit })
    }

    pub async fn acquire_permit(&self) -> QueuePermit {
        self.acquire(&self.call_permits).await
    }

    pub async fn acquire_preview_permit(&self) -> QueuePermit {
        self.acquire(&self.preview_permits).await
    }

    pub async fn acquire_query_permit(&self) -> QueuePermit {
        self.acquire(&self.query_permits).await
    }

    /// Runs work that may block on the source's disk. The error says that the disk does not answer.
    pub async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        self.prerequisites.run_with_timeout(move || Ok(work())).await
    }

    async fn acquire(&self, permits: &Arc<Semaphore>) -> QueuePermit {
        let permit = permits.clone().acquire_owned().await.expect("the semaphore is never closed");
        QueuePermit { actor: self.slot.clone(), _permit: permit }
    }
}
