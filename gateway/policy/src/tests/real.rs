//! The real policy, with a map for a disk, a clock in minutes and a source that holds three files.

use plexus_protocol::{
    capability::{Capability, Verb},
    failure::{Failure, Reason},
    preview::PreviewOutcome,
    source::{OnChange, Registration, Setting, SettingType},
};
use plexus_wire::SourceConfig;
use serde_json::{Value, from_value, json, value::to_raw_value};

use super::{AGENTS, Counter, Files, IDS, Told, WRITE};
use crate::{
    operations::{self as op, Operation},
    prelude::*,
    *,
};

#[derive(Default)]
pub struct Real {
    pub ledger: Ledger,
    pub minute: i64,
    pub target: u32,
    pub files: Files,
    pub order: u64,
    /// Calls that have begun, by request.
    pub running: BTreeMap<String, (Box<Ticket>, Arc<Invocation>)>,
    random: Counter,
    disk: BTreeMap<(&'static str, String), (Table, String)>,
    pats: BTreeMap<usize, Digest>,
}

struct NoWaiters;

impl Waiters for NoWaiters {
    fn count_for(&self, _: &CallRecord) -> usize {
        0
    }
}

impl Real {
    pub fn decide<O: Operation>(&mut self, operation: O) -> Result<O::Output, Refusal> {
        let now = Time::from_millis(self.minute * 60_000);
        let (output, effects) =
            op::decide(operation.into(), &self.ledger, now, &self.random, &NoWaiters)?;
        for change in effects.changes {
            if let Some(row) = change.row() {
                let key = (row.table.name(), row.key);
                match row.record {
                    Some(record) => self.disk.insert(key, (row.table, record)),
                    None => self.disk.remove(&key),
                };
            }
            self.ledger.apply(change);
        }
        Ok(O::output(output).unwrap())
    }

    pub fn act<O: Operation>(&mut self, operation: O) -> O::Output {
        self.decide(operation).unwrap()
    }

    pub fn adopt(&mut self) {
        self.act(op::EditSources {
            catalog: Some(catalog(self.target)),
            saved_secrets: Vec::new(),
        });
    }

    pub fn connect(&mut self, agent: usize) {
        let window = json!({ "kind": "until-revoked" });
        let request =
            json!({ "agentId": AGENTS[agent], "capabilities": IDS[..2], "trustWindow": window });
        self.connect_with(agent, request);
    }

    pub fn connect_with(&mut self, agent: usize, request: Value) {
        let code = self.act(op::ConnectAgent { request: from_value(request).unwrap() }).code;
        let pat = self.act(op::Enroll { code: Digest::of(code) }).pat;
        self.pats.insert(agent, Digest::of(pat));
    }

    pub fn session(&mut self, agent: usize) -> Digest {
        let pat = self.pats[&agent];
        Digest::of(self.act(op::OpenSession { pat }))
    }

    pub fn restart(&mut self) {
        self.restart_with(catalog(self.target));
    }

    pub fn restart_with(&mut self, catalog: Arc<Catalog>) {
        self.ledger = Ledger::default();
        for (table, record) in self.disk.values().filter(|(table, _)| *table != Table::Outputs) {
            self.ledger.apply(Change::from_record(*table, record).unwrap());
        }
        self.act(op::StartGateway { version: "", owner_lock: plexus_wire::LockState::On, catalog });
        self.running.clear();
    }

    pub fn record(&self, request: &str) -> CallRecord {
        self.ledger.calls.of_request(request).next().unwrap().clone()
    }

    /// The requests whose output is on the disk.
    pub fn outputs(&self) -> Vec<String> {
        let outputs = self.disk.iter().filter(|(_, (table, _))| *table == Table::Outputs);
        let request = |id: &str| self.ledger.calls.get(id).unwrap().request.clone().unwrap();
        outputs.map(|((_, id), _)| request(id)).collect()
    }

    fn preview(&self, id: &str, input: &Value) -> PreviewResult {
        let fingerprint = (id == IDS[WRITE]).then(|| self.files.of(number(input)).to_string());
        Ok(PreviewOutcome { fingerprint, ..PreviewOutcome::default() }.into())
    }

    pub fn preview_again(&mut self) {
        for wanted in self.act(op::SelectPreviews { selection: CardSelection::All }) {
            let found =
                self.preview(&wanted.key.capability.id(), &wanted.input.get().parse().unwrap());
            self.act(op::AddPreview { key: wanted.key, preview: found });
        }
    }

