//! A source's actor over a real process that breaks the protocol.

use std::{fs, os::unix::fs::symlink, sync::Arc, time::Duration};

use futures_util::future::join_all;
use nix::{sys::signal::kill, unistd::Pid};
use plexus_policy::{Catalog, KindInfo, Source};
use plexus_protocol::{
    codec,
    frame::{FromWorker, WorkerResponse},
    limits::FRAME_BYTES,
    sandbox::Confinement,
    source::{Registration, Settings},
};
use plexus_wire::{SourceConfig, WorkerState};
use ractor::Actor;
use tokio::{sync::watch, time::timeout};

use super::{
    handle::SourceHandle, prerequisites::PrerequisiteChecker, process::SpawnConfig,
    source_actor::SourceActor, status_publisher::StatusPublisher,
};
use crate::{catalog::folders::Protected, notice::Notices};

const STAND_IN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/stand-ins/bad-worker.sh");
const PATIENCE: Duration = Duration::from_secs(60);

fn source() -> Source {
    let kind = KindInfo {
        name: "bad",
        label: "bad",
        registration: Registration::BuiltIn,
        capabilities: vec![],
        tool_transport: None,
        skills: vec![],
        settings: vec![],
        fallbacks: &[],
    };
    let declared = SourceConfig::new("bad", "bad", Settings::new());
    Source::new(Arc::new(kind), declared, Settings::new(), Default::default())
}

/// Why a source fails if each of its workers reports ready and then sends `bytes`.
async fn failure_after(bytes: Vec<u8>) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let ready = codec::encode(&FromWorker::Ready(Confinement::Enforced("test".into()))).unwrap();
    fs::write(path("frames"), [ready, bytes].concat()).unwrap();
    symlink(STAND_IN, path("worker")).unwrap();

    let protected = Arc::new(Protected { state: path("state"), scratch: path("scratch") });
    let spawn = SpawnConfig {
        program: path("worker"),
        protected,
        cannot_confine: None,
        allow_unconfined: false,
        refused_hosts: Default::default(),
    };
    let (_sender, catalog) = watch::channel(Arc::new(Catalog::default().with(source())));
    let paused = watch::channel(false).1;
    let roster = watch::channel(Arc::default()).1;
    let actor = SourceActor {
        id: "bad".into(),
        catalog,
        paused,
        roster,
        prerequisites: PrerequisiteChecker::new(spawn.protected.clone()).into(),
        status: StatusPublisher::new("bad", &spawn, Notices::new()),
        spawn: spawn.into(),
    };
    let (handle, mut status) = (SourceHandle::new(&actor), actor.status.subscribe());
    let (actor, _) = Actor::spawn(None, actor, ()).await.unwrap();
    handle.slot.fill(actor.clone());

    handle.restart().await;
    status.wait_for(|status| status.view.state == WorkerState::Failed).await.unwrap();
    assert!(handle.ensure_running(PATIENCE).await.unwrap_err().message.contains("keeps crashing"));
    actor.stop(None);
    let pids = fs::read_to_string(path("pids")).unwrap();
    let is_alive = |pid: &str| kill(Pid::from_raw(pid.parse().unwrap()), None).is_ok();
    assert_eq!(pids.lines().map(is_alive).collect::<Vec<_>>(), [false; 5]);
    handle.status().view.last_exit.unwrap()
}

#[tokio::test]
async fn garbage_an_oversized_frame_or_an_unasked_reply_ends_the_worker_each_time() {
    let unasked = FromWorker::Reply { id: u64::MAX, answer: WorkerResponse::Stale };
    let cases = [
        (vec![2, 0, 0, 0, 0xEE, 0xEE], "malformed"),
        (u32::try_from(FRAME_BYTES + 1).unwrap().to_le_bytes().to_vec(), "32 MiB"),
        (codec::encode(&unasked).unwrap(), "never made"),
    ];
    let checks = cases.map(async |(bytes, cause)| {
        let failure = failure_after(bytes).await;
        assert!(failure.contains(cause), "{failure:?} lacks {cause:?}");
    });
    timeout(PATIENCE, join_all(checks)).await.unwrap();
}
