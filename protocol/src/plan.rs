//! What one configured source needs from the machine.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    history::HistoryFolder,
    install::{InstallPlan, Installed, OwnFolder},
    limits::{HISTORY_MIB, MIB},
    sandbox::SandboxPolicy,
    source::Settings,
};

/// The name of [`HostEnv::exports`] in the state folder.
pub const EXPORTS_FOLDER: &str = "exports";

const HISTORY_MIB_VARIABLE: &str = "PLEXUS_HISTORY_MIB";

#[derive(Clone, Default, PartialEq)]
pub struct Plan {
    /// The worker's own settings, in a form that only the source understands.
    pub config: Value,
    /// Settings that reach a running worker. A change to any other part replaces the worker.
    pub live: Option<Value>,
    /// The worker starts with the gateway, because something outside connects to it or it watches an app.
    pub always_on: bool,
    pub sandbox: SandboxPolicy,
    pub prerequisites: Vec<Prerequisite>,
    /// Where the source's data lies, if no setting names it. `plexus run` hides these folders.
    pub data_folders: Vec<PathBuf>,
    /// The launcher's settings, for a source that runs outside programs.
    pub launcher: Option<Value>,
    /// A folder under [`HostEnv::exports`] that the gateway creates before the worker starts.
    pub export_folder: Option<PathBuf>,
    /// From [`HostEnv::history_of`]. The gateway creates it before the worker starts.
    pub history: Option<PathBuf>,
    /// From [`HostEnv::own_folder`]. The gateway creates it before the worker starts.
    pub home: Option<PathBuf>,
    /// The source cannot start until [`HostEnv::installs`] has this.
    pub install: Option<InstallPlan>,
    /// From [`HostEnv::login_of`], if the owner can [sign in](crate::sign_in) to the source.
    pub login: Option<PathBuf>,
    /// What is masked in the worker's replies besides the source's secrets, such as a part of one.
    pub masked: Vec<Secret>,
    /// The worker holds something that would be lost with it, so it stays when idle.
    pub holds_state: bool,
    /// Set if the launcher shows the source's folders to a jailed program.
    pub jail: Option<JailUse>,
    /// What health says while all is well, such as that the provider is a fake. No host path.
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JailUse {
    /// Each call starts a program, from which its own exclusions are hidden.
    PerCall,
    /// One program serves all agents, so it is denied what any of them is. The worker is replaced
    /// when that changes.
    Shared,
}

/// Something that the gateway can check cheaply, without starting a worker.
///
/// Agents see each `remedy`, so it holds no host path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Prerequisite {
    Folder {
        path: PathBuf,
        remedy: String,
    },
    /// As `Folder`, but it may be missing.
    FolderIfPresent {
        path: PathBuf,
        remedy: String,
    },
    /// One of these is an executable file.
    Program {
        candidates: Vec<PathBuf>,
        remedy: String,
    },
    /// Unless all of these are missing, one is no [snap](crate::snap).
    NotOnlySnaps {
        candidates: Vec<PathBuf>,
        remedy: String,
    },
    /// One of these exists, or the system will not say.
    AnyPath {
        candidates: Vec<PathBuf>,
        remedy: String,
    },
    /// Known from the settings or the platform alone.
    Unmet {
        remedy: String,
    },
}

/// The facts about the gateway's surroundings that a plan may depend on.
#[derive(Clone, Debug, Default)]
pub struct HostEnv {
    /// The gateway's environment. Workers never inherit it.
    pub variables: BTreeMap<String, String>,
    /// Only for a launcher's settings. The gateway fills in this field and those below.
    pub state_folder: PathBuf,
    /// Of the state folder, a sandbox may name only a folder in this one, and its own history.
    pub exports: PathBuf,
    /// The path of this source's history, less its ending.
    pub history_stem: PathBuf,
    /// A jail may show what lies in it.
    pub own_folder: OwnFolder,
    /// By [`InstallPlan::key`]: what is installed for this source.
    pub installs: BTreeMap<String, Installed>,
    /// Likewise for its login.
    pub login_stem: PathBuf,
    /// The plan is for a worker that runs one step of the owner's sign-in.
    pub is_signing_in: bool,
    pub gateway_port: u16,
    /// By name: the stored secrets that this source's settings name, and no others.
    pub secrets: BTreeMap<String, Secret>,
}

/// A secret's value, which `Debug` does not show.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

/// Leaves out the worker's and the launcher's settings, which may hold secrets.
impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("sandbox", &self.sandbox)
            .field("prerequisites", &self.prerequisites)
            .finish_non_exhaustive()
    }
}

impl Plan {
    /// For settings with which the source cannot start.
    pub fn unmet(remedy: String) -> Self {
        Self { prerequisites: vec![Prerequisite::Unmet { remedy }], ..Self::default() }
    }

    pub fn fits_same_worker(&self, other: &Self) -> bool {
        *self == Self { live: self.live.clone(), ..other.clone() }
    }
}

impl HostEnv {
    /// The value of the secret that the setting `key` names, unless it is unset or not stored.
    pub fn secret(&self, settings: &Settings, key: &str) -> Option<&str> {
        self.secrets.get(settings.get(key)?.as_str()?).map(Secret::expose)
    }

    /// `target` says which files are changed, so that no change is undone in another folder.
    pub fn history_of(&self, target: &str) -> HistoryFolder {
        let mib = self.variables.get(HISTORY_MIB_VARIABLE).and_then(|text| text.parse().ok());
        HistoryFolder {
            path: self.history_stem.with_extension(hex::encode(&Sha256::digest(target)[..6])),
            max_bytes: mib.unwrap_or(HISTORY_MIB).saturating_mul(MIB),
        }
    }

    /// `server` says where the login holds, so that none is sent to another.
    pub fn login_of(&self, server: &str) -> PathBuf {
        self.login_stem.with_extension(hex::encode(&Sha256::digest(server)[..16]))
    }

    /// The path in a variable, unless it is relative.
    pub fn path(&self, variable: &str) -> Option<&Path> {
        self.variables.get(variable).map(Path::new).filter(|path| path.is_absolute())
    }

    pub fn is_on(&self, switch: &str) -> bool {
        self.variables.get(switch).is_some_and(|value| matches!(value.as_str(), "1" | "true"))
    }

    pub fn is_off(&self, switch: &str) -> bool {
        self.variables.get(switch).is_some_and(|value| matches!(value.as_str(), "0" | "false"))
    }
}
