//! The authority actor. It owns the ledger, and has the policy decide one operation at a time. An
//! operation's effects are committed first, and only then applied and announced.
//!
//! Only the actor changes the ledger. A caller may decide on it in place if that has no effects, so
//! that a granted read does not wait for another call's commit.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use plexus_policy::{
    CallRecord, Catalog, Change, Effects, LEAST_CLOCK_ROLLBACK, Ledger, Roster, Table,
    operations::{self as op, AnyOperation, AnyOutput, Operation},
};
use plexus_wire::{Refusal, Time};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::{oneshot, watch};

use crate::{
    actor_slot::ActorSlot,
    audit::{Audit, Commit},
    calls::Watchers,
    clock::{ClockMonitor, ClockReading},
    home::Home,
    input_budget::{InputBudget, InputReservation},
    notice::Notices,
    random::OsRandom,
    services::internal_fault,
    store::{self, StoreError},
};

#[derive(Clone, Default)]
pub struct Authority {
    pub slot: ActorSlot<AuthorityMessage>,
    /// That of the running actor, which alone keeps it alive.
    state: Arc<Mutex<Weak<Mutex<AuthorityState>>>>,
    pub watchers: Watchers,
}

pub struct AuthorityMessage(AnyOperation, oneshot::Sender<Result<AnyOutput, Refusal>>);

impl Authority {
    /// The operation takes effect even if this future is dropped meanwhile.
    pub async fn run<O: Operation>(&self, operation: O) -> Result<O::Output, Refusal> {
        O::output(self.send(operation.into()).await?).ok_or_else(internal_fault)
    }

    /// As [`Self::run`], for an operation that seldom has effects. Without any, it is decided on the
    /// ledger as last committed, ahead of the operations that wait. None of those has been answered.
    pub async fn run_at_once<O: Operation>(
        &self,
        operation: impl Fn() -> O,
    ) -> Result<O::Output, Refusal> {
        match self.decide_in_place(operation().into()) {
            Some(output) => O::output(output?).ok_or_else(internal_fault),
            None => Box::pin(self.run(operation())).await,
        }
    }

    /// `None` if it takes the actor.
    fn decide_in_place(&self, operation: AnyOperation) -> Option<Result<AnyOutput, Refusal>> {
        let state = self.state.lock().upgrade()?;
        let mut state = state.lock();
        let mut clock = state.clock.clone();
        let ClockReading { now, reached } = clock.read();
        let has_expired = state.ledger.next_expiry() <= reached;
        if state.is_changing || has_expired || reached.since(now) >= LEAST_CLOCK_ROLLBACK {
            return None;
        }
        state.clock = clock;
        match op::decide(operation, &state.ledger, now, &OsRandom, &self.watchers) {
            Ok((output, effects)) => effects.is_empty().then_some(Ok(output)),
            Err(refusal) => Some(Err(refusal)),
        }
    }

    async fn send(&self, operation: AnyOperation) -> Result<AnyOutput, Refusal> {
        let restarting = || Refusal::unavailable("The gateway is restarting. Try again shortly.");
        let answer = self.slot.ask(|reply| AuthorityMessage(operation, reply));
        answer.await.unwrap_or_else(|| Err(restarting()))
    }
}

pub fn load_ledger(home: &Home) -> Result<Ledger, StoreError> {
    let mut ledger = Ledger::default();
    store::read_records(home, &Table::LOADED, |table, record| {
        Change::from_record(table, record).map(|change| ledger.apply(change))
    })?;
    Ok(ledger)
}

#[derive(Clone)]
pub struct AuthorityActor {
    pub authority: Authority,
    pub audit: Audit,
    pub notices: Notices,
    /// Published from here, so that a source's settings and its grants change at one instant.
    pub catalog: watch::Sender<Arc<Catalog>>,
    pub paused: watch::Sender<bool>,
    pub roster: watch::Sender<Arc<Roster>>,
    pub inputs: InputBudget,
}

pub struct AuthorityState {
    ledger: Ledger,
    clock: ClockMonitor,
    /// A revocation is being committed, or changes are being applied. Every decision waits for that.
    is_changing: bool,
    /// What the input on each card takes of the budget, by the id of its call.
    reservations: HashMap<String, InputReservation>,
}

impl Actor for AuthorityActor {
    type Msg = AuthorityMessage;
    type State = Arc<Mutex<AuthorityState>>;
    type Arguments = (Ledger, ClockMonitor);

