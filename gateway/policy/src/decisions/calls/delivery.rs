//! Giving an agent its answer once, and how much is kept afterwards.

use core::cmp::Reverse;

use plexus_protocol::{
    failure::{Failure, Reason},
    limits::{KEPT_CALLS_PER_AGENT, KEPT_OUTPUT_BYTES_PER_AGENT, SETTLED_LIFE},
};
use plexus_wire::Hold;
use serde_json::value::RawValue;

use super::update;
use crate::{
    CallEnd, CallRecord, CallState, Change, Digest, TokenScope, Transaction,
    decisions::identity::{self, Caller},
    prelude::*,
};

/// The caller's own call. A token reaches only the calls of the capabilities that it names.
pub fn own_call<'a>(
    tx: &Transaction<'a>,
    caller: Caller,
    id: &str,
) -> Result<&'a CallRecord, Refusal> {
    let (agent, token) = identity::identify(tx, caller)?;
    let is_own = |call: &&CallRecord| {
        let is_named = |scope: &TokenScope| scope.capability == call.capability();
        call.agent == agent && token.is_none_or(|token| token.scopes.iter().any(is_named))
    };
    tx.ledger.calls.get(id).filter(is_own).ok_or_else(unknown_run)
}

/// Like [`own_call`], for a background run whose result is still kept.
pub fn own_run<'a>(
    tx: &Transaction<'a>,
    caller: Caller,
    id: &str,
) -> Result<&'a CallRecord, Refusal> {
    let call = own_call(tx, caller, id)?;
    let is_lost = call.end().is_some_and(|end| end.failure.is_none() && end.output_bytes == 0);
    if call.in_background && !is_lost { Ok(call) } else { Err(unknown_run()) }
}

/// The id of the caller's identical call that has begun, and whose answer it has not had.
pub fn unanswered_run(
    tx: &Transaction,
    caller: Caller,
    capability: &str,
    input: Digest,
) -> Result<String, Refusal> {
    let mut identical =
        tx.ledger.calls.of_input(identity::identify(tx, caller)?.0, capability, Some(input));
    let run = identical.find(|c| !c.delivered && (c.is_under_way() || c.end().is_some()));
    let none = || Refusal::not_found("No run with this input is under way.");
    Ok(run.ok_or_else(none)?.id.clone())
}

/// The same words for a call that is unknown, forgotten or another agent's.
pub fn unknown_run() -> Refusal {
    Refusal::new(Code::NotYours, "You have no run with this `runId`, or it is no longer kept.")
}

/// What a settled call tells its agent. `output` is the one that is stored for it.
pub fn stored_answer(
    call: &CallRecord,
    output: Option<Box<RawValue>>,
) -> Result<Box<RawValue>, Refusal> {
    let expired = |cause: &str| {
        Refusal::new(Code::Expired, format!("The request ended, and nothing ran. {cause}"))
    };
    match &call.state {
        CallState::Ended(CallEnd { failure: Some(failure), .. }) => Err(failure.clone().into()),
        CallState::Ended(_) => output.ok_or_else(|| {
            let message =
                "The call ran and succeeded, but its answer is no longer kept. Do not repeat it.";
            Failure::new(Reason::NotFound, message).into()
        }),
        CallState::Denied { reason } => Err(Refusal::denied(reason.as_deref())),
        CallState::Withdrawn => Err(expired("You withdrew it.")),
        CallState::Expired { reason } => Err(expired(reason)),
        _ => Err(unknown_run()),
    }
}

/// Whether a stored success still holds, given its source's recheck of the target. A failure of the
/// source itself proves nothing, so the answer is then kept for a later try.
pub fn is_still_current(
    call: &CallRecord,
    recheck: Result<bool, Failure>,
) -> Result<bool, Refusal> {
    use Reason::{Cancelled, Timeout, Unavailable, Upstream, WorkerExited};
    recheck.or_else(|Failure { reason, message, .. }| match reason {
        Cancelled | Timeout | Unavailable | Upstream | WorkerExited => {
            Err(Refusal::unavailable(format!(
                "This call ran at {} and succeeded, but its target cannot be checked now. Sending it again gets its answer and runs nothing. {message}",
                call.started_at(),
            )))
        }
        _ => Ok(false),
    })
}

pub fn deliver_by_id(tx: &mut Transaction, id: &str) {
    tx.ledger.calls.get(id).inspect(|call| deliver(tx, call));
}

/// Notes that a caller has had the answer, if there was one to give.
pub fn deliver(tx: &mut Transaction, call: &CallRecord) {
    if call.has_undelivered_answer() {
        close(tx, call.clone());
    }
}

/// Closes a record without giving the agent its answer. A repeat could then do the work twice, so a
/// call that needed an approval needs another.
pub fn withhold(tx: &mut Transaction, call: &CallRecord) {
    close(tx, withheld(call));
}

fn withheld(call: &CallRecord) -> CallRecord {
    let reason = call.end().and_then(|end| Some(end.failure.as_ref()?.reason));
    let may_have_run = reason.is_none_or(|reason| reason == Reason::OutcomeUnknown);
    let ran = (may_have_run && call.request.is_some() && !call.delivered).then_some(Hold::Ran);
    CallRecord { hold: call.hold.or(ran), ..call.clone() }
}

/// Marks a record as delivered. Only a background run keeps its output.
pub fn close(tx: &mut Transaction, mut call: CallRecord) {
    if !call.in_background {
        drop_output(tx, &mut call);
    }
    call.delivered = true;
    if call.is_settled() {
        call.expires_at = call.changed_at + SETTLED_LIFE;
    }
    tx.change(Change::PutCall(Box::new(call)));
}

fn drop_output(tx: &mut Transaction, call: &mut CallRecord) {
    if let CallState::Ended(end) = &mut call.state
        && end.output_bytes > 0
    {
        end.output_bytes = 0;
        tx.change(Change::Output { call: call.id.clone(), output: None });
    }
}

/// Deletes settled calls so that `count` more records fit. Those that still guard against a repeat
/// go last, so that an agent cannot push a denial out.
pub fn make_room(tx: &mut Transaction, agent: &str, count: usize) {
    let mut kept: Vec<_> = tx.ledger.calls.of_agent(agent).filter(|c| c.is_settled()).collect();
    let excess = (kept.len() + count).saturating_sub(KEPT_CALLS_PER_AGENT).min(kept.len());
    if excess > 0 {
        kept.select_nth_unstable_by_key(excess - 1, |c| {
            (
                c.hold == Some(Hold::Denied),
                c.has_undelivered_answer(),
                c.hold,
                c.changed_at,
                c.order,
            )
        });
        kept[..excess].iter().for_each(|call| update::delete(tx, call));
    }
}

/// Drops the oldest outputs so that one more fits.
pub fn make_room_for_output(tx: &mut Transaction, agent: &str, mut bytes: usize) {
    let size = |call: &CallRecord| call.end().map_or(0, |end| end.output_bytes);
    let mut kept: Vec<_> = tx.ledger.calls.of_agent(agent).filter(|c| size(c) > 0).collect();
    kept.sort_by_key(|call| Reverse(call.changed_at));
    for call in kept {
        bytes += size(call);
        if bytes > KEPT_OUTPUT_BYTES_PER_AGENT {
            let mut call = withheld(call);
            drop_output(tx, &mut call);
            close(tx, call);
        }
    }
}
