//! Looking at a record by its id: a run's status, a request's, and the answer that it holds.

use std::{pin::pin, time::Duration};

use plexus_policy::{CallRecord, Digest, operations as op, stored_answer};
use plexus_protocol::limits::CANCEL_GRACE;
use plexus_wire::{Refusal, RequestState, RequestStatusReply};
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::{AuthenticatedAgent, CallAnswer, watchers::CallWatcher};
use crate::{
    services::{Services, internal_fault},
    store,
};

/// Long enough for a worker that ignores a cancellation to be killed, and for the end to be saved.
const CANCEL_WAIT: Duration = CANCEL_GRACE.saturating_mul(3);

pub struct RunStatus {
    pub call: Box<CallRecord>,
    /// It is there once the call is settled.
    pub answer: Option<CallAnswer>,
}

/// Long-polls: calls `look` after each change until it returns false, `wait` is over or the gateway
/// stops. `id` is that of a call or, with `is_request`, of a request.
async fn long_poll<T, F: Future<Output = Result<(T, bool), Refusal>>>(
    services: &'static Services,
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
                none.insert(CallWatcher::enter(services, agent, id, is_request.then(|| id.into()))?)
            }
        };
        tokio::select! {
            () = watcher.changed() => {}
            _ = &mut given_up => return Ok(seen),
        }
    }
}

/// Waits for up to `wait` while the owner has not decided.
pub async fn of_request(
    services: &'static Services,
    (agent, session): (&str, Digest),
    id: &str,
    wait: Duration,
) -> Result<RequestStatusReply, Refusal> {
    let look = || async {
        let status =
            services.authority.run(op::CheckRequest { session, id: id.to_owned() }).await?;
        let is_pending = status.state == RequestState::Pending;
        Ok((status, is_pending))
    };
    let status = long_poll(services, (agent, id, true), wait, look).await?;
    if status.state == RequestState::Denied {
        // If this fails, the agent is told of the denial once more.
        let _ = services.authority.run(op::MarkDenialDelivered { request: id.to_owned() }).await;
    }
    Ok(status)
}

/// What an agent can do to a call of its own.
impl AuthenticatedAgent {
    pub async fn find(&self, id: &str) -> Result<Box<CallRecord>, Refusal> {
        self.services.authority.run(op::FindCall { caller: self.caller, id: id.into() }).await
    }

    async fn find_run(&self, id: &str) -> Result<Box<CallRecord>, Refusal> {
        self.services.authority.run(op::FindRun { caller: self.caller, id: id.into() }).await
    }

    /// Waits for up to `wait` while the call is under way.
    pub async fn run_status(&self, id: &str, wait: Duration) -> Result<RunStatus, Refusal> {
        let look = || async {
            let call = self.find_run(id).await?;
            let is_under_way = call.is_under_way();
            Ok((call, is_under_way))
        };
        let call = long_poll(self.services, (&self.agent, id, false), wait, look).await?;
        if !call.is_settled() {
            return Ok(RunStatus { call, answer: None });
        }
        let answer = answer(self.services, &call).await?;
        deliver(self.services, &call).await;
        Ok(RunStatus { call, answer: Some(answer) })
    }

    /// For a caller that has disconnected: withdraws its waiting call, unless another waits for it.
    pub async fn withdraw(&self, id: &str) -> Result<(), Refusal> {
        let Self { services, caller, via, .. } = *self;
        services.authority.run(op::AbandonCall { caller, id: id.into(), via }).await
    }

    /// Withdraws or stops a call. Returns the record as it then is.
    pub async fn cancel(&self, id: &str) -> Result<Box<CallRecord>, Refusal> {
        let Self { services, caller, via, .. } = *self;
        services.authority.run(op::CancelCall { caller, id: id.into(), via }).await?;
        self.find(id).await
    }

    /// Tells the run to stop, and waits for its end. A run that has ended keeps its result.
    pub async fn cancel_run(&self, id: &str) -> Result<RunStatus, Refusal> {
        self.find_run(id).await?;
        self.cancel(id).await?;
        match self.run_status(id, CANCEL_WAIT).await {
            // The cancellation stands even if there is no long poll left to wait with.
            Err(_) => self.run_status(id, Duration::ZERO).await,
            ended => ended,
        }
    }
}

/// Notes that a caller is about to get the answer.
pub(super) async fn deliver(services: &Services, call: &CallRecord) {
    if call.has_undelivered_answer() {
        // If this fails, the next identical call gets this answer once more.
        let _ = services.authority.run(op::MarkDelivered { id: call.id.clone() }).await;
    }
}

pub(super) async fn answer(services: &Services, call: &CallRecord) -> Result<CallAnswer, Refusal> {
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

pub(super) fn answer_with(call: &CallRecord, output: Option<Box<RawValue>>) -> CallAnswer {
    let audit_id = call.end().and_then(|end| end.audit_id.clone());
    CallAnswer { result: stored_answer(call, output), audit_id, seen_later: None }
}
