//! A snapshot of one source's supervision state, and the health that follows from it.

use plexus_policy::{PAUSED, clip};
use plexus_protocol::call::Condition;
use plexus_wire::{Health, HealthStatus, WorkerState, WorkerView};

use super::prerequisites::no_answer;

/// The limit on any text that a worker reports about itself.
pub(super) const WORKER_TEXT_CHARS: usize = 1500;

#[derive(Clone, Default, PartialEq)]
pub struct WorkerStatus {
    /// The part that the owner is shown.
    pub view: WorkerView,
    pub(super) source_id: String,
    /// Why the worker runs without a sandbox, if the owner has allowed that.
    pub(super) unconfined_cause: Option<String>,
    /// Set if the kernel is known to lack a sandbox and the owner has not allowed that.
    pub(super) sandbox_error: Option<String>,
    /// Why the latest worker refused to serve. Cleared once another may be tried.
    pub(super) startup_error: Option<String>,
    /// What the latest check of the prerequisites found missing.
    pub(super) missing_prerequisite: Option<String>,
    /// The starting worker has been opening its folders for some seconds.
    pub(super) is_slow_to_start: bool,
    /// From the running worker's last heartbeat, if it has sent one.
    pub(super) condition: Option<Condition>,
    /// How the system refused the latest call. It outlasts the worker, as the refusal does.
    pub(super) refused_permission: Option<String>,
}

/// A source's code does not know its id, so its advice has `ID` in that place.
pub(super) fn with_source_id(advice: &str, id: &str) -> String {
    advice.replace("`plexus source reconfigure ID ", &format!("`plexus source reconfigure {id} "))
}

impl WorkerStatus {
    pub fn health(&self) -> Health {
        let Health { status, detail } =
            self.supervision_problem().unwrap_or_else(|| self.reported_health());
        Health { status, detail: detail.map(|text| with_source_id(&text, &self.source_id)) }
    }

    pub fn lacks_permission(&self) -> bool {
        self.refused_permission.is_some() && self.supervision_problem().is_none()
    }

    fn reported_health(&self) -> Health {
        if let Some(refusal) = &self.refused_permission {
            return Health::new(HealthStatus::Unavailable, clip(refusal, WORKER_TEXT_CHARS));
        }
        match &self.condition {
            None | Some(Condition::Normal | Condition::ToolsVersion(_) | Condition::Stale) => {
                Health { status: HealthStatus::Ok, detail: None }
            }
            Some(Condition::Good(detail) | Condition::NewCertificate { detail, .. }) => {
                Health::new(HealthStatus::Ok, clip(detail, WORKER_TEXT_CHARS))
            }
            Some(Condition::Unavailable(remedy)) => {
                Health::new(HealthStatus::Unavailable, clip(remedy, WORKER_TEXT_CHARS))
            }
        }
    }

    /// What the gateway itself knows to be wrong. It takes precedence over the heartbeats.
    fn supervision_problem(&self) -> Option<Health> {
        let id = &self.source_id;
        let unavailable = |detail: &str| Some(Health::new(HealthStatus::Unavailable, detail));
        let degraded = |detail: &str| Some(Health::new(HealthStatus::Degraded, detail));
        let errors = [&self.missing_prerequisite, &self.startup_error, &self.sandbox_error];
        match (self.view.state, errors.into_iter().flatten().next()) {
            (WorkerState::Disabled, _) => unavailable(&format!(
                "The source is disabled. The owner can run `plexus source enable {id}`."
            )),
            (WorkerState::Paused, _) => unavailable(PAUSED),
            (_, Some(error)) => unavailable(error),
            (WorkerState::Starting, None) if self.is_slow_to_start => unavailable(&no_answer()),
            (WorkerState::Failed, None) => unavailable(&format!(
                "The source's worker keeps crashing. `plexus status` shows the owner why, and `plexus source restart {id}` tries again."
            )),
            (WorkerState::Backoff, None) => degraded("The source's worker is restarting."),
            _ => degraded(&format!(
                "The worker runs unconfined, as PLEXUS_ALLOW_UNCONFINED allows: {}",
                self.unconfined_cause.as_ref()?
            )),
        }
    }

    /// Ignores what the heartbeats report.
    pub(super) fn can_take_calls(&self) -> bool {
        self.supervision_problem().is_none_or(|health| health.status != HealthStatus::Unavailable)
    }

    /// Only the worker's last heartbeat says that the source is unavailable.
    pub(super) fn only_heartbeat_is_bad(&self) -> bool {
        matches!(self.condition, Some(Condition::Unavailable(_))) && self.can_take_calls()
    }

    /// No problem is known, but no heartbeat has confirmed that yet.
    pub(super) fn awaits_first_heartbeat(&self) -> bool {
        self.condition.is_none() && self.supervision_problem().is_none()
    }

    /// Changes whenever the running worker's list of tools does.
    pub fn tools_version(&self) -> Option<&str> {
        match &self.condition {
            Some(Condition::ToolsVersion(version)) => Some(version),
            _ => None,
        }
    }

    /// The fingerprint of the certificate that the running worker saw, if none is pinned yet.
    pub fn new_certificate(&self) -> Option<&str> {
        match &self.condition {
            Some(Condition::NewCertificate { fingerprint, .. }) => Some(fingerprint),
            _ => None,
        }
    }
}
