//! The actor of one source. It starts the worker on demand, sends it jobs, and replaces it when it
//! dies. It alone changes the source's state, and it never waits while it handles a message.

use std::{collections::BTreeMap, mem, sync::Arc, time::Duration};

use plexus_policy::{Catalog, PAUSED, Roster, Source};
use plexus_protocol::{
    call::Condition,
    frame::WorkerResponse,
    limits::{CANCEL_GRACE, WORKER_IDLE_LIFE},
};
use plexus_wire::WorkerState;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::{
    sync::{oneshot, watch},
    time::Instant,
};

use super::{
    backoff::{Backoff, SLOW_RETRY},
    connection::{self, WorkerEvent, WorkerExit},
    hidden_files::HiddenFiles,
    job::{JobError, WorkerJob},
    prerequisites::{PrerequisiteChecker, no_answer},
    process::SpawnConfig,
    status_publisher::StatusPublisher,
    worker::WorkerHandle,
};

/// Numbers a source's workers, so that a late message from one is never taken for the next one's.
type Generation = u64;

type StartReply = oneshot::Sender<Result<(), String>>;

pub enum SourceMessage {
    Job(WorkerJob),
    /// Answered once a worker is running, or with the reason why none will.
    EnsureRunning(StartReply),
    /// Nobody waits for this job any longer.
    Cancel(u64),
    CatalogChanged(oneshot::Sender<()>),
    Restart(oneshot::Sender<()>),
    /// The gateway was paused or resumed. A pause is answered once the workers have exited.
    PauseChanged(oneshot::Sender<()>),
    AgentsChanged,
    /// What a check found missing. Answered once the published status shows it.
    PrerequisitesChecked(Option<String>, Option<oneshot::Sender<()>>),
    /// Stops every worker, and is answered once they have exited.
    Close(oneshot::Sender<()>),
    Worker(Generation, WorkerEvent),
    WorkerExited(Generation, WorkerExit),
    /// The grace period after this job's cancellation is over.
    CancelTimeout(Generation, u64),
    /// The backoff after this worker's crash is over.
    Retry(Generation),
    IdleCheck(Generation),
}

/// What outlives a crash of the actor. The root supervisor starts the next one from a clone.
#[derive(Clone)]
pub struct SourceActor {
    pub id: String,
    pub catalog: watch::Receiver<Arc<Catalog>>,
    pub paused: watch::Receiver<bool>,
    pub roster: watch::Receiver<Arc<Roster>>,
    pub spawn: Arc<SpawnConfig>,
    pub prerequisites: Arc<PrerequisiteChecker>,
    pub status: StatusPublisher,
}

pub struct SourceState {
    actor: SourceActor,
    myself: ActorRef<SourceMessage>,
    /// The serving worker, and older ones that are still finishing their jobs.
    workers: BTreeMap<Generation, WorkerHandle>,
    serving: Option<Generation>,
    latest: Generation,
    /// Jobs for which no worker is ready yet.
    waiting: Vec<WorkerJob>,
    start_waiters: Vec<StartReply>,
    stop_waiters: Vec<oneshot::Sender<()>>,
    backoff: Backoff,
    hidden: HiddenFiles,
    last_used: Instant,
    closing: bool,
}

