//! What a run's own task does beside the call: it listens for a stop, and saves the end.

use std::time::Duration;

use plexus_protocol::failure::{Failure, Reason};
use tokio::time::{sleep, timeout};

use super::changed;
use crate::{
    authority::{
        Ledger,
        records::{Run, RunEnd},
        runs,
    },
    clock::Time,
    invoke::Invoked,
    json::clip,
    services::Services,
};

/// Between tries while the authority restarts or the disk is full.
const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// A failure stays in memory for as long as its run is kept.
const MESSAGE_CHARS: usize = 8000;

/// Resolves, with the cause, once the run must stop.
pub async fn until_stopped(services: &Services, run: &Run) -> String {
    let mut notices = services.notices.listen();
    loop {
        let (agent, id) = (run.agent.clone(), run.id.clone());
        let cause = move |ledger: &Ledger, _| match ledger.run(&agent, &id) {
            Some(run) => run.stopped_by.clone(),
            None => Some("The owner revoked this agent.".to_owned()),
        };
        match services.authority.read(cause).await {
            Ok(Some(cause)) => return cause,
            Ok(None) => changed(&mut notices, &run.id).await,
            Err(_) => sleep(RETRY_PAUSE).await,
        }
    }
}

/// Nobody sees an end before it is on disk, so this tries until it is, or the gateway stops.
pub async fn save_end(services: &Services, run: &Run, invoked: Invoked) {
    let (output, failure) = match invoked.result {
        Ok(output) => (Some(output), None),
        Err(refusal) => {
            let failure = match refusal.reason.unwrap_or(Reason::Unavailable) {
                Reason::Cancelled | Reason::WorkerExited if *services.stopping.borrow() => {
                    runs::interrupted()
                }
                reason => Failure::new(reason, clip(&refusal.message, MESSAGE_CHARS)),
            };
            (None, Some(failure))
        }
    };
    let output_bytes = output.as_ref().map_or(0, |output| output.get().len());
    let end = RunEnd { at: Time::now(), audit_id: invoked.audit_id, failure, output_bytes };
    loop {
        let (run, end) = (run.clone(), end.clone());
        let output = output.as_ref().map(|output| output.get().to_owned());
        let saved = services.authority.decide(move |turn| {
            runs::finish(turn, (&run.agent, &run.id), end, output);
            Ok(())
        });
        if saved.await.is_ok() || timeout(RETRY_PAUSE, services.stopped()).await.is_ok() {
            return;
        }
    }
}
