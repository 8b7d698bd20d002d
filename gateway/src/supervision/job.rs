//! One request on its way to a worker, and the validated reply that comes back.

use std::sync::{Arc, atomic::AtomicBool};

use plexus_policy::SettingsDigest;
use plexus_protocol::{
    call::Finding,
    codec::Json,
    exclusion::ItemAnswer,
    failure::Failure,
    frame::{WorkerRequest, WorkerResponse},
    preview::PreviewOutcome,
    read_receipt::{FileId, ReadReceipt},
    sandbox::ProbeAttempt,
    seen::Seen,
};
use serde_json::{Value, value::RawValue};
use tokio::sync::oneshot;

use super::connection::EncodedFrame;

pub struct WorkerJob {
    pub id: u64,
    pub frame: EncodedFrame,
    pub expected: ExpectedReply,
    /// The settings that the call was authorized under. A worker with others must not get it.
    pub settings_digest: SettingsDigest,
    /// Set once a worker may have seen it. Shared, so that the caller can tell even if the actor dies.
    pub sent: Arc<AtomicBool>,
    pub done: oneshot::Sender<Result<JobReply, JobError>>,
}

#[derive(Clone, Copy)]
pub enum ExpectedReply {
    Output,
    Preview,
    Attempts,
    Findings,
    Listing,
    Recheck,
    Location,
    Items,
    History,
    /// Only a temporary worker is asked.
    Nothing,
}

/// An answer that fits its request and holds valid JSON.
pub enum JobReply {
    Output {
        value: Box<RawValue>,
        audit: Option<Value>,
        receipt: Option<Box<ReadReceipt>>,
        seen: Seen,
    },
    Preview(PreviewOutcome),
    Attempts(Vec<ProbeAttempt>),
    Findings(Vec<Finding>),
    /// JSON text, not parsed yet.
    Listing(String),
    Rechecked(bool),
    Located(Option<FileId>),
    Items(Vec<ItemAnswer>),
    History(Json),
}

/// Why a job got no result.
pub enum JobError {
    /// The worker answered with a failure.
    Failed(Failure),
    /// It did not start, and cannot for now.
    Unavailable(String),
    /// It did not start because the worker's sandbox is out of date. A new worker can take it.
    Stale,
    /// It may have started.
    WorkerDied,
    /// It was cancelled, and may have started.
    Cancelled,
}

impl ExpectedReply {
    pub fn of(request: &WorkerRequest) -> Self {
        match request {
            WorkerRequest::Call(_) => Self::Output,
            WorkerRequest::Preview(_) => Self::Preview,
            WorkerRequest::Probe(_) => Self::Attempts,
            WorkerRequest::Diagnose => Self::Findings,
            WorkerRequest::List => Self::Listing,
            WorkerRequest::Recheck(_) => Self::Recheck,
            WorkerRequest::Locate(_) => Self::Location,
            WorkerRequest::Items(..) => Self::Items,
            WorkerRequest::History(_) => Self::History,
            WorkerRequest::SignIn(_) => Self::Nothing,
        }
    }

    /// `None` if the answer violates the protocol.
    pub fn check(self, answer: WorkerResponse) -> Option<Result<JobReply, JobError>> {
        Some(Ok(match (self, answer) {
            (_, WorkerResponse::Stale) => return Some(Err(JobError::Stale)),
            (_, WorkerResponse::Failed(failure)) => return Some(Err(JobError::Failed(failure))),
            (Self::Output, WorkerResponse::Output(output)) => JobReply::Output {
                value: RawValue::from_string(String::from_utf8(output.value.0).ok()?).ok()?,
                audit: output.audit.as_ref().map(Json::parse).transpose().ok()?,
                receipt: output.receipt,
                seen: output.seen,
            },
            (Self::Preview, WorkerResponse::Preview(previewed)) => JobReply::Preview(*previewed),
            (Self::Attempts, WorkerResponse::Probed(attempts)) => JobReply::Attempts(attempts),
            (Self::Findings, WorkerResponse::Diagnosed(findings)) => JobReply::Findings(findings),
            (Self::Listing, WorkerResponse::Listed(json)) => {
                JobReply::Listing(String::from_utf8(json.0).ok()?)
            }
            (Self::Recheck, WorkerResponse::Rechecked(holds)) => JobReply::Rechecked(holds),
            (Self::Location, WorkerResponse::Located(file)) => JobReply::Located(file),
            (Self::Items, WorkerResponse::Items(items)) => JobReply::Items(items),
            (Self::History, WorkerResponse::History(answer)) => JobReply::History(answer),
            _ => return None,
        }))
    }
}

#[cfg(test)]
mod tests {
    use plexus_protocol::call::CallOutput;

    use super::*;

    #[test]
    fn an_output_must_be_json_and_must_have_been_asked_for() {
        let output = |text: &str| {
            WorkerResponse::Output(CallOutput {
                value: Json(text.into()),
                audit: None,
                receipt: None,
                seen: Seen::default(),
            })
        };
        assert!(matches!(
            ExpectedReply::Output.check(output("{}")),
            Some(Ok(JobReply::Output { .. }))
        ));
        assert!(ExpectedReply::Output.check(output(r#"1,"ok":true"#)).is_none());
        assert!(ExpectedReply::Preview.check(output("{}")).is_none());
    }
}
