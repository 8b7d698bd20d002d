//! Sending an admitted call to its source, and recording how it ended.

use std::{sync::Arc, time::Duration};

use plexus_policy::{
    AuditDetail, CallDetail, CallEnd, CapabilityRef, Event, Invocation, Outcome, OutputFlag,
    Privacy, STOPPED_BY_PAUSE, Ticket, clip, interrupted, operations as op,
};
use plexus_protocol::{
    capability::Capability,
    failure::{Failure, Reason},
    seen::Seen,
};
use plexus_wire::Refusal;
use tokio::time::{Instant, sleep, timeout};

use super::{
    CallAnswer,
    request::{CallRequest, Purpose},
};
use crate::{
    audit::{self, Commit},
    history,
    input_budget::InputReservation,
    mcp::parts::split_seen,
    services::{Services, internal_fault},
    supervision::handle::{JobReply, QueuePermit},
};

/// Between tries while the authority restarts or the disk is full.
pub(super) const RETRY_DELAY: Duration = Duration::from_secs(2);
/// A failure stays in memory for as long as its record is kept.
const MESSAGE_CHARS: usize = 8000;

/// Succeeds once the source has a worker that can take a call.
pub(super) async fn ensure_ready(
    services: &Services,
    capability: &CapabilityRef,
) -> Result<(), Refusal> {
    let handle = services.sources.get(capability.source.id())?;
    handle.ensure_available(&capability.source).await?;
    handle.ensure_running(capability.deadline).await
}

/// Runs a call whose record says that it is running, and stores its end there.
pub(super) async fn on_record(
    services: &'static Services,
    (call, _reservation): (Arc<Invocation>, InputReservation),
    ticket: Ticket,
    permit: QueuePermit,
) {
    let Some(id) = &ticket.record else { return };
    let answer = dispatch(services, &call, &ticket, permit, until_stopped(services, id)).await;
    save_end(services, id, answer).await;
}

/// If `stop` resolves, with the cause, the call is cancelled.
pub(super) async fn dispatch(
    services: &'static Services,
    call: &Invocation,
    ticket: &Ticket,
    permit: QueuePermit,
    stop: impl Future<Output = String>,
) -> CallAnswer {
    let Ticket { agent, agent_key, capability, .. } = ticket;
    let has_effect = capability.verb.has_effect();
    let pin = capability.pinned().map(|tool| &tool.fingerprint);
    let request = CallRequest {
        services,
        permit: &permit,
        agent,
        agent_key,
        capability,
        bounds: &ticket.bounds,
        fingerprint: pin.or(ticket.fingerprint.as_ref()),
        intent_id: ticket.intent_id.as_ref(),
        result_bytes: call.result_bytes,
    };
    let (began, mut detail, mut stopped_by) = (Instant::now(), ticket.audit_detail(call), None);
    let stop = async { stopped_by = Some(stop.await) };
    let reply = request.send(Purpose::Run, || (&call.input).into(), stop).await;
    let reply = reply.and_then(|(reply, _)| reply);
    drop(permit);
    detail.ms = Some(began.elapsed().as_millis());
    let (mut new_receipt, mut seen, mut seen_later) = (None, Seen::default(), None);
    let result = match reply {
        Ok(JobReply::Output { value, audit, receipt, seen: returned }) => {
            // An action on a web page may return that page.
            if !has_effect || capability.checks_origins {
                seen = returned;
            }
            if !has_effect {
                // An answer that goes by way of a record cannot carry items for later.
                let limit = call.result_bytes.filter(|_| ticket.record.is_none());
                seen_later =
                    limit.and_then(|limit| split_seen(&mut seen, capability, &value, limit));
            }
            detail.source = audit;
            if has_effect || pin.is_some() {
                detail.flag = OutputFlag::of(&value);
            }
            new_receipt = match receipt {
                Some(receipt) if seen_later.is_some() => Some(receipt.with_nothing_seen().into()),
                receipt => receipt,
            };
            Ok(value)
        }
        Err(mut failure) => {
            new_receipt = failure.receipt.take();
            if failure.reason == Reason::NotFound {
                let (catalog, roster) = (services.catalog(), services.roster.borrow().clone());
                let privacy = Privacy::of((&catalog, &roster), Some(agent), &capability.source);
                detail.cause =
                    privacy.and_then(|it| it.explain_not_found(call.input["path"].as_str()));
            }
            detail.source = failure.audit.as_ref().and_then(|facts| facts.parse().ok());
            Err(Refusal::from(failure))
        }
        Ok(_) => Err(internal_fault()),
    };
    let result = result.map_err(|refusal| {
        let pause = || services.paused.borrow().then(|| STOPPED_BY_PAUSE.to_owned());
        match stopped_by.or_else(pause) {
            Some(cause) => Refusal { message: format!("{cause} {}", refusal.message), ..refusal },
            None => refusal,
        }
    });
    let outcome = match result.as_ref().map_err(|refusal| refusal.reason) {
        Ok(_) => Outcome::Ok,
        Err(Some(Reason::OutcomeUnknown)) => Outcome::Unknown,
        Err(Some(Reason::NeedsApproval)) => Outcome::Denied,
        Err(_) => Outcome::Error,
    };
    if outcome == Outcome::Unknown && !*services.stopping.borrow() {
        Box::pin(history::recover(services, Some(capability.source.id()))).await;
    }
    let row =
        call_event(agent, call, Some(capability), result.as_ref().err(), detail).outcome(outcome);
    let (audit_id, at) = (Some(row.id.clone()), row.at);
    let receipts = new_receipt
        .map(|new| (services.roster.borrow().stable_key_of(agent), new.for_each_spelling()));
    let stored = receipts
        .iter()
        .flat_map(|(key, all)| all.iter().filter_map(|new| services.readings.row(key, new, at)));
    let rows = stored.collect();
    let events = vec![Event { intent_id: ticket.intent_id.clone(), seen, ..row }];
    let recorded = services.audit.commit(Commit { rows, events, revokes: false }).await;
    if let Some((key, all)) = receipts.filter(|_| recorded.is_ok() || ticket.record.is_some()) {
        for new in all {
            services.readings.remember(&key, new, at);
        }
    }
    match recorded {
        Ok(()) => CallAnswer { result, audit_id, seen_later },
        // The audit keeps the row to write first, so it reaches the disk before the record's end.
        Err(_) if ticket.record.is_some() => CallAnswer { result, audit_id, seen_later },
        Err(_) if has_effect => {
            let message = "The call was sent to its source, but the gateway cannot record how it ended. Check before you send it again.";
            CallAnswer::refused(Failure::new(Reason::OutcomeUnknown, message).into(), None)
        }
        // A read that cannot be audited is not returned.
        Err(fault) => CallAnswer::refused(fault.into(), None),
    }
}

