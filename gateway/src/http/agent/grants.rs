//! An agent's grants, its requests for them, and scoped tokens.

use std::sync::Arc;

use futures_util::{FutureExt, future::try_join_all};
use plexus_policy::{
    CallMetadata, Constraint, Digest, GrantPreflight, GrantRequest, GrantStep, PreviewUse,
    checked_purpose, clip,
    operations::{self as op, Operation},
};
use plexus_protocol::{
    capability::Verb,
    limits::{
        ANONYMOUS_BODY_BYTES, BODY_BYTES, CAPABILITIES_PER_REQUEST, CONSTRAINT_BYTES, format_size,
    },
};
use plexus_wire::{
    GrantList, GrantsReply, RequestStatusReply, RevokeReply, TokenView, Window, header::SESSION,
};
use serde_json::{Map, Value, json};

use super::{
    auth::{SessionAuth, audit_if_refused, token_holder},
    call_reply::status_url,
};
use crate::{
    calls::{self, previews},
    http::{
        auth_failures::audit_if_auth_failed,
        extract::{
            bearer, checked_wait, decode_body, header_text, read_input, read_json, read_typed,
        },
        prelude::*,
    },
    json::typed,
};

pub async fn list(services: AppState, session: SessionAuth) -> JsonResult<GrantList> {
    Ok(Json(services.authority.run(op::ListOwnGrants { agent: session.agent }).await?))
}

