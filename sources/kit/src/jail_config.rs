//! The facts about the gateway's machine that a launcher needs to build a jail.

use std::{collections::BTreeMap, path::PathBuf};

use plexus_protocol::plan::{HostEnv, Prerequisite};
use serde::{Deserialize, Serialize};

use crate::program::{Program, on_path};

const ON_MACOS: bool = cfg!(target_os = "macos");
/// The only variables of the gateway's that reach a jail. It gets its own `HOME`, `PATH` and
/// `TMPDIR`.
const INHERITED: [&str; 6] = ["LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "TZ", "USER"];
/// These say where the owner keeps their settings for Git.
const GIT_FILES: [&str; 2] = ["GIT_CONFIG_GLOBAL", "XDG_CONFIG_HOME"];

/// A plan makes it, and it travels in the launcher's settings.
#[derive(Clone, Serialize, Deserialize)]
pub struct JailConfig {
    /// `bwrap` or `sandbox-exec`. It runs unconfined, so it must not come from a writable folder.
    pub tool: Program,
    /// It reads the owner's name and address, outside the jail.
    pub git: Program,
    pub state_folder: PathBuf,
    pub owner_home: Option<PathBuf>,
    pub owner_path: String,
    pub inherited: BTreeMap<String, String>,
}

impl JailConfig {
    pub const TOOL_MISSING: &str = if ON_MACOS {
        "The jail cannot be made, because this Mac has no `sandbox-exec`."
    } else {
        "The jail needs bubblewrap. Install it, for example with `sudo apt install bubblewrap`."
    };

    pub fn of(host: &HostEnv) -> Self {
        let inherited =
            host.variables.iter().filter(|(name, _)| INHERITED.contains(&name.as_str()));
        Self {
            git: owners_git(host),
            tool: Program::system_tool(if ON_MACOS { "sandbox-exec" } else { "bwrap" }, host),
            state_folder: host.state_folder.clone(),
            owner_home: host.variables.get("HOME").map(PathBuf::from),
            owner_path: host.variables.get("PATH").cloned().unwrap_or_default(),
            inherited: inherited.map(|(name, value)| (name.clone(), value.clone())).collect(),
        }
    }

    pub fn prerequisite(&self) -> Prerequisite {
        self.tool.prerequisite(Self::TOOL_MISSING)
    }
}

/// The Git on the owner's `PATH`, which finds the owner's settings.
pub fn owners_git(host: &HostEnv) -> Program {
    let mut git = Program::at(on_path("git", host).collect(), host);
    let locating = host.variables.iter().filter(|(name, _)| GIT_FILES.contains(&name.as_str()));
    git.environment.extend(locating.map(|(name, value)| (name.clone(), value.clone())));
    git
}
