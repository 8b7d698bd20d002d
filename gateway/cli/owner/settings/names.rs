//! Which flag gives which setting, and how messages name them.

use std::collections::BTreeMap;

use heck::ToKebabCase;
use plexus_protocol::source::{Setting, SettingType, SourceKind};

use crate::error::Error;

pub const KEY_FLAG: &str = "api-key-stdin";
pub const SECRET_FLAG: &str = "env-secret";
pub const HEADER_SECRET_FLAG: &str = "header-secret";
pub const HEADER_STDIN_FLAG: &str = "header-stdin";

/// `vaultPath` is `vault-path`. A list's flag gives one item, so `args` is `arg`.
pub fn flag_of(setting: &Setting) -> String {
    match setting.shape {
        SettingType::Secret => setting.key.replace("Ref", "Name").to_kebab_case(),
        // A flag named `--password` would invite one onto the command line.
        SettingType::Passwords => "password-site".into(),
        SettingType::Strings | SettingType::Headers => {
            setting.key.trim_end_matches('s').to_kebab_case()
        }
        _ => setting.key.to_kebab_case(),
    }
}

pub fn flags_in_words(kind: &SourceKind) -> String {
    let more = [
        secret_setting(kind).and(Some(KEY_FLAG)),
        environment_setting(kind).and(Some(SECRET_FLAG)),
        headers_setting(kind).and(Some(HEADER_SECRET_FLAG)),
        headers_setting(kind).and(Some(HEADER_STDIN_FLAG)),
    ];
    let more = more.into_iter().flatten().map(|flag| format!("--{flag}"));
    let flags: Vec<String> = kind.settings.iter().map(spelled).chain(more).collect();
    if flags.is_empty() { "no settings".into() } else { flags.join(", ") }
}

/// The flags that would give a setting, for the error that it is missing.
pub fn ways_to_give(setting: &Setting) -> String {
    match setting.shape {
        SettingType::Secret => format!("--{KEY_FLAG}, or --{} for a stored key", flag_of(setting)),
        _ => spelled(setting),
    }
}

fn spelled(setting: &Setting) -> String {
    match setting.shape {
        SettingType::Program => "-- COMMAND [ARGS]".into(),
        _ => format!("--{}", flag_of(setting)),
    }
}

pub fn no_such_flag(kind: &SourceKind, flag: &str) -> Error {
    let typed = every_flag().get(flag).map_or(format!("--{flag}"), |(setting, _)| spelled(setting));
    Error::usage(format!("{} has no {typed}. It takes {}.", kind.name, flags_in_words(kind)))
}

pub fn environment_setting(kind: &SourceKind) -> Option<&Setting> {
    kind.settings.iter().find(|setting| matches!(setting.shape, SettingType::Environment))
}

pub fn headers_setting(kind: &SourceKind) -> Option<&Setting> {
    kind.settings.iter().find(|setting| matches!(setting.shape, SettingType::Headers))
}

pub fn secret_setting(kind: &SourceKind) -> Option<&Setting> {
    kind.settings.iter().find(|setting| matches!(setting.shape, SettingType::Secret))
}

/// The kinds that take a flag, grouped by their help text for it.
pub type KindsByHelp = BTreeMap<&'static str, Vec<&'static str>>;

/// Kinds that share a key share its flag.
pub fn every_flag() -> BTreeMap<String, (Setting, KindsByHelp)> {
    let mut flags = BTreeMap::new();
    for kind in plexus_sources::outlines() {
        for setting in kind.settings {
            let help = match setting.shape {
                SettingType::Secret => "The name of the stored key",
                _ => setting.help.trim_end_matches('.'),
            };
            let flag = flags.entry(flag_of(&setting)).or_insert((setting, KindsByHelp::new()));
            flag.1.entry(help).or_default().push(kind.name);
        }
    }
    flags
}
