//! A worker and its launcher as processes: starting them, and leaving nothing of them behind.

#![expect(clippy::disallowed_methods, reason = "it starts workers and launchers")]

use std::{
    io,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::PathBuf,
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use interprocess::os::unix::uds_local_socket::tokio::Stream;
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use plexus_protocol::{
    codec,
    frame::{VERSION, WORKER_ARGUMENT},
    launch::{LAUNCHER_ARGUMENT, LauncherStart},
    sandbox::DECOY_COMMAND,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::unix::{OwnedWriteHalf, pipe},
    process::{Child, Command},
    task::JoinHandle,
    time::timeout,
};

use super::{refused_hosts::RefusedHosts, scrub::Scrubber};
use crate::catalog::folders::Protected;

const STDERR_TAIL_BYTES: usize = 1024;
/// The limit on one worker's error output, so that it cannot flood the log.
const LOGGED_CHUNKS: u32 = 32;
/// A process stuck in the kernel outlasts even SIGKILL, and must not hold up its successor.
const REAP_WAIT: Duration = Duration::from_secs(1);

/// What is needed to start any worker.
pub struct SpawnConfig {
    pub program: PathBuf,
    pub protected: Arc<Protected>,
    pub cannot_confine: Option<String>,
    pub allow_unconfined: bool,
    pub refused_hosts: RefusedHosts,
}

/// The path by which this binary starts itself.
pub fn own_program() -> io::Result<PathBuf> {
    // This path still names the running binary after an upgrade has replaced the file.
    let running = PathBuf::from("/proc/self/exe");
    if running.exists() { Ok(running) } else { std::env::current_exe() }
}

/// Dropping it kills the worker's whole process group, so a panic cleans up too.
pub struct WorkerProcess {
    child: Child,
    group: Option<Pid>,
    stderr: JoinHandle<Vec<u8>>,
    /// The launcher kills its group when this socket closes, as it does if the gateway is killed.
    /// A launcher that has no worker is `child` itself.
    launcher: Option<(Option<Child>, OwnedWriteHalf)>,
}

impl WorkerProcess {
    pub async fn spawn(
        spawn: &SpawnConfig,
        source_id: &str,
        launcher: Option<&LauncherStart>,
        scrubber: Scrubber,
    ) -> io::Result<(Self, Stream)> {
        let (ours, theirs) = socket_pair()?;
        let stream = Stream::try_from(OwnedFd::from(ours))?;
        let (printed, stderr) = io::pipe()?;
        let printed = pipe::Receiver::from_owned_fd(printed.into())?;
        let (to_launcher, to_worker) = launcher.map(|_| UnixStream::pair()).transpose()?.unzip();
        let child = own_command(spawn, WORKER_ARGUMENT, source_id)
            .process_group(0)
            .stdin(theirs)
            .stdout(to_launcher.map_or_else(Stdio::null, |socket| OwnedFd::from(socket).into()))
            .stderr(stderr.try_clone()?)
            .spawn()?;
        let group = group_of(&child);
        let tail = tokio::spawn(stderr_tail(printed, source_id.to_owned(), scrubber.clone()));
        let mut process = Self { child, group, stderr: tail, launcher: None };
        if let (Some(start), Some(to_worker), Some(group)) = (launcher, to_worker, group) {
            let (ours, theirs) = socket_pair()?;
            let child = own_command(spawn, LAUNCHER_ARGUMENT, source_id)
                .process_group(group.as_raw())
                .stdin(theirs)
                .stdout(OwnedFd::from(to_worker))
                .stderr(stderr)
                .spawn()?;
            let (reports, socket) = send_start(ours, start).await?.into_split();
            tokio::spawn(spawn.refused_hosts.clone().follow(source_id.into(), reports, scrubber));
            process.launcher = Some((Some(child), socket));
        }
        Ok((process, stream))
    }

    /// A launcher in a process group of its own. The caller takes its worker's end of the socket.
    pub async fn launcher_alone(
        spawn: &SpawnConfig,
        source_id: &str,
        start: &LauncherStart,
        scrubber: Scrubber,
    ) -> io::Result<(Self, tokio::net::UnixStream)> {
        let ((control, stdin), (operations, stdout)) = (socket_pair()?, socket_pair()?);
        let (printed, stderr) = io::pipe()?;
        let printed = pipe::Receiver::from_owned_fd(printed.into())?;
        let mut command = own_command(spawn, LAUNCHER_ARGUMENT, source_id);
        let child = command.process_group(0).stdin(stdin).stdout(stdout).stderr(stderr).spawn()?;
        drop(command);
        let stderr = tokio::spawn(stderr_tail(printed, source_id.to_owned(), scrubber.clone()));
        let mut process = Self { group: group_of(&child), child, stderr, launcher: None };
        let (reports, socket) = send_start(control, start).await?.into_split();
        tokio::spawn(spawn.refused_hosts.clone().follow(source_id.into(), reports, scrubber));
        process.launcher = Some((None, socket));
        Ok((process, tokio::net::UnixStream::from_std(operations)?))
    }

    pub fn pid(&self) -> Option<u32> {
        self.child.id()
    }

    /// Resolves when the worker itself has exited, and kills whatever it left in its group.
    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
        self.kill_group();
    }

    /// Kills the group, and says how the worker ended and what it last printed.
    pub async fn terminate(mut self) -> String {
        self.kill_group();
        let status = match timeout(REAP_WAIT, self.child.wait()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "not yet gone".to_owned(),
        };
        if let Some((Some(launcher), _)) = &mut self.launcher {
            let _ = timeout(REAP_WAIT, launcher.wait()).await;
        }
        let printed = timeout(REAP_WAIT, &mut self.stderr).await;
        let printed = printed.ok().and_then(Result::ok).unwrap_or_default();
        match String::from_utf8_lossy(&printed).trim() {
            "" => status,
            printed => format!("{status}; it printed: {printed}"),
        }
    }

    /// Only once: afterwards the id may be another group's.
    fn kill_group(&mut self) {
        if let Some(group) = self.group.take() {
            let _ = killpg(group, Signal::SIGKILL);
        }
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        self.kill_group();
        self.stderr.abort();
    }
}