    /// Finds out what the authority asks for, as the gateway does.
    pub fn call(&mut self, caller: Caller, id: usize, input: u8, preview_is_late: bool) -> Told {
        self.order += 1;
        let call = Arc::new(Invocation {
            result_bytes: None,
            id: IDS[id].into(),
            input: json!({ "n": input }),
            metadata: CallMetadata { order: self.order, ..CallMetadata::default() },
            in_background: false,
            takes_run_id: false,
        });
        let mut preflight = Preflight::default();
        loop {
            let admit = op::Admit { caller, call: call.clone(), preflight: preflight.clone() };
            let Ok(admission) = self.decide(admit) else {
                return Told::Refused;
            };
            match admission {
                Admission::Validate(_) => {
                    preflight.validation = Some(Validation { kind: "s", result: Ok(()) });
                }
                Admission::CheckSource(_) => preflight.source_is_ready = true,
                Admission::Preview(capability, _, made_for) => {
                    let input = Digest::of_json(&call.input);
                    preflight.card = Some(PreparedCard {
                        key: CallKey { agent: String::new(), capability, input },
                        made_for,
                        input: to_raw_value(&call.input).unwrap().into(),
                        preview: (!preview_is_late).then(|| self.preview(&call.id, &call.input)),
                    });
                }
                Admission::Recheck(record, ..) => {
                    preflight.recheck = Some((record.id, self.files.holds(input)));
                }
                Admission::Run(ticket, _) => {
                    let is_granted_read = id != WRITE && ticket.grant.is_some();
                    assert_eq!(ticket.intent_id.is_none(), is_granted_read);
                    assert!(self.run(&ticket, &call).is_none());
                    return Told::Ran(ticket.request);
                }
                Admission::Watch { record, joined: false } => {
                    return Told::Asked(record.request.unwrap());
                }
                Admission::Watch { record, .. } => return Told::Joined(record.request.unwrap()),
                Admission::Outdated { .. } => return Told::Outdated,
                Admission::Answer { record, .. } => {
                    return match record.state {
                        CallState::Ended(end) => {
                            Told::Ended(end.failure.map(|failure| failure.reason))
                        }
                        state => {
                            assert!(matches!(state, CallState::Denied { .. }));
                            Told::Denied
                        }
                    };
                }
            }
        }
    }

    /// What a worker does with a ticket.
    fn run(&mut self, ticket: &Ticket, call: &Invocation) -> Option<Failure> {
        let now = self.preview(&call.id, &call.input).unwrap().fingerprint.clone();
        if ticket.fingerprint.is_some() && ticket.fingerprint != now {
            return Some(Failure::new(Reason::ChangedSinceApproval, ""));
        }
        if call.id == IDS[WRITE] {
            self.files.write(number(&call.input));
        }
        None
    }

    pub fn start(&mut self, request: &str) {
        let id = self.record(request).id;
        let start = || op::StartApproved { id: id.clone(), source: Ok(()) };
        let (ticket, call) = self.act(start()).unwrap();
        assert!(self.act(start()).is_none());
        self.running.insert(request.into(), (ticket, call));
    }

    /// A call that was told to stop obeys.
    pub fn finish(&mut self, request: &str) {
        let ((ticket, call), record) =
            (self.running.remove(request).unwrap(), self.record(request));
        let failure = match record.run.unwrap().stopped_by {
            Some(cause) => Some(Failure::new(Reason::Cancelled, cause)),
            None => self.run(&ticket, &call),
        };
        let output = failure.is_none().then(|| "{}".to_owned());
        let end = CallEnd {
            failure,
            output_bytes: output.as_ref().map_or(0, String::len),
            ..CallEnd::default()
        };
        self.act(op::FinishCall { id: record.id, end, output });
    }
}

fn number(input: &Value) -> u8 {
    from_value(input["n"].clone()).unwrap()
}

pub fn capability(name: &str, verb: Verb) -> Capability {
    Capability {
        label: name.into(),
        describe: name.into(),
        needs_recheck: true,
        ..Capability::new(name, verb, Duration::ZERO)
    }
}

fn catalog(target: u32) -> Arc<Catalog> {
    let named = [("read", Verb::Read), ("write", Verb::Write), ("outside", Verb::Read)];
    catalog_of(target, named.map(|(name, verb)| capability(name, verb)).into())
}

/// The one source `s`. Another `target` ends its grants.
pub fn catalog_of(target: u32, capabilities: Vec<Capability>) -> Arc<Catalog> {
    let (shape, on_change) = (SettingType::Folder, OnChange::EndsGrants);
    let kind = KindInfo {
        name: "s",
        label: "S",
        registration: Registration::BuiltIn,
        capabilities,
        tool_transport: None,
        skills: vec![],
        settings: vec![Setting {
            key: "at",
            help: "",
            shape,
            required: true,
            on_change,
            variable: None,
        }],
        fallbacks: &[],
    };
    let settings = from_value(json!({ "at": target })).unwrap();
    let config = SourceConfig::new("s", "s", Default::default());
    Arc::new(Catalog::default().with(Source::new(
        Arc::new(kind),
        config,
        settings,
        Default::default(),
    )))
}
