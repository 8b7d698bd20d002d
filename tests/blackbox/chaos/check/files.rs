//! Changes to files are whole, cost the person nothing, and can be undone.

use std::collections::HashMap;

use super::{Case, Rule};
use crate::{
    chaos::operations::{OLD_CONTENT, new_content},
    support::Value,
};

pub fn check(case: &mut Case) {
    let history = case.history;
    for (mark, content) in &history.files {
        if content != OLD_CONTENT && *content != new_content(mark) {
            case.report(Rule::TornFile, format!("{mark} has {} bytes", content.len()));
        }
    }
    for (mark, counts) in &history.batches {
        if counts.iter().min() != counts.iter().max() && !history.overwritten.contains(mark) {
            case.report(Rule::PartialBatch, format!("{mark} is in its notes {counts:?} times"));
        }
    }
    for (text, when) in [(&history.written, "before"), (&history.restored, "after")] {
        let mut lines = HashMap::<_, usize>::new();
        text.lines().for_each(|line| *lines.entry(line).or_default() += 1);
        for line in history.saves.iter().map(|line| line.trim_end()) {
            if let count @ (0 | 2..) = lines.get(line).copied().unwrap_or(0) {
                case.report(
                    Rule::SaveLost,
                    format!("{line} is there {count} times {when} the undo"),
                );
            }
        }
    }
    for report in &history.failed_undos {
        if is_fair_conflict(case, &report["results"][0]) {
            continue;
        }
        case.report(Rule::NotUndone, format!("{:.3000}", report.to_string()));
    }
    for mark in history.effects.keys().filter(|mark| !history.overwritten.contains(*mark)) {
        if history.restored.contains(mark) {
            case.report(Rule::NotUndone, format!("{mark} is left when all has been undone"));
        }
    }
}

/// The person changes an agent's words only by saving over them. And after a kill, a line that was
/// never written looks like one that they have replaced.
fn is_fair_conflict(case: &Case, result: &Value) -> bool {
    let change = &result["change"];
    let mut rows = case.history.overwritten.iter().flat_map(|mark| case.rows_of_mark(mark));
    let was_interrupted = change["summary"].to_string().contains("(interrupted");
    result["status"] == "conflict"
        && (was_interrupted || rows.any(|row| row["id"] == change["auditId"]))
}
