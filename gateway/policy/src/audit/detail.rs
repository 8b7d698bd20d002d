//! The type and the `detail` of each audit event. Fields are stored in this order, less the nulls.

use plexus_protocol::{capability::Capability, failure::Reason, source::Settings};
use plexus_wire::{DeclinedGrant, LockState, UndoResult, Window};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::access_change::AccessChange;
use crate::{
    Agent, Constraint, Decider, Digest, ExclusionKey, OutputFlag, WithheldTools, prelude::*,
};

#[derive(Serialize)]
#[serde(tag = "type", content = "detail", rename_all_fields = "camelCase")]
pub enum AuditDetail<'a> {
    #[serde(rename = "invoke")]
    Call(CallDetail<'a>),
    #[serde(rename = "invoke.intent")]
    Intent(CallDetail<'a>),
    #[serde(rename = "invoke.joined")]
    Joined(RepeatDetail<'a>),
    #[serde(rename = "invoke.replayed")]
    Replayed(RepeatDetail<'a>),
    #[serde(rename = "invoke.cancelled")]
    Cancelled { run_id: &'a str, reason: &'a str },

    #[serde(rename = "undo.intent")]
    UndoIntent {
        of: Option<&'a str>,
        files: Option<&'a [String]>,
        changes_by: Option<&'a str>,
        since: Option<Time>,
        #[serde(flatten)]
        decider: &'a Decider,
    },
    #[serde(rename = "undo")]
    Undo { undone: usize, changes: Vec<UndoneChange<'a>> },

    #[serde(rename = "grant.requested")]
    Requested { purpose: Option<&'a str> },
    #[serde(rename = "grant.approved")]
    Approved {
        trust_window: Window,
        constraint: Option<&'a Constraint>,
        by_window: Option<bool>,
        /// The request ends here: it named no input, and gave a standing grant.
        only_grants: Option<bool>,
        #[serde(flatten)]
        decider: &'a Decider,
    },
    #[serde(rename = "grant.approved")]
    ApprovedForSite {
        site: &'a str,
        covers: &'a BTreeSet<String>,
        until: Time,
        by_window: Option<bool>,
        #[serde(flatten)]
        decider: &'a Decider,
    },
    #[serde(rename = "grant.denied")]
    Denied {
        reason: Option<&'a str>,
        #[serde(flatten)]
        decider: &'a Decider,
    },
    #[serde(rename = "grant.withdrawn")]
    Withdrawn(Decider),
    #[serde(rename = "grant.expired")]
    GrantExpired { grant_id: &'a str },
    #[serde(rename = "grant.expired")]
    RequestExpired { reason: &'a str, was_approved: Option<bool> },
    #[serde(rename = "grant.expired")]
    SiteExpired { site: &'a str },
    #[serde(rename = "grant.declined")]
    Declined { declined: &'a [DeclinedGrant] },
    #[serde(rename = "grant.refused")]
    Refused { route: &'a str, code: &'a str, reason: Option<Reason> },
    #[serde(rename = "grant.revoked")]
    GrantRevoked { revoked_jtis: &'a [String], grant_removed: bool },
    #[serde(rename = "grant.revoked")]
    SiteRevoked { site: &'a str },
    #[serde(rename = "grant.token")]
    TokenIssued { jti: &'a str, capabilities: Vec<&'a str> },
    #[serde(rename = "grant.token_revoked")]
    TokenRevoked { jti: &'a str },

    #[serde(rename = "agent.connected")]
    AgentConnected(SubsetDetail<'a>),
    #[serde(rename = "agent.edited")]
    AgentEdited {
        /// First, so that it is the last to be dropped from a detail that is too large.
        changed: AccessChange<'a>,
        #[serde(flatten)]
        subset: SubsetDetail<'a>,
    },
    #[serde(rename = "agent.revoked")]
    AgentRevoked { deleted: bool },
    #[serde(rename = "agent.enrolled")]
    AgentEnrolled,
    #[serde(rename = "agent.session")]
    SessionOpened,
    #[serde(rename = "agent.rate_limited")]
    RateLimited { code: &'a str, message: &'a str },
    #[serde(rename = "auth.refused")]
    AuthFailure {
        route: &'a str,
        code: &'a str,
        reason: Option<String>,
        cause: Option<RefusalCause>,
        flood: Option<bool>,
    },

    #[serde(rename = "source.added")]
    SourceAdded(SourceDetail<'a>),
    #[serde(rename = "source.changed")]
    SourceChanged(SourceDetail<'a>),
    #[serde(rename = "source.removed")]
    SourceRemoved { source: &'a str },
    #[serde(rename = "source.tools")]
    Tools { source: &'a str, offered: BTreeMap<&'a str, Digest>, withheld: WithheldTools<'a> },
    #[serde(rename = "source.exposure")]
    Exposure { enabled: bool },
    #[serde(rename = "source.restarted")]
    SourceRestarted { source: &'a str },
    #[serde(rename = "source.installed")]
    SourceInstalled { source: &'a str, package: &'a str, version: &'a str, from: Option<&'a str> },
    #[serde(rename = "source.signed_in")]
    SourceSignedIn { source: &'a str },
    #[serde(rename = "source.signed_out")]
    SourceSignedOut { source: &'a str },
    #[serde(rename = "source.diagnosed")]
    SourceDiagnosed { source: &'a str },
    #[serde(rename = "source.host_refused")]
    HostRefused { source: &'a str, origin: &'a str, reason: &'a str, flood: Option<bool> },
    #[serde(rename = "exclusion.followed")]
    ExclusionFollowed {
        #[serde(flatten)]
        from: &'a ExclusionKey,
        to: &'a ExclusionKey,
    },
    #[serde(rename = "exclusion.lost")]
    ExclusionLost(&'a ExclusionKey),
    #[serde(rename = "exclusion.found")]
    ExclusionFound(&'a ExclusionKey),
    #[serde(rename = "exclusion.gone")]
    ExclusionGone(&'a ExclusionKey),
    #[serde(rename = "secret.saved")]
    SecretSaved { name: &'a str },

    #[serde(rename = "gateway.started")]
    Started { version: &'a str, owner_lock: LockState },
    #[serde(rename = "gateway.stopped")]
    Stopped,
    #[serde(rename = "gateway.paused")]
    Paused(&'a Decider),
    #[serde(rename = "gateway.resumed")]
    Resumed(&'a Decider),
    #[serde(rename = "gateway.clock_set_back")]
    ClockSetBack { seconds: u64 },
    #[serde(rename = "key.rotated")]
    KeyRotated,
    #[serde(rename = "console.signed_in")]
    SignedIn { with: &'a str, credential: String },
    #[serde(rename = "console.signed_out")]
    SignedOut,
    #[serde(rename = "lock.opened")]
    Unlocked { with: &'a str, credential: String },
    #[serde(rename = "lock.changed")]
    LockChanged {
        #[serde(flatten)]
        change: &'a LockChange,
        credential: String,
    },
}

/// A passkey is named by its label.
#[derive(Serialize)]
#[serde(tag = "change", content = "passkey", rename_all = "snake_case")]
pub enum LockChange {
    PassphraseSet,
    PassphraseChanged,
    PassphraseReset,
    PasskeyAdded(String),
    PasskeyRemoved(String),
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallDetail<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant_id: Option<&'a str>,
    /// The origins of the site grants that the call was held to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sites: Option<&'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ms: Option<u128>,
    /// The first line of the card that the owner approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<&'a str>,
    /// What the source itself reported for the audit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub purpose: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<RefusalCause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flag: Option<OutputFlag>,
    /// For a further part of a cut result: its number, and the id of the call's own row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part_of: Option<&'a str>,
}

/// Why a call was refused, where the agent is told less than the owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalCause {
    NoSuchCapability,
    SourceOff,
    Hidden,
    NotGiven,
    OutsideLimits,
    /// The agent is told that it does not exist.
    Excluded,
    /// It was not found, and the agent has exclusions by tag or name, which only the source can judge.
    PerhapsExcluded,
    Paused,
    AgentRevoked,
    /// The agent was connected again, and has sent its earlier credential.
    OldCredential,
}

impl<'a> CallDetail<'a> {
    /// A validation message may quote the input, so it is left out if any input is private. One
    /// about a match or a stale reference quotes the file or page after its first line.
    pub fn refused(self, refusal: &'a Refusal, capability: Option<&Capability>) -> Self {
        let may_quote_private_input = refusal.code == Code::Invalid
            && capability.is_some_and(|capability| !capability.private_inputs.is_empty());
        let message = match refusal.reason {
            Some(Reason::NoMatch | Reason::Ambiguous | Reason::ChangedSinceRead) => {
                refusal.message.lines().next()
            }
            _ => Some(refusal.message.as_str()),
        };
        Self {
            code: Some(refusal.code.on_wire().0),
            reason: refusal.reason_on_wire(),
            message: message.filter(|_| !may_quote_private_input),
            ..self
        }
    }
}

/// One change that an undo tried to take back. A conflict's texts stay out of the audit.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UndoneChange<'a> {
    source: &'a str,
    audit_id: &'a str,
    status: Value,
}

impl<'a> UndoneChange<'a> {
    pub fn of(UndoResult { change, outcome, .. }: &'a UndoResult) -> Self {
        let status = json!(outcome)["status"].take();
        Self { source: &change.source, audit_id: &change.change.audit_id, status }
    }
}

/// Of a call that repeats an earlier one.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RepeatDetail<'a> {
    pub pending_id: Option<&'a str>,
    pub run_id: Option<&'a str>,
    pub audit_id: Option<&'a str>,
    pub reason: Option<Reason>,
    /// The number of a further part of a cut result.
    pub part: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SubsetDetail<'a> {
    pub capabilities: &'a BTreeSet<String>,
    pub standing: &'a BTreeSet<String>,
    pub trust_window: Option<Window>,
    pub constraints: &'a BTreeMap<String, Constraint>,
    pub exclude: Option<&'a BTreeMap<String, BTreeSet<String>>>,
}

impl<'a> SubsetDetail<'a> {
    pub fn of(agent: &'a Agent, standing: &'a BTreeSet<String>, window: Option<Window>) -> Self {
        let (capabilities, constraints) = (&agent.subset, &agent.constraints);
        let exclude = Some(&agent.exclude).filter(|exclude| !exclude.is_empty());
        Self { capabilities, standing, trust_window: window, constraints, exclude }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceDetail<'a> {
    pub source: &'a str,
    pub kind: &'a str,
    pub enabled: bool,
    pub settings: Settings,
    pub grants_ended: bool,
}
