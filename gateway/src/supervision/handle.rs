//! How the rest of the gateway uses a source: with a place in its queue, and a deadline.

use std::{
    collections::HashMap,
    future::pending,
    pin::pin,
    sync::{
        Arc, PoisonError, RwLock,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::future::join_all;
use plexus_protocol::{
    codec,
    failure::{Failure, Reason},
    frame::{Request, ToWorker},
    limits::{CALLS_PER_SOURCE, CANCEL_GRACE, PREVIEWS_PER_SOURCE},
};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::{sleep, timeout},
};

pub use super::worker::Reply;
use super::{
    Slot,
    health::{Health, Status, StatusBoard, WorkerStatus},
    link::Frame,
    probe::Prober,
    source_actor::Message,
    worker::{Expects, Job, Lost},
};
use crate::{
    catalog::Source,
    refusal::{Code, Refusal},
    services::internal_fault,
};

/// How often a job that was never begun is offered to a new worker.
const HANDOVERS: u32 = 3;

/// How long to wait for the word of a worker that is always on.
const NEXT_WORD: Duration = Duration::from_secs(3);
const NEXT_WORD_POLL: Duration = Duration::from_millis(10);

static NEXT_JOB: AtomicU64 = AtomicU64::new(1);

/// The handle of every source, by id.
#[derive(Clone, Default)]
pub struct Sources(Arc<RwLock<HashMap<String, SourceHandle>>>);

impl Sources {
    pub fn get(&self, id: &str) -> Result<SourceHandle, Refusal> {
        let handles = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let changing = || Refusal::unavailable("The source is being added or removed. Try again.");
        handles.get(id).cloned().ok_or_else(changing)
    }

    pub async fn health(&self, source: &Arc<Source>) -> Health {
        match self.get(source.id()) {
            Ok(handle) => handle.health(source).await,
            Err(refusal) => Health::new(Status::Unknown, refusal.message),
        }
    }

    /// Has every source take up a pause or its end. After a pause, no worker is left.
    pub async fn follow_pause(&self) {
        let handles = self.edit(|handles| handles.clone());
        join_all(handles.values().map(|handle| handle.slot.ask(Message::FollowPause))).await;
    }

    pub(super) fn edit<T>(&self, edit: impl FnOnce(&mut HashMap<String, SourceHandle>) -> T) -> T {
        edit(&mut self.0.write().unwrap_or_else(PoisonError::into_inner))
    }
}

#[derive(Clone)]
pub struct SourceHandle {
    pub(super) slot: Slot<Message>,
    pub(super) board: StatusBoard,
    pub(super) prober: Prober,
    /// An actor's mailbox has no bound, so this is the bound.
    places: Arc<Semaphore>,
    preview_places: Arc<Semaphore>,
}

/// A place in one source's queue.
pub struct Place {
    handle: SourceHandle,
    _permit: OwnedSemaphorePermit,
}

pub struct Order {
    pub request: Request,
    pub deadline: Duration,
    /// If so it is never repeated, and losing track of it means that its outcome is unknown.
    pub has_effect: bool,
}

impl SourceHandle {
    pub(super) fn new(board: StatusBoard, prober: Prober) -> Self {
        Self {
            slot: Slot::default(),
            board,
            prober,
            places: Arc::new(Semaphore::new(CALLS_PER_SOURCE)),
            preview_places: Arc::new(Semaphore::new(PREVIEWS_PER_SOURCE)),
        }
    }

    pub fn status(&self) -> WorkerStatus {
        self.board.status()
    }

    pub async fn health(&self, source: &Arc<Source>) -> Health {
        if source.declared.enabled {
            // The probe posts what it finds on the board.
            let _ = self.prober.check(source).await;
        }
        let mut health = if source.plan.always_on && !self.hear_first_word().await {
            Health::new(Status::Unknown, "The source's worker is starting.")
        } else {
            self.board.health()
        };
        if let Some(note) = &source.plan.note {
            health.detail =
                Some(health.detail.map_or(note.clone(), |detail| format!("{detail} {note}")));
        }
        health
    }

    /// Otherwise a source that was just added would pass for healthy until its worker has looked.
    async fn hear_first_word(&self) -> bool {
        self.listen_while(|status| status.is_unheard()).await
    }

    async fn listen_while(&self, is_open: impl Fn(WorkerStatus) -> bool) -> bool {
        let heard = async {
            while is_open(self.status()) {
                sleep(NEXT_WORD_POLL).await;
            }
        };
        timeout(NEXT_WORD, heard).await.is_ok()
    }

    pub async fn ensure_available(&self, source: &Arc<Source>) -> Result<(), Refusal> {
        if source.plan.always_on {
            // Its last word may be a heartbeat old, from just before the extension came back.
            self.listen_while(|status| status.is_unheard() || status.only_complains()).await;
        }
        match self.health(source).await {
            // Unless it watches for a change, a worker learns of one only by trying a call.
            _ if !source.plan.always_on && self.status().can_take_calls() => Ok(()),
            Health { status: Status::Unavailable, detail } => {
                Err(Failure::new(Reason::Unavailable, detail.unwrap_or_default()).into())
            }
            _ => Ok(()),
        }
    }

    /// Starts a worker if none serves. Some reasons why none can are found only by trying.
    pub async fn wake(&self, deadline: Duration) -> Result<(), Refusal> {
        let cause = match timeout(deadline, self.slot.ask(Message::Wake)).await {
            Ok(Some(Ok(()))) => return Ok(()),
            Ok(Some(Err(cause))) => cause,
            Ok(None) | Err(_) => "The source's worker did not start. Try again.".into(),
        };
        Err(Failure::new(Reason::Unavailable, cause).into())
    }

    /// Takes the catalog's new settings now, rather than with the next call.
    pub async fn refresh(&self) {
        self.slot.ask(Message::Refresh).await;
    }

    pub async fn restart(&self) {
        self.slot.ask(Message::Restart).await;
    }

    pub fn take_place(&self) -> Result<Place, Refusal> {
        let permit = self.places.clone().try_acquire_owned().map_err(|_| {
            let message =
                format!("This source has reached its limit of {CALLS_PER_SOURCE} waiting calls. Try again shortly.");
            Refusal::new(Code::RateLimited, message)
        })?;
        Ok(Place { handle: self.clone(), _permit: permit })
    }

    pub async fn wait_for_place(&self) -> Result<Place, Refusal> {
        self.wait_for(&self.places).await
    }

    pub async fn wait_for_preview_place(&self) -> Result<Place, Refusal> {
        self.wait_for(&self.preview_places).await
    }

    async fn wait_for(&self, places: &Arc<Semaphore>) -> Result<Place, Refusal> {
        let permit = places.clone().acquire_owned().await.map_err(|_| internal_fault())?;
        Ok(Place { handle: self.clone(), _permit: permit })
    }
}

impl Place {
    pub async fn run(&self, source: &Source, order: Order) -> Reply {
        self.run_until(source, order, pending()).await
    }

    /// Cancels the job when `stop` resolves. Only the source knows how far it got, so its answer
    /// still counts.
    pub async fn run_until(
        &self,
        source: &Source,
        order: Order,
        stop: impl Future<Output = ()>,
    ) -> Reply {
        let Order { request, deadline, has_effect } = order;
        let (id, expects) = (NEXT_JOB.fetch_add(1, Ordering::Relaxed), Expects::of(&request));
        let frame: Frame = match codec::encode(&ToWorker::Request { id, request }) {
            Ok(frame) => Arc::new(frame),
            Err(fault) => {
                return failed(Reason::TooLarge, format!("The call cannot be sent: {fault}."));
            }
        };
        let sent = Arc::new(AtomicBool::new(false));
        let job = |done| Job {
            id,
            frame: frame.clone(),
            expects,
            terms: source.terms,
            sent: sent.clone(),
            done,
        };
        let unknown = || has_effect && sent.load(Ordering::Relaxed);
        match timeout(deadline, self.deliver(id, job, has_effect, stop)).await {
            Ok(Ok(Reply::Failed(failure))) if failure.reason == Reason::Internal && has_effect => {
                Reply::Failed(Failure {
                    audit: failure.audit,
                    ..unknown_after("The source met an internal fault")
                })
            }
            Ok(Ok(reply)) => reply,
            Ok(Err(Lost::Unavailable(cause))) => failed(Reason::Unavailable, cause),
            Ok(Err(Lost::Stale)) => {
                failed(Reason::Unavailable, "The source's folder keeps being replaced.")
            }
            Ok(Err(Lost::WorkerDied)) if unknown() => outcome_unknown("The source's worker died"),
            Ok(Err(Lost::WorkerDied)) => {
                failed(Reason::WorkerExited, "The source's worker died. Try again.")
            }
            Ok(Err(Lost::Cancelled)) if unknown() => outcome_unknown("The call was stopped"),
            Ok(Err(Lost::Cancelled)) => failed(Reason::Cancelled, "Nothing was changed."),
            Err(_) => {
                self.handle.slot.tell(Message::Cancel(id));
                let cause = format!("The call reached its deadline of {} s", deadline.as_secs());
                if unknown() {
                    outcome_unknown(&cause)
                } else {
                    failed(Reason::Timeout, format!("{cause}."))
                }
            }
        }
    }

    async fn deliver(
        &self,
        id: u64,
        job: impl Fn(oneshot::Sender<Result<Reply, Lost>>) -> Job,
        has_effect: bool,
        stop: impl Future<Output = ()>,
    ) -> Result<Reply, Lost> {
        let mut stop = pin!(stop);
        let (mut handovers, mut may_repeat) = (0, !has_effect);
        loop {
            let mut answer = pin!(self.handle.slot.ask(|done| Message::Job(job(done))));
            let result = tokio::select! {
                // The job must reach the actor before its cancellation does.
                biased;
                result = &mut answer => result,
                () = &mut stop => {
                    self.handle.slot.tell(Message::Cancel(id));
                    let answer = timeout(2 * CANCEL_GRACE, answer).await;
                    return answer.ok().flatten().and_then(Result::ok).ok_or(Lost::Cancelled);
                }
            };
            match result.unwrap_or(Err(Lost::WorkerDied)) {
                Err(Lost::Stale) if handovers < HANDOVERS => handovers += 1,
                Err(Lost::WorkerDied) if may_repeat => may_repeat = false,
                result => return result,
            }
        }
    }
}

fn failed(reason: Reason, message: impl Into<String>) -> Reply {
    Reply::Failed(Failure::new(reason, message))
}

fn outcome_unknown(cause: &str) -> Reply {
    Reply::Failed(unknown_after(cause))
}

fn unknown_after(cause: &str) -> Failure {
    let advice = "so it may or may not have taken effect. It was not repeated: check before you send it again.";
    Failure::new(Reason::OutcomeUnknown, format!("{cause} before it was answered, {advice}"))
}
