//! The gateway remembers what the owner decided, through any crash, and makes up no decision.

use std::time::Duration;

use super::{Case, Rule};
use crate::chaos::history::{Call, Decision, History};

pub fn check(case: &mut Case) {
    let history = case.history;
    for call in &history.calls {
        match call.reason() {
            Some("denied") if !may_be_denied(history, call) => {
                case.blame(Rule::DenialNeverGiven, call);
            }
            Some("approval_required") if is_new(history, call) && is_granted(history, call) => {
                case.blame(Rule::GrantLost, call);
            }
            _ => {}
        }
    }
}

fn may_be_denied(history: &History, call: &Call) -> bool {
    let denies = |it: &Decision| !it.approves && it.asked == call.asked;
    history.decisions.iter().any(|it| denies(it) && it.time.start < call.time.end)
}

/// A repeat may have to ask despite a grant. Reads repeat each other's inputs.
fn is_new(history: &History, call: &Call) -> bool {
    let is_later = |other: &Call| other.tag == call.tag || call.time.end <= other.time.start;
    call.has_effect && history.calls_of(&call.mark).all(is_later)
}

fn is_granted(history: &History, call: &Call) -> bool {
    let (agent, capability) = (call.asked.agent, call.asked.capability);
    let is_kept_since = |since: Duration| {
        let mut withdrawals = history.withdrawals.iter().filter(|it| it.scope.covers(&call.asked));
        !withdrawals.any(|it| it.ordered < call.time.end && since < it.restored)
    };
    let mut windows = history.windows.iter().filter(|it| it.is_for(agent, capability));
    // The owner gives a standing grant back after each withdrawal, but not a window.
    history.standing.contains(&(agent, capability)) && is_kept_since(call.time.start)
        || windows.any(|it| {
            let is_inside = it.given.end <= call.time.start && call.time.end < it.holds_until;
            is_inside && is_kept_since(it.given.start)
        })
}
