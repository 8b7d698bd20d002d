//! Listing, editing and revoking agents.

use std::collections::BTreeMap;

use plexus_policy::Constraint;
use plexus_protocol::limits::EXCLUSIONS;
use plexus_wire::{Ack, AgentList, RevokeAgentRequest, SubsetRequest, SubsetView};

use super::presence::Presence;
use crate::{
    exclusions::{
        limits,
        report::{self, Depth},
    },
    http::prelude::*,
    services::blocking,
};

pub async fn revoke(
    services: AppState,
    presence: Presence,
    JsonBody(body): JsonBody<RevokeAgentRequest>,
) -> JsonResult<Ack> {
    let (agent, delete) = (body.agent_id.clone(), body.delete.unwrap_or(false));
    // Deleting forgets the agent's constraints, which would otherwise hold when it is connected again.
    if delete && let Err(locked) = presence.require().await {
        services.authority.run(op::RevokeAgent { agent, delete: false }).await?;
        let message = format!("The agent is revoked, but not deleted. {locked}");
        return Err(Refusal { message, ..locked }.into());
    }
    services.authority.run(op::RevokeAgent { agent, delete }).await?;
    Ok(Json(Ack { agent_id: Some(body.agent_id), ..Ack::OK }))
}

pub async fn enrollments(services: AppState) -> JsonResult<AgentList> {
    Ok(Json(AgentList { agents: services.authority.run(op::ListAgents {}).await? }))
}

pub async fn subset(services: AppState, PathParam(id): PathParam) -> JsonResult<SubsetView> {
    Ok(Json(services.authority.run(op::ShowSubset { agent: id }).await?))
}

pub async fn edit(
    services: AppState,
    presence: Presence,
    PathParam(id): PathParam,
    JsonBody(request): JsonBody<SubsetRequest<Constraint>>,
) -> JsonResult<SubsetView> {
    let request = with_pastes_read(services, request).await?;
    let (agent, sets_exclusions) = (id.clone(), request.exclude.is_some());
    let depth = if presence.check().is_ok() { Depth::NearMatches } else { Depth::Matches };
    let limits_before = limits_of(services, &id);
    let edited = match presence.check() {
        Ok(()) => services.authority.run(op::EditAgent { agent, request }).await,
        Err(locked) => services.authority.run(op::NarrowAgent { agent, request, locked }).await,
    };
    presence.audited(edited).await?;
    let mut new_limits = limits_of(services, &id);
    new_limits.retain(|capability, limit| limits_before.get(capability) != Some(limit));
    let mut warnings = limits::warnings(services, &new_limits, depth).await;
    if depth == Depth::NearMatches {
        warnings.extend(ways_around_limits(services, &id));
    }
    if sets_exclusions {
        warnings.extend(exclusion_warnings(services, &id, depth).await);
    }
    let view = services.authority.run(op::ShowSubset { agent: id }).await?;
    Ok(Json(SubsetView { ok: true, warnings, ..view }))
}

/// Turns each exclusion that was pasted from a terminal or Finder into the path that it means.
pub async fn with_pastes_read(
    services: AppState,
    mut request: SubsetRequest<Constraint>,
) -> Result<SubsetRequest<Constraint>, Refusal> {
    blocking(move || {
        let catalog = services.catalog();
        for (source, all) in request.exclude.iter_mut().flatten() {
            let Some(root) = catalog.source(source).and_then(|it| it.root()) else { continue };
            for typed in all.iter_mut().take(EXCLUSIONS) {
                *typed = services.registry.typed_exclusion(typed, root);
            }
        }
        request
    })
    .await
}

/// About all its limits and exclusions. It shows near matches, so it needs the owner's presence.
pub async fn warnings_for(services: AppState, agent: &str) -> Vec<String> {
    let (all, depth) = (limits_of(services, agent), Depth::NearMatches);
    let mut warnings = limits::warnings(services, &all, depth).await;
    warnings.extend(ways_around_limits(services, agent));
    warnings.extend(exclusion_warnings(services, agent, depth).await);
    warnings
}

/// Asks the sources what the agent's limits and exclusions name. This may open an app.
pub async fn check(services: AppState, PathParam(id): PathParam) -> JsonResult<SubsetView> {
    let view = services.authority.run(op::ShowSubset { agent: id.clone() }).await?;
    Ok(Json(SubsetView { ok: true, warnings: warnings_for(services, &id).await, ..view }))
}

fn limits_of(services: AppState, agent: &str) -> BTreeMap<String, Constraint> {
    services.roster.borrow().agent(agent).map(|it| it.constraints.clone()).unwrap_or_default()
}

fn ways_around_limits(services: AppState, agent: &str) -> Vec<String> {
    let roster = services.roster.borrow().clone();
    roster.agent(agent).map(|it| limits::ways_around(&services.catalog(), it)).unwrap_or_default()
}

async fn exclusion_warnings(services: AppState, agent: &str, depth: Depth) -> Vec<String> {
    let keys = services.roster.borrow().agent(agent).map(|it| it.exclusions().collect());
    report::after_edit(services, keys.unwrap_or_default(), depth).await
}
