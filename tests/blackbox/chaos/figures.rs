//! What a run amounted to.

use std::collections::BTreeMap;

use super::history::{Call, History, NEVER};

pub fn of(history: &History) -> String {
    let History { calls, faults, audit, decisions, withdrawals, touched, effects, .. } = history;
    let answered = calls.iter().filter(|call| call.time.end != NEVER);
    let slowest = answered.map(|call| call.time.end - call.time.start).max().unwrap_or_default();
    let spared = calls.iter().filter(|call| !touched[call.round].contains(&call.source()));
    let approvals = decisions.iter().filter(|decision| decision.approves).count();
    let sites = history.windows.iter().filter(|window| window.is_for_site).count();
    let pauses = history.pauses().count();
    let counts = [
        ("approvals", approvals),
        ("denials", decisions.len() - approvals),
        ("windows", history.windows.len() - sites),
        ("sites", sites),
        ("withdrawals", withdrawals.len() - pauses),
        ("pauses", pauses),
        ("excluded texts", history.exclusions.len()),
        ("self-approvals", history.self_approvals.len()),
        ("undos", history.undos.iter().filter(|undo| undo.is_done).count()),
        ("last undos", history.last_undos),
        ("saves", history.saves.len()),
        ("overtaken saves", history.overtaken_saves),
        ("overwritten marks", history.overwritten.len()),
        ("batches", history.batches.len()),
        ("side effects", effects.values().sum()),
        ("audit rows", audit.len()),
    ];
    [
        format!("{} rounds, {} faults: {:?}", touched.len(), faults.len(), tally(faults.iter())),
        format!("{} calls: {:?}", calls.len(), tally(calls.iter().map(ending))),
        format!("By door: {:?}", tally(calls.iter().map(|call| call.door))),
        format!("{} to untouched sources; the slowest of all took {slowest:.1?}", spared.count()),
        counts.map(|(name, count)| format!("{count} {name}")).join(", "),
    ]
    .join("\n")
}

fn ending(call: &Call) -> &str {
    call.reason().unwrap_or(if call.is_ok() { "ok" } else { "no reply" })
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
