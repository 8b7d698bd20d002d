//! One call, as it travels to a source, and the trait that a source implements to answer it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    cancel::Cancel,
    codec::Json,
    exclusion::{Exclusions, ItemAnswer, ItemQuery},
    failure::{Failure, Reason},
    history::{HistoryRequest, Intent},
    launch::Launcher,
    origin::OriginPattern,
    path::RelativePath,
    preview::PreviewOutcome,
    read_receipt::{FileId, ReadReceipt},
    seen::Seen,
    sign_in::{SignInReply, SignInStep},
};

/// A running source. The worker calls it from several blocking threads at once.
pub trait RunningSource: Send + Sync {
    /// Refuses with `ChangedSinceApproval` if the call's fingerprint no longer holds.
    fn call(&self, call: &Call, cancel: &Cancel) -> Result<CallOutput, Failure>;

    /// Describes what the call would do, and changes nothing.
    fn preview(&self, call: &Call, cancel: &Cancel) -> Result<PreviewOutcome, Failure>;

    /// Whether the target is still as this call left it when it ran earlier. It changes nothing.
    fn recheck(&self, _call: &Call, _cancel: &Cancel) -> Result<bool, Failure> {
        Ok(true)
    }

    /// The file that this call would change, if its capability
    /// [changes one](crate::capability::Capability::changes_file) and the path leads somewhere.
    fn locate(&self, _call: &Call, _cancel: &Cancel) -> Option<FileId> {
        None
    }

    /// What can be excluded, as far as `bounds` show it.
    fn items(
        &self,
        queries: &[ItemQuery],
        _bounds: &CallConstraints,
        _cancel: &Cancel,
    ) -> Vec<ItemAnswer> {
        vec![Ok(Vec::new()); queries.len()]
    }

    /// For a source whose plan has a [history](crate::plan::Plan::history).
    fn history(&self, _request: &HistoryRequest, _cancel: &Cancel) -> Result<Json, Failure> {
        Err(Failure::new(Reason::NotFound, "This source keeps no changes."))
    }

    /// Names every [agent](Call::agent) that may use the source, before the first call and whenever
    /// they change. State kept for any other agent must be dropped. It must not block.
    fn set_agents(&self, _agents: BTreeSet<String>) {}

    /// For a kind with a [`Discovery`](crate::tools::Discovery): its tools now, by name. Only the
    /// owner sees a failure.
    fn list(&self, _cancel: &Cancel) -> Result<Json, Failure> {
        Err(Failure::new(Reason::Internal, "This source lists no tools."))
    }

    /// For a source whose plan has a [login](crate::plan::Plan::login). Only the owner sees a failure.
    fn sign_in(&self, _step: &SignInStep, _cancel: &Cancel) -> Result<SignInReply, Failure> {
        Err(Failure::new(Reason::Internal, "This source has no sign-in."))
    }

    /// Tries for real what the source depends on, at the owner's request. It changes no data, but
    /// may open an app or raise a permission prompt.
    fn diagnose(&self, _cancel: &Cancel) -> Vec<Finding> {
        Vec::new()
    }

    /// Takes the plan's `live` settings, before the first call and whenever they change. It must
    /// not block. A failure ends the worker.
    fn configure(&self, _live: Value) -> Result<(), Failure> {
        Ok(())
    }

    /// The health that only the running source knows, sent with each heartbeat. It must not block.
    fn condition(&self) -> Condition {
        Condition::default()
    }

    /// Cleans up outside the process, in the two seconds before the worker exits.
    fn close(&self) {}
}

/// A running source's report on its own health. Agents see it, so it holds no host path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Condition {
    #[default]
    Normal,
    Good(String),
    /// Calls cannot work for now. It says why, and how to fix that.
    Unavailable(String),
    /// All is well. The text is not shown, and differs whenever [`RunningSource::list`] would.
    ToolsVersion(String),
    /// As `Good`, with the certificate that the worker saw while it had no
    /// [fingerprint setting](crate::source::SettingType::Fingerprint). The gateway pins it.
    NewCertificate {
        detail: String,
        fingerprint: String,
    },
    /// One of the sandbox's `tracked` folders has gone or been replaced, so this worker must be replaced.
    Stale,
}

/// One thing that [`RunningSource::diagnose`] tried. It may end up in a bug report, so it holds none of
/// the owner's data.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// What was tried: "list the calendars".
    pub name: String,
    pub ok: bool,
    /// What was seen, or the cause and its remedy.
    pub detail: String,
}

impl Finding {
    pub fn of(name: &str, result: Result<String, Failure>) -> Self {
        let ok = result.is_ok();
        Self { name: name.into(), ok, detail: result.unwrap_or_else(|failure| failure.message) }
    }
}

/// Builds a source inside its worker, once the worker is confined.
pub type OpenSource = fn(SourceInit) -> Result<Box<dyn RunningSource>, Failure>;

