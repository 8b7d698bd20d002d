//! Looking at a record by its id: a run's status, a request's, and the answer that it holds.

use std::{pin::pin, time::Duration};

use plexus_protocol::{
    failure::{Failure, Reason},
    limits::CANCEL_GRACE,
};
use serde_json::{Value, value::RawValue};
use tokio::time::timeout;

use super::{Answer, Identified, watchers::Watcher};
use crate::{
    authority::{
        Ledger, ask,
        calls::{CallRecord, State, Via, delivery, ending},
    },
    credential::Digest,
    refusal::{Code, Refusal},
    services::{Services, internal_fault},
    store,
};

/// Long enough for a worker that ignores a cancellation to be killed, and for the end to be saved.
const CANCEL_WAIT: Duration = CANCEL_GRACE.saturating_mul(3);

pub struct Status {
    pub call: Box<CallRecord>,
    /// It is there once the call is settled.
    pub answer: Option<Answer>,
}

pub async fn find(
    services: &Services,
    who: &Identified,
    id: &str,
) -> Result<Box<CallRecord>, Refusal> {
    let (caller, id) = (who.caller, id.to_owned());
    let find = move |ledger: &Ledger, now| delivery::own(ledger, now, caller, &id).cloned();
    services.authority.read(find).await?.map(Box::new)
}

/// As [`find`], for a background run whose result is still kept.
async fn find_run(
    services: &Services,
    who: &Identified,
    id: &str,
) -> Result<Box<CallRecord>, Refusal> {
    let call = find(services, who, id).await?;
    let is_lost = call.end().is_some_and(|end| end.failure.is_none() && end.output_bytes == 0);
    if call.in_background && !is_lost { Ok(call) } else { Err(delivery::unknown()) }
}

/// Looks until `look` says that there is nothing more to wait for, `wait` is over or the gateway
/// stops. `id` is that of a call or, with `is_request`, of a request.
async fn poll<T, F: Future<Output = Result<(T, bool), Refusal>>>(
    services: &Services,
    (agent, id, is_request): (&str, &str, bool),
    wait: Duration,
    look: impl Fn() -> F,
) -> Result<T, Refusal> {
    let mut given_up = pin!(timeout(wait, services.stopped()));
    let mut watcher = None;
    loop {
        let (seen, is_open) = look().await?;
        if !is_open || wait.is_zero() {
            return Ok(seen);
        }
        let watcher = match &mut watcher {
            Some(watcher) => watcher,
            none => {
                none.insert(Watcher::enter(services, agent, id, is_request.then(|| id.into()))?)
            }
        };
        tokio::select! {
            () = watcher.changed() => {}
            _ = &mut given_up => return Ok(seen),
        }
    }
}

/// The wire's status of a request. Holds for up to `wait` while the owner has not decided.
pub async fn of_request(
    services: &Services,
    (agent, session): (&str, Digest),
    id: &str,
    wait: Duration,
) -> Result<Value, Refusal> {
    let look = || {
        let id = id.to_owned();
        services.authority.decide(move |turn| ask::status(turn, session, &id))
    };
    let status = poll(services, (agent, id, true), wait, look).await?;
    if status["state"] == "denied" {
        let id = id.to_owned();
        let heard = services.authority.decide(move |turn| {
            ask::hear_denial(turn, &id);
            Ok(())
        });
        // At worst the agent hears it again.
        let _ = heard.await;
    }
    Ok(status)
}

/// Holds for up to `wait` while the call is under way.
pub async fn of_run(
    services: &Services,
    who: &Identified,
    id: &str,
    wait: Duration,
) -> Result<Status, Refusal> {
    let look = || async {
        let call = find_run(services, who, id).await?;
        let is_under_way = call.is_under_way();
        Ok((call, is_under_way))
    };
    let call = poll(services, (&who.agent, id, false), wait, look).await?;
    if !call.is_settled() {
        return Ok(Status { call, answer: None });
    }
    let answer = answer(services, &call).await?;
    deliver(services, &call).await;
    Ok(Status { call, answer: Some(answer) })
}

