//! Faults stay where they strike, and leave nothing behind.

use super::{Case, Rule, is_intent};
use crate::{
    chaos::{
        history::{Call, History, NEVER, Scope},
        operations::{BROWSER, OLD_CONTENT, deadline, new_content},
    },
    support::Value,
};

pub fn check(case: &mut Case) {
    let history = case.history;
    for call in history.calls.iter().filter(|call| call.time.end != NEVER) {
        let was_cut_off = history.outages.iter().any(|outage| call.overlaps(outage));
        let is_late = call.time.end - call.time.start > deadline(call.source());
        if is_late || (call.reply.is_none() && !was_cut_off) {
            case.blame(Rule::PastDeadline, call);
        } else if !was_cut_off && had_to_work(history, call) && !worked(case, call) {
            case.blame(Rule::BystanderFailed, call);
        }
    }
    for (mark, content) in &history.files {
        if content != OLD_CONTENT && *content != new_content(mark) {
            case.report(Rule::TornFile, format!("{mark} has {} bytes", content.len()));
        }
    }
    for leftover in &history.leftovers {
        case.report(Rule::Leftover, leftover.clone());
    }
    leaks(case);
}

fn had_to_work(history: &History, call: &Call) -> bool {
    let is_withdrawn = history.withdrawals.iter().any(|one| {
        // Without its grant a call still pends, unless it came with a token.
        let may_pend = matches!(one.scope, Scope::Grant(..)) && call.token_since.is_none();
        one.scope.covers(&call.asked) && call.overlaps(&one.time) && !may_pend
    });
    history.offered.contains(&(call.asked.agent, call.asked.capability))
        && !history.touched[call.round].contains(&call.source())
        && !is_withdrawn
}

fn worked(case: &Case, call: &Call) -> bool {
    // A repeat that asked while the first call still ran finds its target changed by that call.
    let is_overtaken = call.reason() == Some("changed_since_approval")
        && case.rows_of_mark(&call.mark).into_iter().any(is_intent);
    call.succeeded()
        || call.pending_id().is_some()
        || call.was_denied()
        || is_overtaken
        || reports_earlier_outage(case.history, call)
}

/// A request outlasts its caller, so a repeat may report an outage that came between the two.
fn reports_earlier_outage(history: &History, call: &Call) -> bool {
    let fits_an_outage = match call.reason() {
        Some("outcome_unknown") => call.is_shared,
        // The browser's tabs end with the gateway.
        Some("changed_since_approval" | "changed_since_run") => call.source() == BROWSER,
        _ => false,
    };
    let follows_an_outage = |earlier: &Call| {
        let (asked, answered) = (earlier.time.start, call.time.end);
        history.outages.iter().any(|outage| asked < outage.end && outage.start < answered)
    };
    fits_an_outage && history.calls_of(&call.mark).any(follows_an_outage)
}

fn leaks(case: &mut Case) {
    let history = case.history;
    let replies = history.calls.iter().filter_map(|call| call.reply.as_ref());
    let replies: String = replies.map(Value::to_string).collect();
    let audit: String = history.audit.iter().map(Value::to_string).collect();
    for (place, text) in [("a reply", &replies), ("the audit", &audit), ("the log", &history.log)] {
        for secret in history.secrets.iter().filter(|secret| text.contains(*secret)) {
            case.report(Rule::Leak, format!("{place} holds {secret}"));
        }
    }
    if let Some((_, rest)) = replies.split_once(&history.root) {
        case.report(Rule::Leak, format!("a reply holds a host path: {}{rest:.200}", history.root));
    }
}