impl Actor for SourceActor {
    type Msg = SourceMessage;
    type State = SourceState;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<SourceMessage>,
        (): (),
    ) -> Result<SourceState, ActorProcessingErr> {
        let (mut roster, listener) = (self.roster.clone(), myself.clone());
        tokio::spawn(async move {
            while roster.changed().await.is_ok()
                && listener.send_message(SourceMessage::AgentsChanged).is_ok()
            {}
        });
        let mut state = SourceState {
            actor: self.clone(),
            myself,
            workers: BTreeMap::new(),
            serving: None,
            latest: 0,
            waiting: Vec::new(),
            start_waiters: Vec::new(),
            backoff: Backoff::default(),
            hidden: HiddenFiles::default(),
            last_used: Instant::now(),
            closing: false,
            stop_waiters: Vec::new(),
        };
        self.status.enter(WorkerState::Idle);
        state.dispatch();
        Ok(state)
    }

    async fn handle(
        &self,
        _: ActorRef<SourceMessage>,
        message: SourceMessage,
        state: &mut SourceState,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            SourceMessage::Job(job) => state.waiting.push(job),
            SourceMessage::EnsureRunning(waiter) => state.start_waiters.push(waiter),
            SourceMessage::Cancel(id) => state.cancel(id),
            SourceMessage::CatalogChanged(done) => {
                state.reset_backoff();
                state.apply_config();
                let _ = done.send(());
            }
            SourceMessage::Restart(done) => {
                state.restart();
                let _ = done.send(());
            }
            SourceMessage::PauseChanged(done) => state.stop_waiters.push(done),
            SourceMessage::AgentsChanged => {}
            SourceMessage::PrerequisitesChecked(missing, done) => {
                self.status.update(|status| status.missing_prerequisite = missing);
                let _ = done.map(|done| done.send(()));
            }
            SourceMessage::Close(done) => {
                state.closing = true;
                state.stop_waiters.push(done);
            }
            SourceMessage::Worker(generation, event) => state.on_worker_event(generation, event),
            SourceMessage::WorkerExited(generation, exit) => state.on_worker_exit(generation, exit),
            SourceMessage::CancelTimeout(generation, id) => {
                state.kill_if_unanswered(generation, id)
            }
            SourceMessage::Retry(generation) => state.retry(generation),
            SourceMessage::IdleCheck(generation) => state.stop_if_idle(generation),
        }
        state.dispatch();
        Ok(())
    }
}

impl SourceState {
    fn worker_state(&self) -> WorkerState {
        self.actor.status.current().view.state
    }

    /// The source as it is configured now, if it may run.
    fn source(&self) -> Option<Arc<Source>> {
        self.enabled_source().filter(|_| !*self.actor.paused.borrow())
    }

    fn enabled_source(&self) -> Option<Arc<Source>> {
        let catalog = self.actor.catalog.borrow();
        catalog.source(&self.actor.id).filter(|s| s.config.enabled && !self.closing).cloned()
    }

    fn serving(&mut self) -> Option<&mut WorkerHandle> {
        self.workers.get_mut(&self.serving?)
    }

    fn send_after(&self, delay: Duration, message: SourceMessage) {
        // The timer runs on by itself, and sends nothing to an actor that has stopped.
        drop(self.myself.send_after(delay, || message));
    }

    /// Applies a change of the settings, or a disable or pause. Returns the source if it may run.
    fn apply_config(&mut self) -> Option<Arc<Source>> {
        let source = self.source();
        match &source {
            None => {
                let off =
                    self.enabled_source().map_or(WorkerState::Disabled, |_| WorkerState::Paused);
                if self.worker_state() != off {
                    self.stop_all_workers();
                    self.actor.status.enter(off);
                }
            }
            Some(_)
                if matches!(self.worker_state(), WorkerState::Disabled | WorkerState::Paused) =>
            {
                self.actor.status.enter(WorkerState::Idle);
            }
            Some(now) if self.hides_other_files(now) => self.drain_worker(),
            Some(now) => match self.serving().filter(|worker| !Arc::ptr_eq(&worker.source, now)) {
                Some(worker)
                    if worker.source.settings_digest == now.settings_digest
                        && worker.source.plan.fits_same_worker(&now.plan) =>
                {
                    worker.reconfigure(now);
                }
                Some(_) => self.drain_worker(),
                None => {}
            },
        }
        source
    }

    fn hides_other_files(&mut self, source: &Source) -> bool {
        let wanted =
            self.hidden.get(&self.actor.catalog.borrow(), &self.actor.roster.borrow(), source);
        self.serving.and_then(|it| self.workers.get(&it)).is_some_and(|it| it.hidden != *wanted)
    }

