//! Adding, changing and removing sources, and the settings of the built-in ones.

use std::sync::Arc;

use plexus_policy::Source;
use plexus_protocol::source::Settings;
use plexus_wire::{
    Ack, SettingsView, SourceChangeReply, SourceConfig, SourceErrorReply, SourceList, SourcePatch,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::progress::{self, ProgressQuery};
use crate::{
    catalog::{
        edit::{self, SourceEdit},
        install,
        preview::{self, EditPreview},
    },
    exclusions::{
        self,
        report::{self, Depth},
    },
    http::{extract::decode_body, prelude::*, respond},
    services::internal_fault,
};

/// A refusal with `ok` and `reason` beside its `error`, as clients of these routes expect.
pub struct SourceHttpError(Refusal);

type SourceResult<T = SourceChangeReply> = Result<Json<T>, SourceHttpError>;
type MaybeBody<T> = Result<JsonBody<T>, HttpError>;

impl<E: Into<HttpError>> From<E> for SourceHttpError {
    fn from(error: E) -> Self {
        Self(error.into().0)
    }
}

impl SourceHttpError {
    pub fn reply(self) -> SourceErrorReply {
        let (error, reason) = (self.0.to_wire(), self.0.message);
        SourceErrorReply { ok: false, registered: [], reason, error }
    }
}

impl IntoResponse for SourceHttpError {
    fn into_response(self) -> Response {
        respond(self.0.code, self.reply())
    }
}

pub async fn list(services: AppState) -> JsonResult<SourceList<SourceConfig>> {
    let catalog = services.catalog();
    let managed = catalog.sources().filter(|source| !source.is_built_in());
    Ok(Json(SourceList { sources: managed.map(|source| source_view(source)).collect() }))
}

pub async fn add(
    services: AppState,
    QueryParams(query): QueryParams<ProgressQuery>,
    body: MaybeBody<Value>,
) -> Response {
    install_and_change(services, query, body, |config| SourceEdit::Add(config, None)).await
}

pub async fn reconfigure(
    services: AppState,
    PathParam(id): PathParam,
    QueryParams(query): QueryParams<ProgressQuery>,
    body: MaybeBody<Value>,
) -> Response {
    install_and_change(services, query, body, |patch| SourceEdit::Reconfigure { id, patch }).await
}

pub async fn update(
    services: AppState,
    PathParam(id): PathParam,
    QueryParams(query): QueryParams<ProgressQuery>,
) -> Response {
    let work = move |progress| async move { Ok(install::update(services, id, progress).await?) };
    progress::respond(query, work).await
}

/// With a `kind` it previews an add, and otherwise a change.
#[derive(Deserialize)]
pub struct PreviewRequest {
    id: String,
    kind: Option<String>,
    label: Option<String>,
    #[serde(default)]
    route: Settings,
}

pub async fn preview(
    services: AppState,
    JsonBody(PreviewRequest { id, kind, label, route }): JsonBody<PreviewRequest>,
) -> JsonResult<EditPreview> {
    let edit = match kind {
        Some(kind) => {
            SourceEdit::Add(SourceConfig { label, ..SourceConfig::new(&id, &kind, route) }, None)
        }
        None if edit::find_source(&services.catalog(), &id)?.is_built_in() => {
            SourceEdit::Settings { id, changes: route }
        }
        None => {
            let patch = SourcePatch { label, settings: route, ..SourcePatch::default() };
            SourceEdit::Reconfigure { id, patch }
        }
    };
    Ok(Json(preview::preview(services, edit).await?))
}

#[derive(Deserialize)]
struct Consent {
    install: Option<bool>,
}

async fn install_and_change<Body: DeserializeOwned>(
    services: AppState,
    query: ProgressQuery,
    body: MaybeBody<Value>,
    edit_of: impl FnOnce(Body) -> SourceEdit,
) -> Response {
    let request = body.and_then(|JsonBody(body)| {
        Ok((edit_of(decode_body(body.clone())?), decode_body::<Consent>(body)?))
    });
    let work = move |progress| async move {
        let (edit, Consent { install }) = request?;
        let source = install::apply(services, edit, install == Some(true), progress).await?;
        Ok(reply_for(services, source).await)
    };
    progress::respond(query, work).await
}

pub async fn enable(services: AppState, PathParam(id): PathParam) -> SourceResult {
    change(services, switch(id, true)).await
}

pub async fn disable(services: AppState, PathParam(id): PathParam) -> SourceResult {
    change(services, switch(id, false)).await
}

pub async fn remove(services: AppState, PathParam(id): PathParam) -> SourceResult<Ack> {
    edit::apply(services, SourceEdit::Remove { id: id.clone() }).await?;
    services.detached(install::folders::sweep(services)).await?;
    Ok(Json(Ack { id: Some(id), ..Ack::OK }))
}

fn switch(id: String, enabled: bool) -> SourceEdit {
    let patch = SourcePatch { enabled: Some(enabled), ..SourcePatch::default() };
    SourceEdit::Reconfigure { id, patch }
}

async fn change(services: AppState, edit: SourceEdit) -> SourceResult {
    Ok(Json(reply_for(services, edit::apply(services, edit).await?).await))
}

pub async fn reply_for(services: AppState, source: Option<Arc<Source>>) -> SourceChangeReply {
    let registered = source.as_ref().filter(|source| source.config.enabled).map(entry_ids);
    let warnings = warnings_for(services, source.as_deref()).await;
    let source = source.as_deref().map(source_view);
    SourceChangeReply { ok: true, source, registered: registered.unwrap_or_default(), warnings }
}

/// Its agents' exclusions are looked at too, since the source may have a new folder.
async fn warnings_for(services: AppState, source: Option<&Source>) -> Vec<String> {
    // A disabled one is left out, since disabling needs no proof that the owner is present.
    let Some(source) = source.filter(|it| it.config.enabled && it.excludable().is_some()) else {
        return Vec::new();
    };
    report::after_edit(services, exclusions::keys_of(services, source.id()), Depth::NearMatches)
        .await
}

fn entry_ids(source: &Arc<Source>) -> Vec<String> {
    let skills = source.skills().map(|(id, _)| id);
    source.capabilities().map(|capability| capability.id()).chain(skills).collect()
}

fn source_view(source: &Source) -> SourceConfig {
    let (label, settings) =
        (Some(source.label().to_owned()), source.redacted(&source.config.settings));
    SourceConfig { label, settings, ..source.config.clone() }
}

pub async fn settings(services: AppState) -> JsonResult<SourceList<SettingsView>> {
    let catalog = services.catalog();
    let with_settings =
        catalog.sources().filter(|source| source.is_built_in() && !source.kind.settings.is_empty());
    Ok(Json(SourceList { sources: with_settings.map(|source| settings_view(source)).collect() }))
}

pub async fn set(
    services: AppState,
    PathParam(id): PathParam,
    body: MaybeBody<Settings>,
) -> SourceResult<SettingsView> {
    let count_grants = || services.authority.run(op::CountGrants { source: id.clone() });
    let held = count_grants().await?;
    let source =
        edit::apply(services, SourceEdit::Settings { id: id.clone(), changes: body?.0 }).await?;
    let source = source.ok_or_else(internal_fault)?;
    let grants_ended = Some(held.saturating_sub(count_grants().await?));
    let warnings = warnings_for(services, Some(&source)).await;
    Ok(Json(SettingsView { ok: true, grants_ended, warnings, ..settings_view(&source) }))
}

fn settings_view(source: &Source) -> SettingsView {
    SettingsView {
        id: source.id().into(),
        label: source.label().into(),
        settings: source.redacted(&source.settings),
        saved: source.redacted(&source.config.settings),
        ok: false,
        grants_ended: None,
        warnings: Vec::new(),
    }
}
