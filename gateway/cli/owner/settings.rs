//! The flags of `source add` and `source reconfigure`, made from each kind's settings.

use std::collections::BTreeMap;

use clap::{Arg, ArgMatches, Command};
use plexus_protocol::source::{Setting, Settings, Shape, SourceKind};
use serde_json::Value;

use crate::{
    environment,
    error::{Error, Result},
};

/// What was typed, by flag. Which flags apply is known only once the source's kind is.
pub struct SettingFlags(BTreeMap<String, String>);

impl SettingFlags {
    /// Each flag in `cleared` becomes `null`.
    pub fn for_kind(&self, kind: &SourceKind, cleared: &[String]) -> Result<Settings> {
        let mut settings = Settings::new();
        for (flag, typed) in &self.0 {
            let setting = find(kind, flag)?;
            settings.insert(setting.key.into(), value(setting, typed)?);
        }
        for flag in cleared {
            if settings
                .insert(find(kind, flag)?.key.into(), Value::Null)
                .is_some_and(|v| !v.is_null())
            {
                return Err(Error::usage(format!("--{flag} is both set and cleared.")));
            }
        }
        Ok(settings)
    }
}

/// `vaultPath` is `vault-path`.
pub fn flag_of(key: &str) -> String {
    let spell = |c: char| match c.is_ascii_uppercase() {
        true => format!("-{}", c.to_ascii_lowercase()),
        false => c.to_string(),
    };
    key.chars().map(spell).collect()
}

pub fn flags_in_words(kind: &SourceKind) -> String {
    let flags: Vec<String> =
        kind.settings.iter().map(|s| format!("--{}", flag_of(s.key))).collect();
    if flags.is_empty() { "no settings".into() } else { flags.join(", ") }
}

fn find<'a>(kind: &'a SourceKind, flag: &str) -> Result<&'a Setting> {
    kind.settings.iter().find(|setting| flag_of(setting.key) == flag).ok_or_else(|| {
        Error::usage(format!("{} has no --{flag}. It takes {}.", kind.name, flags_in_words(kind)))
    })
}

fn value(setting: &Setting, typed: &str) -> Result<Value> {
    match (setting.shape, typed) {
        (Shape::Folder, _) => Ok(environment::folder_text(typed)?.into()),
        (Shape::Choice(_) | Shape::Origins, _) => Ok(typed.into()),
        (Shape::Flag, "on" | "off") => Ok((typed == "on").into()),
        (Shape::Flag, _) => {
            Err(Error::usage(format!("--{} takes on or off, not `{typed}`.", flag_of(setting.key))))
        }
    }
}

/// Kinds that share a key share its flag.
fn every_flag() -> BTreeMap<String, (Setting, Vec<&'static str>)> {
    let mut flags = BTreeMap::new();
    for kind in plexus_sources::kinds() {
        for setting in kind.settings {
            flags.entry(flag_of(setting.key)).or_insert((setting, Vec::new())).1.push(kind.name);
        }
    }
    flags
}

impl clap::Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        command.args(every_flag().into_iter().map(|(flag, (setting, kinds))| {
            let value_name = match setting.shape {
                Shape::Folder => "DIR".to_owned(),
                Shape::Choice(words) => words.join("|"),
                Shape::Origins => "DOMAIN,...".to_owned(),
                Shape::Flag => "on|off".to_owned(),
            };
            let help = format!("{} [{}]", setting.help.trim_end_matches('.'), kinds.join(", "));
            Arg::new(&flag).long(flag).value_name(value_name).help(help).help_heading("Settings")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let typed = |flag: String| matches.get_one::<String>(&flag).map(|v| (flag, v.clone()));
        Ok(Self(every_flag().into_keys().filter_map(typed).collect()))
    }

    fn update_from_arg_matches(
        &mut self,
        matches: &ArgMatches,
    ) -> std::result::Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use plexus_protocol::source::OnChange;

    use super::*;

    #[test]
    fn a_flag_setting_takes_on_or_off() {
        let setting = Setting {
            key: "realLaunch",
            help: "",
            shape: Shape::Flag,
            required: false,
            on_change: OnChange::EndsApprovals,
            variable: None,
        };
        assert_eq!(value(&setting, "on").unwrap(), true);
        assert_eq!(value(&setting, "off").unwrap(), false);
        assert!(value(&setting, "yes").unwrap_err().message.starts_with("--real-launch takes"));
    }
}
