//! One worker as its source actor sees it: the jobs that it holds, and the ways to end it.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use plexus_protocol::{
    call::Finding,
    codec::{self, Json},
    failure::Failure,
    frame::{Answer, Request, ToWorker},
    preview::Previewed,
    reading::{FileId, Reading},
    sandbox::Attempt,
};
use serde_json::{Value, value::RawValue};
use tokio::{
    sync::{mpsc, oneshot},
    time::Instant,
};

use super::link::{Frame, Orders};
use crate::catalog::{Source, Terms};

pub struct Job {
    pub id: u64,
    pub frame: Frame,
    pub expects: Expects,
    /// What the call was allowed under. A worker set up otherwise must not get it.
    pub terms: Terms,
    /// Set once a worker may have seen it.
    pub sent: Arc<AtomicBool>,
    pub done: oneshot::Sender<Result<Reply, Lost>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expects {
    Output,
    Preview,
    Attempts,
    Findings,
    Listing,
    Recheck,
    Location,
}

/// An answer that fits its request and holds valid JSON.
pub enum Reply {
    Output {
        value: Box<RawValue>,
        audit: Option<Value>,
        reading: Option<Box<Reading>>,
    },
    Preview(Previewed),
    Attempts(Vec<Attempt>),
    Findings(Vec<Finding>),
    /// Not parsed yet.
    Listing(String),
    Rechecked(bool),
    Located(Option<FileId>),
    Failed(Failure),
}

/// Why a job got no reply.
#[derive(Debug)]
pub enum Lost {
    /// It was not begun, and cannot be for now.
    Unavailable(String),
    /// It was not begun, and a new worker can take it.
    Stale,
    /// It may have been begun.
    WorkerDied,
    /// It was cancelled, and may have been begun.
    Cancelled,
}

impl Expects {
    pub fn of(request: &Request) -> Self {
        match request {
            Request::Call(_) => Self::Output,
            Request::Preview(_) => Self::Preview,
            Request::Probe(_) => Self::Attempts,
            Request::Diagnose => Self::Findings,
            Request::List => Self::Listing,
            Request::Recheck(_) => Self::Recheck,
            Request::Locate(_) => Self::Location,
        }
    }

    /// `None` if no sound worker could have sent the answer.
    fn check(self, answer: Answer) -> Option<Result<Reply, Lost>> {
        Some(Ok(match (self, answer) {
            (_, Answer::Stale) => return Some(Err(Lost::Stale)),
            (_, Answer::Failed(failure)) => Reply::Failed(failure),
            (Self::Output, Answer::Output(output)) => Reply::Output {
                value: RawValue::from_string(String::from_utf8(output.value.0).ok()?).ok()?,
                audit: output.audit.as_ref().map(Json::parse).transpose().ok()?,
                reading: output.reading,
            },
            (Self::Preview, Answer::Preview(previewed)) => Reply::Preview(previewed),
            (Self::Attempts, Answer::Probed(attempts)) => Reply::Attempts(attempts),
            (Self::Findings, Answer::Diagnosed(findings)) => Reply::Findings(findings),
            (Self::Listing, Answer::Listed(json)) => {
                Reply::Listing(String::from_utf8(json.0).ok()?)
            }
            (Self::Recheck, Answer::Rechecked(holds)) => Reply::Rechecked(holds),
            (Self::Location, Answer::Located(file)) => Reply::Located(file),
            _ => return None,
        }))
    }
}

/// Dropping it kills the process.
pub struct Worker {
    pub source: Arc<Source>,
    pub ready_at: Option<Instant>,
    /// It takes no new job, and leaves after its last one.
    retiring: bool,
    jobs: HashMap<u64, Job>,
    /// As the worker was last told.
    agents: BTreeSet<String>,
    frames: Option<mpsc::UnboundedSender<Frame>>,
    kill: Option<oneshot::Sender<String>>,
}

impl Worker {
    pub fn new(source: Arc<Source>) -> (Self, Orders) {
        let (frames, frames_out) = mpsc::unbounded_channel();
        let (kill, killed) = oneshot::channel();
        let (frames, kill) = (Some(frames), Some(kill));
        let worker = Self {
            source,
            ready_at: None,
            retiring: false,
            jobs: HashMap::new(),
            agents: BTreeSet::new(),
            frames,
            kill,
        };
        worker.send_live_settings();
        (worker, Orders { frames: frames_out, kill: killed })
    }

