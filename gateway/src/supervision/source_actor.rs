//! The actor of one source. It starts the worker on demand, feeds it, and replaces it when it dies.

use std::{collections::BTreeMap, mem, sync::Arc, time::Duration};

use plexus_protocol::{
    call::Condition,
    frame::Answer,
    limits::{CANCEL_GRACE, WORKER_IDLE_LIFE},
};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::{
    sync::{oneshot, watch},
    time::Instant,
};

use super::{
    backoff::{Backoff, Retry, SLOW_RETRY},
    health::{Phase, StatusBoard},
    link::{self, End, Report},
    probe::Prober,
    process::Launch,
    worker::{Job, Lost, Worker},
};
use crate::{
    authority::{pause::PAUSED, roster::Roster},
    catalog::{Catalog, Source},
};

/// Counts a source's workers, so that a late message from one is never taken for its successor's.
type Generation = u64;

type Waker = oneshot::Sender<Result<(), String>>;

pub enum Message {
    Job(Job),
    /// Answers once a worker serves, or with the reason why none will.
    Wake(Waker),
    /// Nobody waits for this job any longer.
    Cancel(u64),
    /// The catalog has changed.
    Refresh(oneshot::Sender<()>),
    Restart(oneshot::Sender<()>),
    /// The gateway was paused or resumed. A pause is answered once the workers are gone.
    FollowPause(oneshot::Sender<()>),
    FollowRoster,
    /// Ends every worker, and answers once they are gone.
    Close(oneshot::Sender<()>),
    Worker(Generation, Report),
    Overdue(Generation, u64),
    /// The pause after this worker's crash is over.
    Retry(Generation),
    IdleCheck(Generation),
}

#[derive(Clone)]
pub struct SourceActor {
    pub id: String,
    pub catalog: watch::Receiver<Arc<Catalog>>,
    pub paused: watch::Receiver<bool>,
    pub roster: watch::Receiver<Arc<Roster>>,
    pub launch: Arc<Launch>,
    pub prober: Prober,
    pub board: StatusBoard,
}

pub struct State {
    actor: SourceActor,
    myself: ActorRef<Message>,
    /// The serving worker, and those that are on their way out.
    workers: BTreeMap<Generation, Worker>,
    serving: Option<Generation>,
    latest: Generation,
    /// Jobs for which no worker is ready yet.
    waiting: Vec<Job>,
    wakers: Vec<Waker>,
    backoff: Backoff,
    last_used: Instant,
    closing: bool,
    /// Those who wait for the workers to be gone.
    on_stopped: Vec<oneshot::Sender<()>>,
}

impl Actor for SourceActor {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<State, ActorProcessingErr> {
        let (mut roster, listener) = (self.roster.clone(), myself.clone());
        tokio::spawn(async move {
            while roster.changed().await.is_ok()
                && listener.send_message(Message::FollowRoster).is_ok()
            {}
        });
        let mut state = State {
            actor: self.clone(),
            myself,
            workers: BTreeMap::new(),
            serving: None,
            latest: 0,
            waiting: Vec::new(),
            wakers: Vec::new(),
            backoff: Backoff::default(),
            last_used: Instant::now(),
            closing: false,
            on_stopped: Vec::new(),
        };
        self.board.enter(Phase::Idle);
        state.dispatch();
        Ok(state)
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            Message::Job(job) => state.waiting.push(job),
            Message::Wake(waker) => state.wakers.push(waker),
            Message::Cancel(id) => state.cancel(id),
            Message::Refresh(done) => {
                state.forgive();
                state.follow_catalog();
                let _ = done.send(());
            }
            Message::Restart(done) => {
                state.restart();
                let _ = done.send(());
            }
            Message::FollowPause(done) => state.on_stopped.push(done),
            Message::FollowRoster => {}
            Message::Close(done) => {
                state.closing = true;
                state.on_stopped.push(done);
            }
            Message::Worker(generation, report) => state.hear(generation, report),
            Message::Overdue(generation, id) => state.overdue(generation, id),
            Message::Retry(generation) => state.retry(generation),
            Message::IdleCheck(generation) => state.leave_if_idle(generation),
        }
        state.dispatch();
        Ok(())
    }
}

impl State {
    fn phase(&self) -> Phase {
        self.actor.board.phase()
    }

    /// The source as it is configured now, if it may run.
    fn source(&self) -> Option<Arc<Source>> {
        self.enabled_source().filter(|_| !*self.actor.paused.borrow())
    }

