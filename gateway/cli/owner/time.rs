//! Trust windows and moments, as people type them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, Timestamp, civil::DateTime, tz::TimeZone};
use plexus_wire::{Time, Window};

const NAMED_WINDOWS: [(&str, Window); 5] = [
    ("once", Window::Once),
    ("1h", Window::Hour),
    ("1d", Window::Day),
    ("7d", Window::Week),
    ("until-revoked", Window::UntilRevoked),
];

pub fn window(typed: &str) -> Result<Window, &'static str> {
    let named = NAMED_WINDOWS.into_iter().find(|(name, _)| *name == typed);
    let custom =
        || Some(Window::Custom { ms: (duration(typed)?.as_secs() * 1000).try_into().ok()? });
    let advice = "give once, until-revoked, or a length of up to 30d, such as 15m, 1h or 7d";
    named.map(|(_, window)| window).or_else(custom).ok_or(advice)
}

/// In the largest unit that divides it, so that `90m` reads back as it was typed.
pub fn window_in_words(window: Window) -> String {
    let Window::Custom { ms } = window else {
        let named = NAMED_WINDOWS.into_iter().find(|(_, named)| *named == window);
        return named.map_or("", |(name, _)| name).into();
    };
    let (seconds, units) = (ms.millis() / 1000, [('d', 86_400), ('h', 3600), ('m', 60)]);
    let whole = units.into_iter().find(|(_, size)| seconds.is_multiple_of(*size));
    let (unit, size) = whole.unwrap_or(('s', 1));
    format!("{}{unit}", seconds / size)
}

/// In minutes, rounded up.
pub fn left_until(end: Time) -> String {
    let left = end.since(Time::from_millis(Timestamp::now().as_millisecond()));
    format!("{}m", left.as_secs().div_ceil(60))
}

/// An instant, a local date or time, or a length of time ago.
pub fn moment(typed: &str) -> Result<Timestamp, String> {
    let ago = || Timestamp::now().checked_sub(duration(typed)?).ok();
    let local = || TimeZone::system().to_timestamp(typed.parse::<DateTime>().ok()?).ok();
    let advice =
        "give a length of time ago (2h, 7d), a date (2026-03-01) or a time (2026-03-01T09:30)";
    typed.parse().ok().or_else(ago).or_else(local).ok_or_else(|| advice.into())
}

fn duration(typed: &str) -> Option<Duration> {
    // jiff would read `09:30:00` as a duration, where a time of day is meant.
    let span: Span = typed.parse().ok().filter(|_| !typed.contains(':'))?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_read_back_as_they_were_typed() {
        assert_eq!(window("90m"), Ok(Window::Custom { ms: 5_400_000.try_into().unwrap() }));
        for typed in ["once", "1h", "until-revoked", "90m", "30d", "45s"] {
            assert_eq!(window_in_words(window(typed).unwrap()), typed);
        }
        for typed in ["31d", "0m", "forever", "5", "-1h", "99999999999999999999d"] {
            assert!(window(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn moments_take_each_form() {
        assert_eq!(moment("2026-03-01T09:30+02:00").unwrap().to_string(), "2026-03-01T07:30:00Z");
        assert_eq!(moment("2026-03-01"), moment("2026-03-01T00:00"));
        assert!(moment("2026-03-01").is_ok());
        assert!(moment("2d").unwrap() < moment("47h").unwrap());
        assert!(moment("yesterday").is_err());
        assert!(moment("09:30:00").is_err());
    }
}