/// For a caller who has left: takes its call back if that waits, and no other caller waits for it.
pub async fn withdraw(
    services: &Services,
    who: &Identified,
    id: &str,
    via: Via,
) -> Result<(), Refusal> {
    let (caller, id, watchers) = (who.caller, id.to_owned(), services.watchers.clone());
    let withdrawn = services.authority.decide(move |turn| {
        let call = delivery::own(turn.ledger, turn.now, caller, &id)?;
        if call.is_waiting() && watchers.count_for(call) == 0 {
            ending::cancel(turn, call, via);
        }
        Ok(())
    });
    withdrawn.await
}

/// For a caller who stays: withdraws a call that waits, unless another caller waits for it too, or
/// stops one that is under way. Returns the record as it then is.
pub async fn cancel(
    services: &Services,
    who: &Identified,
    id: &str,
    via: Via,
) -> Result<Box<CallRecord>, Refusal> {
    let (caller, wanted, watchers) = (who.caller, id.to_owned(), services.watchers.clone());
    let cancelled = services.authority.decide(move |turn| {
        let call = delivery::own(turn.ledger, turn.now, caller, &wanted)?;
        if !(call.is_waiting() && watchers.count_for(call) > 1) {
            ending::cancel(turn, call, via);
        }
        Ok(())
    });
    cancelled.await?;
    find(services, who, id).await
}

/// Tells the run to stop, and waits for its end. A run that has ended keeps its result.
pub async fn cancel_run(
    services: &Services,
    who: &Identified,
    id: &str,
) -> Result<Status, Refusal> {
    find_run(services, who, id).await?;
    cancel(services, who, id, Via::Http).await?;
    match of_run(services, who, id, CANCEL_WAIT).await {
        // The cancellation stands even if there is no room to wait.
        Err(_) => of_run(services, who, id, Duration::ZERO).await,
        ended => ended,
    }
}

/// Notes that a caller is about to get the answer.
pub(super) async fn deliver(services: &Services, call: &CallRecord) {
    if !delivery::is_due(call) {
        return;
    }
    let id = call.id.clone();
    let noted = services.authority.decide(move |turn| {
        turn.ledger.calls.get(&id).inspect(|call| delivery::deliver(turn, call));
        Ok(())
    });
    // At worst the next identical call gets this answer again.
    let _ = noted.await;
}

pub(super) async fn answer(services: &Services, call: &CallRecord) -> Result<Answer, Refusal> {
    Ok(answer_with(call, read_output(services, call).await?))
}

pub(super) async fn read_output(
    services: &Services,
    call: &CallRecord,
) -> Result<Option<Box<RawValue>>, Refusal> {
    if call.end().is_none_or(|end| end.output_bytes == 0) {
        return Ok(None);
    }
    let id = call.id.clone();
    let text = services.audit.read(move |db| store::read_output(db, &id)).await?;
    text.map(RawValue::from_string).transpose().map_err(|_| internal_fault())
}

/// What a settled call tells its agent.
pub(super) fn answer_with(call: &CallRecord, output: Option<Box<RawValue>>) -> Answer {
    let expired = |cause: &str| {
        Refusal::new(Code::Expired, format!("The request ended, and nothing ran. {cause}"))
    };
    let result = match &call.state {
        State::Ended(end) => match (&end.failure, output) {
            (Some(failure), _) => Err(failure.clone().into()),
            (None, Some(output)) => Ok(output),
            (None, None) => {
                let message = "The call ran and succeeded, but its answer is no longer kept. Do not repeat it.";
                Err(Failure::new(Reason::NotFound, message).into())
            }
        },
        State::Denied { reason } => Err(Refusal::denied(reason.as_deref())),
        State::Withdrawn => Err(expired("You withdrew it.")),
        State::Expired { reason } => Err(expired(reason)),
        _ => Err(delivery::unknown()),
    };
    Answer { result, audit_id: call.end().and_then(|end| end.audit_id.clone()) }
}
