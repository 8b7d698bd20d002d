//! The reply to a call, which `/invoke`, `/calls` and a run's status share.

use axum::http::{HeaderValue, StatusCode, header};
use plexus_policy::{CallRecord, CallState};
use plexus_protocol::limits::SETTLED_LIFE;
use plexus_wire::{CallReply, RunHandle, RunState, Time};
use serde_json::value::RawValue;

use crate::{
    calls::{CallAnswer, CallProgress, CallUpdate, approval_required},
    http::{prelude::*, respond},
};

/// How much of a capability's id a reply echoes.
pub const ID_CHARS: usize = 500;
pub const RUN_STATUS_PATH: &str = "/invoke/status";
/// About the size of a successful reply without its id and output.
const ENVELOPE_BYTES: usize = 80;

pub fn render(services: &Services, id: &str, update: CallUpdate) -> Response {
    let (reply, refused_with) = build(services, id, update);
    if let Some(code) = refused_with {
        return respond(code, reply);
    }
    let status = if reply.run.is_some() { StatusCode::ACCEPTED } else { StatusCode::OK };
    // `axum::Json` would grow its buffer step by step.
    let output = reply.output.as_ref().map_or(0, |output| output.get().len());
    let mut body = Vec::with_capacity(output + id.len() + ENVELOPE_BYTES);
    serde_json::to_writer(&mut body, &reply).expect("a reply always serializes");
    (status, [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], body)
        .into_response()
}

/// Also returns the code of a refusal.
pub fn build(
    services: &Services,
    id: &str,
    update: CallUpdate,
) -> (CallReply<Box<RawValue>>, Option<Code>) {
    let (ran_at, CallUpdate { stage, record, joined, .. }) = (update.stored_run(), update);
    let mut reply = CallReply {
        id: id.to_owned(),
        ok: true,
        output: None,
        error: None,
        audit_id: String::new(),
        run: None,
        joined,
        stored: ran_at.is_some(),
        ran_at,
    };
    let CallAnswer { result, audit_id, .. } = match stage {
        CallProgress::Answered(answer) => answer,
        CallProgress::Waiting { audit_id } => CallAnswer::refused(approval_required(), audit_id),
        CallProgress::Running => {
            let run = record.as_ref().and_then(|record| record.run.as_ref());
            reply.audit_id = run.map(|run| run.intent_id.clone()).unwrap_or_default();
            reply.run = record.map(|record| run_handle(services, &record));
            return (reply, None);
        }
    };
    reply.audit_id = audit_id.unwrap_or_default();
    let refusal = match result {
        Ok(output) => return (CallReply { output: Some(output), ..reply }, None),
        Err(refusal) => refusal,
    };
    let mut error = refusal.to_wire();
    error.capability_id = (!id.is_empty()).then(|| id.to_owned());
    match record.map(|record| (record.request, record.state)) {
        Some((Some(request), CallState::Waiting)) => {
            error.approval_url = Some(services.approval_url());
            error.grant_status_url = Some(status_url(services, &request));
            error.pending_id = Some(request);
        }
        Some((Some(request), CallState::Denied { reason })) => {
            (error.pending_id, error.reason) = (Some(request), Some(reason));
        }
        _ => {}
    }
    (CallReply { ok: false, error: Some(error), ..reply }, Some(refusal.code))
}

fn run_handle(services: &Services, call: &CallRecord) -> RunHandle {
    RunHandle {
        run_id: call.id.clone(),
        status: RunState::Running,
        status_url: format!("{}{RUN_STATUS_PATH}?runId={}", services.base_url(), call.id),
        started_at: call.started_at(),
        expires_at: run_expiry(call),
    }
}

/// For a run under way, the earliest that its result could expire.
pub fn run_expiry(call: &CallRecord) -> Time {
    call.changed_at + SETTLED_LIFE
}

pub fn status_url(services: &Services, pending_id: &str) -> String {
    format!("{}/grants/status?pendingId={pending_id}", services.base_url())
}
