//! Ten times the size. Each figure's baseline is the same work at a tenth.
//!
//! Except for the notes, the two sizes take turns sample by sample, so a slow spell hits both.

pub mod agents;
pub mod audit;
pub mod history;
pub mod notes;
pub mod undo;
pub mod waiting;

use std::time::Duration;

use crate::{
    Result,
    report::{
        Figure::{Bytes, Time},
        Goal, beside,
    },
    timing::median,
};

/// Both bounds leave a quarter for the noise between two measurements.
const UNCHANGED: Goal = Goal::AtMost(1.25);
const IN_STEP: Goal = Goal::AtMost(12.5);

struct Sizes<T> {
    small: T,
    large: T,
}

impl<T> Sizes<T> {
    fn map<U>(self, make: impl Fn(T) -> Result<U>) -> Result<Sizes<U>> {
        Ok(Sizes { small: make(self.small)?, large: make(self.large)? })
    }

    fn as_ref(&self) -> Sizes<&T> {
        Sizes { small: &self.small, large: &self.large }
    }

    /// The sizes take turns, so that a slow spell of the machine meets both.
    fn time(
        &mut self,
        (work, goal): (&str, Goal),
        times: usize,
        sample: impl Fn(&mut T) -> Result<Duration>,
    ) -> Result {
        let turn = |_| Ok((sample(&mut self.small)?, sample(&mut self.large)?));
        let (small, large): (Vec<_>, Vec<_>) = (0..times).map(turn).collect::<Result<_>>()?;
        beside(work, Time(median(large)), Time(median(small)), goal);
        Ok(())
    }

    fn weigh(&self, (work, goal): (&str, Goal), bytes: impl Fn(&T) -> Result<u64>) -> Result {
        beside(work, Bytes(bytes(&self.large)?), Bytes(bytes(&self.small)?), goal);
        Ok(())
    }
}
