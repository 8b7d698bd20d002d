//! The connected agents, for the parts of the gateway that keep something for each.

use std::collections::{BTreeMap, BTreeSet};

use super::{Ledger, records::Enrollment};
use crate::catalog::source_of;

#[derive(Default)]
pub struct Roster(BTreeMap<String, Member>);

struct Member {
    key: String,
    sources: BTreeSet<String>,
}

impl Roster {
    pub fn of(ledger: &Ledger) -> Self {
        let connected =
            ledger.agents.values().filter(|agent| !matches!(agent.enrollment, Enrollment::Revoked));
        let members = connected.map(|agent| {
            let sources = agent.subset.iter().map(|id| source_of(id).to_owned()).collect();
            (agent.id.clone(), Member { key: agent.key(), sources })
        });
        Self(members.collect())
    }

    /// See [`Agent::key`](super::records::Agent::key).
    pub fn key_of(&self, agent: &str) -> Option<&str> {
        self.0.get(agent).map(|member| member.key.as_str())
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.0.values().any(|member| member.key == key)
    }

    /// The keys of the agents that have any capability of this source.
    pub fn users_of(&self, source: &str) -> BTreeSet<String> {
        let users = self.0.values().filter(|member| member.sources.contains(source));
        users.map(|member| member.key.clone()).collect()
    }
}
