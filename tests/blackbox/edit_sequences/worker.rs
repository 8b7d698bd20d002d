//! A confined worker, with the test in the gateway's place.

use std::{fs, thread};

use plexus_protocol::{
    call::Call,
    codec::{self, Json},
    frame::{FromWorker, ToWorker, WORKER_ARGUMENT, WorkerRequest, WorkerResponse, WorkerStart},
    history::{ChangeFilter, FileChanges, HistoryRequest, Intent, UndoOutcome, UndoRequest},
    plan::HostEnv,
};

use super::{
    target::{Answer, KIND, Pending, Target},
    vault::Dice,
};
use crate::{support::*, worker::Worker};

pub struct BareWorker {
    worker: Option<Worker>,
    start: WorkerStart,
    requests: u32,
    place: Place,
}

impl Target for BareWorker {
    fn start(place: Place) -> Self {
        let kinds = plexus_sources::kinds();
        let kind = kinds.iter().find(|kind| kind.name == KIND).unwrap();
        let host = HostEnv { history_stem: place.path("state/history/edit"), ..HostEnv::default() };
        let settings = json!({ "vaultPath": place.path("vault") });
        let plan = (kind.plan)(settings.as_object().unwrap(), &host);
        fs::create_dir_all(plan.history.unwrap()).unwrap();
        let start = WorkerStart {
            kind: KIND.into(),
            config: Json::from(&plan.config),
            sandbox: plan.sandbox,
            scratch: place.path("tmp"),
            state_folder: place.path("state"),
            has_launcher: false,
            allow_unconfined: false,
        };
        Self { worker: None, start, requests: 0, place }
    }

    fn place(&self) -> &Place {
        &self.place
    }

    fn call(&mut self, capability: &str, input: Value) -> Pending {
        let intent = Intent { audit_id: self.next_audit_id(), agent: "agent".into() };
        self.send(WorkerRequest::Call(Call {
            intent: Some(intent.into()),
            ..Call::new(capability, "agent", Json::from(&input))
        }))
    }

    fn undo(&mut self, change: &FileChanges) -> Pending {
        let (key, audit_id) = (change.key.clone(), self.next_audit_id());
        self.send(WorkerRequest::History(HistoryRequest::Undo(UndoRequest {
            key,
            file: None,
            audit_id,
        })))
    }

    fn kill(&mut self, _: &mut Dice) -> bool {
        // Dropping it sends SIGKILL, and waits.
        self.worker = None;
        true
    }

    fn begin_recovery(&mut self) -> Pending {
        self.send(WorkerRequest::History(HistoryRequest::Recover))
    }

    fn newest_change(&mut self) -> Option<FileChanges> {
        let list = HistoryRequest::List(ChangeFilter { limit: 1, ..ChangeFilter::default() });
        let request = WorkerRequest::History(list);
        match self.worker().exchange(&ToWorker::Request { id: 1, request }) {
            FromWorker::Reply { answer: WorkerResponse::History(list), .. } => {
                list.parse::<Vec<FileChanges>>().unwrap().pop()
            }
            other => panic!("{other:?}"),
        }
    }
}

impl BareWorker {
    fn next_audit_id(&mut self) -> String {
        self.requests += 1;
        format!("evt_{}", self.requests)
    }

    fn worker(&mut self) -> &mut Worker {
        self.worker.get_or_insert_with(|| {
            let mut worker = Worker::spawn_from(self.place.plexus(&[WORKER_ARGUMENT, KIND]));
            worker.begin(&self.start);
            worker
        })
    }

    fn send(&mut self, request: WorkerRequest) -> Pending {
        let worker = self.worker();
        let mut socket = worker.socket.try_clone().unwrap();
        let pending = thread::spawn(move || match codec::read_blocking(&mut socket).ok()?? {
            FromWorker::Reply { answer, .. } => Some(answer_of(answer)),
            other => panic!("{other:?}"),
        });
        worker.send(&ToWorker::Request { id: 1, request });
        pending
    }
}

fn answer_of(response: WorkerResponse) -> Answer {
    match response {
        WorkerResponse::Output(_) => Answer::Done,
        WorkerResponse::History(json) => {
            json.parse::<Option<UndoOutcome>>().unwrap().map_or(Answer::Done, Answer::from)
        }
        other => Answer::Refused(format!("{other:?}")),
    }
}
