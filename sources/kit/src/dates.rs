//! Dates as agents give them and as they get them back, in the owner's time zone.

use std::{fmt, ops::RangeInclusive};

use jiff::{
    Timestamp,
    civil::{Date, DateTime},
    tz::TimeZone,
};
use schemars::JsonSchema;
use serde::Deserialize;

const FORMS: &str = "must be a real date such as 2026-03-06, a local time such as \
                     2026-03-06T14:30, or an instant such as 2026-03-06T14:30:00+01:00";
/// Within these, no zone takes a date out of the range of a timestamp.
const YEARS: RangeInclusive<i16> = 1..=9998;
const DATE_BYTES: usize = "2026-03-06".len();

// An input field that holds a point in time, or a whole day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub enum DateInput {
    Day(Date),
    Local(DateTime),
    Instant(Timestamp),
}

impl DateInput {
    /// Its first moment.
    pub fn start(&self, zone: &TimeZone) -> Timestamp {
        match *self {
            Self::Day(day) => resolve(day.into(), zone),
            Self::Local(time) => resolve(time, zone),
            Self::Instant(instant) => instant,
        }
    }

    /// As the exclusive end of a range. A bare date includes its whole day, so it ends at the start
    /// of the next.
    pub fn end(&self, zone: &TimeZone) -> Timestamp {
        match *self {
            Self::Day(day) => resolve(day.tomorrow().unwrap_or(day).into(), zone),
            _ => self.start(zone),
        }
    }
}

fn resolve(time: DateTime, zone: &TimeZone) -> Timestamp {
    zone.to_timestamp(time).unwrap_or(Timestamp::MAX)
}

impl TryFrom<String> for DateInput {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let day: Date = text.get(..DATE_BYTES).and_then(|day| day.parse().ok()).ok_or(FORMS)?;
        if !YEARS.contains(&day.year()) || !text.starts_with(&day.to_string()) {
            return Err(FORMS);
        }
        if text.len() == DATE_BYTES {
            return Ok(Self::Day(day));
        }
        if let Ok(instant) = text.parse() {
            return Ok(Self::Instant(instant));
        }
        // The parser would silently drop a zone's name in brackets.
        text.parse().ok().filter(|_| !text.contains('[')).map(Self::Local).ok_or(FORMS)
    }
}

impl fmt::Display for DateInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Day(day) => day.fmt(f),
            Self::Local(time) => time.fmt(f),
            Self::Instant(instant) => instant.fmt(f),
        }
    }
}

/// The zone that a `TZ` variable names, or else the machine's.
pub fn zone(name: &Option<String>) -> TimeZone {
    let named = name.as_deref().map(|name| name.trim_start_matches(':')).and_then(|name| {
        let name = name.rsplit_once("zoneinfo/").map_or(name, |(_, name)| name);
        TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok()
    });
    named.unwrap_or_else(TimeZone::system)
}

/// Milliseconds since 1970 as `2026-03-06T14:30:00+01:00`.
pub fn iso(millis: i64, zone: &TimeZone) -> String {
    let nearest = if millis < 0 { Timestamp::MIN } else { Timestamp::MAX };
    let instant = Timestamp::from_millisecond(millis).unwrap_or(nearest);
    instant.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
}

/// For the owner: `Friday 6 March 2026`.
pub fn day_in_words(day: Date) -> String {
    day.strftime("%A %-d %B %Y").to_string()
}

/// For the owner: `Friday 6 March 2026, 14:30 CET`. The zone tells apart an hour that comes twice.
pub fn time_in_words(instant: Timestamp, zone: &TimeZone) -> String {
    let time = instant.to_zoned_datetime(zone.clone());
    let clock = if time.second() == 0 { "%H:%M %Z" } else { "%H:%M:%S %Z" };
    format!("{}, {}", day_in_words(time.date()), time.strftime(clock))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(text: &str) -> Result<[String; 2], &'static str> {
        let zone = zone(&Some("CET-1CEST,M3.5.0,M10.5.0/3".into()));
        let date = DateInput::try_from(text.to_owned())?;
        Ok([date.start(&zone), date.end(&zone)].map(|time| iso(time.as_millisecond(), &zone)))
    }

    #[test]
    fn a_bare_date_is_its_whole_local_day_even_when_the_clocks_change() {
        let day = ["2026-03-29T00:00:00+01:00", "2026-03-30T00:00:00+02:00"];
        assert_eq!(span("2026-03-29").unwrap(), day);
    }

    #[test]
    fn a_time_is_local_unless_it_has_an_offset() {
        assert_eq!(span("2026-03-06T14:30").unwrap(), ["2026-03-06T14:30:00+01:00"; 2]);
        assert_eq!(span("2026-03-06T14:30:00Z").unwrap(), ["2026-03-06T15:30:00+01:00"; 2]);
    }

    #[test]
    fn what_is_no_date_is_refused() {
        let zoned = "2026-03-06T14:30[Asia/Tokyo]";
        for text in
            ["", "tomorrow", "2026-02-30", "20260306T1", "9999-12-31", "三月六日です", zoned]
        {
            assert_eq!(span(text), Err(FORMS), "{text}");
        }
    }
}
