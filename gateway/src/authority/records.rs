//! What the authority stores. These types are the database's format: give a new field a default.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use plexus_protocol::{
    capability::Verb, failure::Failure, limits::RUN_RESULT_LIFE, preview::Preview, source::Settings,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{constraint::Constraint, window::Window};
use crate::{
    catalog::{Provenance, Terms, pins::Pins},
    clock::Time,
    credential::Digest,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Agent {
    pub id: String,
    pub issued_at: Time,
    pub enrollment: Enrollment,
    pub subset: BTreeSet<String>,
    /// By capability. A call outside one is refused and never pends.
    pub constraints: BTreeMap<String, Constraint>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Enrollment {
    Pending { code: Digest, expires_at: Time },
    Active { code: Digest, pat: Digest },
    Revoked,
}

/// A standing grant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    pub id: String,
    pub agent: String,
    pub subject: Subject,
    pub granted_at: Time,
    pub expires_at: Time,
    pub window: Window,
    pub constraint: Option<Constraint>,
    /// The agent's own constraint. The card showed it, so the owner agreed to no more.
    pub asked: Option<Constraint>,
    /// The input on the card and its preview's fingerprint, which binds that one call.
    pub first_call: Option<(Digest, String)>,
    /// The request whose approval made it, unless it came with the subset.
    pub request: Option<String>,
}

/// The capability that a grant or a request is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub capability: String,
    pub verb: Verb,
    pub provenance: Provenance,
}

/// What an agent asked the owner for, from the asking until the agent has had time to hear back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: String,
    pub agent: String,
    pub state: State,
    pub created_at: Time,
    /// When it last changed state.
    pub changed_at: Time,
    /// When it stops being pending, or its approvals lapse, or else when it is forgotten.
    pub expires_at: Time,
    pub asks: Vec<Ask>,
    pub purpose: Option<String>,
    /// Advice from the agent. Only the owner's choice counts.
    pub requested_window: Option<Window>,
    /// Why it was denied or withdrawn.
    pub reason: Option<String>,
    /// Rises whenever a repeated request changes what the card shows.
    pub revision: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Pending,
    Approved,
    Denied,
    Expired,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ask {
    pub subject: Subject,
    /// Of the canonical input, if the agent gave one.
    pub input_digest: Option<Digest>,
    /// The agent's own narrowing.
    pub constraint: Option<Constraint>,
    /// Kept only while the request is pending.
    pub card: Option<Arc<Card>>,
    /// There while a `once` approval is unspent.
    pub approval: Option<Approval>,
}

/// What the owner is shown of one ask.
#[derive(Debug, Serialize, Deserialize)]
pub struct Card {
    /// Raw, so that an input at the nesting limit still loads from inside its record.
    pub input: Box<RawValue>,
    /// The error says why there is no preview.
    pub preview: Result<Preview, String>,
    pub fingerprint: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub fingerprint: Option<String>,
    /// The owner's.
    pub constraint: Option<Constraint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceRecord {
    pub id: String,
    /// What the source's grants were given under, to notice a change made while stopped.
    pub terms: Terms,
    /// A built-in source's saved settings. Managed sources keep theirs in `sources.json`.
    pub settings: Settings,
    #[serde(default, skip_serializing_if = "Pins::is_empty")]
    pub pins: Pins,
    /// The offered tools that count as reads. A grant holds only for the verb that it was given for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read_tools: Vec<String>,
}

/// A call that runs in the background, from its start until its result is forgotten.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub id: String,
    pub agent: String,
    pub capability: String,
    pub started_at: Time,
    pub intent_id: String,
    /// Why it was told to stop.
    pub stopped_by: Option<String>,
    /// Of a run begun over MCP, until the agent has had its result. The identical call joins it.
    #[serde(default)]
    pub unheard_input: Option<Digest>,
    pub end: Option<RunEnd>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunEnd {
    pub at: Time,
    pub audit_id: Option<String>,
    /// Without one, the run has an output in the store.
    pub failure: Option<Failure>,
    pub output_bytes: usize,
}

impl Run {
    /// The wire's word.
    pub fn status(&self) -> &'static str {
        match &self.end {
            None => "running",
            Some(RunEnd { failure: None, .. }) => "succeeded",
            Some(_) => "failed",
        }
    }

    /// For a run under way, the earliest that its result could expire.
    pub fn expires_at(&self) -> Time {
        self.end.as_ref().map_or(self.started_at, |end| end.at) + RUN_RESULT_LIFE
    }

    /// Never while it is under way, however long the machine has slept.
    pub fn forgotten_at(&self) -> Time {
        if self.end.is_some() { self.expires_at() } else { Time::NEVER }
    }
}
