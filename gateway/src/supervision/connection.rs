//! The gateway's end of one worker's socket, from the start of the process to its end.

use std::{
    fs::{DirBuilder, File, TryLockError},
    os::unix::fs::DirBuilderExt,
    path::Path,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use interprocess::os::unix::uds_local_socket::tokio::Stream;
use parking_lot::Mutex;
use plexus_policy::Source;
use plexus_protocol::{
    call::Condition,
    codec::{self, CodecError},
    exclusion::Exclusions,
    frame::{FromWorker, ToWorker, VERSION, WorkerResponse, WorkerStart},
    launch::LauncherStart,
    limits::{CANCEL_GRACE, HEARTBEAT_INTERVAL, HEARTBEATS_MISSED, HEARTBEATS_TO_START},
    plan::Plan,
    sandbox::{Confinement, SandboxPolicy},
};
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter},
    sync::{mpsc, oneshot},
    time::{MissedTickBehavior, interval, timeout},
};

use super::{
    prerequisites::no_answer,
    process::{SpawnConfig, WorkerProcess},
    scrub::Scrubber,
};

/// After a worker exits, how long the replies that it had already sent may take to be read.
const DRAIN_WAIT: Duration = Duration::from_millis(200);

/// As long as a request for a token may take.
const RENEWAL_WAIT: Duration = Duration::from_secs(20);

/// Room for many replies, so that they share one read.
const READ_BYTES: usize = 64 << 10;

const WORKER_SCRATCH: &str = "worker";
pub(super) const LAUNCHER_SCRATCH: &str = "launcher";

pub type EncodedFrame = Arc<Vec<u8>>;

type EventSink<'a> = &'a mut (dyn FnMut(WorkerEvent) + Send);

pub enum WorkerEvent {
    /// It is still opening its folders, when any other worker would count as hung.
    SlowStart,
    Ready {
        pid: Option<u32>,
        confinement: Confinement,
    },
    Reply {
        id: u64,
        answer: WorkerResponse,
    },
    Heartbeat(Condition),
}

#[derive(Debug, PartialEq, Eq)]
pub enum WorkerExit {
    /// The gateway asked it to exit.
    Stopped,
    /// A prerequisite is missing, or a folder never answered.
    NotStarted(String),
    /// It refused to serve.
    Refused(String),
    Crashed(String),
}

pub struct WorkerControl {
    /// Closing this asks the worker to exit.
    pub frames: mpsc::UnboundedReceiver<EncodedFrame>,
    /// Kills the worker, for the reason given. So does dropping the sender.
    pub kill: oneshot::Receiver<String>,
}

/// Starts a worker and serves its socket until it exits. Secrets are masked in all that it says.
pub async fn run(
    spawn: &SpawnConfig,
    (source, exclusions): (&Source, Exclusions),
    control: WorkerControl,
    on_event: EventSink<'_>,
) -> WorkerExit {
    let folders = match make_folders(spawn, &source.plan) {
        Ok(folders) => folders,
        Err(cause) => return WorkerExit::Crashed(format!("its folders cannot be made: {cause}")),
    };
    let launcher = source.plan.launcher.as_ref().map(|settings| LauncherStart {
        kind: source.kind.name.to_owned(),
        settings: settings.into(),
        scratch: folders.path().join(LAUNCHER_SCRATCH),
        exclusions,
    });
    let start = WorkerStart {
        kind: source.kind.name.to_owned(),
        config: (&source.plan.config).into(),
        sandbox: source.plan.sandbox.clone(),
        scratch: folders.path().join(WORKER_SCRATCH),
        has_launcher: launcher.is_some(),
        state_folder: spawn.protected.state.clone(),
        allow_unconfined: spawn.allow_unconfined,
    };
    let scrubber = Scrubber::of(source);
    let mut on_event = |mut event| {
        match &mut event {
            WorkerEvent::SlowStart | WorkerEvent::Ready { .. } => {}
            WorkerEvent::Reply { answer, .. } => scrubber.answer(answer),
            WorkerEvent::Heartbeat(condition) => scrubber.condition(condition),
        }
        on_event(event);
    };
    let mut exit =
        match WorkerProcess::spawn(spawn, source.id(), launcher.as_ref(), scrubber.clone()).await {
            Ok((process, stream)) => {
                supervise(
                    process,
                    stream,
                    (&start, source.plan.login.as_deref()),
                    control,
                    &mut on_event,
                )
                .await
            }
            Err(cause) => WorkerExit::Crashed(format!("it cannot be started: {cause}")),
        };
    remove_folders(folders);
    if let WorkerExit::Refused(cause) | WorkerExit::Crashed(cause) = &mut exit {
        scrubber.text(cause);
    }
    exit
}

