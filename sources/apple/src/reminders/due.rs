//! Due dates. Scripts give each as milliseconds since 1970, even one that is a whole day.

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use plexus_kit::dates::{DateInput, day_in_words, iso, time_in_words};

pub fn start_of(day: Date, zone: &TimeZone) -> i64 {
    DateInput::Day(day).start(zone).as_millisecond()
}

/// Scripts see an all-day reminder as due at the start of its local day, so that reads as a date.
pub fn from_script(at: i64, zone: &TimeZone) -> DateInput {
    let nearest = if at < 0 { Timestamp::MIN } else { Timestamp::MAX };
    let instant = Timestamp::from_millisecond(at).unwrap_or(nearest);
    let day = zone.to_datetime(instant).date();
    if start_of(day, zone) == at { DateInput::Day(day) } else { DateInput::Instant(instant) }
}

/// For an agent.
pub fn text(at: i64, zone: &TimeZone) -> String {
    match from_script(at, zone) {
        DateInput::Day(day) => day.to_string(),
        _ => iso(at, zone),
    }
}

/// For the owner.
pub fn in_words(due: Option<DateInput>, zone: &TimeZone) -> String {
    match due {
        Some(DateInput::Day(day)) => format!("{}, all day", day_in_words(day)),
        Some(time) => time_in_words(time.start(zone), zone),
        None => "No date".into(),
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_day_that_has_no_midnight_is_still_a_day() {
        let santiago = TimeZone::posix("<-04>4<-03>,M9.1.6/24,M4.1.6/24").unwrap();
        let start = start_of(date(2026, 9, 6), &santiago);
        assert_eq!(text(start, &santiago), "2026-09-06");
        assert_eq!(text(start + 60_000, &santiago), "2026-09-06T01:01:00-03:00");
        let words = |at| in_words(Some(from_script(at, &santiago)), &santiago);
        assert_eq!(words(start), "Sunday 6 September 2026, all day");
        assert_eq!(words(start + 60_000), "Sunday 6 September 2026, 01:01 -03");
        assert_eq!(words(start + 61_000), "Sunday 6 September 2026, 01:01:01 -03");
    }
}
