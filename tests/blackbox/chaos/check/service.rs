//! Faults stay where they strike, and leave nothing behind.

use std::{ops::Range, time::Duration};

use super::{Case, Rule, is_intent};
use crate::chaos::{
    history::{Call, History, NEVER, Scope},
    operations::{BROWSER, DESK, DESK_READ, EDITOR, deadline},
};

pub fn check(case: &mut Case) {
    let history = case.history;
    for call in history.calls.iter().filter(|call| call.time.end != NEVER) {
        let was_cut_off = history.outages.iter().any(|outage| call.overlaps(outage));
        let is_late = call.time.end - call.time.start > deadline(call.source()) && !call.stays;
        if is_late || (call.reply.is_none() && !was_cut_off) {
            case.blame(Rule::PastDeadline, call);
        } else if !was_cut_off && had_to_work(history, call) && !worked(case, call) {
            case.blame(Rule::BystanderFailed, call);
        }
    }
    for leftover in &history.leftovers {
        case.report(Rule::Leftover, leftover.clone());
    }
}

fn had_to_work(history: &History, call: &Call) -> bool {
    let is_withdrawn = history.withdrawals.iter().any(|one| {
        // Without its grant a call still pends, unless it came with a token.
        let may_pend = matches!(one.scope, Scope::Grant(..)) && call.token_since.is_none();
        one.scope.covers(&call.asked) && call.overlaps(&(one.ordered..one.restored)) && !may_pend
    });
    history.offered.contains(&(call.asked.agent, call.asked.capability))
        && !history.touched[call.round].contains(&call.source())
        && !is_withdrawn
}

fn worked(case: &Case, call: &Call) -> bool {
    let (history, source) = (case.history, call.source());
    let has_run = || case.rows_of_mark(&call.mark).into_iter().any(is_intent);
    let is_expected = match call.reason().unwrap_or_default() {
        // `memory` judges the first two.
        "approval_required" | "denied" | "still_running" => true,
        // The person edits these notes.
        "changed_since_approval" | "changed_since_read" | "changed_since_run"
            if [EDITOR, DESK].contains(&source) =>
        {
            true
        }
        "io" => call.reply.iter().any(|it| it.to_string().contains("changed by something else")),
        // A repeat finds its target changed by the first call, or by the undo of that.
        "changed_since_approval" | "already_exists" => has_run(),
        "changed_since_run" => history.undos.iter().any(|undo| undo.mark == call.mark),
        // A standing grant ends the requests that wait, so that their repeats can run on it.
        "expired" => history.windows.iter().any(|window| {
            window.is_for(call.asked.agent, call.asked.capability) && call.overlaps(&window.given)
        }),
        "not_found" => call.asked.capability == DESK_READ,
        _ => false,
    };
    call.succeeded() || is_expected || reports_earlier_interruption(history, call)
}

/// A request outlasts its caller, so a repeat may report what came between the two.
fn reports_earlier_interruption(history: &History, call: &Call) -> bool {
    let is_cause = |earlier: &Call| match call.reason() {
        // The browser's tabs end too, and any later step needs them.
        _ if call.source() == BROWSER => {
            (earlier.round, earlier.asked.agent) == (call.round, call.asked.agent)
        }
        Some("outcome_unknown" | "cancelled" | "unavailable") => earlier.mark == call.mark,
        _ => false,
    };
    let came_between = |earlier: &Call, time: &Range<Duration>| {
        earlier.time.start < time.end && time.start < call.time.end
    };
    let mut earlier = history.calls.iter().filter(|earlier| is_cause(earlier));
    earlier.any(|earlier| history.interruptions().any(|time| came_between(earlier, &time)))
}
