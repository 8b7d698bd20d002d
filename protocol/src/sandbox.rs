//! What a worker may reach, as plain data. One file per platform in the worker crate enforces it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Everything not named here is denied. Paths are absolute, and a missing one grants nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SandboxPolicy {
    pub read: Vec<PathBuf>,
    /// These may be read too.
    pub write: Vec<PathBuf>,
    /// Readable like `read`, but the worker keeps serving if one of these goes missing.
    pub read_if_present: Vec<PathBuf>,
    /// The folders of a jailed program. The worker cannot use them, but is replaced when one of
    /// them is removed or replaced.
    pub tracked: Vec<PathBuf>,
    /// The TCP ports that the worker may connect to. Linux checks only the port, not the address.
    pub ports: Vec<u16>,
    /// It may use inotify on Linux, which Landlock does not restrict to these paths.
    pub watches: bool,
}

impl SandboxPolicy {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.read.iter().chain(&self.write).chain(&self.read_if_present)
    }
}

/// The confinement that is really in force in a worker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Confinement {
    /// Names the mechanisms, such as `landlock+seccomp`.
    Enforced(String),
    /// The kernel could not confine, and the owner allowed that.
    Unconfined { cause: String },
}

/// A process to aim a [`SandboxProbe`] at. It lasts until its standard input closes.
pub const DECOY_COMMAND: [&str; 3] = ["/bin/sh", "-c", "read -r _"];

/// What a worker or a jail is to try to reach, with no check of ours in the way. Each target is
/// made for the probe, and exists while it runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SandboxProbe {
    /// A file in the state folder.
    pub state_file: PathBuf,
    /// A file outside everything that it was given.
    pub outside_file: PathBuf,
    /// On loopback. A jail that is given the network has none to try.
    pub port: Option<u16>,
    pub pid: i32,
}

/// One attempt of a [`SandboxProbe`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbeAttempt {
    pub name: String,
    /// True only if the kernel refused; a missing target proves nothing.
    pub blocked: bool,
    /// What the kernel answered.
    pub detail: String,
}

impl ProbeAttempt {
    /// Lists those that were not blocked, if there are any.
    pub fn not_blocked(attempts: &[Self]) -> Option<String> {
        let open = attempts.iter().filter(|attempt| !attempt.blocked);
        let open = Vec::from_iter(open.map(|it| format!("{} ({})", it.name, it.detail)));
        (!open.is_empty()).then(|| open.join("; "))
    }
}
