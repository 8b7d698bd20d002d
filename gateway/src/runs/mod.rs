//! Background runs, for every front door.
//!
//! [`invoke`](crate::invoke::invoke) starts one, for a call that is `in_background`. The authority
//! keeps its record, a task of its own [`attend`]s it, and its agent uses [`status`] and [`cancel`].

pub mod attend;

use std::{pin::pin, sync::Arc, time::Duration};

use plexus_protocol::limits::{CANCEL_GRACE, STATUS_WAIT};
use serde_json::value::RawValue;
use tokio::{sync::broadcast::Receiver, time::timeout};

use crate::{
    authority::{Ledger, records::Run, runs},
    invoke::{Identified, Invoked},
    notice::Notice,
    refusal::Refusal,
    services::{Services, internal_fault},
    store,
};

/// Long enough for a worker that ignores a cancellation to be killed, and for the end to be saved.
const CANCEL_WAIT: Duration = CANCEL_GRACE.saturating_mul(3);

pub struct Status {
    pub run: Run,
    /// What the call would have answered. It is there once the run has ended.
    pub result: Option<Invoked>,
}

/// Holds for up to `wait` while the run is under way. A stop of the gateway cuts the wait short.
pub async fn status(
    services: &Services,
    who: &Identified,
    id: &str,
    wait: Duration,
) -> Result<Status, Refusal> {
    let mut notices = services.notices.listen();
    let mut given_up = pin!(timeout(wait.min(STATUS_WAIT), services.stopped()));
    let mut seat = None;
    loop {
        let (caller, wanted) = (who.caller, id.to_owned());
        let find = move |ledger: &Ledger, now| runs::own(ledger, now, caller, &wanted).cloned();
        let run = services.authority.read(find).await??;
        if run.end.is_some() || wait.is_zero() {
            return with_result(services, run).await;
        }
        if seat.is_none() {
            seat = Some(services.limits.seat_for_long_poll(&who.agent)?);
        }
        tokio::select! {
            () = changed(&mut notices, id) => {}
            _ = &mut given_up => return Ok(Status { run, result: None }),
        }
    }
}

/// Tells the run to stop, and waits for its end. A run that has ended keeps its result.
pub async fn cancel(services: &Services, who: &Identified, id: &str) -> Result<Status, Refusal> {
    let (caller, wanted) = (who.caller, id.to_owned());
    services.authority.decide(move |turn| runs::cancel(turn, caller, &wanted)).await?;
    match status(services, who, id, CANCEL_WAIT).await {
        // The cancellation stands even if there is no room to wait.
        Err(_) => status(services, who, id, Duration::ZERO).await,
        ended => ended,
    }
}

async fn with_result(services: &Services, run: Run) -> Result<Status, Refusal> {
    let Some(end) = run.end.clone() else { return Ok(Status { run, result: None }) };
    let result = match end.failure {
        Some(failure) => Err(failure.into()),
        None => {
            let id = run.id.clone();
            let text = services.audit.read(move |db| store::read_run_output(db, &id)).await?;
            let text = text.ok_or_else(runs::unknown)?;
            Ok(RawValue::from_string(text).map_err(|_| internal_fault())?)
        }
    };
    Ok(Status { run, result: Some(Invoked { result, pending_id: None, audit_id: end.audit_id }) })
}

/// Resolves at news of this run, and after a missed notice, which may have been such news.
async fn changed(notices: &mut Receiver<Arc<Notice>>, id: &str) {
    while notices.recv().await.is_ok_and(|notice| notice.data["runId"] != id) {}
}
