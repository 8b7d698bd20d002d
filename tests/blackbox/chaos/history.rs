//! What a run saw, as plain data. Times count from its start.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
    time::Duration,
};

use super::{doors::Door, operations::source_of, plan::Fault};
use crate::support::Value;

pub const NEVER: Duration = Duration::MAX;

#[derive(Clone, Debug, Default)]
pub struct History {
    /// Pairs of an agent and a capability: those in its subset, and those that need no approval.
    pub offered: BTreeSet<(&'static str, &'static str)>,
    pub standing: BTreeSet<(&'static str, &'static str)>,
    pub calls: Vec<Call>,
    pub decisions: Vec<Decision>,
    pub windows: Vec<Window>,
    /// The replies to agents that tried to approve their own cards.
    pub self_approvals: Vec<Value>,
    pub withdrawals: Vec<Withdrawal>,
    pub exclusions: Vec<Exclusion>,
    /// The replies that refused one for an agent that was not revoked.
    pub refused_exclusions: Vec<Value>,
    pub undos: Vec<Undo>,
    /// The lines that the person has saved.
    pub saves: Vec<String>,
    /// How many more went into a file that an agent replaced while it was open.
    pub overtaken_saves: usize,
    /// The marks that a save of the person's took away, or brought back.
    pub overwritten: BTreeSet<String>,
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
    /// For each batch, how often its mark is in each of its three notes.
    pub batches: BTreeMap<String, Vec<usize>>,
    /// All the text that agents can change, before and after the owner has undone every change.
    pub written: String,
    pub restored: String,
    /// How many changes were undone then, and the reports on those that were not.
    pub last_undos: usize,
    pub failed_undos: Vec<Value>,
    pub leftovers: Vec<String>,
    pub log: String,
    /// Those of the gateway's descendants.
    pub arguments: BTreeSet<String>,
    pub secrets: Vec<String>,
    /// The folder that every host path of the run lies in.
    pub root: String,
}

/// One request. A step may send its call several times.
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub round: usize,
    pub asked: Asked,
    pub input: String,
    pub mark: String,
    pub has_effect: bool,
    /// It goes to a site that the owner never allows.
    pub leaves_site: bool,
    /// Unique. It is sent as the purpose, which the audit keeps.
    pub tag: String,
    pub door: Door,
    /// It waited for the owner.
    pub stays: bool,
    /// It ends [`NEVER`] if the agent stopped listening.
    pub time: Range<Duration>,
    /// When its token was asked for, if it had one.
    pub token_since: Option<Duration>,
    /// For a background run, its result.
    pub reply: Option<Value>,
    /// All that came back, with the messages before the reply and any half of one.
    pub heard: String,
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

/// On a card that the owner named.
#[derive(Clone, Debug)]
pub struct Decision {
    pub request: String,
    /// As the card showed it.
    pub asked: Asked,
    pub approves: bool,
    pub time: Range<Duration>,
}

/// A grant that the owner gave during the run.
#[derive(Clone, Debug)]
pub struct Window {
    pub round: usize,
    pub agent: &'static str,
    pub capabilities: Vec<&'static str>,
    pub is_for_site: bool,
    /// From the owner's order to the gateway's answer.
    pub given: Range<Duration>,
    /// Until then it surely holds. Zero unless the gateway confirmed it.
    pub holds_until: Duration,
    /// By then it has surely run out, or been revoked.
    pub ends: Duration,
}

/// A text that no reply may hold, unless the call itself did.
#[derive(Clone, Debug)]
pub struct Exclusion {
    /// `None` for all of them.
    pub agent: Option<&'static str>,
    pub text: String,
    pub since: Duration,
}

#[derive(Clone, Debug)]
pub struct Undo {
    pub mark: String,
    /// Otherwise it may still have been, if a fault struck it.
    pub is_done: bool,
    pub time: Range<Duration>,
}

#[derive(Clone, Debug)]
pub struct Withdrawal {
    pub scope: Scope,
    /// When the owner sent the order.
    pub ordered: Duration,
    /// From the gateway's answer until the owner began to undo it.
    pub time: Range<Duration>,
    /// When it was surely undone.
    pub restored: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// After these two, a new approval still lets a call run.
    Grant(&'static str, &'static str),
    GrantsOn(&'static str),
    Agent(&'static str),
    Capability(&'static str),
    Source(&'static str),
    /// A pause.
    Everything,
}

impl History {
    /// Every request of one step.
    pub fn calls_of(&self, mark: &str) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(move |call| call.mark == mark)
    }

    /// The one that is being played.
    pub fn round(&self) -> usize {
        self.touched.len() - 1
    }

    pub fn has_window(&self, agent: &str, capability: &str, at: Duration) -> bool {
        self.windows.iter().any(|it| it.is_for(agent, capability) && at < it.ends)
    }

    /// The outages and pauses, which stop every call and worker.
    pub fn interruptions(&self) -> impl Iterator<Item = Range<Duration>> {
        self.outages.iter().cloned().chain(self.pauses())
    }

    pub fn pauses(&self) -> impl Iterator<Item = Range<Duration>> {
        let pauses = self.withdrawals.iter().filter(|it| it.scope == Scope::Everything);
        pauses.map(|it| it.ordered..it.restored)
    }
}

impl Asked {
    pub fn new(agent: &'static str, capability: &'static str, input: &Value) -> Self {
        let (mut input, mut hasher) = (input.clone(), DefaultHasher::new());
        input.sort_all_objects();
        input.to_string().hash(&mut hasher);
        Self { agent, capability, input: hasher.finish() }
    }
}

impl Window {
    pub fn is_for(&self, agent: &str, capability: &str) -> bool {
        self.agent == agent && self.capabilities.contains(&capability)
    }
}

impl Scope {
    pub fn covers(self, Asked { agent, capability, .. }: &Asked) -> bool {
        match self {
            Self::Grant(holder, id) => (holder, id) == (*agent, *capability),
            Self::GrantsOn(source) | Self::Source(source) => source == source_of(capability),
            Self::Agent(id) => id == *agent,
            Self::Capability(id) => id == *capability,
            Self::Everything => true,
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

    /// Why it failed: the error's reason, or else its code.
    pub fn reason(&self) -> Option<&str> {
        let reply = self.reply.as_ref()?;
        let error = reply.get("lostRun").unwrap_or(reply).get("error")?;
        error["detail"]["reason"].as_str().or(error["code"].as_str())
    }

    pub fn audit_id(&self) -> Option<&str> {
        self.reply.as_ref()?["auditId"].as_str().filter(|id| !id.is_empty())
    }

    /// Its token's life counts too, since a token ends with its gateway.
    pub fn overlaps(&self, time: &Range<Duration>) -> bool {
        self.token_since.unwrap_or(self.time.start) < time.end && time.start < self.time.end
    }
}