#[derive(Deserialize)]
struct GrantsBody {
    grants: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RequestedGrant {
    #[serde(rename = "decision")]
    _decision: AllowDecision,
    verbs: Option<Vec<Verb>>,
    trust_window: Option<Window>,
    purpose: Option<String>,
    constraint: Option<Constraint>,
    input: Option<Value>,
}

#[derive(Deserialize)]
enum AllowDecision {
    #[serde(rename = "allow")]
    Allow,
}

pub async fn request(services: AppState, request: Request) -> JsonResult<GrantsReply> {
    let (session, body) = match header_text(request.headers(), SESSION).map(str::to_owned) {
        Some(id) => {
            let session = SessionAuth::check(services, "/grants", &id).await?;
            let body = read_input((&services.inputs, &session.agent), request).await;
            (session, body)
        }
        None => {
            let body = read_json(request, ANONYMOUS_BODY_BYTES).await;
            let body = audit_if_auth_failed(services, "/grants", body).await?;
            let id = body["sessionId"].as_str().unwrap_or_default();
            (SessionAuth::check(services, "/grants", id).await?, Ok((body, <_>::default())))
        }
    };
    let answered = async {
        let (body, _reservation) = body?;
        let (mut requests, metadata) = parse_requests(decode_body(body)?)?;
        for GrantRequest { id, input, .. } in &mut requests {
            input.iter_mut().for_each(|input| calls::convert_input(services, id, input));
        }
        answer(services, &session, requests.into(), metadata).await
    };
    let mut reply = audit_if_refused(services, &session.agent, "/grants", answered.await).await?;
    if let GrantsReply::Pending(pending) = &mut reply {
        pending.status_url = status_url(services, &pending.pending_id);
        pending.approval_url = services.approval_url();
    }
    Ok(Json(reply))
}

fn parse_requests(
    GrantsBody { grants }: GrantsBody,
) -> Result<(Vec<GrantRequest>, CallMetadata), Refusal> {
    if grants.len() > CAPABILITIES_PER_REQUEST {
        return Err(Refusal::invalid(format!(
            "`grants` is over the limit of {CAPABILITIES_PER_REQUEST} ids."
        )));
    }
    let (mut requests, mut metadata) =
        (Vec::new(), CallMetadata { order: calls::next_order(), ..CallMetadata::default() });
    for (id, value) in grants {
        let invalid =
            |cause: String| Refusal::invalid(format!("`grants` at `{}`: {cause}", clip(&id, 200)));
        // Every token keeps its constraint in memory.
        if value["constraint"].to_string().len() > CONSTRAINT_BYTES {
            return Err(invalid(format!(
                "`constraint` is over the limit of {}",
                format_size(CONSTRAINT_BYTES)
            )));
        }
        let value = if value.is_string() { json!({ "decision": value }) } else { value };
        let body: RequestedGrant = typed(value).map_err(invalid)?;
        metadata.purpose = metadata.purpose.or(checked_purpose(body.purpose)?);
        metadata.window = metadata.window.or(body.trust_window);
        requests.push(GrantRequest {
            id,
            verbs: body.verbs,
            constraint: body.constraint,
            input: body.input,
        });
    }
    Ok((requests, metadata))
}

async fn answer(
    services: AppState,
    session: &SessionAuth,
    requests: Arc<[GrantRequest]>,
    metadata: CallMetadata,
) -> Result<GrantsReply, Refusal> {
    let (mut preflight, mut late) = (GrantPreflight::default(), Vec::new());
    loop {
        let request = op::RequestGrants {
            session: session.digest,
            requests: requests.clone(),
            metadata: metadata.clone(),
            preflight: preflight.clone(),
        };
        let wanted = match services.authority.run(request).await? {
            GrantStep::Answered(reply) => {
                late.into_iter().for_each(previews::PendingPreview::forward);
                return Ok(*reply);
            }
            GrantStep::Validate(wanted) => {
                for (position, capability) in wanted {
                    let input = requests[position].input.as_ref().unwrap_or(&Value::Null);
                    let validation = services.registry.kinds.validate(&capability, input);
                    preflight.validations.insert(position, validation);
                }
                continue;
            }
            GrantStep::Preview(wanted) => wanted,
        };
        let prepared = wanted.into_iter().filter_map(|(position, capability, bounds)| {
            let card = previews::prepare(
                services,
                &session.agent,
                capability,
                requests[position].input.as_ref()?,
                bounds,
                PreviewUse::Card,
            );
            Some(card.map(move |card| Ok::<_, Refusal>((position, card?))))
        });
        for (position, (card, is_late)) in try_join_all(prepared.collect::<Vec<_>>()).await? {
            preflight.cards.insert(position, card);
            late.extend(is_late);
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusQuery {
    pending_id: String,
    /// Seconds.
    #[serde(default)]
    wait: f64,
}

pub async fn status(
    services: AppState,
    session: SessionAuth,
    QueryParams(query): QueryParams<StatusQuery>,
) -> JsonResult<RequestStatusReply> {
    let answered = async {
        let (who, wait) = ((session.agent.as_str(), session.digest), checked_wait(query.wait)?);
        calls::status::of_request(services, who, &query.pending_id, wait).await
    };
    Ok(Json(audit_if_refused(services, &session.agent, "/grants/status", answered.await).await?))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TokenBody {
    jti: String,
    session_id: Option<String>,
}

/// Accepts a token that has expired, since that is when one is refreshed or given up.
async fn with_token<O: Operation>(
    services: &Services,
    request: Request,
    operation: impl FnOnce(Digest, TokenBody) -> O,
) -> JsonResult<O::Output> {
    let digest = Digest::of(bearer(request.headers()).unwrap_or_default());
    let route = request.uri().path().to_owned();
    let in_header = header_text(request.headers(), SESSION).map(str::to_owned);
    let agent = token_holder(services, &route, digest).await?;
    let decided = async {
        let body: TokenBody = read_typed(request, BODY_BYTES).await?;
        let body = TokenBody { session_id: body.session_id.or(in_header), ..body };
        services.authority.run(operation(digest, body)).await
    };
    Ok(Json(audit_if_refused(services, &agent, &route, decided.await).await?))
}

pub async fn refresh(services: AppState, request: Request) -> JsonResult<TokenView> {
    let refresh = |token, TokenBody { jti, session_id }| op::RefreshToken {
        token,
        session: Digest::of(session_id.unwrap_or_default()),
        jti,
    };
    with_token(services, request, refresh).await
}

pub async fn revoke(services: AppState, request: Request) -> JsonResult<RevokeReply> {
    with_token(services, request, |token, body| op::GiveUpToken { token, jti: body.jti }).await
}
