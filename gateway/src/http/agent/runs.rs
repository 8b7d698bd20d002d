//! The routes of background runs.

use axum::{
    Json,
    extract::{FromRequestParts, State},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    audited, checked_wait,
    invoke::{CallReply, caller},
    sign_in,
};
use crate::{
    authority::{Ledger, records::Run, sessions::Caller},
    clock::Time,
    credential::Digest,
    http::{
        Shared,
        extract::{Body, Params, SESSION_HEADER, text},
    },
    invoke::Identified,
    refusal::Refusal,
    runs::{self, Status},
    services::Services,
};

pub const STATUS_PATH: &str = "/invoke/status";
pub const CANCEL_PATH: &str = "/invoke/cancel";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wanted {
    run_id: String,
    /// Seconds. Only a status takes it.
    #[serde(default)]
    wait: f64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StatusReply<'a> {
    run_id: &'a str,
    id: &'a str,
    status: &'static str,
    started_at: Time,
    expires_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    finished_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<CallReply<'a>>,
}

/// A session counts before a token here, since a run may outlast the token that began it.
impl FromRequestParts<Shared> for Identified {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, services: &Shared) -> Result<Self, Refusal> {
        let caller = match (text(&parts.headers, SESSION_HEADER), caller(&parts.headers)) {
            (None, Some(token)) => token,
            (session, _) => Caller::Session(Digest::of(session.unwrap_or_default())),
        };
        let find = move |ledger: &Ledger, now| Ok(caller.identify(ledger, now)?.0.to_owned());
        Ok(Self { agent: sign_in(services, parts.uri.path(), find).await?, caller })
    }
}

/// The answer to the call that began a run.
pub fn started(services: &Services, run: &Run) -> Response {
    let handle = json!({
        "runId": run.id,
        "status": run.status(),
        "statusUrl": format!("{}{STATUS_PATH}?runId={}", services.base_url(), run.id),
        "startedAt": run.started_at,
        "expiresAt": run.expires_at(),
    });
    let reply =
        json!({ "id": run.capability, "ok": true, "auditId": run.intent_id, "run": handle });
    (StatusCode::ACCEPTED, Json(reply)).into_response()
}

pub async fn status(
    State(services): State<Shared>,
    who: Identified,
    Params(wanted): Params<Wanted>,
) -> Result<Response, Refusal> {
    let status = runs::status(&services, &who, &wanted.run_id, checked_wait(wanted.wait)?).await;
    Ok(render(&services, audited(&services, &who.agent, STATUS_PATH, status).await?))
}

pub async fn cancel(
    State(services): State<Shared>,
    who: Identified,
    Body(wanted): Body<Wanted>,
) -> Result<Response, Refusal> {
    let status = runs::cancel(&services, &who, &wanted.run_id).await;
    Ok(render(&services, audited(&services, &who.agent, CANCEL_PATH, status).await?))
}

fn render(services: &Services, Status { run, result }: Status) -> Response {
    Json(StatusReply {
        run_id: &run.id,
        id: &run.capability,
        status: run.status(),
        started_at: run.started_at,
        expires_at: run.expires_at(),
        finished_at: run.end.as_ref().map(|end| end.at),
        result: result.map(|invoked| CallReply::of(services, &run.capability, invoked)),
    })
    .into_response()
}
