//! Capabilities and skills as clients see them, and the manifest that lists them.

use plexus_protocol::capability::Verb;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Health, SiteGrantView, Time, Window};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ManifestEntry {
    pub id: String,
    pub source: String,
    pub kind: ManifestEntryKind,
    pub label: String,
    pub describe: String,
    /// A capability's one verb. Empty for a skill.
    pub grants: Vec<Verb>,
    pub transport: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub io: Option<Schemas>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skills: Option<Vec<SkillLink>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<SkillBody>,
    pub provenance: Provenance,
    pub sensitivity: Sensitivity,
    pub recommended_trust_window: Window,
    pub health: Health,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub long_running: bool,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub standing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ManifestEntryKind {
    Capability,
    Skill,
}

#[derive(Serialize, Deserialize)]
pub struct Schemas {
    pub input: Value,
    pub output: Value,
}

#[derive(Serialize, Deserialize)]
pub struct SkillLink {
    pub id: String,
    pub label: String,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "format", rename = "markdown")]
pub struct SkillBody {
    pub markdown: String,
}

/// Whether a source is built in or was added by the owner. It is stored too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provenance {
    FirstParty,
    Managed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sensitivity {
    Low,
    Elevated,
    High,
}

impl From<Verb> for Sensitivity {
    fn from(verb: Verb) -> Self {
        match verb {
            Verb::Read => Self::Low,
            Verb::Write => Self::Elevated,
            Verb::Execute => Self::High,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct EntryList {
    /// Only the owner's list has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    pub entries: Vec<ManifestEntry>,
    /// Only an agent's list has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<SiteGrantView>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HandshakeReply {
    pub session_id: String,
    pub expires_at: Time,
    pub grants_url: String,
    pub manifest: Manifest,
}

#[derive(Serialize)]
pub struct ManifestReply {
    pub manifest: Manifest,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub gateway: GatewayInfo,
    pub session_id: String,
    pub expires_at: Time,
    pub revision: u64,
    /// How long a client may use it without listening for `manifest_changed`.
    pub ttl_ms: u32,
    pub entries: Vec<ManifestEntry>,
}

/// The reply to `GET /.well-known/plexus`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WellKnown {
    pub gateway: GatewayInfo,
    pub capabilities_via: String,
    /// URLs and sample requests, for a model to read.
    pub auth: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GatewayInfo {
    pub name: String,
    pub version: String,
    pub protocol: String,
    pub base_url: String,
}
