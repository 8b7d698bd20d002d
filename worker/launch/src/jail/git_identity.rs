//! Gives a jail the owner's name and address for commits, and none of their other settings for Git.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use plexus_kit::{jail_config::JailConfig, program::Program};
use plexus_protocol::cancel::Cancel;

use super::{Jail, home_files};
use crate::programs::{self, ProgramExt};

const TIMEOUT: Duration = Duration::from_secs(5);
const QUERY: [&str; 5] =
    ["config", "--null", "--show-scope", "--get-regexp", r"^user\.(name|email)$"];
/// Without an address, Git would make one up from the machine's name.
const NO_GUESSING: &str = "[user]\n\tuseConfigOnly = true\n";
/// In the jail's home. `~/.gitconfig` is the program's own, and may outlast a run.
const FILE: &str = ".plexus-gitconfig";

impl Jail {
    /// Only if the jail may write to a folder. The owner may have another address for each one.
    pub fn with_git_identity(mut self, config: &JailConfig) -> Self {
        if self.write.is_empty() {
            return self;
        }
        let mut git = config.git.clone();
        self.write.iter().for_each(|folder| git.avoid(folder));
        // On a Mac without Git, running its placeholder would open a dialog.
        let folders = self.write.iter().filter(|_| has_settings(&git));
        let identities = Vec::from_iter(folders.map(|folder| (folder, identity_in(folder, &git))));
        let usual = identities.first().map(|(_, identity)| identity.as_str()).unwrap_or_default();
        let mut text = format!("{NO_GUESSING}{usual}");
        for (at, (folder, identity)) in identities.iter().enumerate().filter(|it| it.1.1 != usual) {
            let (name, condition) =
                (format!("{FILE}-{at}"), format!("gitdir:{}/", folder.display()));
            if home_files::write(&self.home, &name, &format!("[user]\n{identity}")).is_ok() {
                text += &format!("[includeIf {}]\n\tpath = {name}\n", quote_for_git(&condition));
            }
        }
        // A failure costs only commits, for which Git then names what is missing.
        if let Ok(file) = home_files::write(&self.home, FILE, &text) {
            self.environment
                .entry("GIT_CONFIG_SYSTEM".into())
                .or_insert(file.display().to_string());
            // Libraries such as GitPython, and Git before 2.32, ignore that variable.
            let include = format!("[include]\n\tpath = {FILE}\n");
            let _ = home_files::write_if_absent(&self.home, ".gitconfig", &include);
        }
        self
    }
}

fn has_settings(git: &Program) -> bool {
    let path = |name| git.environment.get(name).map(PathBuf::from);
    let config = path("XDG_CONFIG_HOME").or(path("HOME").map(|home| home.join(".config")));
    let usual =
        [path("HOME").map(|it| it.join(".gitconfig")), config.map(|it| it.join("git/config"))];
    usual
        .into_iter()
        .chain([path("GIT_CONFIG_GLOBAL")])
        .flatten()
        .any(|file| fs::exists(file).is_ok_and(|it| it))
}

/// Lines for the section `user`. `git config` runs no hook. The repository's own settings are left
/// out: they hold inside the jail anyway, and could include any file.
fn identity_in(folder: &Path, git: &Program) -> String {
    let Some(mut command) = git.command() else { return String::new() };
    command.arg("-C").arg(folder).args(QUERY);
    let ran = programs::run(command, &[], Instant::now() + TIMEOUT, &Cancel::default());
    let printed =
        ran.map(|ran| String::from_utf8_lossy(&ran.stdout).into_owned()).unwrap_or_default();
    let fields = Vec::from_iter(printed.split('\0'));
    let owners =
        fields.as_chunks().0.iter().filter(|[scope, _]| ["system", "global"].contains(scope));
    let settings =
        owners.filter_map(|[_, setting]| setting.strip_prefix("user.")?.split_once('\n'));
    settings.map(|(name, value)| format!("\t{name} = {}\n", quote_for_git(value))).collect()
}

/// A value as a file of Git's settings spells it.
pub fn quote_for_git(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
