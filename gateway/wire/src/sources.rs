//! Sources, their settings and their tools.

use std::{collections::BTreeMap, path::PathBuf};

use plexus_protocol::{
    import::ImportInput,
    source::{SECRET_REF, Settings},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ErrorBody;

#[derive(Serialize, Deserialize)]
pub struct SourceList<Item> {
    pub sources: Vec<Item>,
}

/// A source as the owner configured it, in a request or in `sources.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "SourceJson", into = "SourceJson")]
pub struct SourceConfig {
    /// Empty stands for the kind's default.
    pub id: String,
    pub kind: String,
    pub label: Option<String>,
    pub enabled: bool,
    /// Every saved setting, `secretRef` among them.
    pub settings: Settings,
}

impl SourceConfig {
    /// The keys of its JSON form.
    pub const KEYS: [&str; 6] = ["id", "kind", "label", "enabled", "route", SECRET_REF];

    pub fn new(id: &str, kind: &str, settings: Settings) -> Self {
        Self { id: id.to_owned(), kind: kind.to_owned(), label: None, enabled: true, settings }
    }
}

/// In JSON the settings are called `route`, and `secretRef` stands beside them.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SourceJson {
    #[serde(default)]
    id: String,
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(default = "yes")]
    enabled: bool,
    #[serde(default, rename = "route")]
    settings: Settings,
    #[serde(skip_serializing_if = "Option::is_none")]
    secret_ref: Option<Value>,
}

impl From<SourceJson> for SourceConfig {
    fn from(SourceJson { id, kind, label, enabled, mut settings, secret_ref }: SourceJson) -> Self {
        settings.extend(secret_ref.map(|name| (SECRET_REF.to_owned(), name)));
        Self { id, kind, label, enabled, settings }
    }
}

impl From<SourceConfig> for SourceJson {
    fn from(SourceConfig { id, kind, label, enabled, mut settings }: SourceConfig) -> Self {
        let secret_ref = settings.shift_remove(SECRET_REF);
        Self { id, kind, label, enabled, settings, secret_ref }
    }
}

fn yes() -> bool {
    true
}

/// The parts of a source to change. A null clears that setting.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SourcePatch {
    pub kind: Option<String>,
    pub label: Option<String>,
    pub enabled: Option<bool>,
    #[serde(default, rename = "route")]
    pub settings: Settings,
    #[serde(default, deserialize_with = "crate::some")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<Value>,
}

/// Adds one proposal of an import, and installs its package if it has one.
#[derive(Serialize, Deserialize)]
pub struct ImportRequest {
    #[serde(default)]
    pub from: ImportInput,
    pub id: String,
    pub digest: String,
    /// Those of its proposed folders that it gets.
    #[serde(default)]
    pub folders: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct SourceChangeReply {
    pub ok: bool,
    pub source: Option<SourceConfig>,
    /// The ids of its capabilities and skills.
    pub registered: Vec<String>,
    /// What the owner should know of the exclusions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct UpdateReply {
    pub ok: bool,
    pub id: String,
    pub package: String,
    /// `None` if it was not installed before.
    pub from: Option<String>,
    pub to: String,
    /// The tools that now wait for the owner's review.
    pub withheld: Vec<String>,
}

/// One event of a reply under `?progress=1`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProgressEvent {
    Progress(String),
    /// The last one: the body that the reply would otherwise have, also for a refusal.
    Reply(Value),
}

/// The routes that change a source refuse in this shape.
#[derive(Serialize)]
pub struct SourceErrorReply {
    pub ok: bool,
    pub registered: [String; 0],
    pub reason: String,
    pub error: ErrorBody,
}

/// A built-in source's settings. `ok` and the fields after it are in the reply to a change.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SettingsView {
    pub id: String,
    pub label: String,
    /// The values in force.
    pub settings: Settings,
    /// Without those that come from the environment.
    pub saved: Settings,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grants_ended: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ToolList {
    /// In the reply to an accept.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub ok: bool,
    pub tools: Vec<ToolView>,
    /// Why these are only the tools as last listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<String>,
}

/// `current` and `digest` are there only while the tool is withheld.
#[derive(Serialize, Deserialize)]
pub struct ToolView {
    pub name: String,
    pub state: ToolState,
    pub read: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pinned: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolState {
    Pinned,
    Changed,
    New,
    Gone,
}

/// By name, each tool's digest as the owner saw it.
#[derive(Serialize, Deserialize)]
pub struct AcceptToolsRequest<Digest> {
    pub tools: BTreeMap<String, Digest>,
}
