//! The owner's routes for grants and runs.

use plexus_wire::{GrantList, RevokeReply, RevokeRequest, RunList};

use crate::http::prelude::*;

pub async fn list(services: AppState) -> JsonResult<GrantList> {
    Ok(Json(services.authority.run(op::ListGrants {}).await?))
}

pub async fn revoke(
    services: AppState,
    JsonBody(body): JsonBody<RevokeRequest>,
) -> JsonResult<RevokeReply> {
    let revoked = match body {
        RevokeRequest {
            agent_id: Some(agent),
            capability_id: Some(capability),
            site: None,
            jti: None,
        } => services.authority.run(op::RevokeGrant { agent, capability }).await,
        RevokeRequest {
            agent_id: Some(agent),
            site: Some(origin),
            capability_id: None,
            jti: None,
        } => services.authority.run(op::RevokeSite { agent, origin }).await,
        RevokeRequest { jti: Some(jti), capability_id: None, site: None, .. } => {
            services.authority.run(op::RevokeToken { jti }).await
        }
        _ => {
            Err(Refusal::invalid("Send either `agentId` with `capabilityId` or `site`, or `jti`."))
        }
    };
    Ok(Json(revoked?))
}

pub async fn runs(services: AppState) -> JsonResult<RunList> {
    Ok(Json(RunList { runs: services.authority.run(op::ListRuns {}).await? }))
}
