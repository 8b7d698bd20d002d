//! Everything that the policy knows, and the only changes that can be made to it.

mod call_table;
mod credential_map;
pub mod roster;
pub mod rows;
pub mod transaction;

use plexus_protocol::limits::{SESSIONS_PER_AGENT, TOKENS_PER_AGENT};

use self::{
    call_table::{CallTable, starting_with},
    credential_map::CredentialMap,
};
use super::records::{Agent, Grant, Site, SiteGrant, SourceRecord};
use crate::{
    AgentSession, CallRecord, CapabilityRef, Catalog, Constraint, Digest, ExclusionKey,
    ExclusionRecord, Obstacle, ScopedToken, clip, prelude::*,
};

#[derive(Default)]
pub struct Ledger {
    pub catalog: Arc<Catalog>,
    pub revision: u64,
    pub agents: BTreeMap<String, Agent>,
    /// By agent, then by id.
    grants: BTreeMap<(String, String), Grant>,
    /// By agent, then by site.
    site_grants: BTreeMap<(String, Site), SiteGrant>,
    pub calls: CallTable,
    pub paused: bool,
    pub sources: BTreeMap<String, SourceRecord>,
    pub unexposed: BTreeSet<String>,
    pub exclusions: BTreeMap<ExclusionKey, ExclusionRecord>,
    pub sessions: CredentialMap<AgentSession, SESSIONS_PER_AGENT>,
    pub tokens: CredentialMap<ScopedToken, TOKENS_PER_AGENT>,
    /// Whose each session or PAT was that the owner has ended since the gateway started.
    pub ended_credentials: CredentialMap<String, { SESSIONS_PER_AGENT + 1 }>,
    /// The revision of each pending request that the owner last listed.
    pub seen: BTreeMap<String, u32>,
    /// Nothing expires before this. It may be too early until it is recomputed.
    next_expiry: Time,
}

#[derive(Clone)]
pub enum Change {
    PutAgent(Agent),
    DeleteAgent(String),
    PutGrant(Box<Grant>),
    DeleteGrant { agent: String, id: String },
    PutSiteGrant(SiteGrant),
    DeleteSiteGrant { agent: String, site: Site },
    PutCall(Box<CallRecord>),
    DeleteCall(String),
    // A call's output is kept on disk only. `None` deletes it.
    Output { call: String, output: Option<String> },
    Pause(bool),
    PutSource(SourceRecord),
    DeleteSource(String),
    Expose { capability: String, exposed: bool },
    PutExclusion(ExclusionRecord),
    DeleteExclusion(ExclusionKey),
    // The rest are kept in memory only.
    Obstacle { call: String, obstacle: Option<Obstacle> },
    Catalog(Arc<Catalog>),
    Revision(u64),
    Seen(BTreeMap<String, u32>),
    AddSession(Digest, AgentSession),
    EndSessionsOf(String),
    AddToken(Digest, ScopedToken),
    RevokeToken(Digest),
    ForgetSessionsEndedBy(Time),
    EndSessionsEarlierBy(Duration),
}

impl Ledger {
    pub fn agent(&self, id: &str) -> Result<&Agent, Refusal> {
        let unknown = || format!("There is no agent `{}`. See `plexus agent list`.", clip(id, 200));
        self.agents.get(id).ok_or_else(|| Refusal::not_found(unknown()))
    }

    pub fn grants(&self) -> impl Iterator<Item = &Grant> {
        self.grants.values()
    }

