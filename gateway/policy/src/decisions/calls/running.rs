//! Starting, stopping and finishing calls.

use plexus_protocol::{
    call::CallConstraints,
    failure::{Failure, Reason},
    limits::{ANSWER_LIFE, RUNS_PER_AGENT},
};
use plexus_wire::{Hold, Notice, RunState};
use serde_json::{json, value::RawValue};

use super::{delivery, update};
use crate::{
    Agent, AuditDetail, CallDetail, CallEnd, CallRecord, CallState, CapabilityRef, Change,
    Constraint, Digest, GrantSubject, Ledger, Outcome, Random, RunInfo, Transaction, bounds,
    decisions::{
        checks::{self, CallMetadata, Invocation},
        identity::{self, Caller},
    },
    prelude::*,
};

pub const STOPPED_BY_PAUSE: &str = "The owner paused Plexus.";

/// Permission to run one call. By now any approval is spent, and any intent is on disk.
pub struct Ticket {
    pub agent: String,
    /// See [`Agent::key`].
    pub agent_key: String,
    pub capability: CapabilityRef,
    pub bounds: CallConstraints,
    pub fingerprint: Option<String>,
    pub intent_id: Option<String>,
    /// The id of the approved request that allowed the call, if any.
    pub request: Option<String>,
    /// The id of the standing grant that allowed the call, if any.
    pub grant: Option<String>,
    /// The id of the call's record, if it has one.
    pub record: Option<String>,
    /// That of the card on which the call was approved.
    summary: Option<String>,
    /// See [`CallRecord::target`].
    target: Option<Digest>,
}

/// An approved call that may start now.
pub struct ReadyCall {
    pub id: String,
    pub capability: String,
    pub input: Arc<RawValue>,
}

impl Ticket {
    pub(crate) fn new<'a>(
        tx: &Transaction,
        agent: &str,
        capability: CapabilityRef,
        constraints: impl Iterator<Item = &'a Constraint>,
    ) -> Self {
        Self {
            agent: agent.to_owned(),
            agent_key: tx.ledger.agents.get(agent).map(Agent::key).unwrap_or_default(),
            bounds: bounds(tx, agent, &capability, constraints),
            capability,
            fingerprint: None,
            intent_id: None,
            request: None,
            grant: None,
            record: None,
            summary: None,
            target: None,
        }
    }

    pub fn audit_detail<'a>(&'a self, call: &'a Invocation) -> CallDetail<'a> {
        CallDetail {
            pending_id: self.request.as_deref(),
            grant_id: self.grant.as_deref(),
            sites: self.bounds.sites.as_deref(),
            run_id: self.record.as_deref(),
            summary: self.summary.as_deref(),
            purpose: call.metadata.purpose.as_deref(),
            ..CallDetail::default()
        }
    }
}

pub fn check_room(ledger: &Ledger, agent: &str) -> Result<(), Refusal> {
    let runs =
        ledger.calls.of_agent(agent).filter(|c| c.in_background && c.state == CallState::Running);
    if runs.count() < RUNS_PER_AGENT {
        return Ok(());
    }
    let message = format!(
        "You have reached the limit of {RUNS_PER_AGENT} background runs. Wait for one to end, or cancel it."
    );
    Err(Refusal::new(Code::RateLimited, message))
}

/// The calls that one decision approved for an agent run one after another, in their order.
pub fn ready(tx: &Transaction) -> Vec<ReadyCall> {
    let mut first = BTreeMap::new();
    for call in tx.ledger.calls.unsettled().filter(|call| call.is_under_way()) {
        let Some((batch, position)) = call.decision.as_ref().and_then(|d| d.batch.as_ref()) else {
            continue;
        };
        let earliest = first.entry((&call.agent, batch)).or_insert((position, call));
        if position < earliest.0 {
            *earliest = (position, call);
        }
    }
    let ready = |(_, call): (_, &CallRecord)| {
        let card = call.card.as_ref().filter(|_| call.state == CallState::Approved)?;
        let (id, capability) = (call.id.clone(), call.capability().to_owned());
        Some(ReadyCall { id, capability, input: card.input.clone() })
    };
    first.into_values().filter_map(ready).collect()
}

