//! The launcher's settings, and the requests and replies between it and the worker.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use plexus_kit::{
    ca_bundle::CaBundle, fence::JailNetwork, jail_config::JailConfig, prelude::*, program::Program,
};
use plexus_protocol::{
    exclusion::Exclusions,
    history::{HistoryFolder, Intent},
    limits::MIB,
};

pub const RUN: &str = "run";
pub const DIAGNOSE: &str = "diagnose";
pub const HISTORY: &str = "history";
pub const OUTLOOK: &str = "outlook";

pub const PROMPT_BYTES: usize = MIB;
pub const OUTPUT_BYTES: usize = MIB;
pub const DEFAULT_RUN_MS: usize = 20 * 60_000;
pub const MAX_RUN_MS: usize = 60 * 60_000;

/// The names by which one CLI is known.
pub struct CliInfo {
    /// The source's id.
    pub name: &'static str,
    pub label: &'static str,
    pub program: &'static str,
    /// On npm.
    pub package: &'static str,
    /// The variable that moves the CLI's config folder.
    pub config_variable: &'static str,
    /// That folder's usual name in a home folder.
    pub config_folder: &'static str,
}

impl CliInfo {
    pub fn not_installed(&self) -> String {
        let Self { label, program, package, .. } = self;
        format!(
            "{label} is not installed: `{program}` is not on the gateway's PATH. The owner can \
             install it with `npm install -g {package}`."
        )
    }
}

/// The worker's settings.
#[derive(Default, Serialize, Deserialize)]
pub struct CodingConfig {
    pub real_launch: bool,
    /// What a run reaches, as a card says it.
    pub network: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CodingLauncherSettings {
    pub program: Program,
    pub jail_config: JailConfig,
    pub login_location: LoginLocation,
    pub real_launch: bool,
    pub folder: PathBuf,
    pub history: HistoryFolder,
    pub key: Option<String>,
    pub env: BTreeMap<String, String>,
    pub args: Vec<String>,
    pub read: Vec<PathBuf>,
    pub network: JailNetwork,
    /// For the relay.
    pub authorities: CaBundle,
}

/// Where the owner's CLI keeps its login.
#[derive(Clone, Serialize, Deserialize)]
pub struct LoginLocation {
    pub home: Option<PathBuf>,
    /// The CLI's config folder.
    pub folder: Option<PathBuf>,
    /// Whether the owner moved that folder with its variable.
    pub moved: bool,
    /// macOS's Keychain tool.
    pub security: Program,
}

#[derive(Serialize, Deserialize)]
pub struct CliRunRequest {
    pub prompt: String,
    pub cwd: RelativePath,
    /// Applies to the wait for the folder's lock, and then again to the run.
    pub timeout: Duration,
    pub exclusions: Exclusions,
    pub intent: Intent,
    /// With less the run does not start. It fails with `NeedsApproval`, and an outlook's `cause`.
    pub required: Coverage,
}

/// How much of the folder has its old state kept, of what Git does not ignore.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Coverage {
    Nothing,
    Part,
    Whole,
}

/// What could be undone of a run that started now.
#[derive(Clone, Serialize, Deserialize)]
pub struct UndoOutlook {
    pub coverage: Coverage,
    /// Why it is not whole. It ends a sentence.
    pub cause: String,
    pub symlinks: usize,
    /// There was no time to look at every file.
    pub is_estimate: bool,
}

/// Counts of the files that a run changed.
#[derive(Serialize, Deserialize)]
pub struct KeptChanges {
    /// Those in its record.
    pub files: usize,
    pub not_kept: usize,
}

/// A run that started. Only the last two fields, which are for the audit, may hold host paths.
#[derive(Serialize, Deserialize)]
pub struct CliRunReport {
    pub end: CliRunEnd,
    pub output: String,
    pub truncated: bool,
    pub changes: FolderChanges,
    pub kept: Option<KeptChanges>,
    /// A sentence on the hosts that it was kept from.
    pub refused: Option<String>,
    pub folder: String,
    /// The jail's tool, then the program and its arguments.
    pub jail: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum CliRunEnd {
    Succeeded,
    /// Without a code if a signal ended it.
    Failed {
        exit_code: Option<i32>,
        error_text: String,
    },
    TimedOut,
    Cancelled,
    TooMuchOutput,
}

impl CliRunEnd {
    pub fn exit_code(&self) -> Option<i32> {
        match self {
            Self::Succeeded => Some(0),
            Self::Failed { exit_code, .. } => *exit_code,
            _ => None,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FolderChanges {
    /// Without Git's own files, of which one commit changes many.
    pub listed: Vec<ChangedFile>,
    /// The total, of which `listed` may be a part.
    pub count: usize,
    /// The created or modified autorun files, which other programs will run or follow outside the
    /// jail.
    pub autorun: Vec<String>,
    pub autorun_count: usize,
    pub unscanned: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    pub change: FileChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FileChange {
    Created,
    Modified,
    Deleted,
}
