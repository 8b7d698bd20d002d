//! Tells keys from other values, and turns them into secrets.

use std::collections::BTreeMap;

use plexus_protocol::source::SECRET_REF;
use serde_json::{Value, json};
use url::Url;

use super::variables::variable_name;
use crate::arguments::placeholder;

/// The last word of a name, as in `GITHUB_TOKEN`, `--api-key` or `Authorization`.
const KEY_ENDINGS: [&str; 14] = [
    "KEY",
    "KEYS",
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "_PASS",
    "_PWD",
    "_PAT",
    "CREDENTIALS",
    "AUTHORIZATION",
    "COOKIE",
    "HEADERS",
];
const RANDOM_CHARS: usize = 20;

/// A secret is masked wherever the server repeats it, so an ordinary value must not become one.
pub fn is_key(name: &str, value: &str) -> bool {
    let (name, value) = (format!("_{}", variable_name(name)), value.trim());
    let is_plain = value.is_empty()
        || value.starts_with('/') && value.matches('/').count() > 1 && !value.contains(['+', '='])
        || matches!(value, "true" | "false" | "0" | "1");
    if is_plain {
        return false;
    }
    let is_named_so = KEY_ENDINGS.iter().any(|ending| name.ends_with(ending));
    let is_identifier =
        ["_ID", "_IDS", "_NAME", "_MODEL"].iter().any(|ending| name.ends_with(ending));
    let hints = ["KEY", "TOKEN", "SECRET", "AUTH", "PASS"].iter().any(|word| name.contains(word));
    is_named_so || holds_key(value) || ((hints || !is_identifier) && looks_random(value))
}

/// As an address, a header or a connection string does.
fn holds_key(value: &str) -> bool {
    let in_url = Url::parse(value).is_ok_and(|url| {
        url.password().is_some()
            || looks_random(url.username())
            || url.query_pairs().any(|(name, value)| is_key(&name, &value))
    });
    let lower = value.to_lowercase();
    in_url || ["bearer ", "password=", "private key"].iter().any(|mark| lower.contains(mark))
}

fn looks_random(value: &str) -> bool {
    let is_mixed = |part: &str| {
        let digits = part.bytes().filter(u8::is_ascii_digit).count();
        part.len() >= RANDOM_CHARS && (2..part.len()).contains(&digits)
    };
    !value.contains([' ', '/']) && value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed)
}

/// Moves each key in the arguments to a variable, which the argument then names. `known` are the
/// values of keys that were filled in.
pub fn take_from_arguments(
    words: &mut [String],
    known: &[&str],
    env: &mut BTreeMap<String, String>,
) -> Vec<String> {
    let mut moved = Vec::new();
    for at in 1..words.len() {
        let word = &words[at];
        let joined = word.split_once('=').filter(|(name, _)| !name.contains([':', '/', ' ', ';']));
        let (name, value) = match joined {
            Some(pair) => pair,
            None if word.starts_with('-') => continue,
            None if words[at - 1].starts_with('-') && !words[at - 1].contains('=') => {
                (&words[at - 1][..], &word[..])
            }
            None => ("", &word[..]),
        };
        // An argument in JSON names its own keys.
        let members = serde_json::from_str::<BTreeMap<String, Value>>(value).unwrap_or_default();
        let has_member =
            members.iter().any(|(name, value)| is_key(name, value.as_str().unwrap_or_default()));
        if is_key(name, value) || has_member || known.iter().any(|key| value.contains(key)) {
            let variable = format!("ARGUMENT_{at}");
            env.insert(variable.clone(), value.into());
            words[at] = format!("{}{}", &word[..word.len() - value.len()], placeholder(&variable));
            moved.push(variable);
        }
    }
    moved
}

/// An id has no dot, so the secrets of two sources cannot share a name.
pub fn new_secret(id: &str, name: &str, value: &str) -> Value {
    json!({ SECRET_REF: { "name": format!("{id}.{}", variable_name(name)), "value": value } })
}
