//! The messages between the gateway and a worker.
//!
//! The gateway starts `plexus __worker <source id>` with the socket as its standard input. It sends
//! [`VERSION`] as a frame of its own, then [`WorkerStart`], then any number of [`ToWorker`]. The worker
//! answers `Ready` or `Refused` once, and afterwards sends only replies.

use std::{collections::BTreeSet, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    call::{Call, CallConstraints, CallOutput, Condition, Finding},
    codec::Json,
    exclusion::{ItemAnswer, ItemQuery},
    failure::Failure,
    history::HistoryRequest,
    preview::PreviewOutcome,
    read_receipt::FileId,
    sandbox::{Confinement, ProbeAttempt, SandboxPolicy, SandboxProbe},
    sign_in::{SignInReply, SignInStep},
};

/// The first argument that makes the binary a worker.
pub const WORKER_ARGUMENT: &str = "__worker";

/// After a reinstall the binary on disk is not the running gateway, so both sides compare this.
/// Raise the number after the slash with any change to a frame.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/10");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkerStart {
    pub kind: String,
    pub config: Json,
    pub sandbox: SandboxPolicy,
    /// Readable and writable besides what `sandbox` names.
    pub scratch: PathBuf,
    /// Denied outright, for platforms whose sandbox starts from "allow".
    pub state_folder: PathBuf,
    pub allow_unconfined: bool,
    /// Whether standard output is a socket to a launcher.
    pub has_launcher: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "nearly every frame is a request")]
pub enum ToWorker {
    /// Answered by exactly one `Reply` with the same id, in any order, even after a `Cancel`.
    Request {
        id: u64,
        request: WorkerRequest,
    },
    Cancel {
        id: u64,
    },
    /// The plan's `live` settings. They hold for every later request.
    Configure(Json),
    /// Answered by one `Pong`.
    Ping,
    /// See [`RunningSource::set_agents`](crate::call::RunningSource::set_agents).
    Agents(BTreeSet<String>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorkerRequest {
    Call(Call),
    Preview(Call),
    Probe(SandboxProbe),
    Diagnose,
    List,
    Recheck(Call),
    Locate(Call),
    Items(Vec<ItemQuery>, Box<CallConstraints>),
    History(HistoryRequest),
    SignIn(SignInStep),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FromWorker {
    Ready(Confinement),
    /// The worker will not serve, and exits. Agents may see the cause, so it holds no host path.
    Refused {
        cause: String,
    },
    Reply {
        id: u64,
        answer: WorkerResponse,
    },
    Pong(Condition),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorkerResponse {
    Output(CallOutput),
    Preview(Box<PreviewOutcome>),
    Probed(Vec<ProbeAttempt>),
    Failed(Failure),
    /// The request did not start: a path of the sandbox has appeared, vanished or been replaced
    /// since the worker confined itself. The gateway passes the request to a new worker.
    Stale,
    Diagnosed(Vec<Finding>),
    /// [`ListedTool`](crate::tools::ListedTool)s by name.
    Listed(Json),
    /// Whether the target is still as the call left it.
    Rechecked(bool),
    Located(Option<FileId>),
    /// One for each query.
    Items(Vec<ItemAnswer>),
    /// Each [`HistoryRequest`] says what it is answered by.
    History(Json),
    SignIn(SignInReply),
}
