//! Running one request on a source: its deadline, its retries, and what a lost reply means.

use std::{
    future::pending,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use plexus_policy::Source;
use plexus_protocol::{
    codec,
    failure::{Failure, Reason},
    frame::{ToWorker, WorkerRequest},
    limits::CANCEL_GRACE,
};
use tokio::{
    sync::{OwnedSemaphorePermit, oneshot},
    time::timeout,
};

use super::{
    health::with_source_id,
    job::{ExpectedReply, JobError, JobReply, WorkerJob},
    source_actor::SourceMessage,
};
use crate::actor_slot::ActorSlot;

/// How often a job is passed to a new worker because the sandbox of the last was out of date.
const STALE_RETRIES: u32 = 3;

const MAY_BE_BLOCKED: &str =
    " On a Mac, it may have waited for a permission prompt or for a download from iCloud.";

static NEXT_JOB: AtomicU64 = AtomicU64::new(1);

/// Permission to have one request in a source's queue.
pub struct QueuePermit {
    pub(super) actor: ActorSlot<SourceMessage>,
    pub(super) _permit: OwnedSemaphorePermit,
}

impl QueuePermit {
    /// For a request that changes nothing, such as one for a preview.
    pub async fn ask(
        &self,
        source: &Source,
        request: WorkerRequest,
        deadline: Duration,
    ) -> Result<JobReply, Failure> {
        self.run(source, request, deadline, false, pending()).await
    }

    /// A request that `has_effect` is never retried, and its outcome is unknown if its reply is lost.
    /// `stop` cancels the job. Only the source knows how far it got, so its answer still counts.
    pub async fn run(
        &self,
        source: &Source,
        request: WorkerRequest,
        deadline: Duration,
        has_effect: bool,
        stop: impl Future<Output = ()>,
    ) -> Result<JobReply, Failure> {
        let (id, expected) =
            (NEXT_JOB.fetch_add(1, Ordering::Relaxed), ExpectedReply::of(&request));
        let too_large =
            |fault| Failure::new(Reason::TooLarge, format!("The call cannot be sent: {fault}."));
        let frame = Arc::new(codec::encode(&ToWorker::Request { id, request }).map_err(too_large)?);
        let sent = Arc::new(AtomicBool::new(false));
        let job = |done| WorkerJob {
            id,
            frame: frame.clone(),
            expected,
            settings_digest: source.settings_digest,
            sent: sent.clone(),
            done,
        };
        let result = timeout(deadline, self.send_with_retries(id, job, has_effect, stop)).await;
        let may_have_run = has_effect && sent.load(Ordering::Relaxed);
        let Ok(result) = result else {
            self.actor.tell(SourceMessage::Cancel(id));
            let cause = format!("The call reached its deadline of {} s", deadline.as_secs());
            let hint = if source.root().is_some() { MAY_BE_BLOCKED } else { "" };
            let timed_out = Failure::new(Reason::Timeout, format!("{cause}.{hint}"));
            return Err(if may_have_run { unknown_outcome(&cause) } else { timed_out });
        };
        result.map_err(|error| match error {
            JobError::Failed(Failure { reason: Reason::Internal, audit, .. }) if has_effect => {
                Failure { audit, ..unknown_outcome("The source met an internal fault") }
            }
            JobError::Failed(failure) => {
                Failure { message: with_source_id(&failure.message, source.id()), ..failure }
            }
            JobError::Unavailable(cause) => {
                Failure::new(Reason::Unavailable, with_source_id(&cause, source.id()))
            }
            JobError::Stale => {
                Failure::new(Reason::Unavailable, "The source's folder keeps being replaced.")
            }
            JobError::WorkerDied if may_have_run => unknown_outcome("The source's worker died"),
            JobError::WorkerDied => {
                Failure::new(Reason::WorkerExited, "The source's worker died. Try again.")
            }
            JobError::Cancelled if may_have_run => unknown_outcome("The call was stopped"),
            JobError::Cancelled => Failure::new(Reason::Cancelled, "Nothing was changed."),
        })
    }

    async fn send_with_retries(
        &self,
        id: u64,
        job: impl Fn(oneshot::Sender<Result<JobReply, JobError>>) -> WorkerJob,
        has_effect: bool,
        stop: impl Future<Output = ()>,
    ) -> Result<JobReply, JobError> {
        let mut stop = pin!(stop);
        let (mut stale_retries, mut may_retry) = (0, !has_effect);
        loop {
            let mut answer = pin!(self.actor.ask(|done| SourceMessage::Job(job(done))));
            let result = tokio::select! {
                // The job must reach the actor before its cancellation does.
                biased;
                result = &mut answer => result,
                () = &mut stop => {
                    self.actor.tell(SourceMessage::Cancel(id));
                    return match timeout(2 * CANCEL_GRACE, answer).await {
                        Ok(Some(answer @ (Ok(_) | Err(JobError::Failed(_))))) => answer,
                        _ => Err(JobError::Cancelled),
                    };
                }
            };
            match result.unwrap_or(Err(JobError::WorkerDied)) {
                Err(JobError::Stale) if stale_retries < STALE_RETRIES => stale_retries += 1,
                Err(JobError::WorkerDied) if may_retry => may_retry = false,
                result => return result,
            }
        }
    }
}

fn unknown_outcome(cause: &str) -> Failure {
    let advice = "so it may or may not have taken effect. It was not repeated: check before you send it again.";
    Failure::new(Reason::OutcomeUnknown, format!("{cause} before it was answered, {advice}"))
}
