//! The flags of `source add` and `source reconfigure`, made from each kind's settings.

mod arguments;
mod headers;
mod names;

use std::collections::BTreeMap;

use plexus_protocol::source::{SECRET_REF, Setting, SettingType, Settings, SourceKind};
use serde_json::Value;

use self::names::{KEY_FLAG, SECRET_FLAG, environment_setting, no_such_flag, secret_setting};
pub use self::names::{flag_of, flags_in_words, ways_to_give};
use super::piped_secret::piped_key;
use crate::prelude::*;

/// What was typed. Which flags apply is known only once the source's kind is.
pub struct SettingFlags {
    typed: BTreeMap<String, Vec<String>>,
    key_from_stdin: bool,
    secret_variables: Vec<String>,
    secret_headers: headers::SecretHeaders,
}

impl SettingFlags {
    /// Each flag in `cleared` becomes `null`. A key from standard input is stored under the name
    /// that was typed, or else under `usual_name`.
    pub fn for_kind(
        &self,
        kind: &SourceKind,
        cleared: &[String],
        usual_name: &str,
    ) -> Result<Settings> {
        let mut settings = Settings::new();
        for (flag, typed) in &self.typed {
            let setting = find(kind, flag)?;
            settings.insert(setting.key.into(), value(setting, typed)?);
            if matches!(setting.shape, SettingType::Program) {
                add_arguments(kind, &typed[1..], &mut settings)?;
            }
        }
        for pair in &self.secret_variables {
            let setting =
                environment_setting(kind).ok_or_else(|| no_such_flag(kind, SECRET_FLAG))?;
            let (name, secret) = (pair.split_once('='))
                .ok_or_else(|| Error::usage(format!("--{SECRET_FLAG} takes NAME=SECRET.")))?;
            settings.entry(setting.key).or_insert(json!({}))[name] = json!({ SECRET_REF: secret });
        }
        self.secret_headers.add_to(&mut settings, kind, usual_name)?;
        if self.key_from_stdin {
            let setting = secret_setting(kind).ok_or_else(|| no_such_flag(kind, KEY_FLAG))?;
            let name = settings.entry(setting.key).or_insert(usual_name.into());
            *name = json!({ "name": name, "value": piped_key(&format!("--{KEY_FLAG}"))? });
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

/// The words after a command replace all of its arguments, even if there are none.
fn add_arguments(kind: &SourceKind, words: &[String], settings: &mut Settings) -> Result {
    match settings.insert(find(kind, "arg")?.key.into(), words.into()) {
        Some(_) => Err(Error::usage("Give arguments after the command or with --arg, not both.")),
        None => Ok(()),
    }
}

fn find<'a>(kind: &'a SourceKind, flag: &str) -> Result<&'a Setting> {
    let is_named = |setting: &&Setting| flag_of(setting) == flag || setting.key == flag;
    kind.settings.iter().find(is_named).ok_or_else(|| no_such_flag(kind, flag))
}

fn value(setting: &Setting, typed: &[String]) -> Result<Value> {
    let flag = flag_of(setting);
    match (setting.shape, typed.last().map_or("", String::as_str)) {
        (SettingType::Folder, one) => Ok(environment::pasted_path(one)?.into()),
        (SettingType::Folders, _) => {
            typed.iter().map(|one| environment::pasted_path(one)).collect()
        }
        (SettingType::Program, _) => match typed.first().map_or("", String::as_str) {
            path if path.contains('/') => Ok(environment::pasted_path(path)?.into()),
            name => Ok(name.into()),
        },
        (
            SettingType::Choice(_)
            | SettingType::Origins
            | SettingType::Secret
            | SettingType::LoopbackUrl { .. }
            | SettingType::ServerUrl
            | SettingType::Text
            | SettingType::Fingerprint,
            one,
        ) => Ok(one.into()),
        (SettingType::Flag, one @ ("on" | "off")) => Ok((one == "on").into()),
        (SettingType::Flag, one) => {
            Err(Error::usage(format!("--{flag} takes on or off, not `{one}`.")))
        }
        (SettingType::Strings | SettingType::Exclusions(_), _) => Ok(typed.into()),
        (SettingType::Headers, _) => headers::plain(typed),
        (SettingType::Passwords, _) => pairs(typed, &flag, "SECRET=SITE"),
        (SettingType::Variables | SettingType::Environment, _) => pairs(typed, &flag, "NAME=VALUE"),
    }
}

fn pairs(typed: &[String], flag: &str, form: &str) -> Result<Value> {
    let pairs: Option<Value> = typed.iter().map(|pair| pair.split_once('=')).collect();
    pairs.ok_or_else(|| Error::usage(format!("--{flag} takes {form}.")))
}

#[cfg(test)]
mod tests {
    use plexus_protocol::source::OnChange;

    use super::*;

    fn typed(key: &'static str, shape: SettingType, words: &[&str]) -> Result<Value> {
        let on_change = OnChange::EndsApprovals;
        let setting = Setting { key, help: "", shape, required: false, on_change, variable: None };
        value(&setting, &words.iter().map(ToString::to_string).collect::<Vec<_>>())
    }

    #[test]
    fn a_flag_setting_takes_on_or_off() {
        let flag = |word| typed("realLaunch", SettingType::Flag, &[word]);
        assert_eq!(flag("on").unwrap(), true);
        assert_eq!(flag("off").unwrap(), false);
        assert!(flag("yes").unwrap_err().message.starts_with("--real-launch takes"));
    }

    #[test]
    fn variables_split_at_the_first_equals_sign_and_a_fault_quotes_nothing() {
        let variables = |words| typed("env", SettingType::Variables, words);
        assert_eq!(variables(&["A=b=c", "D="]).unwrap(), json!({ "A": "b=c", "D": "" }));
        assert_eq!(variables(&["hush"]).unwrap_err().message, "--env takes NAME=VALUE.");
    }
}