/// Starts an approved call, or ends it if it cannot run. `source` is an error if the source's
/// validator refuses the input, or its worker is not ready.
pub fn start_approved(
    tx: &mut Transaction,
    id: &str,
    source: Result<(), Refusal>,
) -> Option<(Box<Ticket>, Arc<Invocation>)> {
    let ledger = tx.ledger;
    let record = ledger.calls.get(id).filter(|call| call.state == CallState::Approved)?;
    let call = Invocation {
        id: record.capability().to_owned(),
        input: record.card.as_ref()?.parsed_input(),
        metadata: CallMetadata { purpose: record.purpose.clone(), ..CallMetadata::default() },
        ..Invocation::default()
    };
    let limit = ledger.owner_constraint(&record.agent, &call.id);
    let constraints = || record.constraints().into_iter().chain([limit]).flatten();
    let checked = checks::offered(ledger, &record.agent, None, &call.id).and_then(|capability| {
        checks::within_owner_constraint(ledger, &record.agent, &capability, &call.input)?;
        checks::enforceable(&capability, constraints())?;
        source.map(|()| capability)
    });
    let capability = match checked {
        Ok(capability) => capability,
        Err(refusal) => {
            let message = format!("The approved call did not run. {refusal}");
            fail_unstarted(tx, record, Failure::new(Reason::Unavailable, message));
            return None;
        }
    };
    let mut ticket = Ticket {
        fingerprint: record.fingerprint.clone(),
        request: record.request.clone(),
        grant: record.grant().map(String::from),
        record: Some(record.id.clone()),
        summary: record.preview().map(|preview| preview.summary.clone()),
        ..Ticket::new(tx, &record.agent, capability, constraints())
    };
    record_intent(tx, &mut ticket, &call);
    put_running(tx, record.clone(), &ticket);
    Some((ticket.into(), call.into()))
}

/// Audits that the call is about to run. Stored successes for the same target no longer count.
pub fn record_intent(tx: &mut Transaction, ticket: &mut Ticket, call: &Invocation) {
    let capability = &ticket.capability;
    let event = tx.event(AuditDetail::Intent(ticket.audit_detail(call)));
    let event = event.agent(&ticket.agent).capability(&call.id).input(capability, &call.input);
    ticket.intent_id = Some(tx.record(event));
    let Some(name) = capability.target_input.and_then(|field| call.input.get(field)) else {
        return;
    };
    ticket.target = Some(Digest::of_json(&json!([capability.source.id(), name])));
    for earlier in tx.ledger.calls.all().filter(|c| c.target == ticket.target) {
        if !earlier.delivered && !earlier.is_superseded {
            update::put(tx, CallRecord { is_superseded: true, ..earlier.clone() });
        }
    }
}

/// The record of a granted call that no caller waits for in the foreground.
pub fn granted_record(
    ticket: &Ticket,
    call: &Invocation,
    now: Time,
    random: &dyn Random,
) -> CallRecord {
    let subject = GrantSubject::of(&ticket.capability);
    CallRecord {
        input_digest: Some(Digest::of_json(&call.input)),
        in_background: call.in_background,
        delivered: call.takes_run_id,
        state: CallState::Running,
        ..CallRecord::new(random.id("run"), &ticket.agent, subject, call.metadata.order, now)
    }
}

/// Stores a record for a granted call whose caller has disconnected. Doing so twice is harmless.
pub fn detach(
    tx: &mut Transaction,
    caller: Caller,
    record: CallRecord,
    ticket: &Ticket,
) -> Result<(), Refusal> {
    if tx.ledger.calls.get(&record.id).is_none() {
        // Whoever has the agent's name after a revocation must not get this answer.
        identity::identify(tx, caller)?;
        put_running(tx, record, ticket);
    }
    Ok(())
}

/// Stores a record as running on this ticket, and returns it.
pub fn put_running(tx: &mut Transaction, record: CallRecord, ticket: &Ticket) -> CallRecord {
    let is_new = tx.ledger.calls.get(&record.id).is_none();
    if is_new {
        delivery::make_room(tx, &record.agent, 1);
    }
    let started_at = if is_new { record.created_at } else { tx.now };
    let intent_id = ticket.intent_id.clone().unwrap_or_default();
    let record = CallRecord {
        state: CallState::Running,
        changed_at: tx.now,
        expires_at: Time::NEVER,
        card: None,
        target: ticket.target,
        run: Some(RunInfo { started_at, intent_id, stopped_by: None }),
        ..record
    };
    update::put(tx, record.clone());
    record
}

