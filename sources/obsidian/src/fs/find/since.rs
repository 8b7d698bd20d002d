//! The start of a period that reaches to the present. A model seldom knows today's date.

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use plexus_kit::{dates::DateInput, prelude::*};

const FORMS: &str = "must be a date such as 2026-03-06, a time such as 2026-03-06T14:30, `today`, \
                     `yesterday`, or an age such as `24h`, `7d` or `2w`";
const HOURS: [(char, i64); 3] = [('h', 1), ('d', 24), ('w', 7 * 24)];

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub enum Since {
    Date(DateInput),
    Age(SignedDuration),
    Today,
    Yesterday,
}

impl Since {
    pub fn start(self, now: Timestamp, zone: &TimeZone) -> Timestamp {
        let today = zone.to_datetime(now).date();
        match self {
            Self::Date(date) => date.start(zone),
            Self::Age(age) => now.checked_sub(age).unwrap_or(Timestamp::MIN),
            Self::Today => DateInput::Day(today).start(zone),
            Self::Yesterday => DateInput::Day(today.yesterday().unwrap_or(today)).start(zone),
        }
    }
}

impl TryFrom<String> for Since {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let age = HOURS.iter().find_map(|&(unit, hours)| {
            let count: u16 = text.strip_suffix(unit)?.parse().ok()?;
            Some(Self::Age(SignedDuration::from_hours(i64::from(count) * hours)))
        });
        match &*text.to_ascii_lowercase() {
            "today" => Ok(Self::Today),
            "yesterday" => Ok(Self::Yesterday),
            _ => age.or_else(|| text.try_into().ok().map(Self::Date)).ok_or(FORMS),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_starts_in_the_owners_zone_and_an_age_counts_from_now() {
        let (now, zone) = ("2026-03-06T20:00Z".parse().unwrap(), TimeZone::posix("JST-9").unwrap());
        for (text, start) in [
            ("Today", "2026-03-06T15:00:00Z"),
            ("yesterday", "2026-03-05T15:00:00Z"),
            ("2026-03-01", "2026-02-28T15:00:00Z"),
            ("36h", "2026-03-05T08:00:00Z"),
            ("2w", "2026-02-20T20:00:00Z"),
        ] {
            assert_eq!(
                Since::try_from(text.to_owned()).unwrap().start(now, &zone).to_string(),
                start
            );
        }
        assert!(Since::try_from("-1d".to_owned()).is_err());
    }
}
