//! The owner's smaller routes: switches, secrets, the console's sign-in and the audit.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Time;

/// The reply to a change that only repeats what was asked for.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ack {
    pub ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused: Option<bool>,
}

impl Ack {
    pub const OK: Self =
        Self { ok: true, id: None, agent_id: None, name: None, enabled: None, paused: None };
}

#[derive(Serialize, Deserialize)]
pub struct PauseView {
    pub paused: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ExposureList {
    pub capabilities: Vec<ExposureView>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExposureView {
    pub id: String,
    pub label: String,
    pub enabled: bool,
    /// Whether a `pathPrefix` on the field `path` holds it to folders of its source.
    pub takes_folders: bool,
    /// Whether `origins` holds it to sites.
    pub takes_origins: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ExposureRequest {
    pub enabled: bool,
}

#[derive(Serialize, Deserialize)]
pub struct SecretRequest {
    /// Untyped, because a type error would quote it.
    #[serde(default)]
    pub value: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConsoleLink {
    pub url: String,
    pub expires_at: Time,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SignInReply {
    pub token: String,
    pub expires_at: Time,
}

/// Newest first. Each event is passed on as it was stored, whichever version wrote it.
#[derive(Serialize, Deserialize)]
pub struct AuditPage {
    pub events: Vec<Value>,
    /// The `before` of the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// What the sign-in page needs to name a command and a file that work.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SignInHint {
    pub state_folder: StateFolder,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StateFolder {
    /// `~/.plexus`.
    Default,
    /// What `PLEXUS_HOME` names.
    Variable,
    Demo,
}
