//! Connecting an agent.

use std::path::PathBuf;

use plexus_policy::Constraint;
use plexus_wire::{ClientSetup, ConnectReply, SubsetRequest};

use crate::{SourceFolders, exclusions::report, http::prelude::*, setup::PrivatePaths};

pub async fn connect(
    services: AppState,
    JsonBody(request): JsonBody<SubsetRequest<Constraint>>,
) -> JsonResult<ConnectReply> {
    let request = super::agents::with_pastes_read(services, request).await?;
    let id = request.agent_id.clone();
    let connected = services.authority.run(op::ConnectAgent { request }).await?;
    let mut warnings = super::agents::warnings_for(services, &id).await;
    warnings.extend(report::only_of_others(services, &id));
    Ok(Json(ConnectReply {
        ok: true,
        warnings,
        setup: services.program.setup(
            &id,
            &connected.code,
            services.port,
            &private_paths(services),
        ),
        agent_id: id,
        code: connected.code,
        expires_at: connected.expires_at,
        enroll_url: format!("{}/agents/enroll", services.base_url()),
        handshake_url: format!("{}/link/handshake", services.base_url()),
        granted: connected.granted,
        skipped: connected.skipped,
    }))
}

/// The part of a connect's set-up that holds no secret.
pub async fn setup(services: AppState, PathParam(id): PathParam) -> JsonResult<ClientSetup> {
    let agent = services.authority.run(op::ShowSubset { agent: id }).await?.agent_id;
    Ok(Json(services.program.client_setup(&agent, &private_paths(services))))
}

fn private_paths(services: &Services) -> PrivatePaths {
    let home = PathBuf::from(services.registry.variable("HOME").unwrap_or("/"));
    let agents = services.program.agent_home.as_ref();
    PrivatePaths {
        agents: agents.map_or_else(|| home.join(".plexus-agent"), PathBuf::from),
        home,
        state: services.home.path().to_owned(),
        sources: SourceFolders::of(&services.catalog()).folders.into_keys().collect(),
    }
}
