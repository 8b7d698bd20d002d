//! Health is the state of supervision, together with a probe of the prerequisites.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use plexus_protocol::{call::Condition, sandbox::Confinement};
use serde::Serialize;
use serde_json::json;

use crate::{
    authority::pause::PAUSED,
    json::clip,
    notice::{Audience, Notice, Notices},
};

/// Of whatever a worker says about itself.
const WORKER_TEXT_CHARS: usize = 1500;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    #[default]
    Idle,
    Starting,
    Running,
    Backoff,
    Failed,
    Disabled,
    Paused,
}

/// For the owner alone: `last_exit` may hold whatever the worker printed.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkerStatus {
    pub state: Phase,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    pub restarts: u32,
    /// Of the latest worker. Unknown until one has started.
    pub confinement: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_exit: Option<String>,
    #[serde(skip)]
    unconfined_because: Option<String>,
    /// Why no worker will be able to serve, known before one has tried.
    #[serde(skip)]
    no_sandbox: Option<String>,
    /// Why the latest worker would not serve. It ends once another may be tried.
    #[serde(skip)]
    refusal: Option<String>,
    /// What the latest probe of the prerequisites found missing.
    #[serde(skip)]
    unmet: Option<String>,
    /// What the running worker last said of itself, if it has spoken yet.
    #[serde(skip)]
    condition: Option<Condition>,
}

/// Agents see this.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Health {
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Degraded,
    Unavailable,
    Unknown,
}

impl Health {
    pub fn new(status: Status, detail: impl Into<String>) -> Self {
        Self { status, detail: Some(detail.into()) }
    }
}

impl WorkerStatus {
    /// Whatever the worker says of its own condition.
    pub fn can_take_calls(self) -> bool {
        Self { condition: None, ..self }.health("").status != Status::Unavailable
    }

    /// Nothing is known against it but the worker's own latest account.
    pub fn only_complains(self) -> bool {
        matches!(self.condition, Some(Condition::Unavailable(_))) && self.can_take_calls()
    }

    /// Nothing is known against it, but no worker has given its own account yet.
    pub fn is_unheard(&self) -> bool {
        self.condition.is_none() && self.health("").status == Status::Ok
    }

    /// Differs whenever the tools that the running worker would list do.
    pub fn edition(&self) -> Option<&str> {
        match &self.condition {
            Some(Condition::Lists(edition)) => Some(edition),
            _ => None,
        }
    }

    /// The fingerprint of the certificate that the running worker met, with none to hold it to.
    pub fn first_met(&self) -> Option<&str> {
        match &self.condition {
            Some(Condition::FirstContact { fingerprint, .. }) => Some(fingerprint),
            _ => None,
        }
    }

    pub fn health(&self, source: &str) -> Health {
        let obstacle = self.unmet.as_ref().or(self.refusal.as_ref()).or(self.no_sandbox.as_ref());
        match (self.state, obstacle, &self.unconfined_because) {
            (Phase::Disabled, ..) => Health::new(
                Status::Unavailable,
                format!(
                    "The source is disabled. The owner can run `plexus source enable {source}`."
                ),
            ),
            (Phase::Paused, ..) => Health::new(Status::Unavailable, PAUSED),
            (_, Some(obstacle), _) => Health::new(Status::Unavailable, obstacle),
            (Phase::Failed, None, _) => Health::new(
                Status::Unavailable,
                format!(
                    "The source's worker keeps crashing. `plexus status` shows the owner why, and `plexus source restart {source}` tries again."
                ),
            ),
            (Phase::Backoff, ..) => {
                Health::new(Status::Degraded, "The source's worker is restarting.")
            }
            (.., Some(cause)) => Health::new(
                Status::Degraded,
                format!("The worker runs unconfined, as PLEXUS_ALLOW_UNCONFINED allows: {cause}"),
            ),
            _ => match &self.condition {
                None | Some(Condition::Unremarkable | Condition::Lists(_) | Condition::Stale) => {
                    Health { status: Status::Ok, detail: None }
                }
                Some(Condition::Good(detail) | Condition::FirstContact { detail, .. }) => {
                    Health::new(Status::Ok, clip(detail, WORKER_TEXT_CHARS))
                }
                Some(Condition::Unavailable(cure)) => {
                    Health::new(Status::Unavailable, clip(cure, WORKER_TEXT_CHARS))
                }
            },
        }
    }
}

