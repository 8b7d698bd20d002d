//! The grant rules against a simple model, over seeded random histories.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use plexus_protocol::{
    capability::{Capability, Verb},
    plan::{Host, Plan},
    source::{OnChange, Registration, Setting, Shape, SourceKind},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{from_value, json, value::to_raw_value};

use super::{
    Ledger, Turn,
    admit::{Admission, Findings, Invocation, Prepared, admit},
    agents, approvals,
    ask::{self, Asked, Wish},
    ledger::Change,
    records::Card,
    sessions::{self, Caller},
    sources, withdraw,
};
use crate::{
    catalog::{Catalog, Source, declared::Declared},
    clock::Time,
    credential::Digest,
    refusal::Refusal,
    store::Table,
};

const AGENTS: [&str; 2] = ["a", "b"];
/// Agents are given the first two.
const IDS: [&str; 3] = ["s.read", "s.write", "s.outside"];
const HOUR: i64 = 60;
const DAY: i64 = 24 * HOUR;

/// An agent and a capability, by index.
type Pair = (usize, usize);

#[derive(Clone, Debug)]
enum Step {
    Call(Pair, u8),
    /// Asks for a token without saying the input, and keeps it.
    AskToken(Pair),
    CallWithToken(Pair, u8),
    Approve {
        which: usize,
        for_an_hour: bool,
    },
    Deny {
        which: usize,
    },
    Revoke(Pair),
    Reconnect(usize),
    Expose(usize, bool),
    Retarget,
    Wait {
        minutes: i64,
    },
    Restart,
}

fn step() -> impl Strategy<Value = Step> {
    let pair = || (0..2_usize, prop_oneof![2 => Just(0), 5 => Just(1), 1 => Just(2_usize)]);
    prop_oneof![
        12 => (pair(), 0..2_u8).prop_map(|(pair, input)| Step::Call(pair, input)),
        4 => pair().prop_map(Step::AskToken),
        6 => (pair(), 0..2_u8).prop_map(|(pair, input)| Step::CallWithToken(pair, input)),
        6 => (0..4_usize, prop::bool::weighted(0.25))
            .prop_map(|(which, for_an_hour)| Step::Approve { which, for_an_hour }),
        1 => (0..4_usize).prop_map(|which| Step::Deny { which }),
        2 => pair().prop_map(Step::Revoke),
        1 => (0..2_usize).prop_map(Step::Reconnect),
        1 => (0..2_usize, prop::bool::weighted(0.7)).prop_map(|(id, on)| Step::Expose(id, on)),
        1 => Just(Step::Retarget),
        3 => prop::sample::select(vec![1, 14, 15, 59, HOUR, DAY])
            .prop_map(|minutes| Step::Wait { minutes }),
        1 => Just(Step::Restart),
    ]
}

/// The real policy, with a map for a disk and a clock in minutes.
#[derive(Default)]
struct Real {
    ledger: Ledger,
    disk: BTreeMap<(&'static str, String), (Table, String)>,
    minute: i64,
    target: u32,
    pats: BTreeMap<usize, Digest>,
}

impl Real {
    fn decide<T>(
        &mut self,
        policy: impl FnOnce(&mut Turn) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let mut turn = Turn::new(&self.ledger, Time::from_millis(self.minute * 60_000));
        let decision = policy(&mut turn)?;
        for change in turn.into_effects().changes {
            if let Some(row) = change.row() {
                let key = (row.table.name(), row.key);
                match row.record {
                    Some(record) => self.disk.insert(key, (row.table, record)),
                    None => self.disk.remove(&key),
                };
            }
            self.ledger.apply(change);
        }
        Ok(decision)
    }

    fn act<T>(&mut self, policy: impl FnOnce(&mut Turn) -> T) -> T {
        self.decide(|turn| Ok(policy(turn))).unwrap()
    }

    fn adopt(&mut self) {
        let catalog = catalog(self.target);
        self.act(|turn| sources::adopt(turn, catalog));
    }

    fn connect(&mut self, agent: usize) {
        let subset = from_value(json!({ "capabilities": IDS[..2] })).unwrap();
        let code = self.decide(|turn| agents::connect(turn, AGENTS[agent], subset)).unwrap().code;
        let (_, pat) = self.decide(|turn| sessions::enroll(turn, Digest::of(code))).unwrap();
        self.pats.insert(agent, Digest::of(pat));
    }

    fn session(&mut self, agent: usize) -> Digest {
        let pat = self.pats[&agent];
        Digest::of(self.decide(|turn| sessions::begin(turn, pat)).unwrap())
    }

