//! Conditions on a note's properties, such as `rating >= 7 and genre = drama or comedy`.

use std::cmp::Ordering;

use plexus_kit::{fold::fold, prelude::*};

use super::{
    MAX_FILTER_CHARS,
    property::{Property, comparable, compare, is_ordered},
};

const FORM: &str = "must be like `rating >= 7`, `genre = drama or comedy`, `author contains lee` or \
                    only a name. Join conditions with `and`, and put double quotes around a value \
                    that holds `and`, `or`, `=`, `<` or `>`";
const SIGNS: [char; 9] = ['<', '>', '=', '!', ':', '~', '≤', '≥', '≠'];
const CONTAINS: &str = " contains ";

/// All its conditions must hold.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct PropertyFilter(pub Vec<PropertyCondition>);

pub struct PropertyCondition {
    pub name: String,
    test: Test,
    /// Any of them will do.
    values: Vec<String>,
}

#[derive(Clone, Copy)]
enum Test {
    IsSet,
    Equals,
    Differs,
    Contains,
    Order(fn(Ordering) -> bool),
}

impl PropertyCondition {
    pub fn property_in<'a>(&self, properties: &'a [Property]) -> Option<&'a Property> {
        properties.iter().find(|property| *property.name == self.name)
    }

    /// `None` if the property has a value that cannot be compared, such as `8/10` with `7`.
    pub fn holds(&self, properties: &[Property]) -> Option<bool> {
        let Some(Property { values: own, .. }) = self.property_in(properties) else {
            return Some(false);
        };
        let mut pairs =
            own.iter().flat_map(|own| self.values.iter().map(move |it| (&**own, &**it)));
        let equals = |(own, wanted)| own == wanted || compare(own, wanted) == Some(Ordering::Equal);
        let is_wanted_empty = own.is_empty() && self.values.iter().any(String::is_empty);
        Some(match self.test {
            Test::IsSet => !own.is_empty(),
            Test::Equals => is_wanted_empty || pairs.any(equals),
            Test::Differs => !is_wanted_empty && !pairs.any(equals),
            Test::Contains => pairs.any(|(own, wanted)| own.contains(wanted)),
            Test::Order(accepts) => {
                let mut orders = pairs.map(|(own, wanted)| compare(own, wanted));
                let holds = orders.clone().flatten().any(accepts);
                return (holds || orders.all(|order| order.is_some())).then_some(holds);
            }
        })
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        let sign = text.find(SIGNS).map(|at| {
            let length = text[at..].find(|c| !SIGNS.contains(&c)).unwrap_or(text.len() - at);
            at..at + length
        });
        let word = text.find(CONTAINS).map(|at| at..at + CONTAINS.len());
        let Some(operator) = sign.into_iter().chain(word).min_by_key(|range| range.start) else {
            return Self::new(text, Test::IsSet, Vec::new());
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
        let value = |typed: &str| match unquoted(typed.trim()) {
            Some(value) => Ok(comparable(value)),
            None if typed.trim().is_empty() || typed.contains(['<', '>', '=']) => Err(FORM),
            None => Ok(comparable(typed)),
        };
        let values = split_outside_quotes(&text[operator.end..], " or ").into_iter().map(value);
        Self::new(&text[..operator.start], test, values.collect::<Result<_, _>>()?)
    }

    fn new(name: &str, test: Test, values: Vec<String>) -> Result<Self, &'static str> {
        let name = unquoted(name.trim()).unwrap_or(name.trim());
        if name.is_empty() {
            return Err(FORM);
        }
        if matches!(test, Test::Order(_)) && !values.iter().all(|value| is_ordered(value)) {
            return Err(
                "can compare by size only with a number, or with a date such as 2026-03-06",
            );
        }
        Ok(Self { name: name.into(), test, values })
    }
}

impl TryFrom<String> for PropertyFilter {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.chars().count() > MAX_FILTER_CHARS {
            return Err(format!("is over the limit of {MAX_FILTER_CHARS} characters"));
        }
        let text = fold(&text).replace("&&", " and ");
        let pieces =
            split_outside_quotes(&text, " and ").into_iter().filter(|it| !it.trim().is_empty());
        Ok(Self(pieces.map(PropertyCondition::parse).collect::<Result<_, _>>()?))
    }
}

/// The brackets of a link count as quotes too.
fn split_outside_quotes<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, _) in text.match_indices(separator) {
        let piece = &text[start..at];
        if piece.matches('"').count().is_multiple_of(2) && piece.rfind("[[") <= piece.rfind("]]") {
            pieces.push(piece);
            start = at + separator.len();
        }
    }
    pieces.push(&text[start..]);
    pieces
}

fn unquoted(text: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

#[cfg(test)]
mod tests {
    use plexus_markdown::properties::located;

    use super::*;

    const NOTE: &str = "---\nRating: 10\nyear: \"1999\"\ntitle: War and Peace\ndone: false\nempty:\n\
                        due date: 2026-03-06T14:30\ngenre: [\"[[Kinds/Sci-Fi|SF]]\", Drama]\n\
                        author: [[Lee]]\nnote: a=b or c\nurl: https://example.com/a\nscore: 8/10\n\
                        id: 1234567890123456789\n---\n";

    fn holds(filter: &str) -> Result<Option<bool>, String> {
        let properties = Vec::from_iter(located(NOTE).unwrap().iter().map(Property::new));
        let PropertyFilter(conditions) = filter.to_owned().try_into()?;
        Ok(conditions.iter().try_fold(true, |all, it| Some(it.holds(&properties)? && all)))
    }

    #[test]
    fn numbers_dates_lists_and_links_compare_as_people_mean_them() {
        let true_ones = "rating>=7 | rating ≥ 10.0 | year < 2000 | year == 1999 | done: false | rating | \
            title = [[war and peace]] | title = “War and Peace” and done | title contains peace | \
            rating > 7 AND year <= 1999 | done = false and genre | rating && done = false | \
            due date = 2026-03 | due date > 2025 | due date <= 2026-03-06 | \
            due date > 2026-03-06 09:00 | genre = sci-fi | genre = [[Drama]] | genre != comedy | \
            genre = comedy or drama | author = Lee | empty = \"\" | empty != done | \
            note = \"a=b or c\" | url = https://example.com/a | id = 1234567890123456789 |  ";
        let false_ones = "rating < 7 | rating = 1 | empty | empty > 1 | absent != 1 | title = war | \
            genre != comedy or drama | due date > 2026-03-06 | rating > 7 and year > 2000 | \
            id = 1234567890123456788";
        let unknown = "title > 1 | score >= 7 | rating > 2026-03";
        for (filters, expected) in
            [(true_ones, Some(true)), (false_ones, Some(false)), (unknown, None)]
        {
            filters.split(" | ").for_each(|it| assert_eq!(holds(it), Ok(expected), "{it}"));
        }
    }

    #[test]
    fn a_condition_that_could_only_find_nothing_is_refused() {
        let too_long = "a and ".repeat(200);
        let odd = "rating => 7 | rating >= seven | rating > | >= 7 | a = 1 or b = 2 | a > 3/6/2026";
        for filter in odd.split(" | ").chain([&*too_long]) {
            assert!(holds(filter).is_err(), "{filter}");
        }
    }
}
