//! The launcher's settings, and the operations that the worker may ask of it.

use std::{collections::BTreeMap, path::PathBuf};

use plexus_kit::{fence::JailNetwork, jail_config::JailConfig, program::Program};
use plexus_protocol::install::OwnFolder;
use serde::{Deserialize, Serialize};

use crate::package::Package;

/// Writes the data to the server's standard input.
pub const SEND: &str = "send";
/// Waits for the next bytes of the server's standard output. An empty reply is the end of it.
pub const RECEIVE: &str = "receive";
/// Takes a duration. The reply is a sentence on the hosts that were refused within it, or empty.
pub const REFUSED: &str = "refused";
/// Tries a jail like the server's. The reply is a list of findings.
pub const TRY_JAIL: &str = "try-jail";
/// Ends the server. The reply is text: its exit status and the tail of its error output.
pub const STOP: &str = "stop";

#[derive(Serialize, Deserialize)]
pub struct McpLauncherSettings {
    /// For an installed package, its interpreter.
    pub program: Program,
    pub installed: Option<InstalledServer>,
    pub own_folder: OwnFolder,
    pub jail: JailConfig,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub secrets: Vec<String>,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: JailNetwork,
}

#[derive(Serialize, Deserialize)]
pub struct InstalledServer {
    pub folder: PathBuf,
    pub program: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct InstallerSettings {
    pub package: Package,
    /// `npm` or `uv`.
    pub installer: Program,
    /// `node` or `python3`.
    pub runtime: Program,
    pub jail: JailConfig,
    pub own_folder: OwnFolder,
    /// The server's. The installer gets more.
    pub network: JailNetwork,
    /// All of the gateway's, since an `.npmrc` may name any. The installer gets few of them.
    pub variables: BTreeMap<String, String>,
}

/// What is stored with an install.
#[derive(Serialize, Deserialize)]
pub struct PackageLaunch {
    /// Relative to the install's folder.
    pub program: PathBuf,
    /// The owner's Python that it uses, unless that came with the install.
    pub python: Option<PathBuf>,
}