/// Returns the folder that holds the two scratch folders.
pub(super) fn make_folders(spawn: &SpawnConfig, plan: &Plan) -> std::io::Result<TempDir> {
    let root = &spawn.protected.scratch;
    let folders = tempfile::tempdir_in(root).or_else(|_| {
        // Systems clear old temporary folders from under programs that run for weeks.
        crate::home::scratch::restore(root)?;
        tempfile::tempdir_in(root)
    })?;
    let scratch = [WORKER_SCRATCH, LAUNCHER_SCRATCH].map(|name| folders.path().join(name));
    for folder in scratch.iter().chain(&plan.export_folder).chain(&plan.home) {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    }
    // Without it the source still reads, and says on each card that nothing can be kept.
    if let Some(history) = &plan.history {
        let _ = DirBuilder::new().recursive(true).mode(0o700).create(history);
    }
    Ok(folders)
}

/// In the background, since a program may have left much there, some of it read-only.
pub(super) fn remove_folders(scratch: TempDir) {
    tokio::task::spawn_blocking(move || plexus_protocol::folders::remove_all(scratch.path()));
}

async fn supervise(
    mut process: WorkerProcess,
    stream: Stream,
    (start, login): (&WorkerStart, Option<&Path>),
    WorkerControl { frames, kill }: WorkerControl,
    on_event: EventSink<'_>,
) -> WorkerExit {
    let pid = process.pid();
    let exit = {
        let mut exchange = pin!(exchange_frames(stream, start, frames, pid, on_event));
        tokio::select! {
            biased;
            cause = kill => cause.map_or(WorkerExit::Stopped, WorkerExit::Crashed),
            exit = &mut exchange => exit,
            // Its children may hold the socket open, so end-of-file alone would not tell.
            () = process.exited() => timeout(DRAIN_WAIT, exchange).await.unwrap_or_else(|_| exited()),
        }
    };
    if exit == WorkerExit::Stopped {
        let _ = timeout(CANCEL_GRACE + DRAIN_WAIT, process.exited()).await;
    }
    if let Some(folder) = login {
        tokio::select! {
            () = process.exited() => {}
            _ = timeout(RENEWAL_WAIT, unlocked(folder)) => {}
        }
    }
    let status = process.terminate().await;
    match exit {
        WorkerExit::Crashed(cause) => WorkerExit::Crashed(format!("{cause} ({status})")),
        other => other,
    }
}

/// A launcher locks its login's folder during a renewal, which spends the old refresh token.
async fn unlocked(folder: &Path) {
    while File::open(folder).is_ok_and(|it| matches!(it.try_lock(), Err(TryLockError::WouldBlock)))
    {
        tokio::time::sleep(DRAIN_WAIT).await;
    }
}

fn exited() -> WorkerExit {
    WorkerExit::Crashed("it exited".into())
}

/// Used by one task only. The counters are atomic so that its future is `Send`.
#[derive(Default)]
struct Liveness {
    /// Heartbeats since the worker's last frame. Counted rather than timed, so that a machine
    /// waking from sleep raises no false alarm.
    missed: AtomicU32,
    pings_unanswered: AtomicU32,
    is_ready: AtomicBool,
}

