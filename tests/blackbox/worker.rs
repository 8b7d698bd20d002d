//! `plexus __worker`, driven with frames as the gateway would drive it.

use std::{
    io::{self, Read, Write},
    net::TcpListener,
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Child, Command, Stdio},
};

use plexus_protocol::{
    call::Call,
    codec::{self, Json},
    frame::{
        FromWorker, ToWorker, VERSION, WORKER_ARGUMENT, WorkerRequest, WorkerResponse, WorkerStart,
    },
    plan::HostEnv,
    sandbox::{Confinement, SandboxProbe},
};
use serde::Serialize;

use crate::{confinement::ATTEMPTS, support::*};

pub struct Worker {
    child: Child,
    pub socket: UnixStream,
}

impl Worker {
    fn spawn(place: &Place) -> Self {
        Self::spawn_from(place.plexus(&[WORKER_ARGUMENT, "obsidian"]))
    }

    pub fn spawn_from(mut command: Command) -> Self {
        let (socket, theirs) = UnixStream::pair().unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        command.stdin(OwnedFd::from(theirs)).stderr(Stdio::null()).process_group(0);
        Self { child: command.spawn().unwrap(), socket }
    }

    pub fn send(&mut self, message: &impl Serialize) {
        self.socket.write_all(&codec::encode(message).unwrap()).unwrap();
    }

    pub fn exchange(&mut self, message: &impl Serialize) -> FromWorker {
        self.send(message);
        codec::read_blocking(&mut self.socket).unwrap().unwrap()
    }

    pub fn begin(&mut self, start: &WorkerStart) {
        self.send(&VERSION);
        let ready = self.exchange(start);
        assert!(matches!(ready, FromWorker::Ready(Confinement::Enforced(_))), "{ready:?}");
    }

