//! Trust windows and moments, as people type them.

use std::time::Duration;

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use plexus_protocol::limits::CUSTOM_WINDOW;
use serde_json::{Value, json};

use crate::print::plain;

/// A window as the wire has it.
pub fn window(typed: &str) -> Result<Value, String> {
    if matches!(typed, "once" | "1h" | "1d" | "7d" | "until-revoked") {
        return Ok(json!({"kind": typed}));
    }
    let length = length(typed).filter(|length| !length.is_zero() && *length <= CUSTOM_WINDOW);
    let advice = "give once, until-revoked, or a length of up to 30d, such as 15m, 1h or 7d";
    Ok(json!({"kind": "custom", "ms": length.ok_or(advice)?.as_secs() * 1000}))
}

pub fn window_in_words(window: &Value) -> String {
    let Some(seconds) = window["ms"].as_u64().map(|ms| ms / 1000) else {
        return plain(&window["kind"]);
    };
    let whole = UNITS.into_iter().find(|(_, size)| seconds.is_multiple_of(*size));
    let (unit, size) = whole.unwrap_or(('s', 1));
    format!("{}{unit}", seconds / size)
}

/// An instant, a local date or time, or a length of time ago.
pub fn moment(typed: &str) -> Result<Timestamp, String> {
    let ago = || Timestamp::now().checked_sub(length(typed)?).ok();
    let local = || TimeZone::system().to_timestamp(typed.parse::<DateTime>().ok()?).ok();
    let advice =
        "give a length of time ago (2h, 7d), a date (2026-03-01) or a time (2026-03-01T09:30)";
    typed.parse().ok().or_else(ago).or_else(local).ok_or_else(|| advice.into())
}

const UNITS: [(char, u64); 4] = [('d', 86_400), ('h', 3600), ('m', 60), ('s', 1)];

fn length(typed: &str) -> Option<Duration> {
    UNITS.into_iter().find_map(|(unit, size)| {
        let number: u64 = typed.strip_suffix(unit)?.parse().ok()?;
        number.checked_mul(size).map(Duration::from_secs)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_read_back_as_they_were_typed() {
        assert_eq!(window("90m"), Ok(json!({"kind": "custom", "ms": 5_400_000})));
        for typed in ["once", "1h", "until-revoked", "90m", "30d", "45s"] {
            assert_eq!(window_in_words(&window(typed).unwrap()), typed);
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
    }
}