    /// Runs after every message: starts a worker if one is needed, and serves or refuses the waiters.
    fn dispatch(&mut self) {
        let source = self.apply_config();
        for worker in self.workers.values_mut().filter(|worker| worker.source.plan.holds_state) {
            worker.set_agents(self.actor.roster.borrow().users_of(&self.actor.id));
        }
        if self.workers.is_empty() || source.is_some() {
            self.stop_waiters.drain(..).for_each(|done| _ = done.send(()));
        }
        if self.waiting.is_empty() && self.start_waiters.is_empty() {
            let is_due = self.worker_state() == WorkerState::Idle && self.workers.is_empty();
            if let Some(source) = source.filter(|source| is_due && source.plan.always_on) {
                self.start(source);
            }
            return;
        }
        let Some(source) = source else {
            return self.refuse_waiting(match self.worker_state() {
                WorkerState::Paused => PAUSED,
                _ => "The source has been disabled or removed, or the gateway is stopping.",
            });
        };
        match self.worker_state() {
            WorkerState::Idle => self.start(source),
            WorkerState::Failed => {
                let health = self.actor.status.current().health();
                self.refuse_waiting(&health.detail.unwrap_or_default())
            }
            WorkerState::Starting if self.actor.status.current().is_slow_to_start => {
                self.refuse_waiting(&no_answer());
            }
            WorkerState::Running => self.send_waiting_jobs(),
            WorkerState::Starting
            | WorkerState::Backoff
            | WorkerState::Disabled
            | WorkerState::Paused => {}
        }
    }

    fn send_waiting_jobs(&mut self) {
        self.last_used = Instant::now();
        let serving = self.serving.and_then(|generation| self.workers.get_mut(&generation));
        let Some(worker) = serving.filter(|worker| !worker.is_killed()) else { return };
        self.start_waiters.drain(..).for_each(|waiter| drop(waiter.send(Ok(()))));
        for job in self.waiting.drain(..).filter(|job| !job.done.is_closed()) {
            if job.settings_digest == worker.source.settings_digest {
                worker.begin(job);
            } else {
                let cause = "The owner changed this source before the call began. Send it again.";
                let _ = job.done.send(Err(JobError::Unavailable(cause.into())));
            }
        }
    }

    fn refuse_waiting(&mut self, cause: &str) {
        self.start_waiters.drain(..).for_each(|waiter| drop(waiter.send(Err(cause.to_owned()))));
        for job in mem::take(&mut self.waiting) {
            let _ = job.done.send(Err(JobError::Unavailable(cause.to_owned())));
        }
    }

    /// A launcher that is always on listens on a socket, which the previous one may yet bind or
    /// remove. Such a source stays idle until that one has exited.
    fn start(&mut self, source: Arc<Source>) {
        if source.plan.always_on && source.plan.launcher.is_some() && !self.workers.is_empty() {
            return self.actor.status.enter(WorkerState::Idle);
        }
        self.latest += 1;
        let (generation, actor, myself) = (self.latest, self.actor.clone(), self.myself.clone());
        let hidden =
            self.hidden.get(&actor.catalog.borrow(), &actor.roster.borrow(), &source).clone();
        let (worker, control) = WorkerHandle::new(source.clone(), hidden.clone());
        self.workers.insert(generation, worker);
        self.serving = Some(generation);
        self.actor.status.enter(WorkerState::Starting);
        tokio::spawn(async move {
            let send = |message| drop(myself.send_message(message));
            let missing = actor.prerequisites.check(&source).await.err();
            send(SourceMessage::PrerequisitesChecked(missing.clone(), None));
            let mut on_event = |event| send(SourceMessage::Worker(generation, event));
            let exit = match missing {
                Some(remedy) => WorkerExit::NotStarted(remedy),
                None => {
                    connection::run(&actor.spawn, (&source, hidden), control, &mut on_event).await
                }
            };
            send(SourceMessage::WorkerExited(generation, exit));
        });
    }

    fn start_again(&mut self) {
        if let Some(source) = self.source() {
            self.actor.status.update(|status| status.view.restarts += 1);
            self.start(source);
        }
    }

    /// Lets the serving worker finish its jobs and exit. The next job starts another.
    fn drain_worker(&mut self) {
        if let Some(worker) = self.serving() {
            worker.drain();
        }
        self.serving = None;
        self.actor.status.enter(WorkerState::Idle);
    }

    fn stop_all_workers(&mut self) {
        self.drain_worker();
        let held: Vec<_> = self.workers.values().flat_map(WorkerHandle::job_ids).collect();
        held.into_iter().for_each(|id| self.cancel(id));
    }

    fn restart(&mut self) {
        self.stop_all_workers();
        self.backoff = Backoff::default();
        self.start_again();
    }

    /// New settings may have fixed a failed source, so it is tried again at once.
    fn reset_backoff(&mut self) {
        if self.worker_state() == WorkerState::Failed {
            self.backoff = Backoff::default();
            self.actor.status.enter(WorkerState::Idle);
        }
    }

