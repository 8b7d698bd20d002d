//! Ten times the size. Each figure's baseline is the same work at a tenth.

pub mod agents;
pub mod audit;
pub mod history;
pub mod notes;

use crate::report::{Figure, Goal, beside};

/// Both bounds leave a quarter for the noise between two measurements.
const UNCHANGED: Goal = Goal::AtMost(1.25);
const IN_STEP: Goal = Goal::AtMost(12.5);

type Row = (&'static str, Figure, Goal);

fn compare(small: &[Row], large: &[Row]) {
    for ((_, baseline, _), (work, figure, goal)) in small.iter().zip(large) {
        beside(work, *figure, *baseline, *goal);
    }
}
