//! The audit holds all that happened, and agrees with the replies and the real side effects.

use std::collections::{BTreeSet, HashMap};

use super::{Case, Rule, is_intent};
use crate::{
    chaos::{
        doors::{Door, UNKNOWN_TOOL},
        history::{Call, History, Undo},
        operations::DESK_WRITE,
    },
    support::{Value, WRITE},
};

pub fn check(case: &mut Case) {
    replies(case);
    effects(case);
    requests(case);
    stored_answers(case);
    let history = case.history;
    for intent in open_intents(&history.audit) {
        case.report(Rule::IntentWithoutOneOutcome, intent.to_string());
    }
    let is_whole = history.audit.iter().zip(1..).all(|(row, seq)| row["seq"] == seq);
    if history.chain["ok"] != true || !is_whole {
        case.report(Rule::BrokenChain, history.chain.to_string());
    }
}

/// The intents that do not have exactly one outcome.
pub fn open_intents(audit: &[Value]) -> Vec<&Value> {
    let mut outcomes = HashMap::<_, usize>::new();
    for row in audit.iter().filter(|row| row["type"] == "invoke") {
        *outcomes.entry(row["intentId"].as_str()).or_default() += 1;
    }
    let is_open = |row: &&Value| is_intent(row) && outcomes.get(&row["id"].as_str()) != Some(&1);
    audit.iter().filter(is_open).collect()
}

/// Each reply names a row, which tells the same story.
fn replies(case: &mut Case) {
    let history = case.history;
    let rows: HashMap<_, _> = history.audit.iter().map(|row| (row["id"].as_str(), row)).collect();
    for call in &history.calls {
        // A flood of strangers is not audited, and a revoked agent is one.
        if call.reply.is_none() || matches!(call.reason(), Some("session_expired" | "not_enrolled"))
        {
            continue;
        }
        let own =
            if call.is_shared { case.rows_of_mark(&call.mark) } else { case.rows(call).to_vec() };
        let agrees = match call.audit_id() {
            Some(id) => rows.get(&Some(id)).is_some_and(|row| match call.is_ok() {
                true => row["outcome"] == "ok" && own.contains(row),
                false => row["outcome"] != "ok",
            }),
            None => is_audited_without_id(case, call),
        };
        // A run's end is stored after its row, and a kill can come between the two.
        let is_unsure = call.reason() == Some("outcome_unknown");
        let was_cut_short = is_unsure && own.iter().any(|row| !is_intent(row));
        if !agrees && !was_cut_short {
            case.blame(Rule::NotAudited, call);
        }
        let row = call.audit_id().and_then(|id| rows.get(&Some(id)));
        if call.has_effect && !is_unsure && row.is_some_and(|row| row["outcome"] == "unknown") {
            case.blame(Rule::UntrueOutcome, call);
        }
    }
}

/// These replies have no place for a row's id.
fn is_audited_without_id(case: &Case, call: &Call) -> bool {
    let is_its_refusal = |row: &Value| {
        (&row["agentId"], &row["outcome"]) == (&call.asked.agent.into(), &"denied".into())
            && row["capabilityId"]
                .as_str()
                .is_some_and(|id| id.replace('_', ".") == call.asked.capability)
    };
    match (call.door, call.reason()) {
        (_, Some(UNKNOWN_TOOL)) => case.history.audit.iter().any(is_its_refusal),
        (Door::Mcp | Door::Stdio, Some("still_running")) => {
            !case.rows_of_mark(&call.mark).is_empty()
        }
        (Door::Mcp | Door::Stdio, Some("approval_required"))
        | (Door::Cli, Some("unknown_capability" | "denied" | "expired")) => {
            !case.rows(call).is_empty()
        }
        _ => false,
    }
}

/// How many runs the callers were told of. Those who share a run are given the same row.
fn successes(calls: &[&Call]) -> usize {
    let told = Vec::from_iter(calls.iter().filter(|call| call.succeeded()));
    let runs = BTreeSet::from_iter(told.iter().map(|call| call.audit_id())).len();
    let runs = runs.max(told.iter().filter(|call| !call.is_shared).count());
    // Writing a whole file twice leaves one trace.
    let replaces = calls.iter().any(|call| [WRITE, DESK_WRITE].contains(&call.asked.capability));
    if replaces { runs.min(1) } else { runs }
}

fn effects(case: &mut Case) {
    let history = case.history;
    for (mark, &found) in &history.effects {
        let calls: Vec<&Call> = history.calls_of(mark).collect();
        let rows = case.rows_of_mark(mark);
        let intents = rows.iter().filter(|row| is_intent(row)).count();
        let at_most = possible_effects(&rows);
        let undos = Vec::from_iter(history.undos.iter().filter(|undo| undo.mark == *mark));
        let is_exact = !history.overwritten.contains(mark);
        let undone = undos.iter().filter(|undo| undo.is_done && is_exact).count();
        let maybe_undone =
            undos.iter().filter(|undo| undo.is_done || may_be_struck(history, undo)).count();
        let rule = match found {
            1.. if intents == 0 => Rule::EffectWithoutIntent,
            _ if found > intents.min(calls.len()) => Rule::EffectRepeated,
            _ if found > at_most && is_exact => Rule::UntrueOutcome,
            _ if found + undone > at_most && is_exact => Rule::NotUndone,
            _ if found + maybe_undone < successes(&calls) && is_exact => Rule::UntrueOutcome,
            _ => continue,
        };
        let rows: Vec<_> = rows.iter().map(|row| row.to_string()).collect();
        case.report(rule, format!("{mark} took effect {found} times: {}", rows.join("\n  ")));
    }
}

/// The intents among these rows, but for those that plainly failed.
fn possible_effects(rows: &[&Value]) -> usize {
    let has_failed = |row: &&&Value| {
        row["intentId"].is_string() && (row["outcome"] == "error" || row["outcome"] == "denied")
    };
    let intents = rows.iter().filter(|row| is_intent(row)).count();
    intents.saturating_sub(rows.iter().filter(has_failed).count())
}

fn may_be_struck(history: &History, Undo { mark, time, .. }: &Undo) -> bool {
    history.calls_of(mark).any(|call| history.touched[call.round].contains(&call.source()))
        || history.interruptions().any(|it| it.start < time.end && time.start < it.end)
}

/// One request runs once, even if Plexus or one of its clients sends it on a second time.
fn requests(case: &mut Case) {
    for call in case.history.calls.iter().filter(|call| call.has_effect) {
        if possible_effects(case.rows(call)) > 1 {
            case.blame(Rule::EffectRepeated, call);
        }
    }
}

fn stored_answers(case: &mut Case) {
    let history = case.history;
    for undo in history.undos.iter().filter(|undo| undo.is_done) {
        let runs = case.rows_of_mark(&undo.mark).into_iter().filter(|row| is_intent(row)).count();
        let is_stale = |call: &&Call| call.succeeded() && call.time.start > undo.time.end;
        // Otherwise it may be the answer of a second run, or the person brought the change back.
        if runs == 1 && !history.overwritten.contains(&undo.mark) {
            history
                .calls_of(&undo.mark)
                .filter(is_stale)
                .for_each(|it| case.blame(Rule::StaleSuccess, it));
        }
    }
}