/// Reads and writes frames until one side ends the connection.
async fn exchange_frames(
    stream: impl AsyncRead + AsyncWrite,
    start: &WorkerStart,
    frames: mpsc::UnboundedReceiver<EncodedFrame>,
    pid: Option<u32>,
    on_event: EventSink<'_>,
) -> WorkerExit {
    let (reader, writer) = tokio::io::split(stream);
    let liveness = Liveness::default();
    let on_event = Mutex::new(on_event);
    let report = |event| (*on_event.lock())(event);
    let SandboxPolicy { read, write, read_if_present, tracked, .. } = &start.sandbox;
    let has_folders = [read, write, read_if_present, tracked].iter().any(|paths| !paths.is_empty());
    let writing = async {
        match write_frames(BufWriter::new(writer), start, frames, &liveness).await {
            Ok(()) => WorkerExit::Stopped,
            // The reader can tell better why the socket closed.
            Err(_) => std::future::pending().await,
        }
    };
    tokio::select! {
        biased;
        exit = read_frames(BufReader::with_capacity(READ_BYTES, reader), pid, &liveness, report) => exit,
        exit = writing => exit,
        exit = detect_hang(&liveness, has_folders, report) => exit,
    }
}

async fn write_frames(
    mut writer: impl AsyncWrite + Unpin,
    start: &WorkerStart,
    mut frames: mpsc::UnboundedReceiver<EncodedFrame>,
    liveness: &Liveness,
) -> Result<(), CodecError> {
    writer.write_all(&[codec::encode(&VERSION)?, codec::encode(start)?].concat()).await?;
    let ping = Arc::new(codec::encode(&ToWorker::Ping)?);
    let mut beats = heartbeats();
    // Ping at once, so that a health check need not wait a whole interval.
    beats.reset_immediately();
    loop {
        // Frames that wait together share one write.
        if frames.is_empty() {
            writer.flush().await?;
        }
        let frame = tokio::select! {
            frame = frames.recv() => frame,
            _ = beats.tick() => {
                // A worker reads nothing while it starts, and more pings would fill its socket.
                if !liveness.is_ready.load(Relaxed) && liveness.pings_unanswered.load(Relaxed) > 0 {
                    continue;
                }
                liveness.pings_unanswered.fetch_add(1, Relaxed);
                Some(ping.clone())
            }
        };
        let Some(frame) = frame else { return Ok(writer.flush().await?) };
        writer.write_all(&frame).await?;
    }
}

async fn read_frames(
    mut reader: impl AsyncRead + Unpin,
    pid: Option<u32>,
    liveness: &Liveness,
    on_event: impl Fn(WorkerEvent),
) -> WorkerExit {
    loop {
        let ready = liveness.is_ready.load(Relaxed);
        let message = match read_frame(&mut reader).await {
            Ok(message) => message,
            Err(CodecError::Io(_)) => return exited(),
            Err(fault) => return WorkerExit::Crashed(fault.to_string()),
        };
        liveness.missed.store(0, Relaxed);
        match message {
            FromWorker::Ready(confinement) if !ready => {
                liveness.is_ready.store(true, Relaxed);
                on_event(WorkerEvent::Ready { pid, confinement });
            }
            FromWorker::Refused { cause } if !ready => return WorkerExit::Refused(cause),
            FromWorker::Reply { id, answer } if ready => {
                on_event(WorkerEvent::Reply { id, answer })
            }
            FromWorker::Pong(condition) if ready && liveness.pings_unanswered.load(Relaxed) > 0 => {
                liveness.pings_unanswered.fetch_sub(1, Relaxed);
                on_event(WorkerEvent::Heartbeat(condition));
            }
            _ => return WorkerExit::Crashed("it sent a frame that was not asked for".into()),
        }
    }
}

/// Not cancellation safe.
pub(super) async fn read_frame<T: DeserializeOwned>(
    reader: &mut (impl AsyncRead + Unpin),
) -> Result<T, CodecError> {
    let mut header = [0; codec::HEADER_BYTES];
    reader.read_exact(&mut header).await?;
    let mut body = vec![0; codec::body_length(header)?];
    reader.read_exact(&mut body).await?;
    codec::decode(&body)
}

/// Opening a folder blocks for as long as macOS shows a permission prompt, so a worker that
/// `has_folders` gets far longer to start, and running out of that time is no crash.
async fn detect_hang(
    liveness: &Liveness,
    has_folders: bool,
    on_event: impl Fn(WorkerEvent),
) -> WorkerExit {
    let mut beats = heartbeats();
    loop {
        beats.tick().await;
        let is_opening = has_folders && !liveness.is_ready.load(Relaxed);
        match liveness.missed.fetch_add(1, Relaxed) {
            HEARTBEATS_MISSED.. if !is_opening => {
                return WorkerExit::Crashed("it stopped answering heartbeats".into());
            }
            HEARTBEATS_MISSED => on_event(WorkerEvent::SlowStart),
            HEARTBEATS_TO_START.. => return WorkerExit::NotStarted(no_answer()),
            _ => {}
        }
    }
}

