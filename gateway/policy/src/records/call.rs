//! The record of a call that waits for the owner or runs in the background.
//!
//! ```text
//! Waiting ─┬─ Approved ─ Running ─ Ended      a write or execute, with its input
//!          ├─ Allowed ─ Spent                 a read, or no input: permits one later call
//!          └─ Denied | Withdrawn | Expired
//! ```
//!
//! A call under a standing grant starts at `Running`. `Ended` and `Denied` hold an answer, which is
//! delivered once. The transitions are in `decisions/calls/`.

use plexus_protocol::{failure::Failure, preview::Preview};
use plexus_wire::{Hold, Window};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::{GrantSubject, Site, constraint::Constraint};
use crate::{Digest, prelude::*};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallRecord {
    /// The wire's `runId`.
    pub id: String,
    pub agent: String,
    pub subject: GrantSubject,
    /// Rises in the order in which calls reached the gateway.
    pub order: u64,
    pub state: CallState,
    pub created_at: Time,
    /// When it last changed state.
    pub changed_at: Time,
    /// The next timeout: that of the wait, the approval, the stored answer or the record itself.
    pub expires_at: Time,
    /// Of the canonical input, if the agent gave one.
    pub input_digest: Option<Digest>,
    /// Its result can be fetched by its id for as long as the record is kept.
    pub in_background: bool,
    /// The wire's `pendingId`, if the owner was asked. The calls of one `PUT /grants` share it.
    pub request: Option<String>,
    pub purpose: Option<String>,
    /// The agent's suggestion. Only the owner's choice counts.
    pub requested_window: Option<Window>,
    /// The agent's own constraint.
    pub constraint: Option<Constraint>,
    /// Kept until the call starts or is settled.
    pub card: Option<Card>,
    /// Rises when the card gets a preview that it lacked.
    pub revision: u32,
    /// Identifies the target's state in the card's preview. Once set, it never changes.
    pub fingerprint: Option<String>,
    #[serde(skip)]
    pub obstacle: Option<Obstacle>,
    pub decision: Option<OwnerDecision>,
    pub run: Option<RunInfo>,
    /// The agent has had its answer, so an identical call counts as a new one.
    pub delivered: bool,
    pub hold: Option<Hold>,
    /// A digest of the input that names what the call changes, for a source that cannot recheck.
    pub target: Option<Digest>,
    /// A later call has changed the same target.
    #[serde(default)]
    pub is_superseded: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CallState {
    Waiting,
    /// It starts once the calls before it in the decision have ended.
    Approved,
    /// One later call may run on it.
    Allowed,
    /// The one-time approval was used, or a standing grant replaced it.
    Spent,
    Running,
    Ended(CallEnd),
    Denied {
        reason: Option<String>,
    },
    Withdrawn,
    Expired {
        reason: String,
    },
}

/// This call's part of the card that the owner is shown.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    /// Raw, so that an input at the nesting limit still loads from inside its record.
    pub input: Arc<RawValue>,
    /// `None` until the source has answered. The error says why the call could not succeed.
    pub preview: Option<Result<Arc<Preview>, String>>,
}

