//! `POST /invoke`. Its reply has one shape, refusals included.

use std::time::Duration;

use plexus_policy::{CallMetadata, Caller, Invocation, Via, checked_purpose, clip};
use plexus_protocol::limits::ANONYMOUS_BODY_BYTES;
use serde_json::{Value, json};

use super::{
    auth::caller,
    call_reply::{ID_CHARS, render},
};
use crate::{
    calls::{
        self, AuthenticatedAgent, CallAnswer, CallProgress, CallUpdate, Submission, WaitLimits,
        refuse_early,
    },
    http::{
        auth_failures::audit_refused_credential,
        extract::{decode_body, read_input, read_json},
        prelude::*,
    },
    input_budget::InputReservation,
    services::Audited,
};

pub const PATH: &str = "/invoke";
const UNFINISHED: &str = "The gateway is stopping, and this call has not ended. Send it again after the restart: that gets its answer, and it runs at most once.";

#[derive(Deserialize)]
struct InvokeBody {
    id: String,
    input: Option<Value>,
    purpose: Option<String>,
    #[serde(rename = "async")]
    in_background: Option<bool>,
}

pub async fn call(services: AppState, request: Request) -> Response {
    let caller = caller(request.headers());
    let who = identify(services, caller).await;
    let read = match &who {
        Ok(who) => read_input((&services.inputs, &who.agent), request).await,
        // A refused caller's body is read only to echo its id.
        Err(_) => read_json(request, ANONYMOUS_BODY_BYTES).await.map(|body| (body, <_>::default())),
    };
    let reservation = read.as_ref().map(|(_, reservation)| reservation.clone()).unwrap_or_default();
    let body = read.map(|(body, _)| body);
    let id =
        clip(body.as_ref().ok().and_then(|body| body["id"].as_str()).unwrap_or_default(), ID_CHARS);
    let answer = match who {
        Ok(who) => match body.and_then(parse_call) {
            Ok(call) => {
                return render(services, &id, submit(who, call, reservation).await);
            }
            Err(refusal) => refuse_early(services, &who.agent, &id, refusal).await,
        },
        Err(AuthError::RateLimited((refusal, audit_id))) => CallAnswer::refused(refusal, audit_id),
        Err(AuthError::Unknown(refusal)) => {
            // A bad body is reported only if no credential was sent. An expired one matters more.
            let refusal =
                body.err().filter(|_| refusal.code == Code::GrantRequired).unwrap_or(refusal);
            let audit_id =
                audit_refused_credential(services, PATH, caller, Some(&id), &refusal).await;
            CallAnswer::refused(refusal, audit_id)
        }
        Err(AuthError::TokenEnded { agent, refusal }) => {
            refuse_early(services, &agent, &id, refusal).await
        }
    };
    render(services, &id, answer.into())
}

async fn submit(
    who: AuthenticatedAgent,
    call: Invocation,
    reservation: InputReservation,
) -> CallUpdate {
    let for_run = call.takes_run_id.then_some(Duration::ZERO);
    let wait = WaitLimits { for_owner: Some(Duration::ZERO), for_run, for_room: false };
    let submission = Submission { who, follow: None, call: Some(call), reservation, wait };
    match calls::submit(submission).last().await {
        // A run's handle would read as a success to a client that did not ask for one.
        CallUpdate { stage: CallProgress::Running, .. } if for_run.is_none() => {
            CallAnswer::refused(Refusal::unavailable(UNFINISHED), None).into()
        }
        last => last,
    }
}

enum AuthError {
    Unknown(Refusal),
    /// The token has ended, but we still know whose it was.
    TokenEnded {
        agent: String,
        refusal: Refusal,
    },
    RateLimited(Audited),
}

async fn identify(
    services: AppState,
    caller: Option<Caller>,
) -> Result<AuthenticatedAgent, AuthError> {
    let Some(caller) = caller else {
        return Err(AuthError::Unknown(Refusal::new(
            Code::GrantRequired,
            "Send your session in X-Plexus-Session, or a scoped token as the bearer. GET /.well-known/plexus explains both.",
        )));
    };
    let found = services.authority.run_at_once(|| op::AttributeCall { caller });
    let (agent, ended) = found.await.map_err(AuthError::Unknown)?;
    services.charge(&agent, false).await.map_err(AuthError::RateLimited)?;
    match ended {
        Some(refusal) => Err(AuthError::TokenEnded { agent, refusal }),
        None => Ok(AuthenticatedAgent { services, agent, caller, via: Via::Http }),
    }
}

fn parse_call(body: Value) -> Result<Invocation, Refusal> {
    let body: InvokeBody = decode_body(body)?;
    let purpose = checked_purpose(body.purpose)?;
    let metadata = CallMetadata { purpose, window: None, order: calls::next_order() };
    let (input, is_async) =
        (body.input.unwrap_or_else(|| json!({})), body.in_background == Some(true));
    Ok(Invocation {
        id: body.id,
        input,
        metadata,
        in_background: is_async,
        takes_run_id: is_async,
        result_bytes: None,
    })
}
