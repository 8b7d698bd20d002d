//! Starting a jail, and ending it with every process in it.

use std::{
    fmt::Display,
    io::{self, Read, Write},
    net::Shutdown,
    os::{
        fd::{OwnedFd, RawFd},
        unix::net::UnixStream,
    },
    process::{Child, Command, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use command_fds::{CommandFdExt, FdMapping};
use plexus_kit::failures::unavailable;
use plexus_protocol::{cancel::Cancel, failure::Failure, limits::KIB};

use super::{
    Jail,
    fence::{FenceSetup, listen},
    watchdog::{Watchdog, WatchedJail},
};
use crate::{
    network::{proxy::Server, refusals::Refusals},
    programs::{self, ProgramOutput},
};

/// The first thing to run in the jail. It writes a line to the control socket, descriptor 3, to
/// show that the jail is set up, so any later failure is the program's own. The reply shows that
/// the launcher is still alive, at a point where its death would already kill the jail.
pub const HANDSHAKE_SCRIPT: &str = r#"echo >&3 && read -r _ <&3 && exec "$@" 3>&- 4>&-"#;
const CONTROL_FD: RawFd = 3;
/// A copy that stays open as long as the jail lasts. The program does not inherit it.
pub const CONTROL_COPY_FD: RawFd = 4;
pub const FIRST_PASSED_FD: RawFd = 5;
pub const NOT_STARTED: &str =
    "The jail could not be started, so nothing ran. The gateway's log says why.";
/// The log's line on the cause begins with this.
pub const CAUSE_PREFIX: &str = "A jail did not start: ";
pub const OLD_BUBBLEWRAP: &str = "This bubblewrap is too old for the jail, which needs its \
    `--bind-fd`. Install the system's updates, or version 0.10 or later.";
pub const NO_NAMESPACES: &str = "The jail needs user namespaces, which this system denies to \
    bubblewrap. On Ubuntu, give `bwrap` an AppArmor profile, as \"Jails\" in docs/security.md \
    shows. Elsewhere, see `user.max_user_namespaces` or the container's options.";
const START_TIMEOUT: Duration = Duration::from_secs(30);
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// A program in its jail, ready to start.
pub struct JailedCommand {
    command: Command,
    passed: Vec<OwnedFd>,
    /// The jail's tool without its hundreds of options, then the program and its arguments. It
    /// holds host paths, so it is only for the audit.
    pub command_line: Vec<String>,
    /// Fills while the program runs, if its jail is fenced.
    pub refusals: Refusals,
    /// On macOS.
    watched: Option<WatchedJail>,
    fence: Option<FenceSetup>,
}

/// Dropping it kills the program and all its descendants.
pub struct JailedChild {
    pub child: Child,
    control: ControlSocket,
}

struct ControlSocket {
    socket: UnixStream,
    /// On macOS.
    watchdog: Option<Watchdog>,
    /// Linux kills the jail when the *thread* that spawned it ends. That thread waits for this to
    /// drop.
    _keep_alive: mpsc::Sender<()>,
    /// The proxy of a fenced jail, which lasts as long.
    servers: Vec<Server>,
}

impl JailedCommand {
    /// `passed` become the descriptors from [`FIRST_PASSED_FD`] on.
    pub(super) fn new(
        mut command: Command,
        jail: &Jail,
        passed: Vec<OwnedFd>,
        watched: Option<WatchedJail>,
    ) -> Self {
        command.arg(&jail.program).args(&jail.args);
        let program = [command.get_program(), jail.program.as_os_str()];
        let words = program.into_iter().chain(jail.args.iter().map(AsRef::as_ref));
        let command_line = words.map(|word| word.to_string_lossy().into_owned()).collect();
        Self { command, passed, command_line, refusals: Refusals::default(), watched, fence: None }
    }

    pub(super) fn fenced(self, fence: Option<FenceSetup>) -> Self {
        Self { fence, ..self }
    }

    /// For `plexus doctor`. The owner is not offered to allow the hosts that its proxy refuses.
    pub fn unreported(self) -> Self {
        Self { refusals: Refusals::unreported(), ..self }
    }

    /// Writes `input` to the program's standard input and closes it. Whenever the program ends, its
    /// descendants are killed. On Linux a death by signal shows as the exit code 128 + signal.
    pub fn run(
        self,
        input: &[u8],
        deadline: Instant,
        cancel: &Cancel,
    ) -> Result<ProgramOutput, Failure> {
        cancel.check()?;
        let (mut child, mut control) = self.start()?;
        Ok(programs::watch(&mut child, input, deadline, cancel, || control.close()))
    }

    /// The program outlives the calling thread, but not the calling process.
    pub fn spawn(self) -> Result<JailedChild, Failure> {
        self.start().map(|(child, control)| JailedChild { child, control })
    }

    fn start(mut self) -> Result<(Child, ControlSocket), Failure> {
        let watched = self.watched.take();
        let (fence, refusals) = (self.fence.take(), self.refusals.clone());
        let (mut child, mut control) = self.spawn_tool().map_err(not_started)?;
        let watch = || watched.map(|jail| jail.watch(child.id())).transpose();
        let Err(cause) = control.handshake(fence, refusals, watch) else {
            return Ok((child, control));
        };
        let _ = (child.kill(), child.wait());
        control.close();
        let ran = programs::watch(&mut child, b"", Instant::now(), &Cancel::default(), || ());
        let stderr: String = ran.stderr.trim().chars().take(KIB).collect();
        let failure = if stderr.is_empty() { not_started(cause) } else { not_started(&stderr) };
        Err(bubblewrap_remedy(&stderr).map_or(failure, unavailable))
    }

    fn spawn_tool(self) -> io::Result<(Child, ControlSocket)> {
        let Self { mut command, passed, .. } = self;
        let (socket, inner) = UnixStream::pair()?;
        let descriptors = [inner.try_clone()?.into(), inner.into()].into_iter().chain(passed);
        let mappings = (CONTROL_FD..).zip(descriptors);
        let mappings = mappings.map(|(child_fd, parent_fd)| FdMapping { parent_fd, child_fd });
        command.fd_mappings(mappings.collect()).map_err(io::Error::other)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let ((report, spawned), (keep_alive, kept)) = (mpsc::channel(), mpsc::channel());
        thread::Builder::new().spawn(move || {
            let child = command.spawn();
            // It holds the jail's end of the control socket.
            drop(command);
            let _ = (report.send(child), kept.recv());
        })?;
        let child = spawned.recv().map_err(io::Error::other)??;
        Ok((
            child,
            ControlSocket { socket, watchdog: None, _keep_alive: keep_alive, servers: Vec::new() },
        ))
    }
}

impl ControlSocket {
    fn handshake(
        &mut self,
        fence: Option<FenceSetup>,
        refusals: Refusals,
        watch: impl FnOnce() -> io::Result<Option<Watchdog>>,
    ) -> io::Result<()> {
        self.socket.set_read_timeout(Some(START_TIMEOUT))?;
        if let Some(fence) = fence {
            self.servers = fence.serve(refusals, || listen::receive(&self.socket))?;
        }
        self.socket.read_exact(&mut [0])?;
        self.watchdog = watch()?;
        self.socket.set_read_timeout(Some(EXIT_TIMEOUT))?;
        self.socket.write_all(b"\n")
    }

    /// Call it after the tool has exited. It waits for the jail's other processes to end.
    fn close(&mut self) {
        let _ = self.socket.set_read_timeout(Some(EXIT_TIMEOUT));
        let _ = self.socket.shutdown(Shutdown::Write);
        self.watchdog = None;
        let _ = self.socket.read_exact(&mut [0]);
    }
}

impl Drop for JailedChild {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        self.control.close();
    }
}

/// The cause may hold host paths, so only the log gets it.
pub fn not_started(cause: impl Display) -> Failure {
    eprintln!("{CAUSE_PREFIX}{cause}");
    unavailable(NOT_STARTED)
}

/// Advice to give in place of bubblewrap's error output, which may hold host paths.
fn bubblewrap_remedy(stderr: &str) -> Option<&'static str> {
    let says = |words: &[&str]| words.iter().any(|word| stderr.contains(word));
    if says(&["Unknown option"]) {
        Some(OLD_BUBBLEWRAP)
    } else if says(&["namespace", "uid map", "RTM_NEWADDR", "mount proc"]) {
        Some(NO_NAMESPACES)
    } else {
        None
    }
}
