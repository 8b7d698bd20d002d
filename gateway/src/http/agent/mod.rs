//! The routes that agents use.

mod calls;
mod discovery;
mod events;
mod grants;
pub mod invoke;
mod link;
mod mcp;
mod runs;

use axum::{
    Router,
    extract::FromRequestParts,
    http::request::Parts,
    routing::{delete, get, post},
};
use serde_json::json;

use super::{
    Shared,
    extract::{SESSION_HEADER, checked_wait, text},
    guard::noting,
};
use crate::{
    audit::{Event, event::Outcome},
    authority::{Ledger, admit::checked_purpose, sessions},
    clock::Time,
    credential::Digest,
    refusal::Refusal,
    services::Services,
};

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/.well-known/plexus", get(discovery::document))
        .route("/agents/enroll", post(link::enroll))
        .route("/link/handshake", post(link::handshake))
        .route("/manifest", get(link::manifest))
        .route("/grants", get(grants::list).put(grants::request))
        .route("/grants/status", get(grants::status))
        .route("/grants/refresh", post(grants::refresh))
        .route("/grants/revoke", post(grants::revoke))
        .route(invoke::PATH, post(invoke::call))
        .route(runs::STATUS_PATH, get(runs::status))
        .route(runs::CANCEL_PATH, post(runs::cancel))
        .route(calls::PATH, post(calls::submit))
        .route("/calls/{id}", delete(calls::cancel))
        .route("/entries", get(calls::entries))
        .route("/events", get(events::stream))
        .route(mcp::PATH, post(mcp::post).get(mcp::listen))
}

/// A live session, whose request has been counted against its agent's rate.
#[derive(Clone)]
struct InSession {
    id: String,
    digest: Digest,
    agent: String,
}

impl InSession {
    async fn check(services: &Services, route: &str, id: &str) -> Result<Self, Refusal> {
        let digest = Digest::of(id);
        let find =
            move |ledger: &Ledger, now| Ok(sessions::live(ledger, now, digest)?.agent.clone());
        Ok(Self { id: id.to_owned(), digest, agent: sign_in(services, route, false, find).await? })
    }
}

impl FromRequestParts<Shared> for InSession {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, services: &Shared) -> Result<Self, Refusal> {
        let id = text(&parts.headers, SESSION_HEADER).unwrap_or_default();
        Self::check(services, parts.uri.path(), id).await
    }
}

/// Finds the agent behind a credential and charges it the request, or audits the failure.
async fn sign_in(
    services: &Services,
    route: &str,
    may_wait: bool,
    find: impl FnOnce(&Ledger, Time) -> Result<String, Refusal> + Send + 'static,
) -> Result<String, Refusal> {
    let agent = noting(services, route, services.authority.read(find).await?).await?;
    services.charge(&agent, may_wait).await.map_err(|(refusal, _)| refusal)?;
    Ok(agent)
}

fn status_url(services: &Services, pending_id: &str) -> String {
    format!("{}/grants/status?pendingId={pending_id}", services.base_url())
}

fn approval_url(services: &Services) -> String {
    format!("{}/admin", services.base_url())
}

/// Passes a result on, auditing it first if it refuses a known agent.
async fn audited<T>(
    services: &Services,
    agent: &str,
    route: &str,
    result: Result<T, Refusal>,
) -> Result<T, Refusal> {
    if let Err(refusal) = &result {
        let detail =
            json!({ "route": route, "code": refusal.code.on_wire().0, "reason": refusal.reason });
        let event = Event::new("grant.refused", Time::now()).agent(agent).outcome(Outcome::Denied);
        // The refusal stands whether or not it can be written.
        let _ = services.audit.record(event.detail(detail)).await;
    }
    result
}
