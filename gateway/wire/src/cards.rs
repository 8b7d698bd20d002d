//! Pending requests as the owner sees them.

use std::{collections::BTreeSet, sync::Arc};

use plexus_protocol::{capability::Verb, preview::Preview};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Narration, RecentlyRead, RequestState, Time, Window};

/// Newest first. The gateway's `Input` is shared raw JSON, since one may run to megabytes.
#[derive(Serialize, Deserialize)]
pub struct CardList<Input = Value> {
    pub pending: Vec<CardView<Input>>,
    pub paused: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CardView<Input = Value> {
    pub pending_id: String,
    /// Always `grant`.
    pub kind: String,
    pub state: RequestState,
    pub created_at: Time,
    pub expires_at: Time,
    pub revision: u32,
    pub agent_id: String,
    pub capabilities: Vec<String>,
    pub pending_narration: Vec<Narration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_purpose: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requested_trust_window: Option<Window>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    pub agent_waiting: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<ObstacleView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<EarlierCall>,
    /// Only if the card could send data out. The gateway adds it from the audit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recently_read: Option<RecentlyRead>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site_offer: Option<SiteOffer>,
    /// Empty if the card has several calls, which are then in its scopes.
    #[serde(flatten)]
    pub call: CardCall<Input>,
    pub scopes: Vec<CardScope<Input>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CardScope<Input = Value> {
    pub id: String,
    pub verbs: [Verb; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraint: Option<Value>,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub input_unknown: bool,
    #[serde(flatten)]
    pub call: CardCall<Input>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CardCall<Input = Value> {
    /// The field of `input` whose value is masked as a password.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub masked_input: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Input>,
    /// Never with its picture, which has a route of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<Arc<Preview>>,
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub has_picture: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview_error: Option<String>,
}

/// What approving a card for its site would allow.
#[derive(Serialize, Deserialize)]
pub struct SiteOffer {
    pub origin: String,
    pub minutes: u64,
    pub capabilities: BTreeSet<String>,
    /// What it covers and what it does not, in the gateway's words.
    pub terms: String,
}

/// Why a card cannot run as things stand.
#[derive(Serialize, Deserialize)]
pub struct ObstacleView {
    pub code: ObstacleCode,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObstacleCode {
    Paused,
    NotOffered,
    PreviewPending,
    PreviewFailed,
    Changed,
    CannotRun,
}

/// The identical call before this one, because of which the owner is asked.
#[derive(Serialize, Deserialize)]
pub struct EarlierCall {
    pub outcome: Hold,
    pub at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub message: String,
}

/// Why an input must go to the owner again, whatever grant would cover it. It is stored too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hold {
    /// It ran, or may have, and the agent was never told of a success.
    Ran,
    Changed,
    Denied,
}
