//! Parses JSON text only if no number in it would be rounded.

use serde_json::{Number, Value};

/// Only an array or an object may have white space around it.
pub fn parse_exact(text: &str) -> Option<Value> {
    let value: Value = text.parse().ok()?;
    let is_bare = value.is_array() || value.is_object() || text.trim() == text;
    (is_bare && numbers_in(text).all(is_exact)).then_some(value)
}

/// The numbers of valid JSON, as they are written.
fn numbers_in(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            rest = &rest[rest.find(|c: char| matches!(c, '"' | '-' | '0'..='9'))?..];
            if !rest.starts_with('"') {
                let end = rest.find(|c| !matches!(c, '0'..='9' | '.' | 'e' | 'E' | '+' | '-'));
                let number;
                (number, rest) = rest.split_at(end.unwrap_or(rest.len()));
                return Some(number);
            }
            let mut is_escaped = false;
            let closing = rest[1..].find(|c| {
                let is_end = c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                is_end
            });
            rest = &rest[closing? + 2..];
        }
    })
}

/// Whether the number has the same digits once it is parsed and written again.
fn is_exact(written: &str) -> bool {
    let digits = |number: &str| {
        let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(['.', '-'], "").trim_matches('0').to_owned()
    };
    written.parse::<Number>().is_ok_and(|number| digits(&number.to_string()) == digits(written))
}