    /// Takes on settings that differ only in what reaches a running worker.
    pub fn follow(&mut self, source: &Arc<Source>) {
        let changed = self.source.plan.live != source.plan.live;
        self.source = source.clone();
        if changed {
            self.send_live_settings();
        }
    }

    pub fn keep_agents(&mut self, agents: BTreeSet<String>) {
        if agents != self.agents {
            self.tell(&ToWorker::Agents(agents.clone()));
            self.agents = agents;
        }
    }

    fn send_live_settings(&self) {
        let Some(live) = &self.source.plan.live else { return };
        self.tell(&ToWorker::Configure(live.into()));
    }

    pub fn ran_for(&self) -> Duration {
        self.ready_at.map_or(Duration::ZERO, |ready_at| ready_at.elapsed())
    }

    pub fn holds(&self, id: u64) -> bool {
        self.jobs.contains_key(&id)
    }

    pub fn job_ids(&self) -> Vec<u64> {
        self.jobs.keys().copied().collect()
    }

    pub fn is_idle(&self) -> bool {
        self.jobs.is_empty()
    }

    pub fn begin(&mut self, job: Job) {
        job.sent.store(true, Ordering::Relaxed);
        self.send(job.frame.clone());
        self.jobs.insert(job.id, job);
    }

    pub fn cancel(&self, id: u64) {
        self.tell(&ToWorker::Cancel { id });
    }

    fn tell(&self, message: &ToWorker) {
        if let Ok(frame) = codec::encode(message) {
            self.send(Arc::new(frame));
        }
    }

    fn send(&self, frame: Frame) {
        if let Some(frames) = &self.frames {
            // If the link has ended, its report is on the way and settles every job.
            let _ = frames.send(frame);
        }
    }

    /// Hands an answer to whoever waits for it. An answer that makes no sense ends the worker.
    pub fn settle(&mut self, id: u64, answer: Answer) {
        let Some(job) = self.jobs.remove(&id) else {
            return self.kill("it replied to a request that was never made");
        };
        let result = job.expects.check(answer).unwrap_or_else(|| {
            self.kill("its reply did not fit the request");
            Err(Lost::WorkerDied)
        });
        let _ = job.done.send(result);
        self.leave_if_done();
    }

    pub fn retire(&mut self) {
        self.retiring = true;
        self.leave_if_done();
    }

    fn leave_if_done(&mut self) {
        if self.retiring && self.is_idle() {
            self.frames = None;
        }
    }

    pub fn kill(&mut self, cause: &str) {
        if let Some(kill) = self.kill.take() {
            let _ = kill.send(cause.to_owned());
        }
    }

    /// Whether it has been told to die, and so must get no more jobs.
    pub fn is_doomed(&self) -> bool {
        self.kill.is_none()
    }
}

#[cfg(test)]
mod tests {
    use plexus_protocol::call::Output;

    use super::*;

    #[test]
    fn an_output_must_be_json_and_must_have_been_asked_for() {
        let output = |text: &str| {
            Answer::Output(Output { value: Json(text.into()), audit: None, reading: None })
        };
        assert!(matches!(Expects::Output.check(output("{}")), Some(Ok(Reply::Output { .. }))));
        assert!(Expects::Output.check(output(r#"1,"ok":true"#)).is_none());
        assert!(Expects::Preview.check(output("{}")).is_none());
    }
}