fn heartbeats() -> tokio::time::Interval {
    let mut beats = interval(HEARTBEAT_INTERVAL);
    beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
    beats.reset();
    beats
}

#[cfg(test)]
mod tests {
    use plexus_protocol::limits::FRAME_BYTES;

    use super::*;

    fn start_with(sandbox: SandboxPolicy) -> WorkerStart {
        WorkerStart {
            kind: "any".into(),
            config: (&serde_json::Value::Null).into(),
            sandbox,
            scratch: "/scratch".into(),
            state_folder: "/state".into(),
            allow_unconfined: false,
            has_launcher: false,
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_worker_that_never_opens_its_folder_is_reported_once_and_given_up_with_no_crash() {
        let start = start_with(SandboxPolicy { read: vec!["/notes".into()], ..Default::default() });
        let ((ours, _theirs), (_sender, frames)) =
            (tokio::io::duplex(1 << 16), mpsc::unbounded_channel());
        let (began, mut reports) = (tokio::time::Instant::now(), 0);
        let mut count = |event| reports += u32::from(matches!(event, WorkerEvent::SlowStart));
        let exit = exchange_frames(ours, &start, frames, None, &mut count).await;
        assert_eq!((exit, reports), (WorkerExit::NotStarted(no_answer()), 1));
        assert!(began.elapsed() >= Duration::from_mins(10));
    }

    /// How the connection ends when a worker sends these bytes and then keeps its socket open.
    async fn end_after(bytes: Vec<u8>) -> String {
        let (ours, mut theirs) = tokio::io::duplex(1 << 16);
        theirs.write_all(&bytes).await.unwrap();
        let start = start_with(SandboxPolicy::default());
        let (_sender, frames) = mpsc::unbounded_channel();
        match exchange_frames(ours, &start, frames, None, &mut |_| {}).await {
            WorkerExit::Crashed(cause) => cause,
            other => panic!("ended as {other:?}"),
        }
    }

    fn frames(messages: &[FromWorker]) -> Vec<u8> {
        messages.iter().flat_map(|message| codec::encode(message).unwrap()).collect()
    }

    #[tokio::test]
    async fn frames_are_read_whole_from_single_bytes_and_a_cut_one_is_an_error() {
        let message = FromWorker::Refused { cause: "no".into() };
        let frame = codec::encode(&message).unwrap();
        let bytes = [&frame, &frame[..frame.len() - 1]].concat();
        let (mut ours, mut theirs) = tokio::io::duplex(1);
        tokio::spawn(async move { theirs.write_all(&bytes).await });
        assert_eq!(read_frame::<FromWorker>(&mut ours).await.unwrap(), message);
        assert!(matches!(read_frame::<FromWorker>(&mut ours).await, Err(CodecError::Io(_))));
    }

    #[tokio::test(start_paused = true)]
    async fn a_worker_that_breaks_the_protocol_or_falls_silent_is_ended() {
        let ready = || FromWorker::Ready(Confinement::Enforced("test".into()));
        let pong = || FromWorker::Pong(Condition::default());
        let early_reply = FromWorker::Reply { id: 1, answer: WorkerResponse::Stale };
        let oversized = u32::try_from(FRAME_BYTES + 1).unwrap().to_le_bytes().to_vec();
        for (bytes, cause) in [
            (vec![2, 0, 0, 0, 0xEE, 0xEE], "malformed"),
            (oversized, "32 MiB"),
            (frames(&[ready(), ready()]), "not asked for"),
            (frames(&[ready(), pong(), pong()]), "not asked for"),
            (frames(&[early_reply]), "not asked for"),
            (frames(&[ready()]), "heartbeats"),
            (vec![], "heartbeats"),
        ] {
            let end = end_after(bytes).await;
            assert!(end.contains(cause), "{end:?} lacks {cause:?}");
        }
    }
}
