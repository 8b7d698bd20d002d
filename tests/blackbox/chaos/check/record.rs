//! The audit holds all that happened, and agrees with the replies and the real side effects.

use std::collections::HashMap;

use super::{Case, Rule, is_intent};
use crate::{chaos::history::Call, support::Value};

pub fn check(case: &mut Case) {
    replies(case);
    effects(case);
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
        let Some(reply) = &call.reply else { continue };
        // A flood of strangers is not audited, and a revoked agent is one.
        if [reply, &reply["lostRun"]].iter().any(|it| it["error"]["code"] == "session_expired") {
            continue;
        }
        let row = rows.get(&reply["auditId"].as_str());
        let own =
            if call.is_shared { case.rows_of_mark(&call.mark) } else { case.rows(call).to_vec() };
        let agrees = row.is_some_and(|row| match call.is_ok() {
            true => row["outcome"] == "ok" && own.contains(row),
            false => row["outcome"] != "ok",
        });
        // A run's end is stored after its row, and a kill can come between the two.
        let is_unsure = call.reason() == Some("outcome_unknown");
        let was_cut_short = is_unsure && own.iter().any(|row| !is_intent(row));
        if !agrees && !was_cut_short {
            case.blame(Rule::NotAudited, call);
        }
    }
}

fn effects(case: &mut Case) {
    let history = case.history;
    for (mark, &found) in &history.effects {
        let calls: Vec<&Call> = history.calls_of(mark).collect();
        let rows = case.rows_of_mark(mark);
        let intents = rows.iter().filter(|row| is_intent(row)).count();
        let failures = rows
            .iter()
            .filter(|row| row["outcome"] == "error" && row["intentId"].is_string())
            .count();
        let (shared, alone): (Vec<&Call>, Vec<_>) =
            calls.iter().filter(|call| call.succeeded()).partition(|call| call.is_shared);
        let successes = alone.len() + shared.len().min(1);
        let rule = match found {
            1.. if intents == 0 => Rule::EffectWithoutIntent,
            _ if found > intents => Rule::EffectRepeated,
            _ if found < successes || found > intents.saturating_sub(failures) => {
                Rule::UntrueOutcome
            }
            _ => continue,
        };
        let rows: Vec<_> = rows.iter().map(|row| row.to_string()).collect();
        case.report(rule, format!("{mark} took effect {found} times: {}", rows.join("\n  ")));
    }
}