    fn cancel(&mut self, id: u64) {
        self.waiting.retain(|job| job.id != id);
        if let Some((&generation, worker)) =
            self.workers.iter().find(|(_, worker)| worker.has_job(id))
        {
            worker.cancel(id);
            self.send_after(CANCEL_GRACE, SourceMessage::CancelTimeout(generation, id));
        }
    }

    fn kill_if_unanswered(&mut self, generation: Generation, id: u64) {
        if let Some(worker) = self.workers.get_mut(&generation).filter(|worker| worker.has_job(id))
        {
            worker.kill("a call outlived its cancellation");
        }
    }

    fn retry(&mut self, generation: Generation) {
        if generation == self.latest
            && matches!(self.worker_state(), WorkerState::Backoff | WorkerState::Failed)
        {
            self.start_again();
        }
    }

    fn stop_if_idle(&mut self, generation: Generation) {
        if self.serving != Some(generation) {
            return;
        }
        if self.serving().is_some_and(|worker| {
            !worker.is_idle() || worker.source.plan.holds_state || worker.source.plan.always_on
        }) {
            self.last_used = Instant::now();
        }
        match WORKER_IDLE_LIFE.saturating_sub(self.last_used.elapsed()) {
            Duration::ZERO => self.drain_worker(),
            left => self.send_after(left, SourceMessage::IdleCheck(generation)),
        }
    }

    fn on_worker_event(&mut self, generation: Generation, event: WorkerEvent) {
        let is_serving = self.serving == Some(generation);
        let Some(worker) = self.workers.get_mut(&generation) else { return };
        match event {
            WorkerEvent::Ready { pid, confinement } if is_serving => {
                worker.ready_at = Some(Instant::now());
                self.last_used = Instant::now();
                self.actor.status.worker_started(pid, confinement);
                self.send_after(WORKER_IDLE_LIFE, SourceMessage::IdleCheck(generation));
            }
            WorkerEvent::Heartbeat(Condition::Stale) if is_serving => self.drain_worker(),
            WorkerEvent::Heartbeat(condition) if is_serving => {
                self.actor.status.update(|status| status.condition = Some(condition));
            }
            WorkerEvent::SlowStart if is_serving => {
                self.actor.status.update(|status| status.is_slow_to_start = true);
            }
            WorkerEvent::SlowStart | WorkerEvent::Ready { .. } | WorkerEvent::Heartbeat(_) => {}
            WorkerEvent::Reply { id, answer } => {
                let is_stale = answer == WorkerResponse::Stale;
                // A folder's source is refused single files too, and a server words its own errors.
                if worker.source.folders().next().is_none() && !worker.source.kind.lists_tools() {
                    self.actor.status.note_permission(&answer);
                }
                worker.complete(id, answer);
                if is_stale && is_serving && !worker.is_killed() {
                    self.drain_worker();
                }
            }
        }
    }

    fn on_worker_exit(&mut self, generation: Generation, exit: WorkerExit) {
        // Dropping the worker's jobs tells their callers that it died.
        let Some(worker) = self.workers.remove(&generation) else { return };
        if self.serving.take_if(|serving| *serving == generation).is_none() {
            return;
        }
        let is_always_on = self.source().is_some_and(|source| source.plan.always_on);
        let delay = match exit {
            WorkerExit::Stopped => return self.actor.status.enter(WorkerState::Idle),
            WorkerExit::NotStarted(remedy) if !is_always_on => {
                self.actor.status.enter(WorkerState::Idle);
                return self.refuse_waiting(&remedy);
            }
            WorkerExit::NotStarted(cause) | WorkerExit::Refused(cause) => {
                self.actor.status.worker_refused(&cause);
                SLOW_RETRY
            }
            WorkerExit::Crashed(cause) => {
                let (worker_state, delay) = match self.backoff.after_crash(worker.ran_for()) {
                    Some(delay) => (WorkerState::Backoff, delay),
                    None => (WorkerState::Failed, SLOW_RETRY),
                };
                self.actor.status.worker_crashed(&cause, worker_state);
                delay
            }
        };
        match delay {
            Duration::ZERO => self.start_again(),
            delay => self.send_after(delay, SourceMessage::Retry(self.latest)),
        }
    }
}
