//! The commands that give a new source to an agent.

use plexus_wire::{AgentList, AgentStatus};

use crate::{client::GatewayClient, prelude::*};

const AGENTS_SHOWN: usize = 3;

/// The ids of the agents that are connected, or about to be.
pub struct ConnectedAgents(Vec<String>);

impl ConnectedAgents {
    /// It only serves advice, so it finds none if the gateway does not answer.
    pub fn find(owner: &GatewayClient) -> Self {
        let list = owner.get::<AgentList>("/agents/enrollments");
        let agents = list.into_iter().flat_map(|list| list.agents);
        Self(agents.filter(|it| it.status != AgentStatus::Revoked).map(|it| it.agent_id).collect())
    }

    /// `agent connect` is not for these, since it would end their credentials.
    pub fn draw_edits(&self, patterns: &[String], page: &mut TextPage) {
        if !self.0.is_empty() {
            page.line("To give a connected agent access:");
        }
        let flags = String::from_iter(
            patterns.iter().map(|pattern| format!(" --add {}", shell::quote(pattern))),
        );
        for id in self.0.iter().take(AGENTS_SHOWN) {
            page.command(format!("{} agent edit {}{flags}", shell::program(), shell::quote(id)));
        }
    }
}
