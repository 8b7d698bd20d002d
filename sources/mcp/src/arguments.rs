//! An argument may name a variable of `env`, so that a key in it can be a secret.

use std::collections::BTreeMap;

const OPENING: &str = "{env:";

pub fn placeholder(variable: &str) -> String {
    format!("{OPENING}{variable}}}")
}

/// Text that names no variable stays as it is.
pub fn filled_in(argument: &str, env: &BTreeMap<String, String>) -> String {
    let mut parts = argument.split(OPENING);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        match part.split_once('}').and_then(|(name, rest)| Some((env.get(name)?, rest))) {
            Some((value, rest)) => text + value + rest,
            None => text + OPENING + part,
        }
    })
}

/// The reverse of [`filled_in`], for a part of one of these arguments.
pub fn unfilled(part: &str, arguments: &[String], env: &BTreeMap<String, String>) -> String {
    let is_named = |name| arguments.iter().any(|word| word.contains(&placeholder(name)));
    let named = env.iter().filter(|(name, value)| !value.is_empty() && is_named(name));
    named.fold(part.into(), |text, (name, value)| text.replace(value, &placeholder(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_filled_in_once_and_other_text_stays() {
        let env = BTreeMap::from([("A".into(), "{env:B}".into()), ("B".into(), "b".into())]);
        assert_eq!(filled_in("-k={env:A},{env:B}{env:C}{env:", &env), "-k={env:B},b{env:C}{env:");
    }
}
