//! The flags that give a remote server's headers.

use clap::{Arg, ArgAction, ArgMatches};
use plexus_protocol::source::{SECRET_REF, Settings, SourceKind};
use serde_json::Value;

use super::names::{HEADER_SECRET_FLAG, HEADER_STDIN_FLAG, headers_setting, no_such_flag};
use crate::{owner::piped_secret::piped_key, prelude::*};

pub struct SecretHeaders {
    stored: Vec<String>,
    piped: Option<String>,
}

impl SecretHeaders {
    pub fn arguments() -> [Arg; 2] {
        let flag = |name: &'static str| Arg::new(name).long(name).help_heading("Settings");
        [
            (flag(HEADER_SECRET_FLAG).value_name("NAME=SECRET").action(ArgAction::Append))
                .help("A header whose whole value is a stored secret. Repeat it for each"),
            (flag(HEADER_STDIN_FLAG).value_name("NAME"))
                .help("Read this header's whole value from a pipe, and store it as a secret"),
        ]
    }

    pub fn typed(matches: &ArgMatches) -> Self {
        let stored = matches.get_many(HEADER_SECRET_FLAG).into_iter().flatten().cloned().collect();
        Self { stored, piped: matches.get_one(HEADER_STDIN_FLAG).cloned() }
    }

    /// A piped value is stored under `prefix` and the header's name.
    pub fn add_to(&self, settings: &mut Settings, kind: &SourceKind, prefix: &str) -> Result {
        let key = |flag| headers_setting(kind).map(|it| it.key).ok_or(no_such_flag(kind, flag));
        for pair in &self.stored {
            let (name, secret) = split(pair).ok_or_else(|| {
                Error::usage(format!("--{HEADER_SECRET_FLAG} takes NAME=SECRET."))
            })?;
            let headers = settings.entry(key(HEADER_SECRET_FLAG)?).or_insert(json!({}));
            headers[name] = json!({ SECRET_REF: secret });
        }
        if let Some(name) = &self.piped {
            let headers = settings.entry(key(HEADER_STDIN_FLAG)?).or_insert(json!({}));
            let value = piped_key(&format!("--{HEADER_STDIN_FLAG}"))?;
            let secret = json!({ "name": format!("{prefix}.{name}"), "value": value });
            headers[name] = json!({ SECRET_REF: secret });
        }
        Ok(())
    }
}

pub fn plain(typed: &[String]) -> Result<Value> {
    let pairs: Option<Value> = typed.iter().map(|pair| split(pair)).collect();
    pairs.ok_or_else(|| Error::usage("--header takes NAME=VALUE."))
}

/// `Name: value` works too, as in curl. No header's name has either sign.
fn split(pair: &str) -> Option<(&str, &str)> {
    pair.split_once(['=', ':']).map(|(name, value)| (name.trim(), value.trim()))
}
