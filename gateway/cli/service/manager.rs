//! What launchd and systemd have in common.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use super::job::ServiceJob;
use crate::error::Result;

/// The manager kills a gateway that takes longer than this to stop.
pub const STOP_SECONDS: u64 = 20;
const POLL_TIMEOUT: Duration = Duration::from_secs(2 * STOP_SECONDS);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The current user's service manager.
pub trait ServiceManager {
    fn name(&self) -> &'static str;
    /// Whether the system knows the job by its binary's code signature.
    fn needs_signature(&self) -> bool {
        false
    }
    /// Where the definition belongs.
    fn file(&self) -> &Path;
    fn define(&self, job: &ServiceJob) -> Result<Vec<u8>>;
    fn state(&self) -> Result<JobState>;
    /// Starts what the file defines, now and at every login.
    fn start(&self) -> Result;
    /// Returns once the job is gone, and at once if there is none.
    fn stop(&self) -> Result;
    /// Forgets a stopped job, calling `delete_file` at the right moment.
    fn remove(&self, delete_file: &dyn Fn() -> Result) -> Result;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    Stopped,
    Running(u32),
    /// It has no process now, and the manager will try again.
    Restarting,
    /// The manager has the job, and does not say which process it is.
    Unknown,
}

impl JobState {
    /// False if this process is certainly not the service.
    pub fn may_be(self, pid: u32) -> bool {
        self == Self::Running(pid) || self == Self::Unknown
    }
}

/// Polls, since neither a manager nor a starting gateway sends an event. `None` on timeout.
pub fn wait_for<T>(mut check: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
    let deadline = Instant::now() + POLL_TIMEOUT;
    loop {
        let found = check()?;
        if found.is_some() || Instant::now() > deadline {
            return Ok(found);
        }
        thread::sleep(POLL_INTERVAL);
    }
}
