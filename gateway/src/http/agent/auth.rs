//! Authenticates agents, counts their requests against the rate limit, and audits their refusals.

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, request::Parts},
};
use plexus_policy::{AuditDetail, Caller, Credential, Digest, Outcome, Via};
use plexus_protocol::limits::ANONYMOUS_BODY_BYTES;
use plexus_wire::header::SESSION;
use serde_json::Value;

use crate::{
    audit,
    calls::AuthenticatedAgent,
    http::{
        auth_failures::audit_refused_credential,
        extract::{bearer, header_text, is_cli, may_wait, read_json},
        prelude::*,
    },
};

/// A live session.
pub struct SessionAuth {
    pub id: String,
    pub digest: Digest,
    pub agent: String,
}

impl SessionAuth {
    pub async fn check(services: &Services, route: &str, id: &str) -> Result<Self, Refusal> {
        let digest = Digest::of(id);
        let agent = authenticate(services, route, false, Caller::Session(digest)).await?;
        Ok(Self { id: id.to_owned(), digest, agent })
    }
}

impl FromRequestParts<AppState> for SessionAuth {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, &services: &AppState) -> HttpResult<Self> {
        let id = header_text(&parts.headers, SESSION).unwrap_or_default();
        Ok(Self::check(services, parts.uri.path(), id).await?)
    }
}

/// An agent that sent its PAT.
pub struct PatAuth(pub AuthenticatedAgent);

impl FromRequestParts<AppState> for PatAuth {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, &services: &AppState) -> HttpResult<Self> {
        let Parts { headers, uri, .. } = parts;
        let caller = Caller::Pat(pat(headers));
        let agent = authenticate(services, uri.path(), may_wait(headers), caller).await?;
        Ok(Self::of(services, agent, caller, headers))
    }
}

impl PatAuth {
    /// For a request that may hold a call, which a refusal's audit row then names. `called` finds
    /// its capability in the body.
    pub async fn for_call(
        services: AppState,
        request: Request,
        called: impl FnOnce(&Value) -> Option<String>,
    ) -> Result<(Self, Request), Refusal> {
        let caller = Caller::Pat(pat(request.headers()));
        match services.authority.run_at_once(|| op::Identify { caller }).await {
            Ok(agent) => {
                charge(services, &agent, may_wait(request.headers())).await?;
                Ok((Self::of(services, agent, caller, request.headers()), request))
            }
            Err(refusal) => {
                let route = request.uri().path().to_owned();
                let refused = async {
                    let body = read_json(request, ANONYMOUS_BODY_BYTES).await.unwrap_or_default();
                    let called = called(&body);
                    refuse_credential(services, &route, caller, called.as_deref(), refusal).await
                };
                Err(Box::pin(refused).await)
            }
        }
    }

    fn of(services: AppState, agent: String, caller: Caller, headers: &HeaderMap) -> Self {
        let via = if is_cli(headers) { Via::Cli } else { Via::Http };
        Self(AuthenticatedAgent { services, agent, caller, via })
    }
}

pub fn pat(headers: &HeaderMap) -> Digest {
    Digest::of(bearer(headers).unwrap_or_default())
}

/// For the routes of runs. A session comes before a token, since a run may outlast its token.
impl FromRequestParts<AppState> for AuthenticatedAgent {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, &services: &AppState) -> HttpResult<Self> {
        let caller = match (header_text(&parts.headers, SESSION), caller(&parts.headers)) {
            (None, Some(token)) => token,
            (session, _) => Caller::Session(Digest::of(session.unwrap_or_default())),
        };
        let agent = authenticate(services, parts.uri.path(), false, caller).await?;
        Ok(Self { services, agent, caller, via: Via::Http })
    }
}

/// A scoped token, if there is one, limits the call even if a session is sent too.
pub fn caller(headers: &HeaderMap) -> Option<Caller> {
    let token = bearer(headers).filter(|bearer| bearer.starts_with(Credential::Token.prefix()));
    let session = || header_text(headers, SESSION).map(|id| Caller::Session(Digest::of(id)));
    token.map(|token| Caller::Token(Digest::of(token))).or_else(session)
}

/// Finds the agent behind a credential and counts the request, or audits the failure.
pub async fn authenticate(
    services: &Services,
    route: &str,
    may_wait: bool,
    caller: Caller,
) -> Result<String, Refusal> {
    let found = services.authority.run_at_once(|| op::Identify { caller }).await;
    admit(services, route, may_wait, caller, found).await
}

/// Like [`authenticate`], for a token that may have expired.
pub async fn token_holder(
    services: &Services,
    route: &str,
    token: Digest,
) -> Result<String, Refusal> {
    let found = services.authority.run(op::TokenHolder { token }).await;
    admit(services, route, false, Caller::Token(token), found).await
}

async fn admit(
    services: &Services,
    route: &str,
    may_wait: bool,
    caller: Caller,
    found: Result<String, Refusal>,
) -> Result<String, Refusal> {
    match found {
        Ok(agent) => charge(services, &agent, may_wait).await.map(|()| agent),
        Err(refusal) => Err(refuse_credential(services, route, caller, None, refusal).await),
    }
}

async fn charge(services: &Services, agent: &str, may_wait: bool) -> Result<(), Refusal> {
    services.charge(agent, may_wait).await.map_err(|(refusal, _)| refusal)
}

/// While the authority restarts, the refusal says nothing about the credential.
async fn refuse_credential(
    services: &Services,
    route: &str,
    caller: Caller,
    called: Option<&str>,
    refusal: Refusal,
) -> Refusal {
    if refusal.code != Code::Unavailable {
        audit_refused_credential(services, route, Some(caller), called, &refusal).await;
    }
    refusal
}

/// Returns the result of a known agent's request, after auditing it if it is a refusal.
pub async fn audit_if_refused<T>(
    services: &Services,
    agent: &str,
    route: &str,
    result: Result<T, Refusal>,
) -> Result<T, Refusal> {
    if let Err(refusal) = &result {
        let detail =
            AuditDetail::Refused { route, code: refusal.code.on_wire().0, reason: refusal.reason };
        // The refusal stands whether or not it can be written.
        let _ =
            services.audit.record(audit::event(detail).agent(agent).outcome(Outcome::Denied)).await;
    }
    result
}
