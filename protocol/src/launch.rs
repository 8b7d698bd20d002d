//! The launcher: the unconfined process that starts a source's fixed programs for its worker.
//!
//! The gateway starts `plexus __launcher <source id>` in the worker's process group. Its standard
//! input comes from the gateway, and carries [`VERSION`](crate::frame::VERSION) and one
//! [`LauncherStart`]. The other way, it carries [`RefusedHost`]s. Its standard output and the worker's
//! are the two ends of one socket, which carries [`ToLauncher`] and [`FromLauncher`].

use std::{path::PathBuf, sync::OnceLock};

use serde::{Deserialize, Serialize};

use crate::{
    cancel::Cancel, codec::Json, exclusion::Exclusions, failure::Failure, network::RefusedHost,
};

/// The first argument that makes the binary a launcher.
pub const LAUNCHER_ARGUMENT: &str = "__launcher";

/// Sends a report to the gateway. Only a launcher's process sets it.
pub static REPORTER: OnceLock<Reporter> = OnceLock::new();

type Reporter = Box<dyn Fn(&RefusedHost) + Send + Sync>;

pub fn report(host: &RefusedHost) {
    REPORTER.get().inspect(|send| send(host));
}

/// A source's operations. In a worker this is a client, and in the launcher it is the implementation.
///
/// The implementation distrusts `operation` and `data`: they never become a command line, an option,
/// script text or a path.
pub trait Launcher: Send + Sync {
    /// Blocks until the operation has ended, even if it is cancelled.
    fn perform(&self, operation: &str, data: &Json, cancel: &Cancel) -> Result<Json, Failure>;
}

/// Builds a source's operations inside its launcher.
pub type OpenLauncher = fn(LauncherStart) -> Result<Box<dyn Launcher>, Failure>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LauncherStart {
    pub kind: String,
    /// The `launcher` of the source's plan.
    pub settings: Json,
    /// A private folder that the worker cannot reach. It is removed with the launcher.
    pub scratch: PathBuf,
    /// What a [shared](crate::plan::JailUse::Shared) jail must hide.
    pub exclusions: Exclusions,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToLauncher {
    /// Answered by exactly one [`FromLauncher`] with the same id, even after a `Cancel`.
    Perform {
        id: u64,
        operation: String,
        data: Json,
    },
    Cancel {
        id: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FromLauncher {
    pub id: u64,
    pub result: Result<Json, Failure>,
}