    pub fn grants_of(&self, agent: &str) -> impl Iterator<Item = &Grant> + use<'_> {
        self.grants.range(starting_with(agent)).map(|(_, grant)| grant)
    }

    pub fn site_grants(&self) -> impl Iterator<Item = &SiteGrant> {
        self.site_grants.values()
    }

    pub fn site_grants_of(&self, agent: &str) -> impl Iterator<Item = &SiteGrant> + use<'_> {
        self.site_grants.range(starting_with(agent)).map(|(_, grant)| grant)
    }

    /// The capability, if this agent may know of it at all: it is in the agent's subset, its source
    /// is enabled, and the owner has not hidden it.
    pub fn offered_to(&self, agent: &str, id: &str) -> Option<CapabilityRef> {
        let in_subset = self.agents.get(agent)?.subset.contains(id);
        self.catalog.capability(id).filter(|_| in_subset && !self.unexposed.contains(id))
    }

    /// The constraint that the owner put on this agent's use of a capability.
    pub fn owner_constraint(&self, agent: &str, capability: &str) -> Option<&Constraint> {
        self.agents.get(agent)?.constraints.get(capability)
    }

    pub fn next_expiry(&self) -> Time {
        self.next_expiry
    }

    pub fn recompute_next_expiry(&mut self) {
        self.next_expiry = (self.grants().map(|grant| grant.expires_at))
            .chain(self.site_grants().map(|grant| grant.expires_at))
            .chain(self.calls.all().map(|call| call.expires_at))
            .chain(self.sessions.iter().map(|(_, session)| session.expires_at))
            .fold(Time::NEVER, Time::min);
    }

    pub fn apply(&mut self, change: Change) {
        self.next_expiry = self.next_expiry.min(match &change {
            Change::PutGrant(grant) => grant.expires_at,
            Change::PutSiteGrant(grant) => grant.expires_at,
            Change::PutCall(call) => call.expires_at,
            Change::AddSession(_, session) => session.expires_at,
            _ => Time::NEVER,
        });
        match change {
            Change::PutAgent(agent) => drop(self.agents.insert(agent.id.clone(), agent)),
            Change::DeleteAgent(id) => drop(self.agents.remove(&id)),
            Change::PutGrant(grant) => {
                self.grants.insert((grant.agent.clone(), grant.id.clone()), *grant);
            }
            Change::DeleteGrant { agent, id } => drop(self.grants.remove(&(agent, id))),
            Change::PutSiteGrant(grant) => {
                self.site_grants.insert((grant.agent.clone(), grant.site.clone()), grant);
            }
            Change::DeleteSiteGrant { agent, site } => {
                drop(self.site_grants.remove(&(agent, site)))
            }
            Change::PutCall(call) => self.calls.insert(*call),
            Change::DeleteCall(id) => self.calls.remove(&id),
            Change::Output { .. } => {}
            Change::Pause(paused) => self.paused = paused,
            Change::Obstacle { call, obstacle } => self.calls.set_obstacle(&call, obstacle),
            Change::PutSource(source) => drop(self.sources.insert(source.id.clone(), source)),
            Change::DeleteSource(id) => drop(self.sources.remove(&id)),
            Change::Expose { capability, exposed: true } => _ = self.unexposed.remove(&capability),
            Change::Expose { capability, exposed: false } => _ = self.unexposed.insert(capability),
            Change::PutExclusion(record) => {
                self.exclusions.insert(record.key.clone(), record);
            }
            Change::DeleteExclusion(key) => drop(self.exclusions.remove(&key)),
            Change::Catalog(catalog) => self.catalog = catalog,
            Change::Revision(revision) => self.revision = revision,
            Change::Seen(seen) => self.seen = seen,
            Change::AddSession(digest, session) => {
                self.sessions.add(&session.agent.clone(), digest, session);
            }
            Change::EndSessionsOf(agent) => {
                let sessions = self.sessions.iter().filter(|(_, session)| session.agent == agent);
                let pat = self.agents.get(&agent).and_then(Agent::latest_pat);
                for digest in sessions.map(|(digest, _)| *digest).chain(pat) {
                    self.ended_credentials.add(&agent, digest, agent.clone());
                }
                self.sessions.retain(|session| session.agent != agent);
            }
            Change::AddToken(digest, token) => self.tokens.add(&token.agent.clone(), digest, token),
            Change::RevokeToken(digest) => {
                if let Some(token) = self.tokens.get_mut(&digest) {
                    token.revoked = true;
                }
            }
            Change::ForgetSessionsEndedBy(now) => {
                self.sessions.retain(|session| now < session.expires_at);
                self.tokens.retain(|token| now < token.session_ends_at);
            }
            Change::EndSessionsEarlierBy(span) => {
                let sessions = self.sessions.values_mut().map(|session| &mut session.expires_at);
                let tokens = self.tokens.values_mut();
                let tokens = tokens.flat_map(|t| [&mut t.expires_at, &mut t.session_ends_at]);
                sessions.chain(tokens).for_each(|end| *end = end.earlier_by(span));
            }
        }
    }
}
