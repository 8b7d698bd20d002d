//! What a run amounted to.

use std::collections::BTreeMap;

use super::history::{Call, History, NEVER};

pub fn of(history: &History) -> String {
    let History { calls, faults, audit, approvals, withdrawals, touched, effects, .. } = history;
    let answered = calls.iter().filter(|call| call.time.end != NEVER);
    let slowest = answered.map(|call| call.time.end - call.time.start).max().unwrap_or_default();
    let spared = calls.iter().filter(|call| !touched[call.round].contains(&call.source()));
    [
        format!("{} rounds, {} faults: {:?}", touched.len(), faults.len(), tally(faults.iter())),
        format!("{} calls: {:?}", calls.len(), tally(calls.iter().map(ending))),
        format!("{} to untouched sources; the slowest of all took {slowest:.1?}", spared.count()),
        format!("{} approvals, {} withdrawals", approvals.len(), withdrawals.len()),
        format!("{} side effects, {} audit rows", effects.values().sum::<usize>(), audit.len()),
    ]
    .join("\n")
}

fn ending(call: &Call) -> &str {
    let Some(reply) = &call.reply else { return "no reply" };
    let error = &reply["error"];
    let other = if call.is_ok() { "ok" } else { "lost run" };
    error["detail"]["reason"].as_str().or(error["code"].as_str()).unwrap_or(other)
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}