/// A call's row in the audit. For an unknown capability nobody knows which inputs are private, so
/// none is kept.
pub(super) fn call_event<'a>(
    agent: &str,
    call: &Invocation,
    capability: Option<&Capability>,
    refusal: Option<&'a Refusal>,
    mut detail: CallDetail<'a>,
) -> Event {
    if let Some(refusal) = refusal {
        detail = detail.refused(refusal, capability);
    }
    let event = audit::event(AuditDetail::Call(detail)).agent(agent).capability(&call.id);
    match capability {
        Some(capability) => event.input(capability, &call.input),
        None => event,
    }
}

/// Resolves, with the cause, once the call with this record must stop.
pub(super) async fn until_stopped(services: &Services, id: &str) -> String {
    let mut changes = services.watchers.listen();
    loop {
        match services.authority.run(op::StopCause { id: id.to_owned() }).await {
            Ok(Some(cause)) => return cause,
            Ok(None) => drop(changes.changed().await),
            Err(_) => sleep(RETRY_DELAY).await,
        }
    }
}

/// Nobody sees how a call ended before that is on disk, so this retries until the gateway stops.
pub(super) async fn save_end(services: &Services, id: &str, answer: CallAnswer) {
    let failure = |refusal: &Refusal| match refusal.reason.unwrap_or(Reason::Unavailable) {
        Reason::Cancelled | Reason::WorkerExited if *services.stopping.borrow() => interrupted(),
        reason => Failure::new(reason, clip(&refusal.message, MESSAGE_CHARS)),
    };
    let end = CallEnd::new(answer.audit_id, answer.result.as_deref().map_err(failure));
    loop {
        let output = answer.result.as_ref().ok().map(|output| output.get().to_owned());
        let finish = op::FinishCall { id: id.to_owned(), end: end.clone(), output };
        let is_saved = services.authority.run(finish).await.is_ok();
        if is_saved || timeout(RETRY_DELAY, services.stopped()).await.is_ok() {
            return;
        }
    }
}
