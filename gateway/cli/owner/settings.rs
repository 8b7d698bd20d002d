//! The flags of `source add` and `source reconfigure`, made from each kind's settings.

use std::{
    collections::BTreeMap,
    io::{self, IsTerminal, Read},
};

use clap::{Arg, ArgAction, ArgMatches, Command};
use plexus_protocol::{
    limits::{SECRET_BYTES, size_in_words},
    source::{SECRET_REF, Setting, Settings, Shape, SourceKind},
};
use serde_json::{Value, json};

use crate::{
    environment,
    error::{Error, Result},
};

const KEY_FLAG: &str = "api-key-stdin";
const SECRET_FLAG: &str = "env-secret";

/// What was typed. Which flags apply is known only once the source's kind is.
pub struct SettingFlags {
    typed: BTreeMap<String, Vec<String>>,
    key_from_stdin: bool,
    secret_variables: Vec<String>,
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
            if matches!(setting.shape, Shape::Program) {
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

/// `vaultPath` is `vault-path`. A list's flag gives one item, so `args` is `arg`.
pub fn flag_of(setting: &Setting) -> String {
    let key = match setting.shape {
        Shape::Secret => setting.key.replace("Ref", "Name"),
        Shape::Words => setting.key.trim_end_matches('s').to_owned(),
        _ => setting.key.to_owned(),
    };
    let spell = |c: char| match c.is_ascii_uppercase() {
        true => format!("-{}", c.to_ascii_lowercase()),
        false => c.to_string(),
    };
    key.chars().map(spell).collect()
}

pub fn flags_in_words(kind: &SourceKind) -> String {
    let more = [
        secret_setting(kind).and(Some(KEY_FLAG)),
        environment_setting(kind).and(Some(SECRET_FLAG)),
    ];
    let more = more.into_iter().flatten().map(|flag| format!("--{flag}"));
    let flags: Vec<String> = kind.settings.iter().map(spelled).chain(more).collect();
    if flags.is_empty() { "no settings".into() } else { flags.join(", ") }
}

/// The flags that would give a setting, for the error that it is missing.
pub fn ways_to_give(setting: &Setting) -> String {
    match setting.shape {
        Shape::Secret => format!("--{KEY_FLAG}, or --{} for a stored key", flag_of(setting)),
        _ => spelled(setting),
    }
}

fn spelled(setting: &Setting) -> String {
    match setting.shape {
        Shape::Program => "-- COMMAND [ARGS]".into(),
        _ => format!("--{}", flag_of(setting)),
    }
}

/// The words after a command replace all of its arguments, even if there are none.
fn add_arguments(kind: &SourceKind, words: &[String], settings: &mut Settings) -> Result {
    match settings.insert(find(kind, "arg")?.key.into(), words.into()) {
        Some(_) => Err(Error::usage("Give arguments after the command or with --arg, not both.")),
        None => Ok(()),
    }
}

fn environment_setting(kind: &SourceKind) -> Option<&Setting> {
    kind.settings.iter().find(|setting| matches!(setting.shape, Shape::Environment))
}

fn secret_setting(kind: &SourceKind) -> Option<&Setting> {
    kind.settings.iter().find(|setting| matches!(setting.shape, Shape::Secret))
}

fn find<'a>(kind: &'a SourceKind, flag: &str) -> Result<&'a Setting> {
    let is_named = |setting: &&Setting| flag_of(setting) == flag || setting.key == flag;
    kind.settings.iter().find(is_named).ok_or_else(|| no_such_flag(kind, flag))
}

fn no_such_flag(kind: &SourceKind, flag: &str) -> Error {
    let typed = every_flag().get(flag).map_or(format!("--{flag}"), |(setting, _)| spelled(setting));
    Error::usage(format!("{} has no {typed}. It takes {}.", kind.name, flags_in_words(kind)))
}

fn value(setting: &Setting, typed: &[String]) -> Result<Value> {
    let flag = flag_of(setting);
    match (setting.shape, typed.last().map_or("", String::as_str)) {
        (Shape::Folder, one) => Ok(environment::folder_text(one)?.into()),
        (Shape::Folders, _) => typed.iter().map(|one| environment::folder_text(one)).collect(),
        (Shape::Program, _) => match typed.first().map_or("", String::as_str) {
            path if path.contains('/') => Ok(environment::folder_text(path)?.into()),
            name => Ok(name.into()),
        },
        (Shape::Choice(_) | Shape::Origins | Shape::Secret | Shape::LoopbackUrl { .. }, one) => {
            Ok(one.into())
        }
        (Shape::Flag, one @ ("on" | "off")) => Ok((one == "on").into()),
        (Shape::Flag, one) => Err(Error::usage(format!("--{flag} takes on or off, not `{one}`."))),
        (Shape::Words, _) => Ok(typed.into()),
        (Shape::Variables | Shape::Environment, _) => {
            let pairs: Option<Value> = typed.iter().map(|pair| pair.split_once('=')).collect();
            pairs.ok_or_else(|| Error::usage(format!("--{flag} takes NAME=VALUE.")))
        }
    }
}

pub fn piped_key(reader: &str) -> Result<String> {
    if io::stdin().is_terminal() {
        return Err(Error::usage(format!(
            "{reader} reads a pipe, so that the key never shows. Start with: printf %s \"$KEY\" |"
        )));
    }
    read_key(io::stdin())
}

