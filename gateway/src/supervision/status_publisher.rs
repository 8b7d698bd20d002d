//! The transitions of a source's status. Only its actor makes them, and everyone else watches.

use plexus_policy::{Audience, clip};
use plexus_protocol::{failure::Reason, frame::WorkerResponse, sandbox::Confinement};
use plexus_wire::{Notice, WorkerState};
use tokio::sync::watch;

use super::{
    health::{WORKER_TEXT_CHARS, WorkerStatus, with_source_id},
    process::SpawnConfig,
};
use crate::{clock, notice::Notices};

/// A refusal by macOS names the pane in which the owner can mend it.
const PERMISSION_PANE: &str = "Privacy & Security";

/// It outlives a crash of the actor, so that the next one keeps the source's history.
#[derive(Clone)]
pub struct StatusPublisher {
    snapshots: watch::Sender<WorkerStatus>,
    notices: Notices,
}

impl StatusPublisher {
    /// The status before any worker has started already shows if the kernel has no sandbox.
    pub fn new(source_id: &str, spawn: &SpawnConfig, notices: Notices) -> Self {
        let mut status = WorkerStatus { source_id: source_id.into(), ..WorkerStatus::default() };
        if spawn.allow_unconfined {
            status.unconfined_cause = spawn.cannot_confine.clone();
        } else if let Some(cause) = &spawn.cannot_confine {
            status.sandbox_error = Some(format!(
                "The source's worker cannot be confined: {cause}. To run sources without a sandbox, \
                 start the gateway with PLEXUS_ALLOW_UNCONFINED=1."
            ));
        }
        Self { snapshots: watch::Sender::new(status), notices }
    }

    pub fn subscribe(&self) -> watch::Receiver<WorkerStatus> {
        self.snapshots.subscribe()
    }

    pub fn current(&self) -> watch::Ref<'_, WorkerStatus> {
        self.snapshots.borrow()
    }

    pub fn enter(&self, worker_state: WorkerState) {
        self.transition(worker_state, |status| {
            drop(status.startup_error.take_if(|_| worker_state == WorkerState::Idle))
        });
    }

    pub fn worker_started(&self, pid: Option<u32>, confinement: Confinement) {
        let (name, cause) = match confinement {
            Confinement::Enforced(name) => (clip(&name, WORKER_TEXT_CHARS), None),
            Confinement::Unconfined { cause } => {
                ("none".into(), Some(clip(&cause, WORKER_TEXT_CHARS)))
            }
        };
        tracing::info!(source = %self.current().source_id, pid, confinement = ?name, "worker started");
        self.transition(WorkerState::Running, |status| {
            (status.startup_error, status.sandbox_error) = (None, None);
            (status.view.pid, status.view.confinement, status.unconfined_cause) =
                (pid, Some(name), cause);
        });
    }

    pub fn worker_crashed(&self, cause: &str, next: WorkerState) {
        let cause = clip(cause, WORKER_TEXT_CHARS);
        tracing::warn!(source = %self.current().source_id, ?cause, "worker lost");
        self.transition(next, |status| {
            (status.view.last_exit, status.startup_error) = (Some(cause), None);
            status.view.last_exit_at = Some(clock::now());
        });
    }

    pub fn worker_refused(&self, cause: &str) {
        let cause =
            Some(clip(&with_source_id(cause, &self.current().source_id), WORKER_TEXT_CHARS));
        tracing::warn!(source = %self.current().source_id, ?cause, "worker will not serve");
        self.transition(WorkerState::Failed, |status| {
            (status.view.last_exit, status.startup_error) = (cause.clone(), cause);
            status.view.last_exit_at = Some(clock::now());
        });
    }

    /// Only a call to an app shows whether the system permits it.
    pub fn note_permission(&self, answer: &WorkerResponse) {
        let is_refusal = |text: &&String| text.contains(PERMISSION_PANE);
        let refusal = match answer {
            WorkerResponse::Output(_) => None,
            WorkerResponse::Diagnosed(findings) => {
                findings.iter().filter(|it| !it.ok).map(|it| &it.detail).find(is_refusal)
            }
            WorkerResponse::Failed(failure)
                if failure.reason == Reason::PermissionDenied && is_refusal(&&failure.message) =>
            {
                Some(&failure.message)
            }
            _ => return,
        };
        if self.current().refused_permission.as_ref() != refusal {
            self.update(|status| status.refused_permission = refusal.cloned());
        }
    }

    fn transition(&self, worker_state: WorkerState, change: impl FnOnce(&mut WorkerStatus)) {
        self.update(|status| {
            (status.view.state, status.view.pid, status.condition) = (worker_state, None, None);
            status.is_slow_to_start = false;
            change(status);
        });
    }

    /// Wakes the watchers if anything changes. Agents get a notice only of a change in health.
    pub fn update(&self, change: impl FnOnce(&mut WorkerStatus)) {
        let mut now = self.current().clone();
        change(&mut now);
        if *self.current() == now {
            return;
        }
        let (before, health) = (self.snapshots.send_replace(now.clone()), now.health());
        let audience = if health != before.health() {
            Audience::UsersOfSource(now.source_id.clone())
        } else if (now.view.state, now.tools_version(), now.new_certificate())
            != (before.view.state, before.tools_version(), before.new_certificate())
        {
            Audience::OwnerOnly
        } else {
            return;
        };
        let (source, status, state) = (now.source_id, health.status, now.view.state);
        self.notices.send(audience, Notice::SourceStatus { source, status, state });
    }
}