    /// The names of the attempts that the kernel did not refuse. This test is the "gateway".
    fn unblocked(&mut self, place: &Place, outside_file: &str) -> Vec<String> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let request = WorkerRequest::Probe(SandboxProbe {
            state_file: place.write("state/probed", ""),
            outside_file: place.path(outside_file),
            port: Some(listener.local_addr().unwrap().port()),
            pid: std::process::id().cast_signed(),
        });
        match self.exchange(&ToWorker::Request { id: 7, request }) {
            FromWorker::Reply { id: 7, answer: WorkerResponse::Probed(attempts) } => {
                attempts.into_iter().filter(|it| !it.blocked).map(|it| it.name).collect()
            }
            other => panic!("{other:?}"),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn vault_start(place: &Place) -> WorkerStart {
    start_of(place, "obsidian-fs", json!({ "vaultPath": place.path("vault") }))
}

fn start_of(place: &Place, name: &str, settings: Value) -> WorkerStart {
    let kinds = plexus_sources::kinds();
    let kind = kinds.iter().find(|kind| kind.name == name).unwrap();
    let host = HostEnv { history_stem: place.path("state/history/own"), ..HostEnv::default() };
    let plan = (kind.plan)(settings.as_object().unwrap(), &host);
    plan.history.iter().for_each(|folder| std::fs::create_dir_all(folder).unwrap());
    WorkerStart {
        kind: kind.name.into(),
        config: Json::from(&plan.config),
        sandbox: plan.sandbox,
        scratch: place.path("tmp"),
        state_folder: place.folder("state"),
        has_launcher: false,
        allow_unconfined: false,
    }
}

#[test]
fn the_probe_fails_when_the_policy_grants_its_target() {
    let place = Place::new();
    place.write("home/granted.txt", "");
    place.write("home/other.txt", "");
    let mut start = vault_start(&place);
    start.sandbox.read.push(place.path("home/granted.txt"));
    let mut worker = Worker::spawn(&place);
    worker.begin(&start);

    assert_eq!(worker.unblocked(&place, "home/other.txt"), [""; 0]);
    for reachable in ["home/granted.txt", "vault/Welcome.md"] {
        assert_eq!(worker.unblocked(&place, reachable), [ATTEMPTS[1]]);
    }
}

#[test]
fn a_worker_reaches_its_own_history_and_no_other() {
    let place = Place::new();
    let start = start_of(&place, "obsidian-edit", json!({ "vaultPath": place.path("vault") }));
    let own = start.sandbox.write[1].strip_prefix(place.root()).unwrap().join("a.change");
    let (own, other) = (own.to_str().unwrap(), "state/history/other.0/a.change");
    [own, other].iter().for_each(|path| drop(place.write(path, "")));
    let mut worker = Worker::spawn(&place);
    worker.begin(&start);
    assert_eq!(worker.unblocked(&place, own), ATTEMPTS[1..3]);
    assert_eq!(worker.unblocked(&place, other), [""; 0]);
}

#[test]
fn the_policy_alone_decides_whether_a_sources_write_lands() {
    for writable in [true, false] {
        let place = Place::new();
        place.write("workspace/a.txt", "old");
        let mut start =
            start_of(&place, "workspace-dir", json!({ "path": place.path("workspace") }));
        if !writable {
            start.sandbox.read.push(start.sandbox.write.remove(0));
        }
        let mut worker = Worker::spawn(&place);
        worker.begin(&start);
        for path in ["a.txt", "new/b.txt"] {
            let request = WorkerRequest::Call(Call {
                intent: Some(
                    plexus_protocol::history::Intent {
                        audit_id: "evt_1".into(),
                        agent: "a".into(),
                    }
                    .into(),
                ),
                ..Call::new("write", "a", Json::from(&file(path, "new")))
            });
            let reply = worker.exchange(&ToWorker::Request { id: 1, request });
            let landed =
                matches!(reply, FromWorker::Reply { answer: WorkerResponse::Output(_), .. });
            assert_eq!(landed, writable, "{reply:?}");
        }
        assert_eq!(place.read("workspace/a.txt"), if writable { "new" } else { "old" });
        assert_eq!(place.has("workspace/new"), writable);
    }
}

/// Seatbelt may refuse a path before it looks for it.
#[cfg(target_os = "linux")]
#[test]
fn a_missing_target_proves_nothing() {
    let place = Place::new();
    let mut worker = Worker::spawn(&place);
    worker.begin(&vault_start(&place));
    assert_eq!(worker.unblocked(&place, "home/absent.txt"), ATTEMPTS[1..3]);
}

#[test]
fn a_gateway_of_another_version_is_refused_with_the_cure() {
    let place = Place::new();
    let mut worker = Worker::spawn(&place);
    worker.send(&"0.0.0/0");
    let FromWorker::Refused { cause } = worker.exchange(&"a start in an older format") else {
        panic!("not refused");
    };
    assert!(cause.contains("0.0.0/0") && cause.contains("Restart the gateway"), "{cause}");
    assert_eq!(worker.child.wait().unwrap().code(), Some(1));
}

#[test]
fn a_worker_ends_with_the_socket_or_a_malformed_frame() {
    for last_words in [&[][..], &[1, 0, 0, 0, 200]] {
        let place = Place::new();
        let mut worker = Worker::spawn(&place);
        worker.begin(&vault_start(&place));
        assert_eq!(worker.exchange(&ToWorker::Ping), FromWorker::Pong(Default::default()));
        worker.socket.write_all(last_words).unwrap();
        if last_words.is_empty() {
            worker.socket.shutdown(std::net::Shutdown::Both).unwrap();
        }
        Process(worker.child.id()).wait_until_gone();
    }
}

#[test]
fn an_inherited_descriptor_is_closed() {
    let place = Place::new();
    let (mut leaked, writer) = io::pipe().unwrap();
    let mut shell = Command::new("/bin/sh");
    let script = r#"exec "$0" __worker obsidian 9>&1 >/dev/null"#;
    shell.args(["-c", script, env!("CARGO_BIN_EXE_plexus")]).env_clear().stdout(writer);
    let mut worker = Worker::spawn_from(shell);
    worker.begin(&vault_start(&place));

    let reader = std::thread::spawn(move || leaked.read(&mut [0]));
    wait_until("the pipe's last writer to close it", || reader.is_finished());
    assert_eq!(worker.exchange(&ToWorker::Ping), FromWorker::Pong(Default::default()));
}

#[test]
fn a_worker_started_by_hand_says_what_to_run() {
    let place = Place::new();
    let output = place.plexus(&[WORKER_ARGUMENT, "obsidian"]).output().unwrap();
    assert_eq!(output.status.code(), Some(64));
    assert!(String::from_utf8(output.stderr).unwrap().contains("plexus serve"));
}
