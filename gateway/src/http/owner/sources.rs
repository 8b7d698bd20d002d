//! Adding, changing and removing sources, and the settings of the built-in ones.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    response::{IntoResponse, Response},
};
use plexus_protocol::source::Settings;
use serde_json::{Value, json};

use crate::{
    authority::records::Grant,
    catalog::{
        Source,
        declared::{Declared, Patch},
        registry::Edit,
        source_of,
    },
    http::{
        Reply, Shared,
        extract::{Body, Segment},
        respond,
    },
    refusal::Refusal,
};

/// A refusal with `ok` and `reason` beside its `error`, as clients of these routes expect.
pub struct Declined(Refusal);

type Changed = Result<Json<Value>, Declined>;
type MaybeBody<T> = Result<Body<T>, Refusal>;

impl From<Refusal> for Declined {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

impl IntoResponse for Declined {
    fn into_response(self) -> Response {
        let Self(refusal) = self;
        let error = refusal.to_json();
        respond(
            refusal.code,
            json!({ "ok": false, "registered": [], "reason": refusal.message, "error": error }),
        )
    }
}

pub async fn list(State(services): State<Shared>) -> Reply {
    let catalog = services.catalog();
    let managed = catalog.sources().filter(|source| !source.is_built_in());
    Ok(Json(json!({ "sources": managed.map(|source| source_view(source)).collect::<Vec<_>>() })))
}

pub async fn add(State(services): State<Shared>, body: MaybeBody<Declared>) -> Changed {
    change(&services, Edit::Add(body?.0)).await
}

pub async fn reconfigure(
    State(services): State<Shared>,
    Segment(id): Segment,
    body: MaybeBody<Patch>,
) -> Changed {
    change(&services, Edit::Reconfigure { id, patch: body?.0 }).await
}

pub async fn enable(State(services): State<Shared>, Segment(id): Segment) -> Changed {
    change(&services, switch(id, true)).await
}

pub async fn disable(State(services): State<Shared>, Segment(id): Segment) -> Changed {
    change(&services, switch(id, false)).await
}

pub async fn remove(State(services): State<Shared>, Segment(id): Segment) -> Changed {
    services.edit_sources(Edit::Remove { id: id.clone() }).await?;
    Ok(Json(json!({ "ok": true, "id": id })))
}

fn switch(id: String, enabled: bool) -> Edit {
    Edit::Reconfigure { id, patch: Patch { enabled: Some(enabled), ..Patch::default() } }
}

async fn change(services: &Shared, edit: Edit) -> Changed {
    let source = services.edit_sources(edit).await?;
    let registered = source.as_ref().filter(|source| source.declared.enabled).map(entry_ids);
    let source = source.as_deref().map(source_view);
    Ok(Json(json!({ "ok": true, "source": source, "registered": registered.unwrap_or_default() })))
}

fn entry_ids(source: &Arc<Source>) -> Vec<String> {
    source.offers().map(|offer| offer.id()).chain(source.skills().map(|(id, _)| id)).collect()
}

fn source_view(source: &Source) -> Declared {
    let (label, route) = (Some(source.label().to_owned()), source.shown(&source.declared.route));
    Declared { label, route, ..source.declared.clone() }
}

pub async fn settings(State(services): State<Shared>) -> Reply {
    let catalog = services.catalog();
    let tunable =
        catalog.sources().filter(|source| source.is_built_in() && !source.kind.settings.is_empty());
    Ok(Json(json!({ "sources": tunable.map(|source| settings_view(source)).collect::<Vec<_>>() })))
}

pub async fn set(
    State(services): State<Shared>,
    Segment(id): Segment,
    body: MaybeBody<Settings>,
) -> Changed {
    let held = grants_on(&services, &id).await?;
    let source = services.edit_sources(Edit::Settings { id: id.clone(), changes: body?.0 }).await?;
    let mut view = source.as_deref().map_or_else(|| json!({}), settings_view);
    view["ok"] = true.into();
    view["grantsEnded"] = held.saturating_sub(grants_on(&services, &id).await?).into();
    Ok(Json(view))
}

/// How many standing grants there are on a source.
async fn grants_on(services: &Shared, source: &str) -> Result<usize, Refusal> {
    let source = source.to_owned();
    let is_on = move |grant: &&Grant| source_of(&grant.subject.capability) == source;
    services.authority.read(|ledger, _| ledger.grants().filter(is_on).count()).await
}

/// `settings` are the values in force; `saved` leaves out those that come from the environment.
fn settings_view(source: &Source) -> Value {
    json!({
        "id": source.id(),
        "label": source.label(),
        "settings": source.shown(&source.settings),
        "saved": source.shown(&source.declared.route),
    })
}
