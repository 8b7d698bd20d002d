//! What one configured source needs from the machine.

use std::{collections::BTreeMap, path::PathBuf};

use serde_json::Value;

use crate::sandbox::SandboxPolicy;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The worker's own settings, in a form that only the source understands.
    pub config: Value,
    pub sandbox: SandboxPolicy,
    pub prerequisites: Vec<Prerequisite>,
}

/// Something that a cheap probe can check without starting a worker.
///
/// Agents see each `cure`, so it holds no host path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Prerequisite {
    Folder {
        path: PathBuf,
        cure: String,
    },
    /// Known from the settings or the platform alone.
    Unmet {
        cure: String,
    },
}

/// The facts about the gateway's surroundings that a plan may rest on.
#[derive(Clone, Debug, Default)]
pub struct Host {
    /// The gateway's environment. Workers never inherit it.
    pub variables: BTreeMap<String, String>,
}