pub struct SourceInit {
    pub kind: String,
    /// The `config` of the source's plan.
    pub config: Value,
    /// A private folder that is removed with the worker.
    pub scratch: PathBuf,
    /// Present if the plan asked for one.
    pub launcher: Option<Arc<dyn Launcher>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// The capability's name, without its source.
    pub capability: String,
    /// Unique to the agent: an earlier agent of the same name had another.
    pub agent: String,
    pub input: Json,
    pub bounds: CallConstraints,
    /// From the preview that the owner approved, or of the pinned definition of a listed tool.
    pub fingerprint: Option<String>,
    /// What the agent last saw of the file that the call changes.
    pub last_read: Option<Box<ReadReceipt>>,
    /// What a change is filed under. A recheck has that of the earlier call.
    pub intent: Option<Box<Intent>>,
    /// Set if the output goes to a model: the bytes of JSON that it takes at once, images aside.
    pub result_bytes: Option<usize>,
    /// Set for a preview that will be shown, and not only compared with an earlier one.
    pub wants_picture: bool,
}

impl Call {
    /// Without constraints, and without anything from an approval.
    pub fn new(capability: &str, agent: &str, input: Json) -> Self {
        Self {
            capability: capability.into(),
            agent: agent.into(),
            input,
            bounds: CallConstraints::default(),
            fingerprint: None,
            last_read: None,
            intent: None,
            result_bytes: None,
            wants_picture: false,
        }
    }
}

/// The parts of a call's constraints that only the worker can check, on the real target.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallConstraints {
    /// Each list must hold: the path, with symlinks resolved, lies under one of its entries.
    pub paths: Vec<Vec<RelativePath>>,
    /// Each list must hold: the page that is really loaded is covered by one of its entries.
    pub origins: Vec<Vec<OriginPattern>>,
    /// As `paths`, from the limits on the source's other reads. They hold only for what is listed
    /// or found.
    pub listed_paths: Vec<Vec<RelativePath>>,
    /// As `listed_paths`, from limits that name single paths and nothing inside them.
    pub listed_exactly: Vec<Vec<RelativePath>>,
    /// As `listed_paths`, for `origins`.
    pub listed_origins: Vec<Vec<OriginPattern>>,
    /// For a call on a page: by capability, as `origins` for each standing grant that the agent
    /// has in the same source. The call does no more on the side than these allow.
    pub standing_origins: BTreeMap<String, Vec<Vec<Vec<OriginPattern>>>>,
    /// Set if only site grants authorize the call: their exact origins. On any other the worker
    /// does nothing, and fails with `NeedsApproval`.
    pub sites: Option<Vec<String>>,
    /// For a batch: as `paths`, from the limit on each capability that it may name.
    pub paths_by_op: BTreeMap<String, Vec<Vec<RelativePath>>>,
    /// For a change: as `paths`, for each standing grant by which the agent reads the same files.
    pub readable: Vec<Vec<Vec<RelativePath>>>,
    /// A limit was checked against the input as written alone, so a path may stand for no other.
    pub is_literal: bool,
    pub exclusions: Exclusions,
}

fn is_within_all(lists: &[Vec<RelativePath>], path: &RelativePath) -> bool {
    lists.iter().all(|allowed| allowed.iter().any(|prefix| path.is_within(prefix)))
}

impl CallConstraints {
    pub fn allows_path(&self, path: &RelativePath) -> bool {
        is_within_all(&self.paths, path)
    }

    /// `op` names the capability whose change it is, which in a batch is not the call's own.
    pub fn allows_change(&self, op: &str, path: &RelativePath) -> bool {
        self.allows_path(path) && self.paths_by_op.get(op).is_none_or(|it| is_within_all(it, path))
    }

    /// Whether this path may be taken or suggested for one that does not exist. Either tells that it
    /// exists, as a listing would.
    pub fn may_guess(&self, path: &RelativePath) -> bool {
        !self.is_literal && self.allows_path(path) && self.lists(path, true)
    }

    /// Whether the answer to a change may tell what this file holds.
    pub fn may_read(&self, path: &RelativePath) -> bool {
        self.readable.iter().any(|lists| is_within_all(lists, path))
    }

    /// Whether a listing or a search may name this path. A folder on the way to an allowed path
    /// may be named too.
    pub fn lists(&self, path: &RelativePath, is_folder: bool) -> bool {
        let fits =
            |prefix: &RelativePath| path.is_within(prefix) || (is_folder && prefix.is_within(path));
        self.paths.iter().chain(&self.listed_paths).all(|allowed| allowed.iter().any(fits))
            && self.listed_exactly.iter().all(|allowed| {
                allowed.iter().any(|one| one.is_within(path) && (is_folder || path.is_within(one)))
            })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallOutput {
    /// For the agent.
    pub value: Json,
    /// Facts for the owner's audit record alone.
    pub audit: Option<Json>,
    /// What the agent knows of a file once it has this output.
    pub receipt: Option<Box<ReadReceipt>>,
    pub seen: Seen,
}
