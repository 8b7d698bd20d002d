//! The wall clock, and noticing when it is set back.

use std::time::Instant;

use jiff::Timestamp;
use plexus_wire::Time;

pub fn now() -> Time {
    Time::from_millis(Timestamp::now().as_millisecond())
}

/// Compares the wall clock with the monotonic one, which nobody can set.
#[derive(Clone)]
pub struct ClockMonitor(Time, Instant);

pub struct ClockReading {
    pub now: Time,
    /// Later than `now` if the clock was set back since the last reading.
    pub reached: Time,
}

impl ClockMonitor {
    pub fn start() -> Self {
        Self::since(now())
    }

    /// For a clock that is known to have shown `last`.
    pub fn since(last: Time) -> Self {
        Self(last, Instant::now())
    }

    /// The time as it would be had the clock never been set back.
    pub fn read_monotonic(&mut self) -> Time {
        self.0 = self.read().reached;
        self.0
    }

    pub fn read(&mut self) -> ClockReading {
        let expected = self.0 + self.1.elapsed();
        *self = Self::start();
        ClockReading { now: self.0, reached: self.0.max(expected) }
    }
}
