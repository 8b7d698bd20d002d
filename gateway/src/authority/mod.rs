//! The authority actor: it owns who may do what, and decides one question at a time.
//!
//! Policy lives in the submodules, as functions that read a [`Ledger`] and a clock value and note
//! their effects on a [`Turn`]. The actor makes those effects durable, and only then applies them.

pub mod admit;
pub mod agents;
pub mod approvals;
pub mod ask;
pub mod calls;
pub mod cards;
pub mod constraint;
mod cover;
mod keyring;
pub mod ledger;
pub mod pause;
pub mod records;
pub mod sessions;
pub mod sources;
#[cfg(test)]
mod tests;
pub mod tokens;
mod turn;
pub mod views;
pub mod window;
pub mod withdraw;

use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::watch;

use self::turn::Effects;
pub use self::{ledger::Ledger, turn::Turn};
use crate::{
    audit::{Audit, Commit, NotRecorded},
    calls::Watchers,
    catalog::Catalog,
    clock::{Reading, Time, Watch},
    notice::Notices,
    refusal::Refusal,
    supervision::Slot,
};

#[derive(Clone, Default)]
pub struct Authority {
    pub slot: Slot<Question>,
}

/// Runs against the ledger, and returns what to do once its effects are recorded, or are not.
pub struct Question(Box<dyn FnOnce(&mut Turn) -> Answer + Send>);
type Answer = Box<dyn FnOnce(Result<(), Refusal>) + Send>;

impl Authority {
    /// A policy that refuses has no effects. One whose caller has gone still takes effect.
    pub async fn decide<T: Send + 'static>(
        &self,
        policy: impl FnOnce(&mut Turn) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let answer = self.slot.ask(|reply| {
            Question(Box::new(move |turn| {
                let decision = policy(turn).inspect_err(|_| turn.discard());
                Box::new(move |recorded| drop(reply.send(recorded.and(decision))))
            }))
        });
        let restarting = || Refusal::unavailable("The gateway is restarting. Try again shortly.");
        answer.await.unwrap_or_else(|| Err(restarting()))
    }

    pub async fn read<T: Send + 'static>(
        &self,
        view: impl FnOnce(&Ledger, Time) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        self.decide(|turn| Ok(view(turn.ledger, turn.now))).await
    }
}

pub struct AuthorityActor {
    pub audit: Audit,
    pub notices: Notices,
    /// Published from here, so that a source's settings and its grants change at one instant.
    pub catalog: watch::Sender<Arc<Catalog>>,
    pub paused: watch::Sender<bool>,
    pub watchers: Watchers,
}

pub struct State {
    ledger: Ledger,
    clock: Watch,
}

impl Actor for AuthorityActor {
    type Msg = Question;
    type State = State;
    type Arguments = Ledger;

    async fn pre_start(
        &self,
        _: ActorRef<Question>,
        ledger: Ledger,
    ) -> Result<State, ActorProcessingErr> {
        self.paused.send_replace(ledger.paused);
        // An actor before this one may have died between a commit and its news.
        self.watchers.wake_all();
        Ok(State { ledger, clock: Watch::start() })
    }

    async fn handle(
        &self,
        _: ActorRef<Question>,
        question: Question,
        State { ledger, clock }: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        let Reading { now, reached } = clock.read();
        // What has expired is deleted before anyone can see it, so a clock set back revives nothing.
        if ledger.next_expiry() <= reached {
            let mut turn = Turn::new(ledger, reached);
            withdraw::expired(&mut turn);
            let _ = self.enact(turn.into_effects(), ledger).await;
            ledger.recompute_next_expiry();
        }
        let mut turn = Turn::new(ledger, now);
        let answer = (question.0)(&mut turn);
        answer(self.enact(turn.into_effects(), ledger).await);
        Ok(())
    }
}

impl AuthorityActor {
    async fn enact(&self, effects: Effects, ledger: &mut Ledger) -> Result<(), Refusal> {
        let Effects { changes, events, notices, revokes } = effects;
        let rows: Vec<_> = changes.iter().filter_map(ledger::Change::row).collect();
        let recorded = if rows.is_empty() && events.is_empty() {
            Ok(())
        } else {
            self.audit.commit(Commit { rows, events, revokes }).await
        };
        if !revokes {
            recorded?;
        }
        for change in changes {
            let touched = match &change {
                ledger::Change::PutCall(call) => Some(call.as_ref()),
                ledger::Change::DeleteCall(id) => ledger.calls.get(id),
                _ => None,
            };
            // Watchers ask this actor, so they see the change although they are woken before it.
            touched.inspect(|call| self.watchers.wake(call));
            ledger.apply(change);
        }
        if *self.paused.borrow() != ledger.paused {
            self.paused.send_replace(ledger.paused);
        }
        if !Arc::ptr_eq(&self.catalog.borrow(), &ledger.catalog) {
            self.catalog.send_replace(ledger.catalog.clone());
        }
        notices.into_iter().for_each(|notice| self.notices.send(notice));
        recorded.map_err(|NotRecorded| {
            Refusal::unavailable(
                "This is in force, but cannot be saved yet. Free some disk space before the gateway restarts.",
            )
        })
    }
}
