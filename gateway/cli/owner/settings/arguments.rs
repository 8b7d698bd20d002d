//! Declares the flags to clap, and gathers what was typed.

use clap::{Arg, ArgAction, ArgMatches, Command};
use plexus_protocol::source::{Setting, SettingType};

use super::{
    SettingFlags,
    headers::SecretHeaders,
    names::{KEY_FLAG, KindsByHelp, SECRET_FLAG, every_flag},
};

impl clap::Args for SettingFlags {
    fn augment_args(command: Command) -> Command {
        let flags = every_flag().into_iter();
        let key = Arg::new(KEY_FLAG).long(KEY_FLAG).action(ArgAction::SetTrue);
        let secret = Arg::new(SECRET_FLAG).long(SECRET_FLAG).action(ArgAction::Append);
        let secret = (secret.value_name("NAME=SECRET").help_heading("Settings"))
            .help("A variable whose value is a stored secret. Repeat it for each");
        command
            .args(flags.map(|(flag, (setting, helps))| argument(flag, &setting, &helps)))
            .args(SecretHeaders::arguments())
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
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let typed = |flag: String| {
            matches.get_many::<String>(&flag).map(|values| (flag, values.cloned().collect()))
        };
        let typed = every_flag().into_keys().filter_map(typed).collect();
        let secret_variables =
            matches.get_many(SECRET_FLAG).into_iter().flatten().cloned().collect();
        let secret_headers = SecretHeaders::typed(matches);
        Ok(Self {
            typed,
            key_from_stdin: matches.get_flag(KEY_FLAG),
            secret_variables,
            secret_headers,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

fn argument(flag: String, setting: &Setting, helps: &KindsByHelp) -> Arg {
    let helps = helps.iter().map(|(help, kinds)| format!("{help} [{}]", kinds.join(", ")));
    let help = helps.collect::<Vec<_>>().join(". ");
    let one = Arg::new(&flag).long(flag).help(&help).help_heading("Settings");
    let many = one.clone().action(ArgAction::Append).help(format!("{help}. Repeat it for each"));
    match setting.shape {
        SettingType::Folder => one.value_name("DIR"),
        SettingType::Choice(words) => one.value_name(words.join("|")),
        SettingType::Origins => one.value_name("DOMAIN,..."),
        SettingType::Folders => many.value_name("DIR"),
        SettingType::Program => one.long(None).last(true).num_args(1..).value_name("COMMAND"),
        SettingType::Flag => one.value_name("on|off").num_args(0..=1).default_missing_value("on"),
        SettingType::LoopbackUrl { .. } | SettingType::ServerUrl => one.value_name("URL"),
        SettingType::Headers => many.value_name("NAME=VALUE"),
        SettingType::Text => one.value_name("TEXT"),
        SettingType::Fingerprint => one.value_name("SHA256"),
        SettingType::Secret => one.value_name("NAME"),
        SettingType::Variables | SettingType::Environment => many.value_name("NAME=VALUE"),
        SettingType::Passwords => many.value_name("SECRET=SITE"),
        SettingType::Exclusions(_) => many.value_name("WHAT"),
        SettingType::Strings => many.value_name("WORD").allow_hyphen_values(true),
    }
}
