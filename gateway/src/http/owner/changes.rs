//! The changes that agents have made to files, and undoing them.

use plexus_protocol::{
    failure::Reason,
    history::{ChangeFilter, key_of},
    limits::CHANGES_PER_PAGE,
};
use plexus_wire::{ChangeList, ChangeView, Time, UndoReport, UndoSelection};

use super::access::OwnerAuth;
use crate::{history, http::prelude::*};

const DEFAULT_CHANGES: usize = 50;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangesQuery {
    agent_id: Option<String>,
    audit_id: Option<String>,
    since: Option<Time>,
    /// Not included.
    until: Option<Time>,
    before: Option<String>,
    limit: Option<usize>,
}

pub async fn list(
    services: AppState,
    QueryParams(query): QueryParams<ChangesQuery>,
) -> JsonResult<ChangeList> {
    let filter = ChangeFilter {
        agent: query.agent_id,
        audit_id: match query.audit_id {
            Some(id) => Some(history::intent_of(services, id).await?),
            None => None,
        },
        since: query.since.map(Time::millis),
        before: query.before.or(query.until.map(|until| key_of(until.millis() * 1000, ""))),
        limit: query.limit.unwrap_or(DEFAULT_CHANGES).clamp(1, CHANGES_PER_PAGE),
    };
    Ok(Json(history::list(services, filter).await?))
}

#[derive(Deserialize)]
pub struct ChangeQuery {
    key: String,
}

pub async fn show(
    services: AppState,
    PathParam(source): PathParam,
    QueryParams(ChangeQuery { key }): QueryParams<ChangeQuery>,
) -> JsonResult<ChangeView> {
    // As a call's failure it would have the status 200.
    let with_status = |refusal: Refusal| match refusal.reason {
        Some(Reason::NotFound) => Refusal::not_found(refusal.message),
        Some(_) => Refusal::unavailable(refusal.message),
        None => refusal,
    };
    Ok(Json(history::show(services, &source, key).await.map_err(with_status)?))
}

pub async fn undo(
    services: AppState,
    access: OwnerAuth,
    JsonBody(selection): JsonBody<UndoSelection>,
) -> JsonResult<UndoReport> {
    let undoing = async move { history::undo::undo(services, &access.decider(), selection).await };
    Ok(Json(services.detached(undoing).await??))
}