fn group_of(leader: &Child) -> Option<Pid> {
    leader.id().and_then(|pid| i32::try_from(pid).ok()).map(Pid::from_raw)
}

async fn send_start(
    socket: UnixStream,
    start: &LauncherStart,
) -> io::Result<tokio::net::UnixStream> {
    let mut socket = tokio::net::UnixStream::from_std(socket)?;
    let frames = codec::encode(&VERSION).and_then(|v| Ok([v, codec::encode(start)?].concat()));
    timeout(REAP_WAIT, socket.write_all(&frames.map_err(io::Error::other)?)).await??;
    Ok(socket)
}

fn own_command(spawn: &SpawnConfig, role: &str, source_id: &str) -> Command {
    let mut command = Command::new(&spawn.program);
    command.arg0("plexus").args([role, source_id]).env_clear().current_dir("/");
    // A date that an agent gives is in the owner's time zone.
    command.envs(std::env::var_os("TZ").map(|zone| ("TZ", zone)));
    command
}

/// Our end, ready for the runtime, and the child's.
fn socket_pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((ours, theirs.into()))
}

/// Logs the start of what a worker prints, and returns the end.
async fn stderr_tail(mut pipe: pipe::Receiver, source: String, scrubber: Scrubber) -> Vec<u8> {
    let (mut kept, mut chunk) = (Vec::new(), [0; STDERR_TAIL_BYTES]);
    let mut to_log = LOGGED_CHUNKS;
    while let Ok(count @ 1..) = pipe.read(&mut chunk).await {
        if to_log > 0 {
            to_log -= 1;
            let mut text = String::from_utf8_lossy(&chunk[..count]).into_owned();
            scrubber.text(&mut text);
            tracing::warn!(source, ?text, "worker printed");
        }
        kept.extend_from_slice(&chunk[..count]);
        kept.drain(..kept.len().saturating_sub(STDERR_TAIL_BYTES));
    }
    kept
}

/// A process for a worker to try its sandbox on, and its id. Dropping it kills it.
pub fn start_decoy() -> io::Result<(Child, i32)> {
    let [program, arguments @ ..] = DECOY_COMMAND;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().stdin(Stdio::piped()).kill_on_drop(true);
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let id = child.id().ok_or(io::ErrorKind::NotFound)?;
    Ok((child, id.cast_signed()))
}
