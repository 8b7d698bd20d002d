//! One row of the audit.

use plexus_protocol::{
    capability::{Capability, Verb},
    limits::{AUDIT_DETAIL_BYTES, AUDIT_INPUT_BYTES, AUDIT_STRING_CHARS},
    seen::Seen,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    detail::AuditDetail,
    redact::{audited_input, clip_text, clip_value},
    seen::detail_with_seen,
};
use crate::{CallRecord, Catalog, Random, prelude::*};

pub const CALL: &str = "invoke";
/// Written and synced before a side effect starts.
pub const INTENT: &str = "invoke.intent";
/// The first event of a call that asks the owner.
pub const REQUESTED: &str = "grant.requested";
/// The same for the owner's undo.
pub const UNDO_INTENT: &str = "undo.intent";
/// Written and synced before the change counts.
pub const LOCK_CHANGED: &str = "lock.changed";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub id: String,
    pub at: Time,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capability_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verbs: Option<[Verb; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// The intent whose outcome this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Value>,
    /// What a read returned. [`Self::clipped`] moves as much of it into `detail` as fits.
    #[serde(skip)]
    pub seen: Seen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    Error,
    Denied,
    Unknown,
}

impl Event {
    /// The id holds the time, so a lookup by id can use the time index. A counter would tell an
    /// agent how many calls others make.
    pub fn new(kind: &str, at: Time, random: &dyn Random) -> Self {
        let id = format!("evt_{:012x}{}", at.millis(), random.hex(6));
        Self { id, at, kind: kind.to_owned(), ..Self::default() }
    }

    pub fn of(detail: &AuditDetail, at: Time, random: &dyn Random) -> Self {
        let mut tagged = json!(detail);
        let event = Self::new(tagged["type"].as_str().unwrap_or_default(), at, random);
        match tagged["detail"].take() {
            Value::Null => event,
            detail => event.detail(detail),
        }
    }

    pub fn time_of(id: &str) -> Option<Time> {
        let millis = id.strip_prefix("evt_")?.get(..12)?;
        i64::from_str_radix(millis, 16).ok().map(Time::from_millis)
    }

    pub fn agent(self, agent: &str) -> Self {
        Self { agent_id: Some(agent.to_owned()), ..self }
    }

    pub fn capability(self, id: &str) -> Self {
        Self { capability_id: Some(id.to_owned()), ..self }
    }

    /// Adds a call's verb and its input, less the private fields.
    pub fn input(self, capability: &Capability, input: &Value) -> Self {
        let input = Some(audited_input(capability, input));
        Self { verbs: Some([capability.verb]), input, ..self }
    }

    /// Adds the verb of a call that has not begun, and what its card says of it.
    pub(crate) fn asked_for(mut self, call: &CallRecord, catalog: &Catalog) -> Self {
        let summary = call.preview().map(|preview| &preview.summary);
        for (key, text) in [("summary", summary), ("purpose", call.purpose.as_ref())] {
            text.inspect(|text| self.detail.get_or_insert_default()[key] = json!(text));
        }
        let input = (call.card.as_ref().zip(catalog.capability(call.capability())))
            .map(|(card, capability)| audited_input(&capability, &card.parsed_input()));
        Self { verbs: Some([call.subject.verb]), input, ..self }
    }

    /// Names the request that `calls` make up, and its agent. `calls` is not empty.
    pub(crate) fn request(mut self, calls: &[&CallRecord], catalog: &Catalog) -> Self {
        let detail = self.detail.get_or_insert_default();
        detail["pendingId"] = json!(calls[0].request);
        detail["capabilities"] = calls.iter().map(|call| call.capability()).collect();
        if let [call] = calls {
            self = self.capability(call.capability()).asked_for(call, catalog);
        } else {
            let mut verbs = calls.iter().map(|call| call.subject.verb);
            self.verbs = Some([verbs.find(|verb| verb.has_effect()).unwrap_or(Verb::Read)]);
        }
        self.agent(&calls[0].agent)
    }

    pub fn outcome(self, outcome: Outcome) -> Self {
        Self { outcome: Some(outcome), ..self }
    }

    /// Takes an object, and leaves out its null members.
    pub fn detail(self, mut detail: Value) -> Self {
        if let Some(members) = detail.as_object_mut() {
            members.retain(|_, value| !value.is_null());
        }
        Self { detail: Some(detail), ..self }
    }

    /// The event as it is stored: bounded in size, and with no credential in it.
    pub fn clipped(&self) -> Self {
        Self {
            capability_id: self
                .capability_id
                .as_deref()
                .map(|id| clip_text(id, AUDIT_STRING_CHARS)),
            input: self.input.as_ref().map(|input| clip_value(input, AUDIT_INPUT_BYTES)),
            detail: match self.seen.count {
                0 => self.detail.as_ref().map(|detail| clip_value(detail, AUDIT_DETAIL_BYTES)),
                _ => Some(detail_with_seen(self.detail.as_ref(), &self.seen)),
            },
            seen: Seen::default(),
            id: self.id.clone(),
            kind: self.kind.clone(),
            agent_id: self.agent_id.clone(),
            intent_id: self.intent_id.clone(),
            ..*self
        }
    }
}
