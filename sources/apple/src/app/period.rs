//! The time range of a search. Either end may be open.

use std::ops::Range;

use jiff::{
    Timestamp,
    tz::{TimeZone, offset},
};
use plexus_kit::invalid;
use plexus_protocol::failure::Failure;

pub const HOUR_MILLIS: i64 = 3_600_000;
pub const DAY_MILLIS: i64 = 24 * HOUR_MILLIS;

/// Milliseconds since 1970, or `None` if any time will do.
pub type Period = Option<Range<i64>>;

/// Each end comes with the name of its input field.
pub fn between(
    (start_field, start): (&str, Option<Timestamp>),
    (end_field, end): (&str, Option<Timestamp>),
) -> Result<Period, Failure> {
    match [start, end].map(|time| time.map(Timestamp::as_millisecond)) {
        [None, None] => Ok(None),
        [Some(start), Some(end)] if end <= start => {
            Err(invalid(end_field, format!("must be later than `{start_field}`")))
        }
        [start, end] => Ok(Some(start.unwrap_or(i64::MIN)..end.unwrap_or(i64::MAX))),
    }
}

/// Validation does not know the owner's zone, so it refuses only what is backwards in every zone.
pub fn check(period: impl Fn(&TimeZone) -> Result<Period, Failure>) -> Result<(), Failure> {
    let at = |hours| period(&TimeZone::fixed(offset(hours)));
    at(-12).or_else(|_| at(14)).map(drop)
}
