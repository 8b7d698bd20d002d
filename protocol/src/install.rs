//! What a source keeps in the state folder: a home for its program, and what was installed for it.
//!
//! To install, the gateway starts the source's launcher with an [`InstallStart`] for its settings,
//! and takes the worker's place: it performs [`NEXT_EVENT`] until the install has ended.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// In the state folder. It holds each source's [`OwnFolder`].
pub const OWN_FOLDERS: &str = "sources";

/// Waits for the next [`InstallEvent`].
pub const NEXT_EVENT: &str = "next_event";

/// The folder that is private to one source, and is deleted with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnFolder(pub PathBuf);

/// Something that must be downloaded before the source can start.
#[derive(Clone, PartialEq)]
pub struct InstallPlan {
    /// A hex digest of what is asked for. Settings with the same key share one install.
    pub key: String,
    /// What the owner agrees to, such as "left-pad@latest from npm". No secret and no host path.
    pub description: String,
    /// The [`InstallStart::installer`].
    pub installer: Value,
}

#[derive(Serialize, Deserialize)]
pub struct InstallStart<Settings> {
    /// An empty folder in [`OwnFolder::installs`].
    pub install_into: PathBuf,
    pub installer: Settings,
}

#[derive(Serialize, Deserialize)]
pub enum InstallEvent {
    /// A line for the owner.
    Progress(String),
    Done(Installed),
    /// Only the owner may see the cause.
    Failed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    /// The name of its folder in [`OwnFolder::installs`]. The gateway keeps a folder that is no
    /// longer needed while a launcher holds a shared lock on it.
    pub folder: String,
    pub package: String,
    pub version: String,
    /// How to start it, in a form that only the source understands.
    pub launch: Value,
}

impl OwnFolder {
    pub fn of(state_folder: &Path, source_id: &str) -> Self {
        let folder = state_folder.join(OWN_FOLDERS).join(source_id);
        // On macOS, two ids that differ only in case would name one folder.
        if source_id.contains(char::is_uppercase) {
            return Self(folder.with_extension(hex::encode(&Sha256::digest(source_id)[..6])));
        }
        Self(folder)
    }

    pub fn home(&self) -> PathBuf {
        self.0.join("home")
    }

    pub fn installs(&self) -> PathBuf {
        self.0.join("installs")
    }
}
