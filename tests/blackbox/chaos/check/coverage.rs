//! A run that did too little proves nothing, however well it kept the rules.

use super::Case;
use crate::chaos::{history::History, plan::Fault};

/// What the run has too little of, or too much.
pub fn gaps(history: &History) -> Vec<String> {
    let (case, rounds) = (Case::new(history), history.touched.len());
    let approvals = history.decisions.iter().filter(|it| it.approves).count();
    let hangs = history.faults.iter().filter(|it| **it == Fault::HangToDeadline).count();
    let is_unsure =
        |mark: &str| case.rows_of_mark(mark).iter().any(|it| it["outcome"] == "unknown");
    let unsure = history.effects.iter().filter(|(mark, found)| **found > 0 && is_unsure(mark));
    let denied = history.calls.iter().filter(|call| call.reason() == Some("denied"));
    let floors = [
        // The plan fixes these.
        ("hangs", hangs, usize::from(rounds > 1)),
        ("unconfirmed side effects", unsure.count(), usize::from(rounds > 1)),
        ("pauses", history.pauses().count(), rounds / 3),
        ("saves", history.saves.len(), rounds),
        // It has several of these in each round, of which a fault or a revocation can take any.
        ("approvals", approvals, rounds / 2),
        ("denied calls", denied.count(), rounds / 3),
        ("side effects", history.effects.values().sum(), rounds / 2),
        ("last undos", history.last_undos, rounds / 2),
        (
            "exclusions",
            history.exclusions.iter().filter(|it| it.agent.is_some()).count(),
            rounds / 3,
        ),
        ("windows", history.windows.len(), rounds / 5),
        ("self-approvals", history.self_approvals.len(), rounds / 5),
        ("undos", history.undos.iter().filter(|it| it.is_done).count(), rounds / 5),
    ];
    let short = floors.into_iter().filter(|(_, count, floor)| count < floor);
    let mut gaps = Vec::from_iter(short.map(|(name, count, _)| format!("only {count} {name}")));
    // No rule looks at these, so they must stay rare.
    if history.overtaken_saves > 2 + history.saves.len() / 100 {
        gaps.push(format!("{} overtaken saves", history.overtaken_saves));
    }
    gaps
}