/// Where a source's actor posts its state. It outlives the actor, and reading it never waits.
#[derive(Clone)]
pub struct StatusBoard {
    source: Arc<str>,
    status: Arc<Mutex<WorkerStatus>>,
    notices: Notices,
}

impl StatusBoard {
    pub fn new(source: &str, notices: Notices) -> Self {
        Self { source: source.into(), status: Arc::default(), notices }
    }

    fn lock(&self) -> MutexGuard<'_, WorkerStatus> {
        self.status.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn status(&self) -> WorkerStatus {
        self.lock().clone()
    }

    pub fn health(&self) -> Health {
        self.lock().health(&self.source)
    }

    pub fn phase(&self) -> Phase {
        self.lock().state
    }

    pub fn trouble(&self) -> String {
        self.health().detail.unwrap_or_default()
    }

    pub fn enter(&self, phase: Phase) {
        self.post(phase, |status| drop(status.refusal.take_if(|_| phase == Phase::Idle)));
    }

    pub fn heard(&self, condition: Condition) {
        self.update(|status| status.condition = Some(condition));
    }

    pub fn probed(&self, unmet: Option<String>) {
        self.update(|status| status.unmet = unmet);
    }

    /// Says ahead of any worker that the kernel cannot confine one.
    pub fn expect_no_sandbox(&self, cause: &str, allowed: bool) {
        let cure =
            "To run sources without a sandbox, start the gateway with PLEXUS_ALLOW_UNCONFINED=1.";
        self.update(|status| match allowed {
            true => status.unconfined_because = Some(cause.to_owned()),
            false => {
                status.no_sandbox =
                    Some(format!("The source's worker cannot be confined: {cause}. {cure}"))
            }
        });
    }

    pub fn count_restart(&self) {
        self.lock().restarts += 1;
    }

    pub fn running(&self, pid: Option<u32>, confinement: Confinement) {
        let (name, cause) = match confinement {
            Confinement::Enforced(name) => (clip(&name, WORKER_TEXT_CHARS), None),
            Confinement::Unconfined { cause } => {
                ("none".into(), Some(clip(&cause, WORKER_TEXT_CHARS)))
            }
        };
        tracing::info!(source = %self.source, pid, confinement = ?name, "worker started");
        self.post(Phase::Running, |status| {
            (status.refusal, status.no_sandbox) = (None, None);
            (status.pid, status.confinement, status.unconfined_because) = (pid, Some(name), cause);
        });
    }

    pub fn crashed(&self, cause: &str, next: Phase) {
        let cause = clip(cause, WORKER_TEXT_CHARS);
        tracing::warn!(source = %self.source, ?cause, "worker lost");
        self.post(next, |status| (status.last_exit, status.refusal) = (Some(cause), None));
    }

    pub fn refused(&self, cause: &str) {
        let cause = Some(clip(cause, WORKER_TEXT_CHARS));
        tracing::warn!(source = %self.source, ?cause, "worker will not serve");
        self.post(Phase::Failed, |status| {
            (status.last_exit, status.refusal) = (cause.clone(), cause)
        });
    }

    fn post(&self, phase: Phase, update: impl FnOnce(&mut WorkerStatus)) {
        self.update(|status| {
            (status.state, status.pid, status.condition) = (phase, None, None);
            update(status);
        });
    }

    fn update(&self, update: impl FnOnce(&mut WorkerStatus)) {
        let mut status = self.lock();
        let (phase_before, health_before) = (status.state, status.health(&self.source));
        let news =
            |status: &WorkerStatus| status.edition().or(status.first_met()).map(str::to_owned);
        let news_before = news(&status);
        update(&mut status);
        let is_same = status.state == phase_before && news(&status) == news_before;
        let (phase, health) = (status.state, status.health(&self.source));
        let audience = match (health == health_before, is_same) {
            (true, true) => return,
            (true, false) => Audience::OwnerOnly,
            (false, _) => Audience::UsersOfSource(self.source.to_string()),
        };
        let data = json!({ "source": *self.source, "status": health.status, "state": phase });
        self.notices.send(Notice { audience, kind: "source_status", data });
    }
}
