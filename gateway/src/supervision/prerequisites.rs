//! Cheap checks of a source's prerequisites. They start no worker and read no source's data.

use std::{
    fs::Metadata,
    os::unix::fs::PermissionsExt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use plexus_policy::Source;
use plexus_protocol::{
    plan::{Plan, Prerequisite},
    snap::is_snap,
};
use tokio::{sync::Semaphore, task::spawn_blocking, time::timeout};

use crate::catalog::folders::{FolderFault, Protected, deadline::DEADLINE};

/// For a source that has missed the deadline. It is enough for a disk that has recovered.
const DEADLINE_WHEN_SLOW: Duration = Duration::from_millis(50);

pub(super) fn no_answer() -> String {
    format!("The source's folder {}.", FolderFault::NoAnswer)
}

/// Checks one source, one check at a time, so that a hung mount blocks at most one thread.
pub struct PrerequisiteChecker {
    protected: Arc<Protected>,
    running: Arc<Semaphore>,
    /// Set from a missed deadline until a check ends in time.
    is_slow: Arc<AtomicBool>,
}

impl PrerequisiteChecker {
    pub fn new(protected: Arc<Protected>) -> Self {
        Self { protected, running: Arc::new(Semaphore::new(1)), is_slow: Arc::default() }
    }

    /// The error says what is missing and how to fix it, and holds no path.
    pub async fn check(&self, source: &Arc<Source>) -> Result<(), String> {
        let (source, protected) = (source.clone(), self.protected.clone());
        self.run_with_timeout(move || check(&source.plan, &protected)).await
    }

    /// Every listing of the sources waits for this, so a hung mount may delay them only once.
    pub(super) async fn run_with_timeout<T: Send + 'static>(
        &self,
        check: impl FnOnce() -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        let (is_slow, was_slow) = (self.is_slow.clone(), self.is_slow.load(Relaxed));
        if was_slow && self.running.available_permits() == 0 {
            return Err(no_answer());
        }
        let checking = async {
            let permit = self.running.clone().acquire_owned().await.ok()?;
            let timed = move || {
                let (began, result) = (Instant::now(), check());
                is_slow.store(began.elapsed() >= DEADLINE, Relaxed);
                drop(permit);
                result
            };
            spawn_blocking(timed).await.ok()
        };
        let deadline = if was_slow { DEADLINE_WHEN_SLOW } else { DEADLINE };
        timeout(deadline, checking).await.ok().flatten().unwrap_or_else(|| {
            self.is_slow.fetch_or(!was_slow, Relaxed);
            Err(no_answer())
        })
    }
}

fn check(plan: &Plan, protected: &Protected) -> Result<(), String> {
    plan.prerequisites.iter().try_for_each(|prerequisite| match prerequisite {
        Prerequisite::Unmet { remedy } => Err(remedy.clone()),
        Prerequisite::Program { candidates, remedy } => {
            let runs = |file: Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
            require(candidates.iter().any(|path| path.metadata().is_ok_and(runs)), remedy)
        }
        Prerequisite::NotOnlySnaps { candidates, remedy } => {
            let mut present = candidates.iter().filter(|path| path.is_file()).peekable();
            require(present.peek().is_none() || present.any(|path| !is_snap(path)), remedy)
        }
        // For a path that macOS protects, only a real call can tell whether it exists.
        Prerequisite::AnyPath { candidates, remedy } => {
            require(candidates.iter().any(|path| path.try_exists().unwrap_or(true)), remedy)
        }
        Prerequisite::Folder { path, remedy } | Prerequisite::FolderIfPresent { path, remedy } => {
            match protected.resolve_blocking(path) {
                Err(FolderFault::Missing)
                    if matches!(prerequisite, Prerequisite::FolderIfPresent { .. }) =>
                {
                    Ok(())
                }
                Ok(real) if real == *path => Ok(()),
                // Grants were given for the folder as it was saved, not for wherever a symlink now leads.
                Ok(_) => Err(format!("The source's folder has been replaced by a link. {remedy}")),
                Err(fault) if fault.is_of_access() => Err(format!("The source's folder {fault}.")),
                Err(fault) => Err(format!("The source's folder {fault}. {remedy}")),
            }
        }
    })
}

fn require(met: bool, remedy: &str) -> Result<(), String> {
    if met { Ok(()) } else { Err(remedy.to_owned()) }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_hung_mount_is_waited_for_once_and_serves_again_when_it_is_back() {
        let protected = Protected { state: "/state".into(), scratch: "/scratch".into() };
        let checker = PrerequisiteChecker::new(protected.into());
        let (revive, mount) = mpsc::channel();
        let dead = move || mount.recv().map_err(|cause| cause.to_string());
        assert_eq!(checker.run_with_timeout(dead).await, Err(no_answer()));
        assert_eq!(checker.run_with_timeout(|| Ok(())).now_or_never(), Some(Err(no_answer())));
        revive.send(()).unwrap();
        let recovery = async {
            while checker.run_with_timeout(|| Ok(())).await.is_err() {
                tokio::task::yield_now().await;
            }
        };
        timeout(Duration::from_secs(60), recovery).await.unwrap();
    }
}