    fn call(&mut self, caller: Caller, id: usize, input: u8) -> Result<Admission, Refusal> {
        let input = json!({ "n": input });
        let card = Card {
            input: to_raw_value(&input).unwrap(),
            preview: Err("none".into()),
            fingerprint: None,
        };
        let terms = self.ledger.catalog.source("s").unwrap().terms;
        let card = Some(Prepared { terms, card: Arc::new(card) });
        let findings = Findings { audit_is_failing: false, source_is_ready: true, card };
        let call = Invocation {
            id: IDS[id].into(),
            input,
            remarks: Default::default(),
            in_background: false,
        };
        self.decide(|turn| admit(turn, caller, &call, &findings))
    }

    fn restart(&mut self) {
        self.ledger = Ledger::default();
        for (table, record) in self.disk.values() {
            self.ledger.apply(Change::from_record(*table, record).unwrap());
        }
        self.adopt();
    }
}

fn catalog(target: u32) -> Arc<Catalog> {
    let capability = |name: &str, verb| Capability {
        name: name.into(),
        label: name.into(),
        describe: name.into(),
        verb,
        input_schema: json!({}),
        output_schema: json!({}),
        validate: Arc::new(|_| Ok(())),
        deadline: Duration::ZERO,
        long_running: false,
        path_input: None,
        judges_origins: false,
        private_inputs: vec![],
    };
    let (shape, on_change) = (Shape::Folder, OnChange::EndsGrants);
    let kind = SourceKind {
        name: "s",
        label: "S",
        registration: Registration::BuiltIn,
        capabilities: vec![
            capability("read", Verb::Read),
            capability("write", Verb::Write),
            capability("outside", Verb::Read),
        ],
        discovery: None,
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
        plan: |_, _| Plan::default(),
    };
    let settings = from_value(json!({ "at": target })).unwrap();
    let declared = Declared::new("s", "s", Default::default());
    Arc::new(Catalog::default().with(Source::new(
        Arc::new(kind),
        declared,
        settings,
        Default::default(),
        &Host::default(),
    )))
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Pending,
    Once,
    Standing,
}

/// One thing that was asked for or allowed. `input` is `None` where any input will do.
#[derive(Clone, Debug)]
struct Entry {
    id: String,
    pair: Pair,
    kind: Kind,
    input: Option<u8>,
    until: i64,
}

#[derive(Default)]
struct Model {
    entries: Vec<Entry>,
    hidden: [bool; 3],
    /// The token, its end, and the entries that it rests on.
    tokens: BTreeMap<Pair, (Digest, i64, Vec<String>)>,
}

impl Model {
    fn offers(&self, (_, id): Pair) -> bool {
        id < 2 && !self.hidden[id]
    }

    fn allowing(&self, pair: Pair, input: Option<u8>, kind: &Kind) -> Vec<Entry> {
        let fits = |e: &&Entry| {
            e.pair == pair && e.kind == *kind && (e.input.is_none() || e.input == input)
        };
        self.entries.iter().filter(fits).cloned().collect()
    }

    fn connect(&mut self, agent: usize, tag: usize) {
        self.entries.retain(|entry| entry.pair.0 != agent);
        let id = format!("read {agent} {tag}");
        self.entries.push(Entry {
            id,
            pair: (agent, 0),
            kind: Kind::Standing,
            input: None,
            until: i64::MAX,
        });
    }

    /// Checks that the request joined an identical one if there is any, and is new otherwise.
    fn pend(&mut self, id: &str, pair: Pair, input: Option<u8>, now: i64) {
        let same = |e: &&Entry| e.kind == Kind::Pending && (e.pair, e.input) == (pair, input);
        match self.entries.iter().find(same) {
            Some(same) => assert_eq!(same.id, id),
            None => {
                assert!(self.entries.iter().all(|entry| entry.id != id));
                self.entries.push(Entry {
                    id: id.into(),
                    pair,
                    kind: Kind::Pending,
                    input,
                    until: now + DAY,
                });
            }
        }
    }

    /// Checks that a call ran if and only if one of `usable` allows it, and spends that one.
    fn settle(&mut self, usable: &[Entry], admission: &Result<Admission, Refusal>) {
        let Ok(Admission::Run(ticket)) = admission else {
            return assert!(usable.is_empty(), "refused in spite of {usable:?}");
        };
        if usable.iter().any(|entry| entry.kind == Kind::Standing) {
            return assert!(ticket.basis["grantId"].is_string());
        }
        let spent = usable.iter().find(|entry| ticket.basis["pendingId"] == entry.id);
        let spent = &spent.expect("the call ran with nothing to allow it").id;
        assert!(ticket.intent_id.is_some());
        self.entries.retain(|entry| entry.id != *spent);
    }

    fn usable(&self, pair: Pair, input: u8) -> Vec<Entry> {
        let of_kind = |kind| self.allowing(pair, Some(input), &kind);
        [Kind::Standing, Kind::Once]
            .into_iter()
            .filter(|_| self.offers(pair))
            .flat_map(of_kind)
            .collect()
    }

