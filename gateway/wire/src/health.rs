//! The health of sources and their workers.

use plexus_protocol::{call::Finding, sandbox::ProbeAttempt};
use serde::{Deserialize, Serialize};

use crate::Time;

/// What agents may know of a source's health.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    pub status: HealthStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Health {
    pub fn new(status: HealthStatus, detail: impl Into<String>) -> Self {
        Self { status, detail: Some(detail.into()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HealthStatus {
    Ok,
    Degraded,
    Unavailable,
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkerState {
    #[default]
    Idle,
    Starting,
    Running,
    Backoff,
    Failed,
    Disabled,
    Paused,
}

/// What the owner is told of a source's health.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceHealth {
    pub id: String,
    pub label: String,
    pub enabled: bool,
    pub status: HealthStatus,
    pub checked_at: Time,
    pub capabilities: Vec<String>,
    pub worker: WorkerView,
    /// Its server waits for the owner to sign in.
    pub needs_sign_in: bool,
    /// A login to its server is stored.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub has_login: bool,
    /// The system refused its latest call. Only another try shows whether that is mended.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub lacks_permission: bool,
    /// For a source that lists its own tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub withheld: Option<Vec<String>>,
    /// For a source that Plexus installs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<PackageView>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused_hosts: Vec<RefusedHostView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct PackageView {
    pub description: String,
    /// `None` until it is installed.
    pub version: Option<String>,
}

/// A host that the source's jail was kept from.
#[derive(Clone, Serialize, Deserialize)]
pub struct RefusedHostView {
    /// The jailed program chose it.
    pub origin: String,
    /// `not_listed`, `private_address` or `gateway_port`.
    pub reason: String,
    /// The entry of `domains` that would allow it, if any would.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    pub at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkerView {
    pub state: WorkerState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    pub restarts: u32,
    /// Of the latest worker. Unknown until one has started.
    pub confinement: Option<String>,
    /// It may hold whatever the worker printed, so no agent may see it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_exit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_exit_at: Option<Time>,
}

#[derive(Serialize, Deserialize)]
pub struct SandboxCheckReply {
    pub ok: bool,
    pub confinement: Option<String>,
    pub attempts: Vec<ProbeAttempt>,
}

#[derive(Serialize, Deserialize)]
pub struct DiagnoseReply {
    pub ok: bool,
    pub findings: Vec<Finding>,
}

#[derive(Serialize, Deserialize)]
pub struct SignInLink {
    pub ok: bool,
    /// For the owner's browser. Whoever has it can finish the sign-in.
    pub url: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SignInView {
    pub state: SignInState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SignInState {
    Waiting,
    Done,
    Failed,
}
