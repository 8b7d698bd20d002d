//! One request in, one reply frame out, whatever the source does in between.

use std::panic::{AssertUnwindSafe, catch_unwind};

use plexus_protocol::{
    call::{Condition, RunningSource},
    cancel::Cancel,
    codec::{self, CodecError},
    failure::{Failure, Reason},
    frame::{FromWorker, WorkerRequest, WorkerResponse},
    limits::{FRAME_BYTES, format_size},
};

use super::sandbox_probe;
use crate::confine::pinned_paths::PinnedPaths;

pub struct RequestHandler {
    pub source: Box<dyn RunningSource>,
    pub paths: PinnedPaths,
}

impl RequestHandler {
    /// Checks the tracked folders too, since a jailed program uses a moved one even between calls.
    pub fn condition(&self) -> Condition {
        if self.paths.tracked_are_current() { self.source.condition() } else { Condition::Stale }
    }

    /// Blocks for as long as the source does.
    pub fn reply(
        &self,
        id: u64,
        request: &WorkerRequest,
        cancel: &Cancel,
    ) -> Result<Vec<u8>, CodecError> {
        // A panic costs only its call. A source must keep its shared state usable after one.
        let answer = catch_unwind(AssertUnwindSafe(|| self.answer(request, cancel)))
            .unwrap_or_else(|_| Err(panicked()))
            .unwrap_or_else(WorkerResponse::Failed);
        match codec::encode(&FromWorker::Reply { id, answer }) {
            Err(CodecError::TooLarge(_)) => codec::encode(&FromWorker::Reply {
                id,
                answer: WorkerResponse::Failed(too_large()),
            }),
            encoded => encoded,
        }
    }

    fn answer(&self, request: &WorkerRequest, cancel: &Cancel) -> Result<WorkerResponse, Failure> {
        cancel.check()?;
        match request {
            WorkerRequest::Probe(targets) => {
                Ok(WorkerResponse::Probed(sandbox_probe::in_worker(targets, self.paths.scratch())))
            }
            _ if !self.paths.are_current() => Ok(WorkerResponse::Stale),
            WorkerRequest::Diagnose => Ok(WorkerResponse::Diagnosed(self.source.diagnose(cancel))),
            WorkerRequest::List => self.source.list(cancel).map(WorkerResponse::Listed),
            WorkerRequest::Call(call) => self.source.call(call, cancel).map(WorkerResponse::Output),
            WorkerRequest::Recheck(call) => {
                self.source.recheck(call, cancel).map(WorkerResponse::Rechecked)
            }
            WorkerRequest::Locate(call) => {
                Ok(WorkerResponse::Located(self.source.locate(call, cancel)))
            }
            WorkerRequest::Items(queries, bounds) => {
                Ok(WorkerResponse::Items(self.source.items(queries, bounds, cancel)))
            }
            WorkerRequest::History(request) => {
                self.source.history(request, cancel).map(WorkerResponse::History)
            }
            WorkerRequest::SignIn(step) => {
                self.source.sign_in(step, cancel).map(WorkerResponse::SignIn)
            }
            WorkerRequest::Preview(call) => {
                self.source.preview(call, cancel).map(Box::new).map(WorkerResponse::Preview)
            }
        }
    }
}

fn panicked() -> Failure {
    let message = "The source hit a bug during this call. The gateway's log says where.";
    Failure::new(Reason::Internal, message)
}

fn too_large() -> Failure {
    let limit = format_size(FRAME_BYTES);
    Failure::new(Reason::TooLarge, format!("The reply is over the limit of {limit}. Ask for less."))
}
