//! What launchd and systemd have in common.

use std::{
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use super::{job::Job, launchd::Launchd, systemd::Systemd};
use crate::error::{Error, Result};

/// The manager kills a gateway that takes longer than this to stop.
pub const STOP_SECONDS: u64 = 20;
const PATIENCE: Duration = Duration::from_secs(2 * STOP_SECONDS);
const PAUSE: Duration = Duration::from_millis(100);

/// The current user's service manager.
pub trait Manager {
    fn name(&self) -> &'static str;
    /// Where the definition belongs.
    fn file(&self) -> &Path;
    fn define(&self, job: &Job) -> Result<Vec<u8>>;
    fn state(&self) -> Result<State>;
    /// Starts what the file defines, now and at every login.
    fn start(&self) -> Result;
    /// Returns once the job is gone, and at once if there is none.
    fn stop(&self) -> Result;
    /// Forgets a stopped job, calling `delete_file` at the right moment.
    fn remove(&self, delete_file: &dyn Fn() -> Result) -> Result;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Stopped,
    /// The manager runs the job, or will try again.
    Loaded {
        process: Process,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Process {
    Id(u32),
    None,
    Unknown,
}

impl State {
    /// False if this process is certainly not the service.
    pub fn may_be(self, pid: u32) -> bool {
        match self {
            Self::Loaded { process } => [Process::Id(pid), Process::Unknown].contains(&process),
            Self::Stopped => false,
        }
    }
}

#[derive(clap::Args)]
pub struct Choice {
    /// The service manager [default: launchd on macOS, systemd elsewhere]
    #[arg(long, global = true, value_name = "NAME")]
    manager: Option<Name>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Name {
    Launchd,
    Systemd,
}

impl Choice {
    pub fn open(&self) -> Result<Box<dyn Manager>> {
        let native = if cfg!(target_os = "macos") { Name::Launchd } else { Name::Systemd };
        Ok(match self.manager.unwrap_or(native) {
            Name::Launchd => Box::new(Launchd::of_user()?),
            Name::Systemd => Box::new(Systemd::of_user()?),
        })
    }
}

/// What the tool printed: its output if it succeeded, and otherwise its complaint.
pub type Answer = std::result::Result<String, String>;

/// Fails only if the tool cannot be run at all.
pub fn ask(tool: &str, arguments: &[&str]) -> Result<Answer> {
    let ran =
        Command::new(tool).args(arguments).stdin(Stdio::null()).output().map_err(|cause| {
            Error::failed(format!(
                "`{tool}` could not be run: {cause}. Without it, run `plexus serve` yourself."
            ))
        })?;
    if ran.status.success() {
        return Ok(Ok(String::from_utf8_lossy(&ran.stdout).into_owned()));
    }
    let said = Vec::from_iter(String::from_utf8_lossy(&ran.stderr).lines().map(String::from));
    let (command, said) = (arguments.join(" "), said.join(" "));
    Ok(Err(format!("`{tool} {command}` failed ({}): {}.", ran.status, said.trim_end_matches('.'))))
}

/// Looks until something is found. `None` if patience runs out first.
pub fn wait_for<T>(mut look: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let found = look()?;
        if found.is_some() || Instant::now() > deadline {
            return Ok(found);
        }
        thread::sleep(PAUSE);
    }
}
