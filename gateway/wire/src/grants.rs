//! Grants, scoped tokens and an agent's requests for them.

use std::collections::BTreeSet;

use plexus_protocol::capability::Verb;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Provenance, RequestState, Sensitivity, Time, Window};

#[derive(Serialize, Deserialize)]
pub struct GrantList {
    pub grants: Vec<GrantView>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<SiteGrantView>,
}

/// Some capabilities of one source, allowed on one exact origin for a short while.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SiteGrantView {
    pub agent_id: String,
    pub origin: String,
    pub capabilities: BTreeSet<String>,
    pub granted_at: Time,
    pub expires_at: Time,
}

/// A standing grant, or an approval that has not been spent.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GrantView {
    pub agent_id: String,
    pub capability_id: String,
    pub verbs: [Verb; 1],
    pub provenance: Provenance,
    pub granted_at: Time,
    pub expires_at: Time,
    pub trust_window: Window,
    pub standing: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraint: Option<Value>,
}

/// The reply to `PUT /grants`.
#[derive(Serialize)]
#[serde(untagged)]
pub enum GrantsReply {
    Token(TokenView),
    Pending(PendingGrants),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenView {
    pub token: String,
    pub jti: String,
    pub expires_at: Time,
    pub scopes: Vec<TokenScopeView>,
    /// Of the grant that ends first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant_expires_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust_window: Option<Window>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub declined: Vec<DeclinedGrant>,
}

#[derive(Serialize)]
pub struct TokenScopeView {
    pub id: String,
    pub verbs: [Verb; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraint: Option<Value>,
}

#[derive(Serialize)]
pub struct DeclinedGrant {
    pub id: String,
    pub reason: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[serde(tag = "status", rename = "grant_pending_user")]
pub struct PendingGrants {
    pub pending_id: String,
    pub pending: Vec<String>,
    pub pending_narration: Vec<Narration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial_token: Option<Box<TokenView>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub declined: Vec<DeclinedGrant>,
    pub status_url: String,
    pub approval_url: String,
}

/// The gateway's own description of a call. It holds none of the agent's text but its id.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Narration {
    pub id: String,
    pub verbs: [Verb; 1],
    pub provenance: Provenance,
    pub sensitivity: Sensitivity,
    pub default_trust_window: Window,
    pub summary: String,
    /// What a standing grant would cover, where "any input" understates it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_covers: Option<String>,
}

/// The reply to `GET /grants/status`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RequestStatusReply {
    pub pending_id: String,
    pub state: RequestState,
    pub capabilities: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<TokenView>,
}

/// Names an agent and a capability, an agent and a site, or a token.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RevokeRequest {
    pub agent_id: Option<String>,
    pub capability_id: Option<String>,
    /// An origin.
    pub site: Option<String>,
    pub jti: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RevokeReply {
    pub ok: bool,
    pub revoked_jtis: Vec<String>,
    pub grant_removed: bool,
    pub audit_id: String,
}