    fn pending(&self, which: usize) -> Option<usize> {
        let pending: Vec<_> =
            (0..self.entries.len()).filter(|&i| self.entries[i].kind == Kind::Pending).collect();
        pending.get(which.checked_rem(pending.len())?).copied()
    }
}

fn ask_token(real: &mut Real, model: &mut Model, pair: Pair) {
    let session = real.session(pair.0);
    let wish = [Wish { id: IDS[pair.1].into(), verbs: None, constraint: None, input: None }];
    let asked =
        real.decide(|turn| ask::ask(turn, session, (&wish, &Default::default()), &BTreeMap::new()));
    let Ok(Asked::Answered(reply)) = asked else { panic!("no answer") };
    if !model.offers(pair) {
        return assert_eq!(
            (&reply["declined"][0]["id"], &reply["scopes"]),
            (&json!(IDS[pair.1]), &json!([]))
        );
    }
    let (standing, once) =
        (model.allowing(pair, None, &Kind::Standing), model.allowing(pair, None, &Kind::Once));
    let behind = if standing.is_empty() { once } else { standing };
    let Some(end) = behind.iter().map(|entry| entry.until).min() else {
        return model.pend(reply["pendingId"].as_str().unwrap(), pair, None, real.minute);
    };
    let token = Digest::of(reply["token"].as_str().unwrap());
    let ids = behind.into_iter().map(|entry| entry.id).collect();
    model.tokens.insert(pair, (token, end.min(real.minute + 15), ids));
}

fn decide(
    real: &mut Real,
    model: &mut Model,
    which: usize,
    decision: serde_json::Value,
) -> Option<usize> {
    let index = model.pending(which)?;
    let id = &model.entries[index].id;
    real.decide(|turn| approvals::decide(turn, id, from_value(decision.clone()).unwrap())).unwrap();
    assert!(
        real.decide(|turn| approvals::decide(turn, id, from_value(decision).unwrap())).is_err()
    );
    Some(index)
}

fn take(real: &mut Real, model: &mut Model, number: usize, step: Step) {
    let now = real.minute;
    match step {
        Step::Call(pair, input) => {
            let session = Caller::Session(real.session(pair.0));
            let admission = real.call(session, pair.1, input);
            model.settle(&model.usable(pair, input), &admission);
            assert_eq!(admission.is_ok(), model.offers(pair));
            if let Ok(Admission::Pending(id)) = admission {
                model.pend(&id, pair, Some(input), now);
            }
        }
        Step::AskToken(pair) => ask_token(real, model, pair),
        Step::CallWithToken(pair, input) => {
            let Some((token, end, behind)) = model.tokens.get(&pair).cloned() else { return };
            let mut usable = model.usable(pair, input);
            usable.retain(|entry| now < end && behind.contains(&entry.id));
            let admission = real.call(Caller::Token(token), pair.1, input);
            assert!(!matches!(admission, Ok(Admission::Pending(_))));
            model.settle(&usable, &admission);
        }
        Step::Approve { which, for_an_hour } => {
            let window = for_an_hour.then(|| json!({ "kind": "1h" }));
            let approval = json!({ "action": "approve", "trustWindow": window });
            let Some(index) = decide(real, model, which, approval) else { return };
            let entry = &mut model.entries[index];
            entry.until = now + HOUR;
            (entry.kind, entry.input) =
                if for_an_hour { (Kind::Standing, None) } else { (Kind::Once, entry.input) };
        }
        Step::Deny { which } => {
            decide(real, model, which, json!({ "action": "deny" }))
                .map(|i| model.entries.remove(i));
        }
        Step::Revoke(pair) => {
            real.act(|turn| withdraw::grant(turn, AGENTS[pair.0], IDS[pair.1]));
            model.entries.retain(|entry| entry.pair != pair);
        }
        Step::Reconnect(agent) => {
            real.connect(agent);
            model.connect(agent, number + 1);
        }
        Step::Expose(id, on) => {
            real.decide(|turn| sources::expose(turn, IDS[id], on)).unwrap();
            model.hidden[id] = !on;
        }
        Step::Retarget => {
            real.target += 1;
            real.adopt();
            model.entries.clear();
        }
        Step::Wait { minutes } => {
            real.minute += minutes;
            real.act(withdraw::expired);
            model.entries.retain(|entry| real.minute < entry.until);
        }
        Step::Restart => {
            real.restart();
            model.tokens.clear();
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(0x706c_6578),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn calls_run_pend_and_are_refused_exactly_as_the_model_says(
        steps in prop::collection::vec(step(), 1..120),
    ) {
        let (mut real, mut model) = (Real::default(), Model::default());
        real.adopt();
        for agent in 0..AGENTS.len() {
            real.connect(agent);
            model.connect(agent, 0);
        }
        for (number, step) in steps.into_iter().enumerate() {
            take(&mut real, &mut model, number, step);
            let waiting = model.entries.iter().filter(|entry| entry.kind == Kind::Pending).count();
            prop_assert_eq!(real.act(|turn| approvals::list(turn, true)).len(), waiting);
        }
    }
}
