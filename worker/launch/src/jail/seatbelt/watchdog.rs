//! Ends a jail on macOS, which has no PID namespace to do that.
//!
//! The watchdog is this binary again. It runs outside the jail, and outlives the launcher. It
//! signals only a process whose sandbox has the jail's mark, which no process can shed. A profile
//! that does not hold marks nothing, and so nothing is signalled.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsString,
    io::{self, BufRead, Read, Write},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use plexus_protocol::folders::remove_all;
use tempfile::TempDir;

use crate::{network::proxy::new_token, programs::wait_timeout};

pub const ARGUMENT: &str = "--jail-watchdog";
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

/// What the kernel says of the machine's processes.
pub struct ProcessTable<'a> {
    pub ids: &'a dyn Fn() -> Vec<i32>,
    /// Whether the process may look up this Mach service. `None` if the kernel does not say.
    pub may_look_up: &'a dyn Fn(i32, &str) -> Option<bool>,
}

/// What a jail leaves to its watchdog.
pub struct WatchedJail {
    /// The name of a Mach service that only this jail's profile names.
    pub mark: String,
    pub temp_folder: TempDir,
}

/// Dropping it ends the jail.
pub struct Watchdog {
    child: Option<Child>,
}

impl WatchedJail {
    pub fn new(temp_folder: TempDir) -> io::Result<Self> {
        Ok(Self { mark: format!("local.plexus.jail.{}", new_token()?), temp_folder })
    }

    /// `first` is the jail's first process, which must be inside it by now.
    pub fn watch(self, first: u32) -> io::Result<Watchdog> {
        let mut binary = env::current_exe()?;
        if cfg!(test) {
            // Cargo puts a unit test into `deps`, beside the binary.
            binary = binary.with_file_name("../plexus");
        }
        let mut command = Command::new(binary);
        command.args([ARGUMENT, &self.mark, &first.to_string()]).arg(self.temp_folder.path());
        command.env_clear().current_dir("/").process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let is_ready = child.stdout.take().is_some_and(|mut it| it.read_exact(&mut [0]).is_ok());
        let watchdog = Watchdog { child: Some(child) };
        if !is_ready {
            return Err(io::Error::other("its watchdog cannot tell its processes from others"));
        }
        // The watchdog deletes it.
        drop(self.temp_folder.keep());
        Ok(watchdog)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let Some(mut child) = self.child.take() else { return };
        child.stdin = None;
        if wait_timeout(&mut child, EXIT_TIMEOUT).is_none() {
            thread::spawn(move || child.wait());
        }
    }
}

/// The watchdog's process. It says that it is ready, and ends the jail when `input` ends.
pub fn run(
    arguments: &[OsString],
    processes: &ProcessTable,
    (mut input, mut output): (impl BufRead, impl Write),
) -> io::Result<()> {
    let [mark, first, temp_folder] = arguments else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let mark = mark.to_string_lossy();
    let first = first.to_string_lossy().parse().map_err(io::Error::other)?;
    if !processes.has_mark(first, &mark) {
        return Err(io::ErrorKind::NotFound.into());
    }
    // Either fails if the launcher has gone, and the jail must end then too.
    let _ = output.write_all(b"\n").and_then(|()| output.flush());
    let _ = io::copy(&mut input, &mut io::sink());
    processes.kill_marked(&mark);
    remove_all(Path::new(temp_folder))
}

impl ProcessTable<'_> {
    /// A process with no sandbox may look up any name, so another name must be denied to it. That is
    /// asked first: a process can enter a sandbox between the questions, but cannot leave one.
    fn has_mark(&self, id: i32, mark: &str) -> bool {
        id > 1
            && (self.may_look_up)(id, &format!("{mark}.other")) == Some(false)
            && (self.may_look_up)(id, mark) == Some(true)
    }

    /// It looks again until it finds no new one, since a process may fork meanwhile.
    fn kill_marked(&self, mark: &str) {
        let mut killed = BTreeSet::new();
        loop {
            let before = killed.len();
            for id in (self.ids)().into_iter().filter(|id| self.has_mark(*id, mark)) {
                let _ = kill(Pid::from_raw(id), Signal::SIGKILL);
                killed.insert(id);
            }
            if killed.len() == before {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, os::unix::process::ExitStatusExt};

    use super::*;

    const MARK: &str = "mark";
    type Sandbox = fn(&str) -> Option<bool>;
    const OURS: Sandbox = |name| Some(name == MARK);
    const NONE: Sandbox = |_| Some(true);
    const ANOTHER: Sandbox = |_| Some(false);
    const UNKNOWN: Sandbox = |_| None;

    /// Starts a real process for each sandbox, of which the last shows only in the second listing.
    /// Returns whether the watchdog got ready, and which of them it killed.
    fn watch<const N: usize>(sandboxes: [Sandbox; N]) -> (bool, [bool; N]) {
        let start = |_| Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let children = sandboxes.map(start);
        let ids = children.each_ref().map(|child| child.id().cast_signed());
        let shown = Cell::new(N - 1);
        let processes = ProcessTable {
            ids: &|| ids[..shown.replace(N)].to_vec(),
            may_look_up: &|id, name| sandboxes[ids.iter().position(|it| *it == id)?](name),
        };
        let (folder, mut said) = (TempDir::new().unwrap(), Vec::new());
        let arguments = [MARK.into(), ids[0].to_string().into(), folder.path().into()];
        let is_ready = run(&arguments, &processes, (io::empty(), &mut said)).is_ok();
        assert_eq!((said == b"\n", !folder.path().exists()), (is_ready, is_ready));
        // Waiting closes the input, on which a survivor exits.
        (is_ready, children.map(|mut child| child.wait().unwrap().signal().is_some()))
    }

    #[test]
    fn only_processes_with_the_mark_are_killed_although_nothing_confines_the_signals() {
        let killed = [true, false, false, false, true];
        assert_eq!(watch([OURS, NONE, ANOTHER, UNKNOWN, OURS]), (true, killed));
    }

    #[test]
    fn a_process_that_enters_another_sandbox_between_the_questions_is_not_taken_for_ours() {
        let is_free = Cell::new(true);
        let may_look_up = &|_, _: &str| Some(is_free.replace(false));
        assert!(!ProcessTable { ids: &Vec::new, may_look_up }.has_mark(2, MARK));
    }

    #[test]
    fn where_the_profile_does_not_hold_no_jail_starts_and_nothing_is_signalled() {
        for sandbox in [NONE, ANOTHER, UNKNOWN] {
            assert_eq!(watch([sandbox; 2]), (false, [false; 2]));
        }
    }
}
