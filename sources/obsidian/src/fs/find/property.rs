//! A note's properties as they are compared, and conditions such as `rating >= 7`.

use std::cmp::Ordering;

use plexus_kit::{fold::fold, prelude::*};

const FORM: &str = "must be like `rating >= 7`, `status = draft`, `author contains lee` or only a \
                    name. Join conditions with `and`, and quote a value that holds `=`, `<` or `>`";
const SIGNS: [char; 9] = ['<', '>', '=', '!', ':', '~', '≤', '≥', '≠'];
const CONTAINS: &str = " contains ";

pub struct Property {
    /// Folded, as are the values.
    pub name: Box<str>,
    /// Of its first line in the note.
    pub offset: usize,
    /// One for each item of a list. An empty property has none.
    values: Box<[Box<str>]>,
}

/// All its conditions must hold.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct PropertyFilter(pub Vec<PropertyCondition>);

pub struct PropertyCondition {
    pub name: String,
    test: Test,
    value: String,
}

#[derive(Clone, Copy)]
enum Test {
    IsSet,
    Equals,
    Differs,
    Contains,
    Order(fn(Ordering) -> bool),
}

impl Property {
    pub fn new((offset, name, value): &(usize, String, Value)) -> Self {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let values = items.iter().map(|item| match item {
            Value::Null => String::new(),
            Value::String(text) => comparable(text),
            other => comparable(&other.to_string()),
        });
        let values = values.filter(|value| !value.is_empty()).map(String::into_boxed_str);
        Self { name: fold(name).into(), offset: *offset, values: values.collect() }
    }
}

/// Folded. A link stands for the name of its note, and a tag has no `#`.
fn comparable(text: &str) -> String {
    let text = text.trim();
    // Unquoted, YAML reads `[[Name]]` as a list in a list.
    let text = text.strip_prefix("[\"").and_then(|it| it.strip_suffix("\"]")).unwrap_or(text);
    let link = text.strip_prefix("[[").and_then(|link| link.strip_suffix("]]"));
    let name = link.and_then(|link| link.split(['|', '#']).next()?.rsplit('/').next());
    fold(name.unwrap_or(text).trim_start_matches('#').trim())
}

impl PropertyCondition {
    /// The property by which the note meets it.
    pub fn met_by<'a>(&self, properties: &'a [Property]) -> Option<&'a Property> {
        properties
            .iter()
            .find(|property| *property.name == self.name && self.holds(&property.values))
    }

    fn holds(&self, values: &[Box<str>]) -> bool {
        let equals =
            |own: &str| own == self.value || compare(own, &self.value) == Some(Ordering::Equal);
        let mut values = values.iter();
        match self.test {
            Test::IsSet => values.len() > 0,
            Test::Equals if self.value.is_empty() => values.len() == 0,
            Test::Differs if self.value.is_empty() => values.len() > 0,
            Test::Equals => values.any(|own| equals(own)),
            Test::Differs => !values.any(|own| equals(own)),
            Test::Contains => values.any(|own| own.contains(&self.value)),
            Test::Order(accepts) => {
                values.any(|own| compare(own, &self.value).is_some_and(accepts))
            }
        }
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        let sign = text.find(SIGNS).map(|at| {
            let length = text[at..].find(|c| !SIGNS.contains(&c)).unwrap_or(text.len() - at);
            at..at + length
        });
        let word = text.find(CONTAINS).map(|at| at..at + CONTAINS.len());
        let Some(operator) = sign.into_iter().chain(word).min_by_key(|range| range.start) else {
            return Self::new(text, Test::IsSet, "");
        };
        let test = match &text[operator.clone()] {
            "=" | "==" | ":" => Test::Equals,
            "!=" | "<>" | "≠" => Test::Differs,
            "~" | CONTAINS => Test::Contains,
            "<" => Test::Order(Ordering::is_lt),
            ">" => Test::Order(Ordering::is_gt),
            "<=" | "≤" => Test::Order(Ordering::is_le),
            ">=" | "≥" => Test::Order(Ordering::is_ge),
            _ => return Err(FORM),
        };
        let typed = text[operator.end..].trim();
        let value = match unquoted(typed) {
            Some(value) => value,
            None if typed.is_empty() || typed.contains(['<', '>', '=']) => return Err(FORM),
            None => typed,
        };
        Self::new(&text[..operator.start], test, value)
    }

    fn new(name: &str, test: Test, value: &str) -> Result<Self, &'static str> {
        let (name, value) = (unquoted(name.trim()).unwrap_or(name.trim()), comparable(value));
        if name.is_empty() {
            return Err(FORM);
        }
        if matches!(test, Test::Order(_)) && number(&value).is_none() && !is_date(&value) {
            return Err(
                "can compare by size only with a number, or with a date such as 2026-03-06",
            );
        }
        Ok(Self { name: name.into(), test, value })
    }
}

