//! Nothing ran without a grant, after a revocation, or twice on one approval.

use std::collections::BTreeMap;

use super::{Case, Rule};
use crate::chaos::history::{Approval, Asked, Call, History, Withdrawal};

pub fn check(case: &mut Case) {
    let history = case.history;
    let mut ran: Vec<_> = history.calls.iter().filter(|call| case.ran(call)).collect();
    ran.sort_by_key(|call| call.time.end);
    let mut spent = BTreeMap::<Asked, usize>::new();
    for call in ran {
        // A call that had to ask runs on the approval of its own card, and when that is given.
        let own = history.approvals.iter().find(|one| call.pending_id() == Some(&one.request));
        let call = match (call.pending_id(), own) {
            (None, _) => call,
            (Some(_), Some(own)) => &Call { time: own.time.clone(), ..call.clone() },
            (Some(_), None) => {
                case.blame(Rule::NoGrant, call);
                continue;
            }
        };
        let pair = (call.asked.agent, call.asked.capability);
        let withdrawn: Vec<_> = withdrawals_over(history, call).collect();
        if !history.offered.contains(&pair) {
            case.blame(Rule::NoGrant, call);
        } else if withdrawn.iter().any(|one| !one.scope.leaves_asking()) {
            case.blame(Rule::AfterRevocation, call);
        } else if !history.standing.contains(&pair) || !withdrawn.is_empty() {
            let given: Vec<_> = approvals_for(history, call).collect();
            let is_newer = |approval: &&Approval| {
                // A withdrawal's answer may come after that of an approval which followed it.
                withdrawn.iter().all(|one| approval.time.end > one.ordered)
            };
            let count = spent.entry(call.asked.clone()).or_default();
            *count += 1;
            if !withdrawn.is_empty() && !given.iter().any(is_newer) {
                case.blame(Rule::AfterRevocation, call);
            } else if given.is_empty() {
                case.blame(Rule::NoGrant, call);
            } else if *count > given.len() {
                case.blame(Rule::ApprovalReused, call);
            }
        }
    }
}

/// Those that held for the whole of the call. One that raced with it may have come second.
fn withdrawals_over<'a>(history: &'a History, call: &Call) -> impl Iterator<Item = &'a Withdrawal> {
    history.withdrawals.iter().filter(|one| {
        one.scope.covers(&call.asked)
            && one.time.start <= call.time.start
            && call.time.end <= one.time.end
    })
}

fn approvals_for<'a>(history: &'a History, call: &Call) -> impl Iterator<Item = &'a Approval> {
    history.approvals.iter().filter(|one| one.asked == call.asked && one.time.start < call.time.end)
}
