//! The owner's decision on pending requests, and how they ended.

use plexus_protocol::failure::Reason;
use serde::{Deserialize, Serialize};

use crate::Window;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DecisionRequest<Constraint> {
    pub action: Action,
    #[serde(default)]
    pub requests: Vec<ChosenCard>,
    /// In place of `requests`, for the one card in the route's path.
    pub revision: Option<u32>,
    pub trust_window: Option<Window>,
    pub constraint: Option<Constraint>,
    /// Also allows the site that each card offers, in place of a window.
    #[serde(default)]
    pub site: bool,
    pub reason: Option<String>,
    #[serde(default)]
    pub dry_run: bool,
    /// Seconds for which the reply waits for the calls to end.
    pub wait: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Approve,
    Deny,
}

/// A card as the owner was shown it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChosenCard {
    pub pending_id: String,
    /// By default, as it was last listed.
    pub revision: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct DecisionReply {
    pub ok: bool,
    pub action: Action,
    pub results: Vec<CardResult>,
}

#[derive(Serialize)]
pub struct CardResultList {
    pub results: Vec<CardResult>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CardResult {
    pub pending_id: String,
    /// The owner did not name it, but the decision's window or site covers it.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub by_window: bool,
    pub outcome: CardOutcome,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CardOutcome {
    pub state: OutcomeState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Of a call that has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_id: Option<String>,
}

/// A card with several calls reports the first of these that applies to any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutcomeState {
    Waiting,
    Running,
    Queued,
    Unknown,
    Failed,
    Denied,
    Expired,
    Done,
    Allowed,
    Withdrawn,
}
