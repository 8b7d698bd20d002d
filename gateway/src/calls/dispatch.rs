//! Sending an admitted call to its source, and recording how it ended.

use std::{sync::Arc, time::Duration};

use plexus_protocol::{
    call::{Bounds, Call},
    codec::Json,
    failure::{Failure, Reason},
    frame::Request,
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tokio::time::{Instant, sleep, timeout};

use super::{Answer, readings};
use crate::{
    audit::{
        Commit, Event, NotRecorded, audited_input,
        event::{CALL, Outcome},
    },
    authority::{
        Ledger,
        admit::Invocation,
        calls::{
            End, Remark,
            running::{self, Ticket},
        },
    },
    catalog::Offer,
    clock::Time,
    input_budget::Share,
    json::clip,
    refusal::{Code, Refusal},
    services::{Services, internal_fault},
    supervision::handle::{Order, Place, Reply},
};

/// Between tries while the authority restarts or the disk is full.
pub(super) const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// A failure stays in memory for as long as its record is kept.
const MESSAGE_CHARS: usize = 8000;

/// Succeeds once the source has a worker that can take a call.
pub(super) async fn wake(services: &Services, offer: &Offer) -> Result<(), Refusal> {
    let handle = services.sources.get(offer.source.id())?;
    handle.ensure_available(&offer.source).await?;
    handle.wake(offer.capability().deadline).await
}

/// Runs a call whose record says that it is running, and stores its end there.
pub(super) async fn on_record(
    services: Arc<Services>,
    (call, _share): (Arc<Invocation>, Share),
    ticket: Ticket,
    place: Place,
) {
    let Some(id) = &ticket.record else { return };
    let answer = dispatch(&services, &call, &ticket, place, until_stopped(&services, id)).await;
    save_end(&services, id, answer).await;
}

/// If `stop` resolves, with the cause, the call is cancelled.
pub(super) async fn dispatch(
    services: &Services,
    call: &Invocation,
    ticket: &Ticket,
    place: Place,
    stop: impl Future<Output = String>,
) -> Answer {
    let Ticket { agent, agent_key, offer, .. } = ticket;
    let capability = offer.capability();
    let has_effect = capability.verb.has_effect();
    let pin = offer.pinned().map(|tool| &tool.fingerprint);
    let sent = Call {
        fingerprint: pin.or(ticket.fingerprint.as_ref()).cloned(),
        ..worker_call(agent_key.clone(), offer, (&call.input).into(), ticket.bounds.clone())
    };
    let (began, mut detail, mut stopped_by) = (Instant::now(), ticket.basis.clone(), None);
    let reply = match readings::attach(services, &place, (agent, offer), sent).await {
        Ok(sent) => {
            let (request, deadline) = (Request::Call(sent), capability.deadline);
            let stop = async { stopped_by = Some(stop.await) };
            place.run_until(&offer.source, Order { request, deadline, has_effect }, stop).await
        }
        Err(failure) => Reply::Failed(failure),
    };
    drop(place);
    detail["ms"] = json!(began.elapsed().as_millis());
    let mut seen = None;
    let result = match reply {
        Reply::Output { value, audit, reading } => {
            detail["source"] = json!(audit);
            seen =
                reading.filter(|_| call.output_limit.is_none_or(|most| value.get().len() <= most));
            Ok(value)
        }
        Reply::Failed(mut failure) => {
            seen = failure.reading.take();
            detail["source"] =
                json!(failure.audit.as_ref().and_then(|facts| facts.parse::<Value>().ok()));
            Err(Refusal::from(failure))
        }
        _ => Err(internal_fault()),
    };
    let result = result.map_err(|refusal| {
        let pause = || services.paused.borrow().then(|| running::STOPPED_BY_PAUSE.to_owned());
        match stopped_by.or_else(pause) {
            Some(cause) => Refusal { message: format!("{cause} {}", refusal.message), ..refusal },
            None => refusal,
        }
    });
    let outcome = match result.as_ref().map_err(|refusal| refusal.reason) {
        Ok(_) => Outcome::Ok,
        Err(Some(Reason::OutcomeUnknown)) => Outcome::Unknown,
        Err(_) => Outcome::Error,
    };
    let row = event(agent, call, Some(offer), (outcome, result.as_ref().err()), detail);
    let (audit_id, at) = (Some(row.id.clone()), row.at);
    let seen = seen.map(|seen| (readings::reader(services, agent), seen));
    let rows = seen.iter().filter_map(|(by, seen)| services.readings.row(by, seen, at)).collect();
    let events = vec![Event { intent_id: ticket.intent_id.clone(), ..row }];
    let recorded = services.audit.commit(Commit { rows, events, revokes: false }).await;
    if let Some((by, seen)) = seen.filter(|_| recorded.is_ok() || ticket.record.is_some()) {
        services.readings.remember(&by, *seen, at);
    }
    match recorded {
        Ok(()) => Answer { result, audit_id },
        // The row is owed, so it reaches the disk before the record's end can.
        Err(NotRecorded) if ticket.record.is_some() => Answer { result, audit_id },
        Err(NotRecorded) if has_effect => {
            let message = "The call was sent to its source, but the gateway cannot record how it ended. Check before you send it again.";
            Answer::refused(Failure::new(Reason::OutcomeUnknown, message).into(), None)
        }
        // What the audit does not hold, the agent does not get.
        Err(fault) => Answer::refused(fault.into(), None),
    }
}

pub(super) fn worker_call(agent_key: String, offer: &Offer, input: Json, bounds: Bounds) -> Call {
    let capability = offer.capability().name.clone();
    Call { capability, agent: agent_key, input, bounds, fingerprint: None, last_reading: None }
}

/// Empty for an agent that has just been revoked.
pub(super) fn agent_key(services: &Services, agent: &str) -> String {
    services.roster.borrow().key_of(agent).unwrap_or_default().to_owned()
}

/// A call's row in the audit. Without an offer nobody knows which inputs are private, so none is
/// kept.
pub(super) fn event(
    agent: &str,
    call: &Invocation,
    offer: Option<&Offer>,
    (outcome, refusal): (Outcome, Option<&Refusal>),
    mut detail: Value,
) -> Event {
    let capability = offer.map(Offer::capability);
    detail["purpose"] = json!(call.remarks.purpose);
    if let Some(refusal) = refusal {
        detail["code"] = json!(refusal.code.on_wire().0);
        detail["reason"] = json!(refusal.reason_on_wire());
        let may_quote_private_input = refusal.code == Code::Invalid
            && capability.is_some_and(|c| !c.private_inputs.is_empty());
        detail["message"] = json!((!may_quote_private_input).then_some(&refusal.message));
    }
    let event = Event::new(CALL, Time::now()).agent(agent).capability(&call.id);
    Event {
        verbs: capability.map(|capability| [capability.verb]),
        input: capability.map(|capability| audited_input(capability, &call.input)),
        ..event.outcome(outcome).detail(detail)
    }
}

/// Resolves, with the cause, once the call with this record must stop.
pub(super) async fn until_stopped(services: &Services, id: &str) -> String {
    let mut changes = services.watchers.listen();
    loop {
        let id = id.to_owned();
        let cause = move |ledger: &Ledger, _| match ledger.calls.get(&id) {
            Some(call) => call.run.as_ref()?.stopped_by.clone(),
            None => Some("The owner revoked this agent.".to_owned()),
        };
        match services.authority.read(cause).await {
            Ok(Some(cause)) => return cause,
            Ok(None) => drop(changes.changed().await),
            Err(_) => sleep(RETRY_PAUSE).await,
        }
    }
}

/// Nobody sees an end before it is on disk, so this tries until it is, or the gateway stops.
pub(super) async fn save_end(services: &Services, id: &str, answer: Answer) {
    let (output, failure) = match answer.result {
        Ok(output) => (Some(output), None),
        Err(refusal) => {
            let failure = match refusal.reason.unwrap_or(Reason::Unavailable) {
                Reason::Cancelled | Reason::WorkerExited if *services.stopping.borrow() => {
                    running::interrupted()
                }
                reason => Failure::new(reason, clip(&refusal.message, MESSAGE_CHARS)),
            };
            (None, Some(failure))
        }
    };
    let end = End {
        audit_id: answer.audit_id,
        failure,
        remark: output.as_deref().and_then(remark_on),
        output_bytes: output.as_ref().map_or(0, |output| output.get().len()),
    };
    loop {
        let (id, end) = (id.to_owned(), end.clone());
        let output = output.as_ref().map(|output| output.get().to_owned());
        let saved = services.authority.decide(move |turn| {
            running::finish(turn, &id, end, output);
            Ok(())
        });
        if saved.await.is_ok() || timeout(RETRY_PAUSE, services.stopped()).await.is_ok() {
            return;
        }
    }
}

/// Reads the members by which an output says that a program failed, or was never started.
fn remark_on(output: &RawValue) -> Option<Remark> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Marks {
        ok: Option<bool>,
        is_error: Option<bool>,
        launched: Option<bool>,
    }
    match serde_json::from_str(output.get()).ok()? {
        Marks { ok: Some(false), .. } | Marks { is_error: Some(true), .. } => {
            Some(Remark::ProgramFailed)
        }
        Marks { launched, .. } => (launched == Some(false)).then_some(Remark::RecordedOnly),
    }
}
