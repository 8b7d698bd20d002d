//! The audit as one entry for each call, from its request to its end.

use plexus_protocol::capability::Verb;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Time, Window};

#[derive(Serialize, Deserialize)]
pub struct CallPage {
    /// Newest first. The first page starts with all that have not ended.
    pub calls: Vec<CallEntry>,
    /// Send it as `before` for the next page.
    pub next: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallEntry {
    /// Of one of its events. It stays the same when the call ends.
    pub id: String,
    /// When it ended, or else when it began.
    pub at: Time,
    pub agent_id: Option<String>,
    /// `None` for a request for several, and for a call that named none.
    pub capability_id: Option<String>,
    pub verb: Option<Verb>,
    /// One line on what it did, from its source or its card.
    pub summary: Option<String>,
    /// The file, title or address that it was about.
    pub subject: Option<String>,
    pub input: Option<Value>,
    /// `None` unless the owner approved or denied it.
    pub decision: Option<CallDecision>,
    pub result: CallResult,
    /// Explains the result to the owner.
    pub why: Option<String>,
    /// What `undo` takes, if the call changed files and their old state was kept.
    pub change_id: Option<String>,
    /// Its request, decision and end, oldest first.
    pub events: Vec<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallDecision {
    pub at: Time,
    pub approved: bool,
    pub trust_window: Option<Window>,
    /// The site that was allowed with it.
    pub site: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CallResult {
    Waiting,
    Running,
    Done,
    /// Real launch is off.
    Recorded,
    Failed,
    /// By the agent, a revocation or a pause.
    Stopped,
    /// It may have taken effect.
    Unknown,
    /// By Plexus, without asking.
    Refused,
    /// By the owner.
    Denied,
    Withdrawn,
    /// It ended before the owner decided.
    Expired,
    /// The owner permitted later calls, and the request itself ran nothing.
    Allowed,
}
