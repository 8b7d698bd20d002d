//! What the service runs, whichever manager runs it.

use std::collections::BTreeMap;

use plexus_gateway::Config;
use plexus_kit::ca_bundle;
use plexus_protocol::source::{Setting, SettingType};

use crate::{
    environment::{self, FAKE_SWITCHES},
    error::{Error, Result},
    serving::log_file,
};

/// Copied from the shell, as are the fakes' switches, the settings' variables and those that name
/// certificate authorities. Nothing else is.
const RECORDED: [&str; 19] = [
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GIT_CONFIG_GLOBAL",
    "PATH",
    "TZ",
    "XDG_CONFIG_HOME",
    "PLEXUS_ALLOW_UNCONFINED",
    "PLEXUS_APPLE_TIMEOUT",
    "PLEXUS_AUDIT_MIB",
    "PLEXUS_BROWSER_CONTROL_ATTACH_PORT",
    "PLEXUS_BROWSER_CONTROL_BINARY",
    "PLEXUS_BROWSER_CONTROL_HEADLESS",
    "PLEXUS_HISTORY_MIB",
    "PLEXUS_LOG",
    "PLEXUS_NOTIFY",
    "PLEXUS_OBSIDIAN_TIMEOUT",
    "PLEXUS_OWNER_LOCK",
    "PLEXUS_RATE_LIMIT",
    "PLEXUS_WATCH_FILES",
];

/// No text here holds a control character, and every path is absolute.
pub struct ServiceJob {
    pub binary: String,
    pub variables: BTreeMap<String, String>,
    pub log: String,
}

impl ServiceJob {
    /// The job that serves as `config` would from this shell.
    pub fn of(config: &Config) -> Result<Self> {
        let settings = config.kinds.iter().flat_map(|kind| &kind.settings);
        let names = RECORDED.into_iter().chain(FAKE_SWITCHES).chain(settings.filter_map(public));
        let mut variables = BTreeMap::new();
        for name in names.chain(ca_bundle::variables()) {
            if let Some(value) = config.host.variables.get(name).filter(|value| !value.is_empty()) {
                variables.insert(name.into(), one_line(name, Some(value))?);
            }
        }
        variables.insert("PLEXUS_HOME".into(), one_line("PLEXUS_HOME", config.home.to_str())?);
        variables.insert("PLEXUS_PORT".into(), config.port.to_string());
        let binary = environment::current_exe()?;
        Ok(Self {
            binary: one_line("The path of this binary", binary.to_str())?,
            variables,
            log: one_line("PLEXUS_HOME", log_file::path_in(&config.home).to_str())?,
        })
    }
}

/// Service managers show a job's variables to anyone, so only shapes that hold no secret are kept.
fn public(setting: &Setting) -> Option<&'static str> {
    match setting.shape {
        SettingType::Folder
        | SettingType::Folders
        | SettingType::Program
        | SettingType::Flag
        | SettingType::Choice(_)
        | SettingType::Origins
        | SettingType::Secret
        | SettingType::Fingerprint
        | SettingType::Text
        | SettingType::LoopbackUrl { .. } => setting.variable,
        SettingType::Variables
        | SettingType::Environment
        | SettingType::Headers
        | SettingType::ServerUrl
        | SettingType::Passwords
        | SettingType::Strings
        | SettingType::Exclusions(_) => None,
    }
}

fn one_line(name: &str, text: Option<&str>) -> Result<String> {
    let unfit = || {
        Error::usage(format!(
            "{name} holds a control character or is not UTF-8, so a service cannot record it."
        ))
    };
    text.filter(|text| !text.contains(char::is_control)).map(String::from).ok_or_else(unfit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_variable_that_the_manual_lists_for_the_gateway_is_copied() {
        let (_, table) =
            include_str!("../../../docs/cli.md").split_once("| For the gateway").unwrap();
        let (table, _) = table.split_once("\n\n").unwrap();
        let listed = table.split('`').filter(|word| word.starts_with("PLEXUS_"));
        let others =
            listed.filter(|name| !RECORDED.contains(name) && !FAKE_SWITCHES.contains(name));
        // The job sets these two itself.
        assert_eq!(Vec::from_iter(others), ["PLEXUS_HOME", "PLEXUS_PORT"]);
    }
}
