//! How a call ends without the owner's decision: by its agent, by a revocation or by the clock.

use plexus_protocol::{
    failure::{Failure, Reason},
    limits::SETTLED_LIFE,
};
use plexus_wire::{Hold, RequestState};

use super::{delivery, running, update};
use crate::{
    AuditDetail, CallRecord, CallState, Decider, Obstacle, Transaction, Via,
    decisions::identity::Caller, prelude::*,
};

/// For a caller that has disconnected: withdraws its waiting call, unless another waits for it.
pub fn abandon(tx: &mut Transaction, caller: Caller, id: &str, via: Via) -> Result<(), Refusal> {
    let call = delivery::own_call(tx, caller, id)?;
    if call.is_waiting() && tx.waiters.count_for(call) == 0 {
        withdraw(tx, call, via);
    }
    Ok(())
}

/// For a caller that is still waiting: stops a call that is under way, or withdraws a waiting one
/// unless a second caller waits for it.
pub fn cancel(tx: &mut Transaction, caller: Caller, id: &str, via: Via) -> Result<(), Refusal> {
    let call = delivery::own_call(tx, caller, id)?;
    if !call.is_waiting() {
        running::stop(tx, call, "The agent cancelled this run.");
    } else if tx.waiters.count_for(call) <= 1 {
        withdraw(tx, call, via);
    }
    Ok(())
}

fn withdraw(tx: &mut Transaction, call: &CallRecord, via: Via) {
    tx.record_request(AuditDetail::Withdrawn(Decider::Agent { via }), &[call]);
    leave_card(tx, call);
    settle_undecided(tx, call, CallState::Withdrawn);
}

/// Ends a waiting call whose target is no longer what its card shows. Returns the record as it
/// now is.
pub fn fail_as_changed(tx: &mut Transaction, call: &CallRecord) -> CallRecord {
    let message = "The target of this call has changed since you asked, so the request has ended and nothing was done. Look at it again before you make a new call.";
    leave_card(tx, call);
    running::fail_unstarted(tx, call, Failure::new(Reason::ChangedSinceApproval, message))
}

/// A call whose target is known to have changed must ask again, however its card ends.
fn settle_undecided(tx: &mut Transaction, call: &CallRecord, state: CallState) {
    let hold = (call.obstacle == Some(Obstacle::Changed)).then_some(Hold::Changed);
    update::put(tx, CallRecord { hold, ..update::settled(tx, call, state) });
}

/// The request ends only when its last call leaves the card.
fn leave_card(tx: &mut Transaction, call: &CallRecord) {
    if call.request.as_ref().is_some_and(|request| tx.ledger.calls.card(request).len() == 1) {
        update::announce_decision(tx, call, RequestState::Expired);
    }
}

/// Ends the calls of one request, which wait or are allowed.
pub fn expire(tx: &mut Transaction, calls: &[&CallRecord], cause: &str) {
    audit_expiry(tx, calls, cause);
    update::announce_decision(tx, calls[0], RequestState::Expired);
    for call in calls {
        settle_undecided(tx, call, CallState::Expired { reason: cause.to_owned() });
    }
}

pub fn audit_expiry(tx: &mut Transaction, calls: &[&CallRecord], reason: &str) {
    let was_approved = calls[0].decision.is_some().then_some(true);
    tx.record_request(AuditDetail::RequestExpired { reason, was_approved }, calls);
}

/// Applies every timeout of a call that has passed.
pub fn expire_due(tx: &mut Transaction) {
    let (calls, now) = (&tx.ledger.calls, tx.now);
    for card in calls.cards().iter().filter(|card| card[0].expires_at <= now) {
        expire(tx, card, "The owner did not decide in time.");
    }
    for call in calls.all().filter(|call| call.expires_at <= now) {
        match call.state {
            CallState::Waiting | CallState::Running => {}
            CallState::Approved => running::stop(tx, call, "The approval ran out."),
            CallState::Allowed if call.grant().is_some() => {
                audit_expiry(tx, &[call], "The agent did not make the call that it asked for.");
                update::settle(tx, call, CallState::Spent)
            }
            CallState::Allowed => expire(tx, &[call], "The approval was not used in time."),
            _ if now < call.changed_at + SETTLED_LIFE => delivery::withhold(tx, call),
            _ => update::delete(tx, call),
        }
    }
}
