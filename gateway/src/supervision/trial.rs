//! One request to a worker of a source that is not in the catalog yet.

use std::sync::{Arc, Mutex, PoisonError};

use plexus_protocol::{
    codec,
    frame::{Answer, Request, ToWorker},
};
use tokio::sync::{mpsc, oneshot};

use super::{
    health::StatusBoard,
    link::{self, End, Orders, Report},
    probe::Prober,
    process::Launch,
};
use crate::{catalog::Source, notice::Notices};

/// The worker has gone when this returns, and goes if this is dropped. The error is for the owner.
pub async fn ask(
    launch: &Launch,
    source: &Arc<Source>,
    request: Request,
) -> Result<Answer, String> {
    let frame = codec::encode(&ToWorker::Request { id: 0, request }).map_err(|e| e.to_string())?;
    let ((orders, frames), (_keep_alive, kill)) = (mpsc::unbounded_channel(), oneshot::channel());
    let _ = orders.send(Arc::new(frame));
    // The answer takes the place of the sender, whose end asks the worker to leave.
    let progress = Mutex::new(Err(orders));
    let report = |report| {
        if let Report::Reply { answer, .. } = report {
            *progress.lock().unwrap_or_else(PoisonError::into_inner) = Ok(answer);
        }
    };
    let unheard = StatusBoard::new(source.id(), Notices::new());
    let prober = Prober::new(launch.protected.clone(), unheard);
    let end = link::run(launch, (source, &prober), Orders { frames, kill }, &report).await;
    progress.into_inner().unwrap_or_else(PoisonError::into_inner).map_err(|_| match end {
        End::Unmet(cause) | End::Refused(cause) => cause,
        End::Crashed(cause) => format!("Its worker failed: {cause}."),
        End::Stopped => "Its worker was stopped.".into(),
    })
}
