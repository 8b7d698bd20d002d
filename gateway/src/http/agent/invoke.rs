//! `POST /invoke`. Its reply has one shape, refusals included.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, header},
    response::{IntoResponse, Response},
};
use plexus_protocol::limits::{ANONYMOUS_BODY_BYTES, BODY_BYTES};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json, value::RawValue};

use super::{approval_url, checked_purpose, runs, status_url};
use crate::{
    authority::{
        admit::{Invocation, Remarks},
        sessions::Caller,
    },
    credential::{Credential, Digest},
    http::{
        Shared,
        extract::{SESSION_HEADER, bearer, read_json, shaped, text},
        guard::note_stranger,
        respond,
    },
    invoke::{Answer, Identified, Invoked, invoke, refuse_unjudged},
    json::clip,
    refusal::{Code, Refusal},
    services::{Audited, Services},
};

pub const PATH: &str = "/invoke";
/// Of an id that is only echoed.
const ID_CHARS: usize = 500;
const ENVELOPE_BYTES: usize = 80;

#[derive(Deserialize)]
struct CallBody {
    id: String,
    input: Option<Value>,
    purpose: Option<String>,
    #[serde(rename = "async")]
    in_background: Option<bool>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CallReply<'a> {
    id: &'a str,
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Map<String, Value>>,
    /// Empty when the refusal is one of a flood, or the audit cannot be written.
    audit_id: String,
}

pub async fn call(State(services): State<Shared>, request: Request) -> Response {
    let who = identify(&services, caller(request.headers())).await;
    // A refused caller's body is read only to echo its id.
    let body =
        read_json(request, if who.is_ok() { BODY_BYTES } else { ANONYMOUS_BODY_BYTES }).await;
    let id =
        clip(body.as_ref().ok().and_then(|body| body["id"].as_str()).unwrap_or_default(), ID_CHARS);
    let invoked = match (who, body) {
        (Ok(who), body) => match body.and_then(parse_call) {
            Ok(call) => match invoke(&services, who, call).await {
                Answer::Done(invoked) => invoked,
                Answer::Started(run) => return runs::started(&services, &run),
            },
            Err(refusal) => refuse_unjudged(&services, &who.agent, &id, refusal).await,
        },
        (Err(Unwelcome::OverRate((refusal, audit_id))), _) => Invoked::refused(refusal, audit_id),
        (Err(Unwelcome::Stranger(refusal)), body) => {
            // One who sent a lapsed credential learns more from that than from the size.
            let refusal =
                body.err().filter(|_| refusal.code == Code::GrantRequired).unwrap_or(refusal);
            let audit_id = note_stranger(&services, PATH, &refusal).await;
            Invoked::refused(refusal, audit_id)
        }
        (Err(Unwelcome::Lapsed { agent, refusal }), _) => {
            refuse_unjudged(&services, &agent, &id, refusal).await
        }
    };
    render(&services, &id, invoked)
}

enum Unwelcome {
    Stranger(Refusal),
    /// The token has ended, but we still know whose it was.
    Lapsed {
        agent: String,
        refusal: Refusal,
    },
    OverRate(Audited),
}

/// A scoped token, if there is one, bounds the call even beside a session.
pub(super) fn caller(headers: &HeaderMap) -> Option<Caller> {
    let token = bearer(headers).filter(|bearer| bearer.starts_with(Credential::Token.prefix()));
    let session = || text(headers, SESSION_HEADER).map(|id| Caller::Session(Digest::of(id)));
    token.map(|token| Caller::Token(Digest::of(token))).or_else(session)
}

async fn identify(services: &Services, caller: Option<Caller>) -> Result<Identified, Unwelcome> {
    let Some(caller) = caller else {
        return Err(Unwelcome::Stranger(Refusal::new(
            Code::GrantRequired,
            "Send your session in X-Plexus-Session, or a scoped token as the bearer. GET /.well-known/plexus explains both.",
        )));
    };
    let found = services.authority.decide(move |turn| {
        match (caller.identify(turn.ledger, turn.now), caller) {
            (Ok((agent, _)), _) => Ok((agent.to_owned(), None)),
            (Err(refusal), Caller::Token(digest)) => match turn.ledger.tokens.get(&digest) {
                Some(token) => Ok((token.agent.clone(), Some(refusal))),
                None => Err(refusal),
            },
            (Err(refusal), _) => Err(refusal),
        }
    });
    let (agent, lapsed) = found.await.map_err(Unwelcome::Stranger)?;
    services.charge(&agent).await.map_err(Unwelcome::OverRate)?;
    match lapsed {
        Some(refusal) => Err(Unwelcome::Lapsed { agent, refusal }),
        None => Ok(Identified { agent, caller }),
    }
}

fn parse_call(body: Value) -> Result<Invocation, Refusal> {
    let body: CallBody = shaped(body)?;
    let remarks = Remarks { purpose: checked_purpose(body.purpose)?, window: None };
    let input = body.input.unwrap_or_else(|| json!({}));
    Ok(Invocation { id: body.id, input, remarks, in_background: body.in_background == Some(true) })
}

pub fn render(services: &Services, id: &str, invoked: Invoked) -> Response {
    match invoked.result.as_ref().err().map(|refusal| refusal.code) {
        Some(code) => respond(code, CallReply::of(services, id, invoked)),
        None => {
            // `axum::Json` would grow its buffer step by step.
            let output = invoked.result.as_ref().map_or(0, |output| output.get().len());
            let mut body = Vec::with_capacity(output + id.len() + ENVELOPE_BYTES);
            serde_json::to_writer(&mut body, &CallReply::of(services, id, invoked))
                .expect("a reply always serializes");
            let json = HeaderValue::from_static("application/json");
            ([(header::CONTENT_TYPE, json)], body).into_response()
        }
    }
}

impl<'a> CallReply<'a> {
    pub(super) fn of(services: &Services, id: &'a str, invoked: Invoked) -> Self {
        let audit_id = invoked.audit_id.unwrap_or_default();
        let mut error = match invoked.result {
            Ok(output) => {
                return Self { id, ok: true, output: Some(output), error: None, audit_id };
            }
            Err(refusal) => refusal.to_json(),
        };
        if !id.is_empty() {
            error.insert("capabilityId".into(), id.into());
        }
        if let Some(pending_id) = invoked.pending_id {
            error.insert("approvalUrl".into(), approval_url(services).into());
            error.insert("grantStatusUrl".into(), status_url(services, &pending_id).into());
            error.insert("pendingId".into(), pending_id.into());
        }
        Self { id, ok: false, output: None, error: Some(error), audit_id }
    }
}
