//! What a run saw, as plain data. Times count from its start.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    time::Duration,
};

use super::{operations::source_of, plan::Fault};
use crate::support::Value;

pub const NEVER: Duration = Duration::MAX;

#[derive(Clone, Debug, Default)]
pub struct History {
    /// Pairs of an agent and a capability: those in its subset, and those that need no approval.
    pub offered: BTreeSet<(&'static str, &'static str)>,
    pub standing: BTreeSet<(&'static str, &'static str)>,
    pub calls: Vec<Call>,
    pub approvals: Vec<Approval>,
    pub withdrawals: Vec<Withdrawal>,
    /// The sources that each round may strike.
    pub touched: Vec<Vec<&'static str>>,
    /// From each kill of the gateway until it served again.
    pub outages: Vec<Range<Duration>>,
    /// Only those that found their target.
    pub faults: Vec<Fault>,
    pub audit: Vec<Value>,
    /// The gateway's verdict on its audit's chain.
    pub chain: Value,
    /// How often each mark's side effect was found where it lands.
    pub effects: BTreeMap<String, usize>,
    /// For each file that a write was to replace, its mark and its content.
    pub files: Vec<(String, String)>,
    pub leftovers: Vec<String>,
    pub log: String,
    pub secrets: Vec<String>,
    /// The folder that every host path of the run lies in.
    pub root: String,
}

/// One request. A step may send its call several times.
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub round: usize,
    pub asked: Asked,
    pub mark: String,
    pub has_effect: bool,
    /// Unique. It is sent as the purpose, which the audit keeps.
    pub tag: String,
    /// It ends [`NEVER`] if the agent stopped listening.
    pub time: Range<Duration>,
    /// When its token was asked for, if it had one.
    pub token_since: Option<Duration>,
    /// For a background run, its result.
    pub reply: Option<Value>,
    /// It joined an identical call, or got its stored answer.
    pub is_shared: bool,
}

/// What an approval covers.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Asked {
    pub agent: &'static str,
    pub capability: &'static str,
    /// A hash.
    pub input: u64,
}

#[derive(Clone, Debug)]
pub struct Approval {
    pub request: String,
    pub asked: Asked,
    pub time: Range<Duration>,
}

#[derive(Clone, Debug)]
pub struct Withdrawal {
    pub scope: Scope,
    /// When the owner sent the order.
    pub ordered: Duration,
    /// From the gateway's answer until the owner began to undo it.
    pub time: Range<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// After these two, a new approval still lets a call run.
    Grant(&'static str, &'static str),
    GrantsOn(&'static str),
    Agent(&'static str),
    Capability(&'static str),
    Source(&'static str),
}

impl History {
    /// Every request of one step.
    pub fn calls_of(&self, mark: &str) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(move |call| call.mark == mark)
    }
}

impl Scope {
    pub fn covers(self, Asked { agent, capability, .. }: &Asked) -> bool {
        match self {
            Self::Grant(holder, id) => (holder, id) == (*agent, *capability),
            Self::GrantsOn(source) | Self::Source(source) => source == source_of(capability),
            Self::Agent(id) => id == *agent,
            Self::Capability(id) => id == *capability,
        }
    }

    pub fn leaves_asking(self) -> bool {
        matches!(self, Self::Grant(..) | Self::GrantsOn(_))
    }
}

impl Call {
    pub fn source(&self) -> &'static str {
        source_of(self.asked.capability)
    }

    pub fn is_ok(&self) -> bool {
        self.reply.as_ref().is_some_and(|reply| reply["ok"] == true)
    }

    /// A program that failed is still a call that is ok.
    pub fn succeeded(&self) -> bool {
        self.is_ok() && self.reply.as_ref().is_some_and(|reply| reply["output"]["ok"] != false)
    }

    pub fn pending_id(&self) -> Option<&str> {
        let error = &self.reply.as_ref()?["error"];
        error["pendingId"].as_str().filter(|_| error["code"] == "approval_required")
    }

    pub fn reason(&self) -> Option<&str> {
        self.reply.as_ref()?["error"]["detail"]["reason"].as_str()
    }

    pub fn was_denied(&self) -> bool {
        self.reason() == Some("denied")
    }

    /// Its token's life counts too, since a token ends with its gateway.
    pub fn overlaps(&self, time: &Range<Duration>) -> bool {
        self.token_since.unwrap_or(self.time.start) < time.end && time.start < self.time.end
    }
}