/// White space around the key is dropped, since `echo` and the clipboard add some.
fn read_key(input: impl Read) -> Result<String> {
    let mut text = String::new();
    let read = input.take(SECRET_BYTES as u64 + 1).read_to_string(&mut text);
    let key = text.trim_start_matches('\u{feff}').trim();
    let fault = match read {
        Err(cause) => format!("cannot be read: {cause}"),
        Ok(bytes) if bytes > SECRET_BYTES => format!("is over {}", size_in_words(SECRET_BYTES)),
        Ok(_) if key.is_empty() => "is empty".into(),
        Ok(_) if key.contains(char::is_control) => "must be one line of text".into(),
        Ok(_) => return Ok(key.to_owned()),
    };
    Err(Error::usage(format!("The key on standard input {fault}.")))
}

/// The kinds that take a flag, by what it means to them.
type Meanings = BTreeMap<&'static str, Vec<&'static str>>;

/// Kinds that share a key share its flag.
fn every_flag() -> BTreeMap<String, (Setting, Meanings)> {
    let mut flags = BTreeMap::new();
    for kind in plexus_sources::outlines() {
        for setting in kind.settings {
            let help = match setting.shape {
                Shape::Secret => "The name of the stored key",
                _ => setting.help.trim_end_matches('.'),
            };
            let flag = flags.entry(flag_of(&setting)).or_insert((setting, Meanings::new()));
            flag.1.entry(help).or_default().push(kind.name);
        }
    }
    flags
}

fn argument(flag: String, setting: &Setting, meanings: &Meanings) -> Arg {
    let helps = meanings.iter().map(|(help, kinds)| format!("{help} [{}]", kinds.join(", ")));
    let help = helps.collect::<Vec<_>>().join(". ");
    let one = Arg::new(&flag).long(flag).help(&help).help_heading("Settings");
    let many = one.clone().action(ArgAction::Append).help(format!("{help}. Repeat it for each"));
    match setting.shape {
        Shape::Folder => one.value_name("DIR"),
        Shape::Choice(words) => one.value_name(words.join("|")),
        Shape::Origins => one.value_name("DOMAIN,..."),
        Shape::Folders => many.value_name("DIR"),
        Shape::Program => one.long(None).last(true).num_args(1..).value_name("COMMAND"),
        Shape::Flag => one.value_name("on|off").num_args(0..=1).default_missing_value("on"),
        Shape::LoopbackUrl { .. } => one.value_name("URL"),
        Shape::Secret => one.value_name("NAME"),
        Shape::Variables | Shape::Environment => many.value_name("NAME=VALUE"),
        Shape::Words => many.value_name("WORD").allow_hyphen_values(true),
    }
}

impl clap::Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        let flags = every_flag().into_iter();
        let key = Arg::new(KEY_FLAG).long(KEY_FLAG).action(ArgAction::SetTrue);
        let secret = Arg::new(SECRET_FLAG).long(SECRET_FLAG).action(ArgAction::Append);
        let secret = (secret.value_name("NAME=SECRET").help_heading("Settings"))
            .help("A variable whose value is a stored secret. Repeat it for each");
        command
            .args(flags.map(|(flag, (setting, meanings))| argument(flag, &setting, &meanings)))
            .arg(secret)
            .arg(
                key.help("Read the source's key from a pipe, and store it")
                    .help_heading("Settings"),
            )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let typed = |flag: String| {
            matches.get_many::<String>(&flag).map(|values| (flag, values.cloned().collect()))
        };
        let typed = every_flag().into_keys().filter_map(typed).collect();
        let secret_variables =
            matches.get_many(SECRET_FLAG).into_iter().flatten().cloned().collect();
        Ok(Self { typed, key_from_stdin: matches.get_flag(KEY_FLAG), secret_variables })
    }

    fn update_from_arg_matches(
        &mut self,
        matches: &ArgMatches,
    ) -> std::result::Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use plexus_protocol::source::OnChange;

    use super::*;

    fn typed(key: &'static str, shape: Shape, words: &[&str]) -> Result<Value> {
        let on_change = OnChange::EndsApprovals;
        let setting = Setting { key, help: "", shape, required: false, on_change, variable: None };
        value(&setting, &words.iter().map(ToString::to_string).collect::<Vec<_>>())
    }

    #[test]
    fn a_flag_setting_takes_on_or_off() {
        let flag = |word| typed("realLaunch", Shape::Flag, &[word]);
        assert_eq!(flag("on").unwrap(), true);
        assert_eq!(flag("off").unwrap(), false);
        assert!(flag("yes").unwrap_err().message.starts_with("--real-launch takes"));
    }

    #[test]
    fn variables_split_at_the_first_equals_sign_and_a_fault_quotes_nothing() {
        let variables = |words| typed("env", Shape::Variables, words);
        assert_eq!(variables(&["A=b=c", "D="]).unwrap(), json!({ "A": "b=c", "D": "" }));
        assert_eq!(variables(&["hush"]).unwrap_err().message, "--env takes NAME=VALUE.");
    }

    #[test]
    fn a_key_is_one_line_without_the_space_around_it() {
        assert_eq!(read_key(&b"\xEF\xBB\xBF key\r\n"[..]).unwrap(), "key");
        let long = vec![b'k'; SECRET_BYTES + 1];
        for (bytes, cause) in
            [(&b"\n"[..], "empty"), (b"a\nb", "one line"), (b"\xFF", "UTF-8"), (&long, "over")]
        {
            assert!(read_key(bytes).unwrap_err().message.contains(cause), "{cause}");
        }
    }
}
