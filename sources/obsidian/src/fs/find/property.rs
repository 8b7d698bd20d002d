//! A note's properties, in the form in which they are compared.

use std::cmp::Ordering;

use plexus_kit::{fold::fold, prelude::*};

pub struct Property {
    /// Folded, as are the values.
    pub name: Box<str>,
    /// Of its first line in the note.
    pub offset: usize,
    /// One for each item of a list. An empty property has none.
    pub values: Box<[Box<str>]>,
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
pub fn comparable(text: &str) -> String {
    let text = text.trim();
    // Unquoted, YAML reads `[[Name]]` as a list in a list.
    let text = text.strip_prefix("[\"").and_then(|it| it.strip_suffix("\"]")).unwrap_or(text);
    let link = text.strip_prefix("[[").and_then(|link| link.strip_suffix("]]"));
    let name = link.and_then(|link| link.split(['|', '#']).next()?.rsplit('/').next());
    fold(name.unwrap_or(text).trim_start_matches('#').trim())
}

/// A date is compared as finely as `wanted` is given, so that `2026-03` equals each day of March.
pub fn compare(own: &str, wanted: &str) -> Option<Ordering> {
    // A long id has more digits than a float holds.
    if let (Ok(own), Ok(wanted)) = (own.parse::<i128>(), wanted.parse()) {
        return Some(own.cmp(&wanted));
    }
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

pub fn is_ordered(value: &str) -> bool {
    number(value).is_some() || is_date(value)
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