/// A problem found by previewing a waiting call again.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    Changed,
    CannotRun(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnerDecision {
    pub at: Time,
    /// Format 2 did not store it.
    pub decider: Option<Decider>,
    /// The owner's constraint.
    pub constraint: Option<Constraint>,
    /// The standing grant, if the approval came with a window.
    pub grant: Option<String>,
    /// The site that was allowed with the approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<Site>,
    /// The id of the decision, and this call's position among those that it approved.
    pub batch: Option<(String, usize)>,
}

/// Who made a decision, and by which way.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "lowercase")]
pub enum Decider {
    /// `credential` is `key`, or `console:` and a mark that tells one sign-in from another.
    Owner {
        via: Via,
        credential: String,
    },
    Agent {
        via: Via,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    Console,
    Cli,
    /// The owner's routes, by any other program.
    Api,
    #[default]
    Http,
    Mcp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunInfo {
    pub started_at: Time,
    pub intent_id: String,
    /// Why it was told to stop.
    pub stopped_by: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallEnd {
    pub audit_id: Option<String>,
    pub failure: Option<Failure>,
    #[serde(rename = "remark")]
    pub flag: Option<OutputFlag>,
    /// Of the output in the store. Zero if there is none, or none any longer.
    pub output_bytes: usize,
}

/// What the owner must know of a call that returned an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputFlag {
    RecordedOnly,
    ProgramFailed,
}

impl CallRecord {
    pub(crate) fn new(
        id: String,
        agent: &str,
        subject: GrantSubject,
        order: u64,
        now: Time,
    ) -> Self {
        Self {
            id,
            agent: agent.to_owned(),
            subject,
            order,
            state: CallState::Waiting,
            created_at: now,
            changed_at: now,
            expires_at: Time::NEVER,
            input_digest: None,
            in_background: false,
            request: None,
            purpose: None,
            requested_window: None,
            constraint: None,
            card: None,
            revision: 0,
            fingerprint: None,
            obstacle: None,
            decision: None,
            run: None,
            delivered: false,
            hold: None,
            target: None,
            is_superseded: false,
        }
    }

    pub fn capability(&self) -> &str {
        &self.subject.capability
    }

    pub fn is_waiting(&self) -> bool {
        self.state == CallState::Waiting
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.state, CallState::Approved | CallState::Running)
    }

    pub fn is_settled(&self) -> bool {
        !matches!(
            self.state,
            CallState::Waiting | CallState::Approved | CallState::Allowed | CallState::Running
        )
    }

    /// Whether it holds an answer that no caller has had.
    pub fn has_undelivered_answer(&self) -> bool {
        !self.delivered && matches!(self.state, CallState::Ended(_) | CallState::Denied { .. })
    }

    pub fn end(&self) -> Option<&CallEnd> {
        if let CallState::Ended(end) = &self.state { Some(end) } else { None }
    }

    pub fn started_at(&self) -> Time {
        self.run.as_ref().map_or(self.changed_at, |run| run.started_at)
    }

    /// The one on its card.
    pub fn preview(&self) -> Option<&Preview> {
        self.card.as_ref()?.preview.as_ref()?.as_deref().ok()
    }

    /// Whether the owner can see all that they would approve.
    pub fn has_its_preview(&self) -> bool {
        self.card.as_ref().is_none_or(|card| matches!(card.preview, Some(Ok(_))))
    }

    /// The standing grant that was made with its approval, or that covered it.
    pub fn grant(&self) -> Option<&str> {
        self.decision.as_ref()?.grant.as_deref()
    }

    /// The site that was allowed with its approval, or that covered it.
    pub fn site(&self) -> Option<&Site> {
        self.decision.as_ref()?.site.as_ref()
    }

    /// The owner's constraint from the approval, and the agent's own.
    pub fn constraints(&self) -> [Option<&Constraint>; 2] {
        [self.decision.as_ref().and_then(|d| d.constraint.as_ref()), self.constraint.as_ref()]
    }
}

impl Card {
    pub fn parsed_input(&self) -> Value {
        // It was written from a value, so it parses. Null would fail every check.
        serde_json::from_str(self.input.get()).unwrap_or_default()
    }
}

impl CallEnd {
    pub fn new(audit_id: Option<String>, result: Result<&RawValue, Failure>) -> Self {
        let output = result.as_ref().ok();
        let flag = output.and_then(|output| OutputFlag::of(output));
        let output_bytes = output.map_or(0, |output| output.get().len());
        Self { audit_id, failure: result.err(), flag, output_bytes }
    }
}

impl OutputFlag {
    /// Reads the members by which an output says that a program failed, or was never started.
    pub fn of(output: &RawValue) -> Option<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Members {
            ok: Option<bool>,
            is_error: Option<bool>,
            launched: Option<bool>,
        }
        let Members { ok, is_error, launched } = serde_json::from_str(output.get()).ok()?;
        if ok == Some(false) || is_error == Some(true) {
            return Some(Self::ProgramFailed);
        }
        (launched == Some(false)).then_some(Self::RecordedOnly)
    }
}