impl TryFrom<String> for PropertyFilter {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = fold(&text).replace("&&", " and ");
        let mut conditions: Vec<String> = Vec::new();
        for piece in text.split(" and ").filter(|piece| !piece.trim().is_empty()) {
            // The `and` of `title = War and Peace` is followed by no operator.
            let has_operator = |text: &str| text.contains(SIGNS) || text.contains(CONTAINS);
            let takes_it = |last: &str| match PropertyCondition::parse(last) {
                _ if last.matches('"').count() % 2 == 1 => true,
                Ok(PropertyCondition { test: Test::IsSet | Test::Order(_), .. }) => false,
                _ => !has_operator(piece) && !last.trim_end().ends_with('"'),
            };
            match conditions.last_mut().filter(|last| takes_it(last)) {
                Some(last) => *last = format!("{last} and {piece}"),
                None => conditions.push(piece.into()),
            }
        }
        conditions.iter().map(|it| PropertyCondition::parse(it)).collect::<Result<_, _>>().map(Self)
    }
}

fn unquoted(text: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

/// A date is compared as finely as `wanted` is given, so that `2026-03` equals each day of March.
fn compare(own: &str, wanted: &str) -> Option<Ordering> {
    if let (Some(own), Some(wanted)) = (number(own), number(wanted)) {
        return own.partial_cmp(&wanted);
    }
    let is_year = wanted.len() == 4 && wanted.bytes().all(|byte| byte.is_ascii_digit());
    fn digits(date: &str) -> impl Iterator<Item = u8> {
        date.bytes().filter(u8::is_ascii_digit)
    }
    let own_digits = || digits(own).chain(std::iter::repeat(b'0')).take(digits(wanted).count());
    (is_date(own) && (is_year || is_date(wanted))).then(|| own_digits().cmp(digits(wanted)))
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// Whether it is `2026-03`, or starts as `2026-03-06` does.
fn is_date(text: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| {
        if wanted == b'-' { byte == b'-' } else { byte.is_ascii_digit() }
    };
    matches!(text.len(), 7 | 10..) && text.bytes().zip(*b"0000-00-00").all(fits)
}

#[cfg(test)]
mod tests {
    use plexus_markdown::properties::located;

    use super::*;

    const NOTE: &str = "---\nRating: 10\nyear: \"1999\"\ntitle: War and Peace\ndone: false\nempty:\n\
                        due date: 2026-03-06T14:30\ngenre: [\"[[Kinds/Sci-Fi|SF]]\", Drama]\n\
                        author: [[Lee]]\nnote: a=b and c\nurl: https://example.com/a\n---\n";

    fn holds(filter: &str) -> Result<bool, &'static str> {
        let properties = Vec::from_iter(located(NOTE).unwrap().iter().map(Property::new));
        let PropertyFilter(conditions) = filter.to_owned().try_into()?;
        Ok(conditions.iter().all(|condition| condition.met_by(&properties).is_some()))
    }

    #[test]
    fn numbers_dates_lists_and_links_compare_as_people_mean_them() {
        let true_ones = "rating>=7 | rating ≥ 10.0 | year < 2000 | year == 1999 | done: false | rating | \
            title = war and peace | title = “War and Peace” and done | title contains peace | \
            rating > 7 AND year <= 1999 | rating > 7 and genre | rating && done = false | \
            due date = 2026-03 | due date > 2025 | due date <= 2026-03-06 | \
            due date > 2026-03-06 09:00 | genre = sci-fi | genre = [[Drama]] | genre != comedy | \
            author = Lee | empty = \"\" | empty != done | note = \"a=b and c\" | \
            url = https://example.com/a |  ";
        let false_ones = "rating < 7 | rating = 1 | empty | absent != 1 | title > 1 | title = war | \
            genre != drama | due date > 2026-03-06 | rating > 7 and year > 2000";
        for (filters, expected) in [(true_ones, true), (false_ones, false)] {
            filters.split(" | ").for_each(|it| assert_eq!(holds(it), Ok(expected), "{it}"));
        }
    }

    #[test]
    fn a_condition_that_could_only_find_nothing_is_refused() {
        for filter in
            ["rating => 7", "rating >= seven", "rating >", ">= 7", "a = 1 or b = 2", "a > 3/6/2026"]
        {
            assert!(holds(filter).is_err(), "{filter}");
        }
    }
}
