//! One install, by a launcher that has no worker.

use std::path::PathBuf;

use plexus_policy::{Source, clip};
use plexus_protocol::{
    codec::{self, Json},
    exclusion::Exclusions,
    install::{InstallEvent, InstallPlan, InstallStart, Installed, NEXT_EVENT},
    launch::{FromLauncher, LauncherStart, ToLauncher},
    plan::Plan,
};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
};

use super::{
    connection::{LAUNCHER_SCRATCH, make_folders, remove_folders},
    process::{SpawnConfig, WorkerProcess},
    scrub::Scrubber,
};

const PROGRESS_CHARS: usize = 300;
const CAUSE_CHARS: usize = 4000;

/// Takes each line that tells the owner how the install is going.
pub type Progress = Box<dyn Fn(String) + Send + Sync>;

/// The installer has ended when this returns, and is killed if this is dropped. Only the owner may
/// see the error.
pub async fn run(
    spawn: &SpawnConfig,
    (source, plan): (&Source, &InstallPlan),
    install_into: PathBuf,
    progress: &Progress,
) -> Result<Installed, String> {
    let not_started = |cause| format!("The installer cannot be started: {cause}.");
    let folders = make_folders(spawn, &Plan::default()).map_err(not_started)?;
    let start = LauncherStart {
        kind: source.kind.name.to_owned(),
        settings: Json::from(&json!(InstallStart { install_into, installer: &plan.installer })),
        scratch: folders.path().join(LAUNCHER_SCRATCH),
        exclusions: Exclusions::default(),
    };
    let scrubber = Scrubber::of(source);
    let masked = |mut text: String, limit| {
        scrubber.text(&mut text);
        clip(&text, limit)
    };
    let spawned = WorkerProcess::launcher_alone(spawn, source.id(), &start, scrubber.clone()).await;
    let (process, mut socket) = spawned.map_err(not_started)?;
    let result = loop {
        match next_event(&mut socket).await {
            Some(InstallEvent::Progress(line)) => progress(masked(line, PROGRESS_CHARS)),
            Some(InstallEvent::Done(installed)) => break Some(Ok(installed)),
            Some(InstallEvent::Failed(cause)) => break Some(Err(cause)),
            None => break None,
        }
    };
    let status = process.terminate().await;
    remove_folders(folders);
    let result = result.unwrap_or_else(|| Err(format!("The installer stopped ({status}).")));
    result.map_err(|cause| masked(cause, CAUSE_CHARS))
}

async fn next_event(socket: &mut UnixStream) -> Option<InstallEvent> {
    let request = ToLauncher::Perform { id: 0, operation: NEXT_EVENT.into(), data: Json(vec![]) };
    socket.write_all(&codec::encode(&request).ok()?).await.ok()?;
    let mut header = [0; codec::HEADER_BYTES];
    socket.read_exact(&mut header).await.ok()?;
    let mut body = vec![0; codec::body_length(header).ok()?];
    socket.read_exact(&mut body).await.ok()?;
    match codec::decode::<FromLauncher>(&body).ok()?.result {
        Ok(event) => event.parse().ok(),
        Err(failure) => Some(InstallEvent::Failed(failure.message)),
    }
}
