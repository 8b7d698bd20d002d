//! What the ledger holds. The serialized types are the database's format, so a new field needs a
//! default, and a renamed one must keep its stored name.

pub mod call;
pub mod constraint;
pub mod exclusion;

use plexus_protocol::{capability::Verb, source::Settings};
use plexus_wire::{Provenance, Window};
use serde::{Deserialize, Serialize};

use self::{constraint::Constraint, exclusion::ExclusionKey};
use crate::{CapabilityRef, Digest, Pins, SettingsDigest, prelude::*};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    pub id: String,
    pub issued_at: Time,
    /// When it was first connected, once it has been connected again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_issued_at: Option<Time>,
    pub enrollment: EnrollmentState,
    pub subset: BTreeSet<String>,
    /// By capability. A call outside its constraint is refused without asking the owner. Each stays
    /// until the owner lifts it, even while its capability is out of the subset.
    pub constraints: BTreeMap<String, Constraint>,
    /// By source. Each stays until the owner lifts it, as a constraint does.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub exclude: BTreeMap<String, BTreeSet<String>>,
    /// By capability, the grants that ended with its revocation, with their removal from its subset or
    /// with a change of their source. Connecting it again gives these back, and no others.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub former_grants: BTreeMap<String, Vec<Grant>>,
    /// Its last PAT that has ended. It gives nothing, and only names the agent in a refusal's audit row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub former_pat: Option<Digest>,
}

impl Agent {
    /// Its PAT, or else the last that it had.
    pub(crate) fn latest_pat(&self) -> Option<Digest> {
        match self.enrollment {
            EnrollmentState::Active { pat, .. } => Some(pat),
            _ => self.former_pat,
        }
    }

    pub fn exclusions(&self) -> impl Iterator<Item = ExclusionKey> {
        let lists = self.exclude.iter();
        lists.flat_map(|(source, all)| all.iter().map(|what| ExclusionKey::new(source, what)))
    }

    pub fn excludes(&self, key: &ExclusionKey) -> bool {
        self.exclude.get(&key.source).is_some_and(|all| all.contains(&key.what))
    }

    /// Names this agent to workers, and is no secret. It differs from that of an earlier or later
    /// connection under the same id.
    pub fn key(&self) -> String {
        format!("{}@{}", self.id, self.issued_at.millis())
    }

    /// Like [`Self::key`], but unchanged by a reconnection.
    pub fn stable_key(&self) -> String {
        format!("{}@{}", self.id, self.first_issued_at.unwrap_or(self.issued_at).millis())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum EnrollmentState {
    Pending { code: Digest, expires_at: Time },
    Active { code: Digest, pat: Digest },
    Revoked,
}

/// A standing grant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub id: String,
    pub agent: String,
    pub subject: GrantSubject,
    pub granted_at: Time,
    pub expires_at: Time,
    pub window: Window,
    pub constraint: Option<Constraint>,
    /// What the agent asked to be held to. The owner saw it on the card, so it limits the grant.
    #[serde(rename = "asked")]
    pub agent_constraint: Option<Constraint>,
}

/// Some capabilities of one source, allowed on one exact origin for a short while. It is no kind of
/// [`Grant`], so no token points at it and no reconnection gives it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SiteGrant {
    pub agent: String,
    pub site: Site,
    pub capabilities: BTreeSet<String>,
    pub granted_at: Time,
    pub expires_at: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Site {
    pub source: String,
    pub origin: String,
}

/// The capability that a grant or a call is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantSubject {
    pub capability: String,
    pub verb: Verb,
    pub provenance: Provenance,
}

impl GrantSubject {
    pub fn of(capability: &CapabilityRef) -> Self {
        let (verb, provenance) = (capability.verb, capability.source.provenance());
        Self { capability: capability.id(), verb, provenance }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceRecord {
    pub id: String,
    /// What the source's grants were given under. It reveals a change made while Plexus was stopped.
    #[serde(rename = "terms")]
    pub settings_digest: SettingsDigest,
    /// A built-in source's saved settings. Managed sources keep theirs in `sources.json`.
    pub settings: Settings,
    #[serde(default, skip_serializing_if = "Pins::is_empty")]
    pub pins: Pins,
    /// The offered tools that count as reads. A grant holds only for the verb that it was given for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read_tools: Vec<String>,
    /// Whether a flag that ends grants when it is turned on, such as Real launch, is on.
    #[serde(default, rename = "is_switched_on")]
    pub has_grant_ending_flag: bool,
    /// Of a built-in source.
    #[serde(default)]
    pub is_disabled: bool,
}

/// Held in memory only.
#[derive(Clone)]
pub struct AgentSession {
    pub agent: String,
    pub expires_at: Time,
}

/// Held in memory only. A token has no authority of its own: it points at grants and approvals.
#[derive(Clone)]
pub struct ScopedToken {
    pub jti: String,
    pub agent: String,
    pub scopes: Vec<TokenScope>,
    pub expires_at: Time,
    /// An expired token is remembered until then, so that it can be refreshed.
    pub session_ends_at: Time,
    pub revoked: bool,
}

#[derive(Clone)]
pub struct TokenScope {
    pub capability: String,
    /// The id of a grant or of an approved call's record.
    pub authorization: String,
    /// The agent's own constraint.
    pub constraint: Option<Constraint>,
}
