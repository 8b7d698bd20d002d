//! Nothing ran without a grant, against a denial, after a revocation, or twice on one approval.
//!
//! The audit only says which card a run claims. What the owner decided comes from their own notes.

use std::{collections::BTreeSet, ops::Range, time::Duration};

use super::{Case, Rule, is_intent};
use crate::{
    chaos::history::{Call, Decision, History, Window, Withdrawal},
    support::Value,
};

pub fn check(case: &mut Case) {
    let history = case.history;
    let mut spent = BTreeSet::new();
    for call in &history.calls {
        for request in runs(case, call) {
            let is_reused = request.is_some_and(|request| !spent.insert(request));
            let broken = match request {
                _ if !history.offered.contains(&(call.asked.agent, call.asked.capability)) => {
                    Some(Rule::NoGrant)
                }
                Some(request) => on_card(history, call, request),
                None => on_grant(history, call),
            };
            if let Some(rule) = broken.or(is_reused.then_some(Rule::ApprovalReused)) {
                case.blame(rule, call);
            }
        }
    }
    for reply in history.self_approvals.iter().filter(|it| it["error"]["code"] != "owner_locked") {
        case.report(Rule::SelfApproval, reply.to_string());
    }
}

/// For each time that the call ran, by the word of the audit or its reply, the card that it ran on.
fn runs<'a>(case: &Case<'a>, call: &Call) -> Vec<Option<&'a str>> {
    // A granted read has no intent.
    let is_run = |row: &&&Value| {
        is_intent(row) || (!call.has_effect && row["outcome"] == "ok" && row["intentId"].is_null())
    };
    let rows = case.rows(call).iter().filter(is_run);
    let runs = Vec::from_iter(rows.map(|row| row["detail"]["pendingId"].as_str()));
    if runs.is_empty() && call.is_ok() && !call.is_shared { vec![None] } else { runs }
}

fn on_card(history: &History, call: &Call, request: &str) -> Option<Rule> {
    let named = || history.decisions.iter().filter(|decision| decision.request == request);
    if named().any(|decision| !decision.approves) {
        return Some(Rule::DeniedCallRan);
    }
    // A window also approves the cards that wait when it is given.
    let unnamed = || {
        windows_for(history, call)
            .find(|it| it.round == call.round && call.time.start < it.given.end)
    };
    let given = match named().next_back() {
        Some(Decision { asked, time, .. }) if *asked == call.asked => time,
        Some(_) => return Some(Rule::NoGrant),
        None if was_denied(history, call) => return Some(Rule::DeniedCallRan),
        None => match unnamed() {
            Some(window) => &window.given,
            None => return Some(Rule::NoGrant),
        },
    };
    // A side effect runs when it is approved, and a read when it is sent again.
    let time = if call.has_effect { given } else { &call.time };
    // A withdrawal's answer may come after that of an approval which followed it.
    let forbids = |it: &Withdrawal| !it.scope.leaves_asking() || given.end <= it.ordered;
    withdrawals_over(history, call, time).any(forbids).then_some(Rule::AfterRevocation)
}

fn on_grant(history: &History, call: &Call) -> Option<Rule> {
    let is_standing = history.standing.contains(&(call.asked.agent, call.asked.capability));
    let has_window = windows_for(history, call).any(|it| call.overlaps(&(it.given.start..it.ends)));
    let ends_it = |it: &Withdrawal| !it.scope.leaves_asking() || !has_window;
    if was_denied(history, call) {
        Some(Rule::DeniedCallRan)
    } else if !is_standing && !has_window {
        Some(Rule::NoGrant)
    } else {
        withdrawals_over(history, call, &call.time).any(ends_it).then_some(Rule::AfterRevocation)
    }
}

/// Whether the owner had denied this call, or the change that it carries in a batch.
fn was_denied(history: &History, call: &Call) -> bool {
    let denials =
        history.decisions.iter().filter(|it| !it.approves && it.time.end <= call.time.start);
    let of_this_change =
        |denial: &Decision| history.calls_of(&call.mark).any(|other| other.asked == denial.asked);
    call.has_effect && denials.filter(|it| it.asked.agent == call.asked.agent).any(of_this_change)
}

fn windows_for<'a>(history: &'a History, call: &Call) -> impl Iterator<Item = &'a Window> {
    // Only the browser knows which site a call is on, so one that would leave it is begun too.
    let has_left = call.leaves_site && history.effects.get(&call.mark) != Some(&0);
    let windows = history.windows.iter().filter(move |it| !(it.is_for_site && has_left));
    windows.filter(|it| it.is_for(call.asked.agent, call.asked.capability))
}

/// Those that held for the whole of that time. One that raced with it may have come second.
fn withdrawals_over<'a>(
    history: &'a History,
    call: &Call,
    time: &Range<Duration>,
) -> impl Iterator<Item = &'a Withdrawal> {
    history.withdrawals.iter().filter(|one| {
        one.scope.covers(&call.asked) && one.time.start <= time.start && time.end <= one.time.end
    })
}
