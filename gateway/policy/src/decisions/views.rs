//! What the ledger holds, in the shapes that the routes send.

use plexus_wire::{
    AgentStatus, AgentView, CallResult, ExposureView, GrantList, GrantView, Narration, RunView,
    SiteGrantView, SubsetView, Window,
};
use serde_json::json;

use super::{
    authorization::{self, Authorization},
    identity::{self, Caller},
    sites,
};
use crate::{
    Agent, CallRecord, CallState, CapabilityRef, Catalog, Constraint, EnrollmentState, Grant,
    Ledger, Source, Transaction, prelude::*, source_of,
};

pub struct OfferedCapabilities {
    pub agent: String,
    /// Sorted by id, each with whether a standing grant covers it.
    pub capabilities: Vec<(CapabilityRef, bool)>,
    pub sites: Vec<SiteGrantView>,
    /// Of the manifest.
    pub revision: u64,
}

pub fn offered(tx: &Transaction, caller: Caller) -> Result<OfferedCapabilities, Refusal> {
    let (ledger, (agent, _)) = (tx.ledger, identity::identify(tx, caller)?);
    let granted: BTreeSet<_> = ledger.grants_of(agent).map(|g| &g.subject.capability).collect();
    let offered = |id: &String| Some((ledger.offered_to(agent, id)?, granted.contains(id)));
    let capabilities = ledger.agent(agent)?.subset.iter().filter_map(offered).collect();
    let sites = sites::views_of(tx, agent);
    Ok(OfferedCapabilities {
        agent: agent.to_owned(),
        capabilities,
        sites,
        revision: ledger.revision,
    })
}

pub fn agents(tx: &Transaction) -> Vec<AgentView> {
    let view = |agent: &Agent| {
        let status = match agent.enrollment {
            EnrollmentState::Pending { .. } => AgentStatus::Pending,
            EnrollmentState::Active { .. } => AgentStatus::Active,
            EnrollmentState::Revoked => AgentStatus::Revoked,
        };
        AgentView { agent_id: agent.id.clone(), status, issued_at: agent.issued_at }
    };
    tx.ledger.agents.values().map(view).collect()
}

pub fn subset(tx: &Transaction, id: &str) -> Result<SubsetView, Refusal> {
    let agent = tx.ledger.agent(id)?;
    Ok(SubsetView {
        agent_id: id.to_owned(),
        capabilities: agent.subset.clone(),
        standing: standing_of(tx.ledger, id),
        constraints: agent.constraints.iter().map(|(id, c)| (id.clone(), json!(c))).collect(),
        exclude: agent.exclude.clone(),
        warnings: Vec::new(),
        ok: false,
    })
}

pub fn exposure(tx: &Transaction, with_disabled: bool) -> Vec<ExposureView> {
    let view = |capability: CapabilityRef| ExposureView {
        id: capability.id(),
        label: capability.label.clone(),
        enabled: !tx.ledger.unexposed.contains(&capability.id()),
        takes_folders: capability.finds_paths || capability.path_input.as_deref() == Some("path"),
        takes_origins: capability.checks_origins,
    };
    let sources = tx.ledger.catalog.sources().filter(|it| with_disabled || it.config.enabled);
    sources.flat_map(Source::capabilities).map(view).collect()
}

pub fn count_grants(tx: &Transaction, source: &str) -> usize {
    let standing = tx.ledger.grants().map(|grant| source_of(&grant.subject.capability));
    let of_sites = tx.ledger.site_grants().map(|grant| grant.site.source.as_str());
    standing.chain(of_sites).filter(|id| *id == source).count()
}

pub fn grants<'a>(tx: &Transaction, agents: impl Iterator<Item = &'a String> + Clone) -> GrantList {
    GrantList {
        grants: agents.clone().flat_map(|agent| grants_of(tx, agent)).collect(),
        sites: agents.flat_map(|agent| sites::views_of(tx, agent)).collect(),
    }
}

/// An agent's standing grants and unspent approvals.
fn grants_of(tx: &Transaction, agent: &str) -> Vec<GrantView> {
    let mut held: Vec<_> = authorization::all_of(tx, agent).collect();
    held.sort_by_key(|held| (&held.subject().capability, held.granted_at()));
    let limit = |held: Authorization| tx.ledger.owner_constraint(agent, &held.subject().capability);
    held.into_iter().map(|held| grant_view(agent, held, limit(held))).collect()
}

pub fn grant(grant: &Grant, limits: &BTreeMap<String, Constraint>) -> GrantView {
    grant_view(&grant.agent, Authorization::Standing(grant), limits.get(&grant.subject.capability))
}

fn grant_view(agent: &str, held: Authorization, limit: Option<&Constraint>) -> GrantView {
    let subject = held.subject();
    GrantView {
        agent_id: agent.to_owned(),
        capability_id: subject.capability.clone(),
        verbs: [subject.verb],
        provenance: subject.provenance,
        granted_at: held.granted_at(),
        expires_at: held.expires_at(),
        trust_window: held.window(),
        standing: held.is_standing(),
        constraint: held.constraints().next().or(limit).map(|constraint| json!(constraint)),
    }
}

pub fn narration(catalog: &Catalog, CallRecord { subject, agent, .. }: &CallRecord) -> Narration {
    let (id, capability) = (&subject.capability, catalog.capability(&subject.capability));
    let action = match capability.as_ref().map(|it| (&it.label, it.source.label())) {
        // "Run Codex" names its source already.
        Some((label, source)) if label.strip_prefix("Run ") == Some(source) => {
            format!("{label} ({id})")
        }
        Some((label, source)) => format!("{label} in {source} ({id})"),
        None => id.clone(),
    };
    Narration {
        id: id.clone(),
        verbs: [subject.verb],
        provenance: subject.provenance,
        sensitivity: subject.verb.into(),
        default_trust_window: Window::Once,
        summary: format!("{agent} asks: {action}"),
        window_covers: capability.and_then(|c| c.window_covers).map(String::from),
    }
}

/// The calls that are running on a record, oldest first.
pub fn runs(tx: &Transaction) -> Vec<RunView> {
    let mut runs: Vec<_> =
        tx.ledger.calls.unsettled().filter(|c| c.state == CallState::Running).collect();
    runs.sort_by_key(|call| (call.started_at(), call.order));
    let view = |call: &CallRecord| RunView {
        run_id: call.id.clone(),
        agent_id: call.agent.clone(),
        capability_id: call.capability().to_owned(),
        started_at: call.started_at(),
    };
    runs.into_iter().map(view).collect()
}

/// A request whose end is yet to come.
pub struct OpenRequest {
    pub id: String,
    pub asked_at: Time,
    pub result: CallResult,
}

pub fn open_requests(ledger: &Ledger) -> Vec<OpenRequest> {
    let open = |call: &CallRecord| {
        let result = match call.state {
            CallState::Waiting => CallResult::Waiting,
            CallState::Approved | CallState::Running => CallResult::Running,
            CallState::Allowed => CallResult::Allowed,
            _ => return None,
        };
        Some(OpenRequest { id: call.request.clone()?, asked_at: call.created_at, result })
    };
    ledger.calls.unsettled().filter_map(open).collect()
}

/// The writes and executes that have a standing grant.
pub fn standing_of(ledger: &Ledger, agent: &str) -> BTreeSet<String> {
    let subjects = ledger.grants_of(agent).map(|grant| &grant.subject);
    subjects.filter(|subject| subject.verb.has_effect()).map(|s| s.capability.clone()).collect()
}
