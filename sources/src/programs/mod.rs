//! Outside programs: finding one, and running it from a launcher within bounds.

mod run;

use std::{
    collections::BTreeMap,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use plexus_protocol::plan::{Host, Prerequisite};
use serde::{Deserialize, Serialize};

pub use self::run::{Ending, Ran, STDOUT_BYTES, run, watch};

/// All of the gateway's environment that a program gets.
const PASSED_ON: [&str; 6] = ["HOME", "PATH", "TMPDIR", "TZ", "USER", "LOGNAME"];
/// As many as Linux follows in one path.
pub const MAX_LINKS: usize = 40;

/// Where a program may be, and the environment to run it in. It travels in a launcher's settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    candidates: Vec<PathBuf>,
    environment: BTreeMap<String, String>,
}

impl Program {
    /// A tool that ships with macOS, where only the system's own copy counts. Elsewhere it is
    /// looked for on `PATH`.
    pub fn of_macos(name: &str, host: &Host) -> Self {
        if cfg!(target_os = "macos") {
            return Self::at(vec![Path::new("/usr/bin").join(name)], host);
        }
        Self::at(on_path(name, host).collect(), host)
    }

    /// The first of these that is executable.
    pub fn at(candidates: Vec<PathBuf>, host: &Host) -> Self {
        let passed = host.variables.iter().filter(|(name, _)| PASSED_ON.contains(&name.as_str()));
        Self { candidates, environment: passed.map(|(k, v)| (k.clone(), v.clone())).collect() }
    }

    /// Never takes the program from this folder, or through it, because others write there.
    pub fn avoid(&mut self, folder: &Path) {
        self.candidates.retain(|path| !leads_through(path, folder));
    }

    pub fn prerequisite(&self, cure: impl Into<String>) -> Prerequisite {
        Prerequisite::Program { candidates: self.candidates.clone(), cure: cure.into() }
    }

    /// What the program printed, with `~` for the owner's home folder.
    pub fn without_home(&self, text: &str) -> String {
        match self.environment.get("HOME").map(|home| home.trim_end_matches('/')) {
            Some(home) if !home.is_empty() => text.replace(&format!("{home}/"), "~/"),
            _ => text.to_owned(),
        }
    }

    /// A command with no arguments yet, or `None` if the program is not installed.
    pub fn command(&self) -> Option<Command> {
        let is_executable = |path: &&PathBuf| {
            path.metadata()
                .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        };
        let mut command = Command::new(self.candidates.iter().find(is_executable)?);
        command.env_clear().envs(&self.environment).current_dir("/");
        Some(command)
    }
}

/// Whether the path, or any link on its way, lies in the folder.
pub fn leads_through(path: &Path, folder: &Path) -> bool {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
    let mut ways = vec![path.to_owned()];
    for _ in 0..=MAX_LINKS {
        let Some(way) = ways.pop() else { return false };
        for step in way.ancestors() {
            if step.canonicalize().is_ok_and(|real| real.starts_with(&folder)) {
                return true;
            }
            let target = |to| Some(step.parent()?.canonicalize().ok()?.join(to));
            ways.extend(step.read_link().ok().and_then(target));
        }
    }
    !ways.is_empty()
}

/// A relative entry of `PATH` would depend on the working folder, so it does not count.
pub fn on_path(name: &str, host: &Host) -> impl Iterator<Item = PathBuf> {
    let folders = host.variables.get("PATH").into_iter().flat_map(|path| path.split(':'));
    folders.filter(|folder| folder.starts_with('/')).map(move |folder| Path::new(folder).join(name))
}
