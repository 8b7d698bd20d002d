//! The routes of the command line: a whole call in one request, on the PAT and with no session.

use std::{convert::Infallible, time::Duration};

use axum::{body::Body, http::header};
use futures_util::{StreamExt, stream};
use plexus_policy::{
    CallMetadata, CallState, CapabilityRef, Invocation, OfferedCapabilities, checked_purpose, clip,
    source_of,
};
use plexus_wire::{
    CallLine, CallRequest, CallStage, CancelOutcome, CancelReply, EntryList, SkillLine,
};
use serde_json::Value;

use super::{
    auth::{PatAuth, audit_if_refused},
    call_reply::{self, ID_CHARS},
};
use crate::{
    calls::{
        self, AuthenticatedAgent, CallProgress, CallUpdate, Submission, WaitLimits, refuse_early,
    },
    http::{
        entries,
        extract::{decode_body, read_input},
        prelude::*,
    },
    words,
};

pub const PATH: &str = "/calls";

pub async fn submit(services: AppState, request: Request) -> HttpResult<Response> {
    let called = |body: &Value| Some(clip(body["id"].as_str().unwrap_or_default(), ID_CHARS));
    let (PatAuth(who), request) = PatAuth::for_call(services, request, called).await?;
    let read = read_input((&services.inputs, &who.agent), request).await;
    let (mut body, reservation) = match read
        .and_then(|(body, reservation)| Ok((decode_body::<CallRequest>(body)?, reservation)))
    {
        Ok(read) => read,
        Err(refusal) => return Ok(refuse(&who, "", refusal).await),
    };
    let id = clip(&body.id, ID_CHARS);
    let find = || op::FindOffered { agent: who.agent.clone(), id: body.id.clone() };
    let capability = services.authority.run_at_once(find).await?;
    if services.catalog().has_skill(&id) {
        let entries = entries_of(&who, Some(source_of(&id))).await?.entries;
        if let Some(entry) = entries.into_iter().find(|entry| entry.id == id) {
            return Ok(Json(SkillLine { entry }).into_response());
        }
    }
    let (follow, wait) = (body.follow.take(), body.wait);
    let has_call = body.input.is_some() || follow.is_none();
    let call = match has_call.then(|| invocation(services, body, capability)).transpose() {
        Ok(call) => call,
        Err(refusal) => return Ok(refuse(&who, &id, refusal).await),
    };
    let for_owner = wait.map(|seconds| Duration::from_secs(seconds.into()));
    let wait = WaitLimits { for_owner, for_run: None, for_room: true };
    let submitted = calls::submit(Submission { who, follow, call, reservation, wait });
    let lines = stream::unfold(submitted, |mut call| async { Some((call.next().await?, call)) })
        .map(move |update| Ok::<_, Infallible>(line(services, &id, update)));
    let kind = [(header::CONTENT_TYPE, "application/x-ndjson")];
    Ok((kind, Body::from_stream(lines)).into_response())
}

/// The words of a capability that is not offered are parsed only for the audit, so no error tells of it.
fn invocation(
    services: &Services,
    body: CallRequest,
    capability: Option<CapabilityRef>,
) -> Result<Invocation, Refusal> {
    let (capability, input) = (capability.as_deref(), body.input.unwrap_or_default());
    let input = match capability.map(|capability| words::fields(&capability.input_schema)) {
        None => (services.catalog().capability(&body.id))
            .and_then(|it| words::build(&words::fields(&it.input_schema), input, &body.words).ok())
            .unwrap_or_default(),
        Some(fields) => words::build(&fields, input, &body.words).map_err(|cause| {
            Refusal::new(Code::Usage, format!("{cause} Usage: {}", words::usage(&body.id, &fields)))
        })?,
    };
    let purpose = checked_purpose(body.purpose)?;
    Ok(Invocation {
        id: body.id,
        input: input.into(),
        metadata: CallMetadata { purpose, window: None, order: calls::next_order() },
        in_background: body.in_background || capability.is_some_and(|c| c.long_running),
        ..Invocation::default()
    })
}

async fn refuse(who: &AuthenticatedAgent, id: &str, refusal: Refusal) -> Response {
    let answer = refuse_early(who.services, &who.agent, id, refusal).await;
    call_reply::render(who.services, id, answer.into())
}

fn line(services: &Services, id: &str, update: CallUpdate) -> Vec<u8> {
    let record = update.record.as_ref();
    let line = CallLine {
        state: match update.stage {
            CallProgress::Waiting { .. } => CallStage::Waiting,
            CallProgress::Running => CallStage::Running,
            CallProgress::Answered(_) => CallStage::Answered,
        },
        call_id: record.map(|record| record.id.clone()),
        in_background: record.is_some_and(|record| record.in_background),
        reply: call_reply::build(services, id, update).0,
    };
    let mut bytes = serde_json::to_vec(&line).expect("a reply always serializes");
    // An output keeps its source's whitespace. In JSON, a raw newline can only be whitespace.
    bytes.retain(|byte| *byte != b'\n');
    bytes.push(b'\n');
    bytes
}

pub async fn cancel(PatAuth(who): PatAuth, PathParam(id): PathParam) -> JsonResult<CancelReply> {
    let call = who.cancel(&id).await;
    let state = match audit_if_refused(who.services, &who.agent, PATH, call).await?.state {
        CallState::Waiting => CancelOutcome::Waiting,
        CallState::Withdrawn => CancelOutcome::Withdrawn,
        CallState::Running => CancelOutcome::Stopping,
        _ => CancelOutcome::Settled,
    };
    Ok(Json(CancelReply { call_id: id, state }))
}

#[derive(Deserialize)]
pub struct EntriesQuery {
    /// Leaves out the other sources, whose health checks can take time.
    source: Option<String>,
}

pub async fn entries(
    PatAuth(who): PatAuth,
    QueryParams(EntriesQuery { source }): QueryParams<EntriesQuery>,
) -> JsonResult<EntryList> {
    Ok(Json(entries_of(&who, source.as_deref()).await?))
}

async fn entries_of(who: &AuthenticatedAgent, source: Option<&str>) -> Result<EntryList, Refusal> {
    let OfferedCapabilities { mut capabilities, sites, .. } =
        who.services.authority.run(op::ListOffered { caller: who.caller }).await?;
    capabilities.retain(|(it, _)| source.is_none_or(|source| it.source.id() == source));
    let entries = entries::entries(who.services, &capabilities).await;
    Ok(EntryList { revision: None, entries, sites })
}
