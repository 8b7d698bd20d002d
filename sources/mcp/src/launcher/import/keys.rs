//! Tells keys from other values, and turns them into secrets.

use std::{cmp::Reverse, collections::BTreeMap};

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
/// These name a thing, as `JIRA_PROJECT_KEY` does.
const IDENTIFIER_ENDINGS: [&str; 8] =
    ["_ID", "_IDS", "_NAME", "_MODEL", "PROJECT_KEY", "SPACE_KEY", "TEAM_KEY", "ISSUE_KEY"];
const RANDOM_CHARS: usize = 20;
/// What parts the words of a command line, a header, a connection string or JSON.
const SEPARATORS: &str = " \t\n\"'`;|&,{}()";

/// A secret is masked wherever the server repeats it, so an ordinary value must not become one.
pub fn is_key(name: &str, value: &str) -> bool {
    is_whole_key(name, value) || keys_inside(value).iter().any(|key| *key != value.trim())
}

fn is_whole_key(name: &str, value: &str) -> bool {
    let (name, value) = (format!("_{}", variable_name(name)), value.trim());
    let is_path =
        value.starts_with('/') && value.matches('/').count() > 1 && !value.contains(['+', '=']);
    if is_path || matches!(value, "" | "true" | "false" | "0" | "1") {
        return false;
    }
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    if ends_in(&IDENTIFIER_ENDINGS) {
        return ["KEY", "TOKEN", "SECRET"].iter().any(|word| name.contains(word))
            && looks_random(value);
    }
    ends_in(&KEY_ENDINGS)
        || is_secret_address(value)
        || looks_random(value)
        || value.contains("PRIVATE KEY")
}

fn is_secret_address(value: &str) -> bool {
    // A webhook's key need have no digits.
    let is_random = |part: &str| {
        looks_random(part)
            || (part.len() >= RANDOM_CHARS
                && part.bytes().filter(u8::is_ascii_uppercase).count() > 5)
    };
    Url::parse(value).is_ok_and(|url| {
        url.has_host()
            && !value.contains(' ')
            && (url.password().is_some()
                || looks_random(url.username())
                || (url.scheme().starts_with("http") && url.path().split('/').any(is_random))
                || url.query_pairs().any(|(name, value)| is_whole_key(&name, &value)))
    })
}

fn looks_random(value: &str) -> bool {
    let is_mixed = |part: &str| {
        let digits = part.bytes().filter(u8::is_ascii_digit).count();
        part.len() >= RANDOM_CHARS && (2..part.len()).contains(&digits)
    };
    !value.contains([' ', '/', '=', '"'])
        && value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed)
}

/// The keys in a text of several words, such as `NAME=key`, `--flag key` or `Name: Bearer key`.
fn keys_inside(text: &str) -> Vec<&str> {
    let (mut keys, mut name) = (Vec::new(), "");
    let mut words =
        text.split(|c| SEPARATORS.contains(c)).filter(|word| !word.is_empty()).peekable();
    while let Some(word) = words.next() {
        let is_name =
            |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
        let pair = word
            .split_once(['=', ':'])
            .filter(|(name, value)| is_name(name) && !value.starts_with("//"));
        // A flag's value may hold such a sign itself, as base64 does.
        let pair = pair.filter(|_| {
            !name.starts_with('-') || word.starts_with('-') || !is_whole_key(name, word)
        });
        let value = pair.map_or(word, |(_, value)| value);
        name = pair.map(|(own, _)| own).filter(|own| !own.is_empty()).unwrap_or(name);
        let next = words.peek();
        if next.is_some() && ["bearer", "basic"].contains(&value.to_lowercase().as_str()) {
            name = "token";
        } else if pair.is_none()
            && (word.starts_with('-') || next.is_some_and(|it| it.starts_with(':')))
        {
            name = word;
        } else if !value.is_empty() {
            keys.extend(is_whole_key(name, value).then_some(value));
            name = "";
        }
    }
    keys
}

/// Moves each key in the arguments to a variable, which the argument then names, and leaves the
/// rest of the argument for the owner to see. `known` are the values of keys that were filled in.
pub fn take_from_arguments(
    words: &mut [String],
    known: &[&str],
    env: &mut BTreeMap<String, String>,
) -> Vec<String> {
    let (given, mut moved) = (words.to_vec(), Vec::new());
    for (before, (word, shown)) in given.iter().zip(given.iter().zip(words).skip(1)) {
        let (flag, value) = match word.split_once('=') {
            Some(pair) if word.starts_with('-') => pair,
            _ if before.starts_with('-') && !before.contains('=') && !word.starts_with('-') => {
                (&before[..], &word[..])
            }
            _ => ("", &word[..]),
        };
        let mut keys = if is_whole_key(flag, value) { vec![value] } else { keys_inside(word) };
        keys.extend(known.iter().filter(|key| word.contains(**key)));
        keys.sort_by_key(|key| Reverse(key.len()));
        keys.dedup();
        // All places are found first, since a short key may also be in another's placeholder.
        let mut places = BTreeMap::<usize, (usize, String)>::new();
        for key in keys {
            let (variable, count) = (format!("ARGUMENT_KEY_{}", moved.len() + 1), places.len());
            for (start, _) in word.match_indices(key) {
                let end = start + key.len();
                if places.range(..end).next_back().is_none_or(|(_, (before, _))| *before <= start) {
                    places.insert(start, (end, placeholder(&variable)));
                }
            }
            if places.len() > count {
                env.insert(variable.clone(), key.into());
                moved.push(variable);
            }
        }
        for (start, (end, placeholder)) in places.into_iter().rev() {
            shown.replace_range(start..end, &placeholder);
        }
    }
    moved
}

/// An id has no dot, so the secrets of two sources cannot share a name.
pub fn new_secret(id: &str, name: &str, value: &str) -> Value {
    json!({ SECRET_REF: { "name": format!("{id}.{}", variable_name(name)), "value": value } })
}