    async fn pre_start(
        &self,
        _: ActorRef<AuthorityMessage>,
        (ledger, clock): (Ledger, ClockMonitor),
    ) -> Result<Self::State, ActorProcessingErr> {
        self.paused.send_replace(ledger.paused);
        // The previous actor may have died between a commit and waking its watchers.
        self.authority.watchers.wake_all();
        self.roster.send_replace(Roster::of(&ledger).into());
        let mut reservations = HashMap::new();
        ledger.calls.all().for_each(|call| self.reserve_input(call, &mut reservations));
        let state = AuthorityState { ledger, clock, is_changing: false, reservations };
        let state = Arc::new(Mutex::new(state));
        *self.authority.state.lock() = Arc::downgrade(&state);
        Ok(state)
    }

    async fn handle(
        &self,
        _: ActorRef<AuthorityMessage>,
        AuthorityMessage(operation, reply): AuthorityMessage,
        state: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let ClockReading { now, reached } = state.lock().clock.read();
        // What has expired is deleted before anyone can see it, so a clock set back revives nothing.
        if state.lock().ledger.next_expiry() <= reached {
            let _ = Box::pin(self.transact(op::Expire {}.into(), reached, state)).await;
            state.lock().ledger.recompute_next_expiry();
        }
        if reached.since(now) >= LEAST_CLOCK_ROLLBACK {
            let rollback = op::FollowClockRollback { span: reached.since(now) };
            let _ = Box::pin(self.transact(rollback.into(), now, state)).await;
            state.lock().ledger.recompute_next_expiry();
        }
        let _ = reply.send(self.transact(operation, now, state).await);
        Ok(())
    }
}

impl AuthorityActor {
    async fn transact(
        &self,
        operation: AnyOperation,
        now: Time,
        state: &Mutex<AuthorityState>,
    ) -> Result<AnyOutput, Refusal> {
        let watchers = &self.authority.watchers;
        let (output, effects) =
            op::decide(operation, &state.lock().ledger, now, &OsRandom, watchers)?;
        let Effects { changes, events, notices, revokes } = effects;
        state.lock().is_changing = revokes;
        #[cfg(test)]
        crate::start::tests::panic_if_marked(&changes);
        let rows: Vec<_> = changes.iter().filter_map(Change::row).collect();
        let committed = if rows.is_empty() && events.is_empty() {
            Ok(())
        } else {
            self.audit.commit(Commit { rows, events, revokes }).await
        };
        if !revokes {
            committed?;
        }
        self.apply(changes, &mut state.lock());
        notices.into_iter().for_each(|(audience, notice)| self.notices.send(audience, notice));
        committed.map(|()| output).map_err(|_| {
            Refusal::unavailable(
                "This is in force, but cannot be saved yet. Free some disk space before the gateway restarts.",
            )
        })
    }

    fn apply(&self, changes: Vec<Change>, state: &mut AuthorityState) {
        let AuthorityState { ledger, is_changing, reservations, .. } = state;
        *is_changing = true;
        let mut roster_changed = false;
        for change in changes {
            // Watchers ask this actor, so they see the change although they are woken before it.
            match &change {
                Change::PutCall(call) => {
                    self.authority.watchers.wake(call);
                    self.reserve_input(call, reservations);
                }
                Change::DeleteCall(id) => {
                    ledger.calls.get(id).inspect(|call| self.authority.watchers.wake(call));
                    reservations.remove(id);
                }
                Change::PutAgent(_)
                | Change::DeleteAgent(_)
                | Change::PutExclusion(_)
                | Change::DeleteExclusion(_) => roster_changed = true,
                _ => {}
            }
            ledger.apply(change);
        }
        if roster_changed {
            self.roster.send_replace(Roster::of(ledger).into());
        }
        if *self.paused.borrow() != ledger.paused {
            self.paused.send_replace(ledger.paused);
        }
        if !Arc::ptr_eq(&self.catalog.borrow(), &ledger.catalog) {
            self.catalog.send_replace(ledger.catalog.clone());
        }
        *is_changing = false;
    }

    fn reserve_input(
        &self,
        call: &CallRecord,
        reservations: &mut HashMap<String, InputReservation>,
    ) {
        match &call.card {
            Some(card) => {
                let reservation = self.inputs.force_reserve(&call.agent, card.input.get().len());
                reservations.insert(call.id.clone(), reservation)
            }
            None => reservations.remove(&call.id),
        };
    }
}
