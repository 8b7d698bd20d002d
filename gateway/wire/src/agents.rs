//! Connecting, enrolling and editing agents.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::{GrantView, Time, Window};

/// The body of a connect or an edit. In an edit, a part that is left out stays as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SubsetRequest<Constraint> {
    /// Only a connect reads it.
    #[serde(default, deserialize_with = "text_or_empty")]
    pub agent_id: String,
    pub capabilities: Option<Vec<String>>,
    pub standing: Option<Vec<String>>,
    /// `None` lifts one.
    pub constraints: Option<BTreeMap<String, Option<Constraint>>>,
    /// By source. A connect keeps the lists that it does not name, and an edit replaces them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exclude: Option<BTreeMap<String, Vec<String>>>,
    pub trust_window: Option<Window>,
    /// Ids to grant afresh although the agent has them already.
    #[serde(default)]
    pub renew: Vec<String>,
    /// Ids whose standing grants get `trust_window` from now on, and keep their constraints.
    #[serde(default)]
    pub retime: Vec<String>,
}

/// An id of the wrong type gets the status of any other bad id, and not that of a bad shape.
fn text_or_empty<'de, D: Deserializer<'de>>(field: D) -> Result<String, D::Error> {
    Ok(Value::deserialize(field)?.as_str().unwrap_or_default().to_owned())
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SubsetView {
    pub agent_id: String,
    pub capabilities: BTreeSet<String>,
    pub standing: BTreeSet<String>,
    pub constraints: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub exclude: BTreeMap<String, BTreeSet<String>>,
    /// In the reply to an edit: what the owner should know of the exclusions and limits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// In the reply to an edit.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub ok: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConnectReply {
    pub ok: bool,
    pub agent_id: String,
    pub code: String,
    pub expires_at: Time,
    pub enroll_url: String,
    pub handshake_url: String,
    pub setup: AgentSetup,
    pub granted: Vec<GrantView>,
    /// The ids that got no standing grant.
    pub skipped: Vec<String>,
    /// What the owner should know of the exclusions and limits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// What the owner pastes. Only `enroll` holds a secret.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentSetup {
    pub enroll: String,
    #[serde(flatten)]
    pub client: ClientSetup,
}

/// How an enrolled agent reaches the gateway.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClientSetup {
    /// What comes before a capability's id, in any shell.
    pub call: String,
    pub claude_code: String,
    pub codex: String,
    /// The configuration for any other MCP client.
    pub json: Value,
    pub start: StartSetup,
}

/// How to run each client so that it stays out of Plexus's folders.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StartSetup {
    pub kind: StartKind,
    pub claude_code: String,
    pub codex: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StartKind {
    /// A line that starts the client in a jail.
    Command,
    /// The text to merge into the client's own settings file.
    Settings,
}

#[derive(Serialize, Deserialize)]
pub struct EnrollRequest {
    pub code: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EnrollReply {
    pub pat: String,
    pub agent_id: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RevokeAgentRequest {
    pub agent_id: String,
    pub delete: Option<bool>,
}

#[derive(Serialize, Deserialize)]
pub struct AgentList {
    pub agents: Vec<AgentView>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentView {
    pub agent_id: String,
    pub status: AgentStatus,
    pub issued_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentStatus {
    Pending,
    Active,
    Revoked,
}
