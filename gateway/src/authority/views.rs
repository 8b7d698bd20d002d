//! Grants and requests as the wire shows them.

use std::sync::Arc;

use plexus_protocol::capability::Verb;
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Map, Value, json};

use super::{
    Ledger,
    admit::owner_limit,
    constraint::Constraint,
    cover::{Cover, covers},
    records::{Ask, Card, Grant, Request},
    window::Window,
    withdraw::Withdrawn,
};
use crate::{catalog::Catalog, clock::Time};

pub fn sensitivity(verb: Verb) -> &'static str {
    match verb {
        Verb::Read => "low",
        Verb::Write => "elevated",
        Verb::Execute => "high",
    }
}

/// An agent's standing grants and unspent approvals.
pub fn grants(ledger: &Ledger, now: Time, agent: &str) -> Vec<Value> {
    let mut held: Vec<_> = covers(ledger, now, agent).collect();
    held.sort_by_key(|cover| (&cover.subject().capability, cover.granted_at()));
    let limit = |cover: Cover| owner_limit(ledger, agent, &cover.subject().capability);
    held.into_iter().map(|cover| cover_view(agent, cover, limit(cover))).collect()
}

pub fn grant(grant: &Grant, limit: Option<&Constraint>) -> Value {
    cover_view(&grant.agent, Cover::Standing(grant), limit)
}

fn cover_view(agent: &str, cover: Cover, limit: Option<&Constraint>) -> Value {
    let subject = cover.subject();
    let mut view = json!({
        "agentId": agent,
        "capabilityId": subject.capability,
        "verbs": [subject.verb],
        "provenance": subject.provenance,
        "grantedAt": cover.granted_at(),
        "expiresAt": cover.expires_at(),
        "trustWindow": cover.window(),
        "standing": cover.is_standing(),
    });
    if let Some(constraint) = cover.constraints().next().or(limit) {
        view["constraint"] = json!(constraint);
    }
    view
}

/// The gateway's own words for each ask. None of the agent's text but its id is in them.
pub fn narration(catalog: &Catalog, agent: &str, asks: &[Ask]) -> Vec<Value> {
    let narrate = |Ask { subject, .. }: &Ask| {
        let id = &subject.capability;
        let action = catalog.offer(id).map_or_else(
            || id.clone(),
            |offer| format!("{} in {} ({id})", offer.capability().label, offer.source.label()),
        );
        json!({
            "id": id,
            "verbs": [subject.verb],
            "provenance": subject.provenance,
            "sensitivity": sensitivity(subject.verb),
            "defaultTrustWindow": Window::Once,
            "summary": format!("{agent} asks: {action}"),
        })
    };
    asks.iter().map(narrate).collect()
}

/// A pending request for the owner. With one ask, its input and preview stand at the top level;
/// with several, in each scope.
#[derive(Serialize)]
pub struct CardView {
    #[serde(flatten)]
    head: WithCard,
    scopes: Vec<WithCard>,
}

/// Shares the card instead of copying it, since an input may run to megabytes.
struct WithCard(Map<String, Value>, Option<Arc<Card>>);

impl CardView {
    pub fn new(catalog: &Catalog, request: &Request, brief: bool) -> Self {
        let sole = request.asks.len() == 1;
        let card = |ask: &Ask, here: bool| ask.card.clone().filter(|_| here && !brief);
        let scope = |ask: &Ask| {
            let fields = json!({
                "id": ask.subject.capability,
                "verbs": [ask.subject.verb],
                "constraint": ask.constraint,
                "inputUnknown": ask.input_digest.is_none().then_some(true),
            });
            WithCard(present(fields), card(ask, !sole))
        };
        let unknown = request.asks.iter().any(|ask| ask.input_digest.is_none());
        let warning = "The input is unknown: the agent did not say what it will send, so an approval covers any input.";
        let fields = json!({
            "pendingId": request.id,
            "kind": "grant",
            "state": request.state,
            "createdAt": request.created_at,
            "expiresAt": request.expires_at,
            "revision": request.revision,
            "agentId": request.agent,
            "capabilities": request.capabilities(),
            "pendingNarration": narration(catalog, &request.agent, &request.asks),
            "agentPurpose": request.purpose,
            "requestedTrustWindow": request.requested_window,
            "warning": unknown.then_some(warning),
        });
        let head = WithCard(present(fields), request.asks.first().and_then(|ask| card(ask, sole)));
        Self { head, scopes: request.asks.iter().map(scope).collect() }
    }
}

fn present(object: Value) -> Map<String, Value> {
    let Value::Object(mut members) = object else { return Map::new() };
    members.retain(|_, value| !value.is_null());
    members
}

impl Serialize for WithCard {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.0.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        if let Some(card) = &self.1 {
            map.serialize_entry("input", &card.input)?;
            match &card.preview {
                Ok(preview) => map.serialize_entry("preview", preview)?,
                Err(cause) => map.serialize_entry("previewError", cause)?,
            }
        }
        map.end()
    }
}

/// The reply to a revocation, given what ended and the id of its audit event.
pub fn revocation((withdrawn, audit_id): (Withdrawn, String)) -> Value {
    let Withdrawn { revoked_jtis, grant_removed } = withdrawn;
    json!({ "ok": true, "revokedJtis": revoked_jtis, "grantRemoved": grant_removed, "auditId": audit_id })
}
