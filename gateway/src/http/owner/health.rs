//! How each source and its worker are doing.

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
    path::PathBuf,
    sync::Arc,
};

use futures_util::future::join_all;
use plexus_policy::{AuditDetail, Source};
use plexus_protocol::{
    failure::Failure,
    frame::WorkerRequest,
    limits::{APP_DEADLINE, FILE_DEADLINE},
    sandbox::SandboxProbe,
};
use plexus_wire::{Ack, DiagnoseReply, PackageView, SandboxCheckReply, SourceHealth, SourceList};
use tempfile::NamedTempFile;

use crate::{
    audit,
    catalog::{edit::find_source, logins},
    clock,
    http::prelude::*,
    services::{blocking, internal_fault},
    supervision::{handle::JobReply, process},
};

pub async fn all(services: AppState) -> JsonResult<SourceList<SourceHealth>> {
    let catalog = services.catalog();
    let views: Vec<_> = catalog.sources().map(|source| view(services, source)).collect();
    Ok(Json(SourceList { sources: join_all(views).await }))
}

async fn view(services: &Services, source: &Arc<Source>) -> SourceHealth {
    let health = services.sources.health(source).await;
    let withheld = || source.pins.withheld().into_keys().map(String::from).collect();
    let handle = services.sources.get(source.id());
    let status = handle.as_ref().map(|handle| handle.status()).unwrap_or_default();
    SourceHealth {
        id: source.id().into(),
        label: source.label().into(),
        enabled: source.config.enabled,
        status: health.status,
        checked_at: clock::now(),
        capabilities: source.capabilities().map(|capability| capability.id()).collect(),
        lacks_permission: status.lacks_permission(),
        worker: status.view,
        has_login: logins::is_stored(source),
        needs_sign_in: handle.is_ok_and(|handle| handle.needs_sign_in(source)),
        withheld: source.kind.lists_tools().then(withheld),
        package: source.plan.install.as_ref().map(|plan| PackageView {
            description: plan.description.clone(),
            version: source.installed().map(|installed| installed.version.clone()),
        }),
        refused_hosts: services.spawn.refused_hosts.of(source),
        detail: health.detail,
    }
}

fn enabled(services: &Services, id: &str) -> Result<Arc<Source>, Refusal> {
    let source = find_source(&services.catalog(), id)?.clone();
    if !source.config.enabled {
        return Err(Refusal::invalid(format!("`{id}` is disabled. Enable it first.")));
    }
    Ok(source)
}

pub async fn restart(services: AppState, PathParam(id): PathParam) -> JsonResult<Ack> {
    enabled(services, &id)?;
    services.audit.record(audit::event(AuditDetail::SourceRestarted { source: &id })).await?;
    services.sources.get(&id)?.restart().await;
    Ok(Json(Ack { id: Some(id), ..Ack::OK }))
}

/// Has the source's real worker try what its sandbox must stop.
pub async fn check_sandbox(
    services: AppState,
    PathParam(id): PathParam,
) -> JsonResult<SandboxCheckReply> {
    let source = enabled(services, &id)?;
    let handle = services.sources.get(&id)?;
    // Beside the workers' scratch folders, and so outside everything that a worker is given.
    let folders = [&services.spawn.protected.scratch, &services.spawn.protected.state];
    let [beside, state] = folders.map(PathBuf::clone);
    let make = move || {
        let file = |folder| NamedTempFile::with_prefix_in("doctor-", folder);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        io::Result::Ok((file(beside)?, file(state)?, listener.local_addr()?.port(), listener))
    };
    let not_set_up = |cause| Refusal::unavailable(format!("Cannot set up the test: {cause}."));
    let (outside, in_state, port, _listener) = blocking(make).await?.map_err(not_set_up)?;
    let (_decoy, pid) = process::start_decoy().map_err(not_set_up)?;
    let probe = SandboxProbe {
        state_file: in_state.path().to_owned(),
        outside_file: outside.path().to_owned(),
        port: Some(port),
        pid,
    };
    let permit = handle.try_acquire_permit()?;
    let reply = permit.ask(&source, WorkerRequest::Probe(probe), FILE_DEADLINE).await;
    let JobReply::Attempts(attempts) = reply.map_err(unavailable)? else {
        return Err(internal_fault().into());
    };
    let ok = !attempts.is_empty() && attempts.iter().all(|attempt| attempt.blocked);
    Ok(Json(SandboxCheckReply { ok, confinement: handle.status().view.confinement, attempts }))
}

/// Has the source try for real what it depends on. This may open an app or raise a prompt.
pub async fn diagnose(services: AppState, PathParam(id): PathParam) -> JsonResult<DiagnoseReply> {
    let source = enabled(services, &id)?;
    let permit = services.sources.get(&id)?.try_acquire_permit()?;
    services.audit.record(audit::event(AuditDetail::SourceDiagnosed { source: &id })).await?;
    let asking = async move { permit.ask(&source, WorkerRequest::Diagnose, APP_DEADLINE).await };
    // Detached, so that the deadline holds even if the client disconnects.
    let JobReply::Findings(findings) = services.detached(asking).await?.map_err(unavailable)?
    else {
        return Err(internal_fault().into());
    };
    Ok(Json(DiagnoseReply { ok: findings.iter().all(|finding| finding.ok), findings }))
}

fn unavailable(failure: Failure) -> Refusal {
    Refusal::unavailable(failure.message)
}
