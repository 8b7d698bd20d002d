//! One request to a temporary worker, for a source that is not in the catalog yet.

use std::sync::Arc;

use plexus_policy::Source;
use plexus_protocol::{
    codec,
    exclusion::Exclusions,
    frame::{ToWorker, WorkerRequest, WorkerResponse},
};
use tokio::sync::{mpsc, oneshot};

use super::{
    connection::{self, WorkerControl, WorkerEvent, WorkerExit},
    prerequisites::{PrerequisiteChecker, no_answer},
    process::SpawnConfig,
};

/// The worker has exited when this returns, and is killed if this is dropped. Only the owner may
/// see the error.
pub async fn ask(
    spawn: &SpawnConfig,
    (source, exclusions): (&Arc<Source>, Exclusions),
    request: WorkerRequest,
) -> Result<WorkerResponse, String> {
    let frame = codec::encode(&ToWorker::Request { id: 0, request }).map_err(|e| e.to_string())?;
    PrerequisiteChecker::new(spawn.protected.clone()).check(source).await?;
    let ((sender, frames), (keep_alive, kill)) = (mpsc::unbounded_channel(), oneshot::channel());
    let _ = sender.send(Arc::new(frame));
    let (mut sender, mut keep_alive, mut response) = (Some(sender), Some(keep_alive), None);
    let mut on_event = |event| {
        match event {
            WorkerEvent::Reply { answer, .. } => response = Some(Ok(answer)),
            WorkerEvent::SlowStart => {
                // Killed, since it would still serve the request if it were asked to exit.
                response = Some(Err(no_answer()));
                drop(keep_alive.take().map(|kill| kill.send(no_answer())));
            }
            WorkerEvent::Ready { .. } | WorkerEvent::Heartbeat(_) => return,
        }
        // Closing the channel asks the worker to exit.
        drop(sender.take());
    };
    let exit =
        connection::run(spawn, (source, exclusions), WorkerControl { frames, kill }, &mut on_event)
            .await;
    response.ok_or_else(|| match exit {
        WorkerExit::NotStarted(cause) | WorkerExit::Refused(cause) => cause,
        WorkerExit::Crashed(cause) => format!("Its worker failed: {cause}."),
        WorkerExit::Stopped => "Its worker was stopped.".into(),
    })?
}
