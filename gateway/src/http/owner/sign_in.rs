//! Signing in to a source's server.

use std::time::Duration;

use axum::{
    extract::RawQuery,
    http::{StatusCode, header},
};
use plexus_protocol::limits::STATUS_WAIT;
use plexus_wire::{Ack, SignInLink, SignInState, SignInView};

use crate::{
    http::{auth_failures::audit_auth_failure, prelude::*},
    sign_in::{self, CALLBACK_PATH},
};

#[derive(Deserialize)]
pub struct StatusQuery {
    #[serde(default)]
    wait: u64,
}

#[derive(Deserialize)]
pub struct CallbackQuery {
    #[serde(default)]
    state: String,
}

pub async fn begin(services: AppState, PathParam(id): PathParam) -> JsonResult<SignInLink> {
    Ok(Json(SignInLink { ok: true, url: sign_in::begin(services, &id).await? }))
}

pub async fn sign_out(services: AppState, PathParam(id): PathParam) -> JsonResult<Ack> {
    let work = async move { sign_in::sign_out(services, &id).await.map(|()| id) };
    Ok(Json(Ack { id: Some(services.detached(work).await??), ..Ack::OK }))
}

pub async fn status(
    services: AppState,
    PathParam(id): PathParam,
    QueryParams(query): QueryParams<StatusQuery>,
) -> JsonResult<SignInView> {
    let wait = Duration::from_secs(query.wait).min(STATUS_WAIT);
    Ok(Json(sign_in::status(services, &id, wait).await?))
}

/// The browser brings no credential but the `state`. The page is plain text, since it may quote the
/// server.
pub async fn callback(
    services: AppState,
    QueryParams(CallbackQuery { state }): QueryParams<CallbackQuery>,
    RawQuery(query): RawQuery,
) -> Response {
    let (status, text) = match sign_in::finish(services, &state, query.unwrap_or_default()).await {
        Some(SignInView { state: SignInState::Done, message }) => {
            (StatusCode::OK, format!("{} You can close this tab.", message.unwrap_or_default()))
        }
        Some(view) => (StatusCode::BAD_REQUEST, view.message.unwrap_or_default()),
        None => {
            let refusal =
                Refusal::invalid("This sign-in is unknown, used or too old. Begin again.");
            audit_auth_failure(services, CALLBACK_PATH, &refusal).await;
            (StatusCode::BAD_REQUEST, refusal.message)
        }
    };
    (
        status,
        [
            (header::REFERRER_POLICY, "no-referrer"),
            (header::CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'"),
        ],
        format!("Plexus: {text}\n"),
    )
        .into_response()
}