    fn enabled_source(&self) -> Option<Arc<Source>> {
        let catalog = self.actor.catalog.borrow();
        catalog.source(&self.actor.id).filter(|s| s.declared.enabled && !self.closing).cloned()
    }

    fn serving(&mut self) -> Option<&mut Worker> {
        self.workers.get_mut(&self.serving?)
    }

    fn later(&self, delay: Duration, message: Message) {
        // The timer runs on by itself, and sends nothing to an actor that has stopped.
        drop(self.myself.send_after(delay, || message));
    }

    /// Stops using a worker that was set up for other settings than today's.
    fn follow_catalog(&mut self) -> Option<Arc<Source>> {
        let source = self.source();
        match &source {
            None => {
                let off = self.enabled_source().map_or(Phase::Disabled, |_| Phase::Paused);
                if self.phase() != off {
                    self.dismiss_all();
                    self.actor.board.enter(off);
                }
            }
            Some(_) if matches!(self.phase(), Phase::Disabled | Phase::Paused) => {
                self.actor.board.enter(Phase::Idle);
            }
            Some(now) => match self.serving().filter(|worker| !Arc::ptr_eq(&worker.source, now)) {
                Some(worker)
                    if worker.source.terms == now.terms
                        && worker.source.plan.fits_same_worker(&now.plan) =>
                {
                    worker.follow(now);
                }
                Some(_) => self.retire(),
                None => {}
            },
        }
        source
    }

    fn dispatch(&mut self) {
        let source = self.follow_catalog();
        for worker in self.workers.values_mut().filter(|worker| worker.source.plan.holds_state) {
            worker.keep_agents(self.actor.roster.borrow().users_of(&self.actor.id));
        }
        if self.workers.is_empty() || source.is_some() {
            self.on_stopped.drain(..).for_each(|done| _ = done.send(()));
        }
        if self.waiting.is_empty() && self.wakers.is_empty() {
            // Its predecessor must be gone first: it may hold what the new one listens on.
            let is_due = self.phase() == Phase::Idle && self.workers.is_empty();
            if let Some(source) = source.filter(|source| is_due && source.plan.always_on) {
                self.start(source);
            }
            return;
        }
        let Some(source) = source else {
            return self.refuse_waiting(match self.phase() {
                Phase::Paused => PAUSED,
                _ => "The source has been disabled or removed, or the gateway is stopping.",
            });
        };
        match self.phase() {
            Phase::Idle => self.start(source),
            Phase::Failed => self.refuse_waiting(&self.actor.board.trouble()),
            Phase::Running => self.feed(),
            Phase::Starting | Phase::Backoff | Phase::Disabled | Phase::Paused => {}
        }
    }

    fn feed(&mut self) {
        self.last_used = Instant::now();
        let serving = self.serving.and_then(|generation| self.workers.get_mut(&generation));
        let Some(worker) = serving.filter(|worker| !worker.is_doomed()) else { return };
        self.wakers.drain(..).for_each(|waker| drop(waker.send(Ok(()))));
        for job in self.waiting.drain(..).filter(|job| !job.done.is_closed()) {
            if job.terms == worker.source.terms {
                worker.begin(job);
            } else {
                let cause = "The owner changed this source before the call began. Send it again.";
                let _ = job.done.send(Err(Lost::Unavailable(cause.into())));
            }
        }
    }

    fn refuse_waiting(&mut self, cause: &str) {
        self.wakers.drain(..).for_each(|waker| drop(waker.send(Err(cause.to_owned()))));
        for job in mem::take(&mut self.waiting) {
            let _ = job.done.send(Err(Lost::Unavailable(cause.to_owned())));
        }
    }

    fn start(&mut self, source: Arc<Source>) {
        self.latest += 1;
        let (generation, actor, myself) = (self.latest, self.actor.clone(), self.myself.clone());
        let (worker, orders) = Worker::new(source.clone());
        self.workers.insert(generation, worker);
        self.serving = Some(generation);
        self.actor.board.enter(Phase::Starting);
        tokio::spawn(async move {
            let report = |report| drop(myself.send_message(Message::Worker(generation, report)));
            let end = link::run(&actor.launch, (&source, &actor.prober), orders, &report).await;
            report(Report::Ended(end));
        });
    }

    fn start_again(&mut self) {
        if let Some(source) = self.source() {
            self.actor.board.count_restart();
            self.start(source);
        }
    }