/// Ends a call that is under way: one that has begun is told to stop.
pub fn stop(tx: &mut Transaction, call: &CallRecord, cause: &str) {
    match (&call.state, &call.run) {
        (CallState::Approved, _) => {
            let message = format!("{cause} The call had not begun, and nothing was changed.");
            fail_unstarted(tx, call, Failure::new(Reason::Cancelled, message));
        }
        (CallState::Running, Some(run)) if run.stopped_by.is_none() => {
            let event = tx.event(AuditDetail::Cancelled { run_id: &call.id, reason: cause });
            tx.record(event.agent(&call.agent).capability(call.capability()));
            let run = Some(RunInfo { stopped_by: Some(cause.to_owned()), ..run.clone() });
            update::put(tx, CallRecord { run, ..call.clone() });
        }
        _ => {}
    }
}

/// Why a running call must stop, if it must.
pub fn stop_cause(tx: &Transaction, id: &str) -> Option<String> {
    match tx.ledger.calls.get(id) {
        Some(call) => call.run.as_ref()?.stopped_by.clone(),
        None => Some("The owner revoked this agent.".to_owned()),
    }
}

/// Ends a call that never reached its source. Returns the record as it now is.
pub fn fail_unstarted(tx: &mut Transaction, call: &CallRecord, failure: Failure) -> CallRecord {
    let refusal = Refusal::from(failure.clone());
    let (pending_id, purpose) = (call.request.as_deref(), call.purpose.as_deref());
    let detail =
        CallDetail { pending_id, purpose, ..CallDetail::default() }.refused(&refusal, None);
    let event =
        tx.event(AuditDetail::Call(detail)).agent(&call.agent).capability(call.capability());
    let audit_id = tx.record(event.asked_for(call, &tx.ledger.catalog).outcome(Outcome::Error));
    end(
        tx,
        call,
        CallEnd { audit_id: Some(audit_id), failure: Some(failure), ..CallEnd::default() },
    )
}

/// Stores how a call ended, unless its agent was revoked meanwhile.
pub fn finish(tx: &mut Transaction, id: &str, how: CallEnd, output: Option<String>) {
    let Some(call) = tx.ledger.calls.get(id).filter(|call| call.state == CallState::Running) else {
        return;
    };
    if output.is_some() {
        delivery::make_room_for_output(tx, &call.agent, how.output_bytes);
        tx.change(Change::Output { call: call.id.clone(), output });
    }
    end(tx, call, how);
}

fn end(tx: &mut Transaction, call: &CallRecord, end: CallEnd) -> CallRecord {
    let reason = end.failure.as_ref().map(|failure| failure.reason);
    if call.in_background {
        let status = if reason.is_none() { RunState::Succeeded } else { RunState::Failed };
        let (run_id, id) = (call.id.clone(), call.capability().to_owned());
        tx.notify_agent(&call.agent, Notice::InvokeResolved { run_id, id, status });
    }
    let mut ended = update::settled(tx, call, CallState::Ended(end));
    ended.hold = (reason == Some(Reason::ChangedSinceApproval)).then_some(Hold::Changed);
    if !ended.delivered {
        ended.expires_at = tx.now + ANSWER_LIFE;
    }
    update::put(tx, ended.clone());
    ended
}

/// Ends the calls that were running when the gateway last stopped. None is ever started again.
pub fn close_interrupted(tx: &mut Transaction) {
    for call in tx.ledger.calls.all().filter(|call| call.state == CallState::Running) {
        let audit_id = call.run.as_ref().map(|run| run.intent_id.clone());
        end(tx, call, CallEnd { audit_id, failure: Some(interrupted()), ..CallEnd::default() });
    }
}

pub fn interrupted() -> Failure {
    Failure::new(
        Reason::OutcomeUnknown,
        "The gateway stopped during this run, so it may or may not have taken effect. It was not repeated: check before you send it again.",
    )
}
