//! Sources from another program's configuration. Its keys go from the file to the secrets, and are
//! in no reply.

use plexus_policy::{Digest, clip};
use plexus_protocol::import::{ImportInput, ImportPlan, ToolChoice};
use plexus_wire::{ImportRequest, SourceChangeReply, SourceConfig};
use serde_json::json;

use super::{
    progress::{self, ProgressQuery},
    sources,
};
use crate::{
    catalog::{edit::SourceEdit, install},
    http::prelude::*,
    services::blocking,
    supervision::installer::Progress,
};

pub async fn preview(
    services: AppState,
    JsonBody(input): JsonBody<ImportInput>,
) -> JsonResult<ImportPlan> {
    Ok(Json(plan_for(services, input).await?.1))
}

pub async fn add(
    services: AppState,
    QueryParams(query): QueryParams<ProgressQuery>,
    body: Result<JsonBody<ImportRequest>, HttpError>,
) -> Response {
    let work = move |progress| async move { Ok(add_proposal(services, body?.0, progress).await?) };
    progress::respond(query, work).await
}

/// The files are read again, so the digest says whether the entry is still as the owner saw it.
async fn add_proposal(
    services: AppState,
    request: ImportRequest,
    progress: Progress,
) -> Result<SourceChangeReply, Refusal> {
    let ImportRequest { from, id, digest, folders } = request;
    let (kind, plan) = plan_for(services, from).await?;
    let seen = plan.proposals.into_iter().find(|it| it.id == id && it.digest == digest);
    let proposal = seen.ok_or_else(|| {
        let message = format!(
            "`{}` is not as you saw it, so it was not added. Look at it again.",
            clip(&id, 80)
        );
        Refusal::new(Code::Conflict, message)
    })?;
    if !folders.iter().all(|path| proposal.folders.iter().any(|folder| folder.path == *path)) {
        return Err(Refusal::invalid("`folders` may hold only folders that were proposed."));
    }
    let config = SourceConfig {
        label: Some(id.clone()),
        ..SourceConfig::new(&id, kind, proposal.settings_with(&folders))
    };
    let source = install::apply(services, SourceEdit::Add(config, None), true, progress).await?;
    let mut reply = sources::reply_for(services, source).await;
    let ToolChoice { only, off } = &proposal.tools;
    if reply.registered.is_empty() && only.is_some() {
        reply.warnings.push("The client has only some of its tools on. It lists none yet, so switch the others off here once it does.".into());
    }
    let is_off = |tool: &mut String| {
        tool.split_once('.').is_some_and(|(_, name)| proposal.tools.is_off(name))
    };
    let listed = reply.registered.extract_if(.., is_off);
    let ids = listed.chain(off.iter().map(|name| format!("{id}.{name}"))).collect();
    services.authority.run(op::HideTools { ids }).await?;
    Ok(reply)
}

async fn plan_for(
    services: AppState,
    mut input: ImportInput,
) -> Result<(&'static str, ImportPlan), Refusal> {
    let (registry, catalog) = (&services.registry, services.catalog());
    let import = move || {
        input.path = input.path.map(|typed| registry.typed_path(&typed.to_string_lossy()));
        if input.path.as_ref().is_some_and(|path| !path.is_absolute()) {
            return Err(Refusal::invalid("`path` must be absolute."));
        }
        registry.import(&input, &catalog)
    };
    let (kind, mut plan) = blocking(import).await??;
    for proposal in &mut plan.proposals {
        proposal.digest = Digest::of_json(&json!([proposal, proposal.settings])).to_hex();
    }
    Ok((kind, plan))
}