    /// Lets the serving worker finish its jobs and leave. The next job starts another.
    fn retire(&mut self) {
        if let Some(worker) = self.serving() {
            worker.retire();
        }
        self.serving = None;
        self.actor.board.enter(Phase::Idle);
    }

    fn dismiss_all(&mut self) {
        self.retire();
        let held: Vec<_> = self.workers.values().flat_map(Worker::job_ids).collect();
        held.into_iter().for_each(|id| self.cancel(id));
    }

    fn restart(&mut self) {
        self.dismiss_all();
        self.backoff = Backoff::default();
        self.start_again();
    }

    /// New settings may be the cure, so they get a try at once.
    fn forgive(&mut self) {
        if self.phase() == Phase::Failed {
            self.backoff = Backoff::default();
            self.actor.board.enter(Phase::Idle);
        }
    }

    fn cancel(&mut self, id: u64) {
        self.waiting.retain(|job| job.id != id);
        if let Some((&generation, worker)) =
            self.workers.iter().find(|(_, worker)| worker.holds(id))
        {
            worker.cancel(id);
            self.later(CANCEL_GRACE, Message::Overdue(generation, id));
        }
    }

    fn overdue(&mut self, generation: Generation, id: u64) {
        if let Some(worker) = self.workers.get_mut(&generation).filter(|worker| worker.holds(id)) {
            worker.kill("a call outlived its cancellation");
        }
    }

    fn retry(&mut self, generation: Generation) {
        if generation == self.latest && matches!(self.phase(), Phase::Backoff | Phase::Failed) {
            self.start_again();
        }
    }

    fn leave_if_idle(&mut self, generation: Generation) {
        if self.serving != Some(generation) {
            return;
        }
        if self.serving().is_some_and(|worker| {
            !worker.is_idle() || worker.source.plan.holds_state || worker.source.plan.always_on
        }) {
            self.last_used = Instant::now();
        }
        match WORKER_IDLE_LIFE.saturating_sub(self.last_used.elapsed()) {
            Duration::ZERO => self.retire(),
            left => self.later(left, Message::IdleCheck(generation)),
        }
    }

    fn hear(&mut self, generation: Generation, report: Report) {
        let is_serving = self.serving == Some(generation);
        let Some(worker) = self.workers.get_mut(&generation) else { return };
        match report {
            Report::Ready { pid, confinement } if is_serving => {
                worker.ready_at = Some(Instant::now());
                self.last_used = Instant::now();
                self.actor.board.running(pid, confinement);
                self.later(WORKER_IDLE_LIFE, Message::IdleCheck(generation));
            }
            Report::Condition(Condition::Stale) if is_serving => self.retire(),
            Report::Condition(condition) if is_serving => self.actor.board.heard(condition),
            Report::Ready { .. } | Report::Condition(_) => {}
            Report::Reply { id, answer } => {
                let is_stale = answer == Answer::Stale;
                worker.settle(id, answer);
                if is_stale && is_serving && !worker.is_doomed() {
                    self.retire();
                }
            }
            Report::Ended(end) => {
                let ran_for = worker.ran_for();
                // Dropping its jobs tells their callers that the worker died.
                self.workers.remove(&generation);
                if is_serving {
                    self.serving = None;
                    self.replace(end, ran_for);
                }
            }
        }
    }

    fn replace(&mut self, end: End, ran_for: Duration) {
        let board = self.actor.board.clone();
        let retry = Message::Retry(self.latest);
        match end {
            End::Stopped => board.enter(Phase::Idle),
            End::Unmet(cure) if self.source().is_some_and(|source| source.plan.always_on) => {
                board.refused(&cure);
                self.later(SLOW_RETRY, retry);
            }
            End::Unmet(cure) => {
                board.enter(Phase::Idle);
                self.refuse_waiting(&cure);
            }
            End::Refused(cause) => {
                board.refused(&cause);
                self.later(SLOW_RETRY, retry);
            }
            End::Crashed(cause) => match self.backoff.after_crash(ran_for) {
                Retry::Now => {
                    board.crashed(&cause, Phase::Backoff);
                    self.start_again();
                }
                Retry::After(delay) => {
                    board.crashed(&cause, Phase::Backoff);
                    self.later(delay, retry);
                }
                Retry::CrashLoop => {
                    board.crashed(&cause, Phase::Failed);
                    self.later(SLOW_RETRY, retry);
                }
            },
        }
    }
}
