//! The policy against a simple model, over seeded random histories.

mod grant_requests;
mod limits;
mod model;
mod real;
mod sites;

use core::cell::{Cell, RefCell};

use plexus_protocol::failure::Reason;
use plexus_wire::{Action, ChosenCard, DecisionRequest};
use proptest::{
    prelude::*,
    test_runner::{RngSeed, TestRunner},
};
use serde_json::{Value, from_value, json};

use self::{
    model::{Entry, Model, Stage},
    real::Real,
};
use crate::{operations as op, prelude::*, *};

const AGENTS: [&str; 2] = ["a", "b"];
/// Agents are given the first two.
const IDS: [&str; 3] = ["s.read", "s.write", "s.outside"];
const WRITE: usize = 1;
const HOUR: i64 = 60;
const DAY: i64 = 24 * HOUR;
const OWNER: Decider = Decider::Owner { via: Via::Api, credential: String::new() };

/// Not random at all, so that a failing history repeats.
#[derive(Default)]
pub struct Counter(Cell<u64>);

impl Random for Counter {
    fn fill(&self, bytes: &mut [u8]) {
        self.0.set(self.0.get() + 1);
        let number = self.0.get().wrapping_mul(0x9e37_79b9_7f4a_7c15).to_le_bytes();
        bytes.iter_mut().zip(number.iter().cycle()).for_each(|(byte, n)| *byte = *n);
    }
}

/// An agent and a capability, by index.
type Pair = (usize, usize);

/// The version of each file. An input names a file, and the version that a write gives it.
#[derive(Clone, Debug, Default, PartialEq)]
struct Files([u32; 3]);

impl Files {
    fn of(&self, input: u8) -> u32 {
        self.0[usize::from(input % 3)]
    }

    fn set(&mut self, input: u8, version: u32) {
        self.0[usize::from(input % 3)] = version;
    }

    fn write(&mut self, input: u8) {
        self.set(input, u32::from(input) + 1);
    }

    fn holds(&self, input: u8) -> bool {
        self.of(input) == u32::from(input) + 1
    }
}

/// What a caller learns. The texts are ids of requests.
#[derive(Clone, Debug, PartialEq)]
enum Told {
    Refused,
    /// On this approval, or on a standing grant.
    Ran(Option<String>),
    Asked(String),
    Joined(String),
    Denied,
    Ended(Option<Reason>),
    Outdated,
}

/// A `usize` picks one of the cards or calls that there are.
#[derive(Clone, Debug)]
enum Step {
    Call {
        pair: Pair,
        input: u8,
        preview_is_late: bool,
    },
    /// Asks for a token without saying the input, and keeps it.
    AskToken(Pair),
    CallWithToken(Pair, u8),
    Approve {
        picks: Vec<usize>,
        for_an_hour: bool,
    },
    Deny(Vec<usize>),
    Withdraw(usize),
    PreviewAgain,
    Start(usize),
    Finish(usize),
    /// The person saves the file of this input.
    Edit(u8),
    Revoke(Pair),
    Reconnect(usize),
    Expose(usize, bool),
    Pause(bool),
    Retarget,
    Wait {
        minutes: i64,
    },
    Restart,
}

fn step() -> impl Strategy<Value = Step> {
    let agent = || prop_oneof![4 => Just(0), 1 => Just(1_usize)];
    let pair = || (agent(), prop_oneof![2 => Just(0), 12 => Just(WRITE), 1 => Just(2_usize)]);
    let (input, pick) = (|| 0..6_u8, || 0..12_usize);
    let (picks, chance) = (|| prop::collection::vec(pick(), 1..5), prop::bool::weighted);
    prop_oneof![
        60 => (pair(), input(), chance(0.15))
            .prop_map(|(pair, input, preview_is_late)| Step::Call { pair, input, preview_is_late }),
        5 => pair().prop_map(Step::AskToken),
        8 => (pair(), input()).prop_map(|(pair, input)| Step::CallWithToken(pair, input)),
        14 => (picks(), chance(0.25)).prop_map(|(picks, for_an_hour)| Step::Approve { picks, for_an_hour }),
        4 => picks().prop_map(Step::Deny),
        2 => pick().prop_map(Step::Withdraw),
        4 => Just(Step::PreviewAgain),
        24 => pick().prop_map(Step::Start),
        24 => pick().prop_map(Step::Finish),
        6 => input().prop_map(Step::Edit),
        3 => pair().prop_map(Step::Revoke),
        1 => (0..2_usize).prop_map(Step::Reconnect),
        2 => (0..2_usize, chance(0.8)).prop_map(|(id, on)| Step::Expose(id, on)),
        3 => chance(0.15).prop_map(Step::Pause),
        1 => Just(Step::Retarget),
        6 => prop::sample::select(vec![1, 14, 15, 59, HOUR, DAY - HOUR, DAY])
            .prop_map(|minutes| Step::Wait { minutes }),
        3 => Just(Step::Restart),
    ]
}

#[derive(Default)]
struct Trial {
    real: Real,
    model: Model,
    /// The token, its end, and the entries that it rests on.
    tokens: BTreeMap<Pair, (Digest, i64, Vec<String>)>,
    /// The kinds of event that came about.
    seen: BTreeSet<String>,
}

fn pick(ids: &[String], which: usize) -> Option<String> {
    ids.get(which.checked_rem(ids.len())?).cloned()
}

fn sorted(mut ids: Vec<String>) -> Vec<String> {
    ids.sort();
    ids
}

impl Trial {
    fn begin() -> Self {
        let mut trial = Self::default();
        trial.real.adopt();
        (0..AGENTS.len()).for_each(|agent| trial.take(0, Step::Reconnect(agent)));
        trial
    }

    fn call(
        &mut self,
        call: (Pair, u8),
        token: Option<(Digest, &[String])>,
        is_late: bool,
    ) -> Told {
        let session = Caller::Session(self.real.session(call.0.0));
        let caller = token.map_or(session, |(token, _)| Caller::Token(token));
        let told = self.real.call(caller, call.0.1, call.1, is_late);
        let new = if let Told::Asked(id) = &told { id } else { "none" };
        assert_eq!(told, self.model.call(call, token.map(|(_, behind)| behind), is_late, new));
        self.seen.insert(format!("{told:?}").split('"').next().unwrap().to_owned());
        told
    }

    fn ask_token(&mut self, pair: Pair) {
        let Self { real, model, .. } = self;
        let session = real.session(pair.0);
        real.order += 1;
        let request =
            GrantRequest { id: IDS[pair.1].into(), verbs: None, constraint: None, input: None };
        let metadata = CallMetadata { order: real.order, ..CallMetadata::default() };
        let (requests, preflight) = ([request].into(), GrantPreflight::default());
        let step = real.decide(op::RequestGrants { session, requests, metadata, preflight });
        let Ok(GrantStep::Answered(reply)) = step else { return assert!(model.paused) };
        let reply = json!(reply);
        if !model.offers(pair) {
            let told = (&reply["declined"][0]["id"], &reply["scopes"]);
            return assert_eq!(told, (&json!(IDS[pair.1]), &json!([])));
        }
        let mut behind = model.covering(pair);
        match behind.iter().filter(|id| model.get(id).stage == Stage::Standing).count() {
            0 => behind.truncate(1),
            standing => behind.truncate(standing),
        }
        if let Some(end) = behind.iter().map(|id| model.get(id).until).min() {
            let token = Digest::of(reply["token"].as_str().unwrap());
            self.tokens.insert(pair, (token, end.min(model.now + 15), behind));
            return;
        }
        let id = reply["pendingId"].as_str().unwrap();
        match model.ids(|e| e.is_waiting() && (e.pair, e.input) == (pair, None)).as_slice() {
            [] => model.add(id, pair, None, Stage::Waiting(Some(0)), model.now + DAY),
            same => assert_eq!(same, [id]),
        }
    }

    fn named(&self, picks: &[usize]) -> Vec<String> {
        let (waiting, mut named) = (self.model.ids(Entry::is_waiting), Vec::new());
        for id in picks.iter().filter_map(|&which| pick(&waiting, which)) {
            named.extend((!named.contains(&id)).then_some(id));
        }
        named
    }

    fn decide(&mut self, named: &[String], verdict: &Value) -> Result<Vec<String>, Refusal> {
        let calls = &self.real.ledger.calls;
        let shown =
            |id: &String| ChosenCard { pending_id: id.clone(), revision: Some(calls.revision(id)) };
        let requests = named.iter().map(shown).collect();
        let request = DecisionRequest { requests, ..from_value(verdict.clone()).unwrap() };
        let decided = match request.action {
            Action::Approve => self.real.decide(op::ApproveCards { decider: OWNER, request })?,
            Action::Deny => self.real.decide(op::DenyCards { decider: OWNER, request })?,
        };
        Ok(decided.into_iter().map(|card| card.request).collect())
    }

    fn approve(&mut self, number: usize, named: &[String], for_an_hour: bool) {
        let window = for_an_hour.then(|| json!({ "kind": "1h" }));
        let decided =
            self.decide(named, &json!({ "action": "approve", "trustWindow": window })).ok();
        assert_eq!(
            decided,
            self.model.approve(named, for_an_hour, number).filter(|_| !named.is_empty())
        );
        let Some(decided) = decided else { return };
        self.decide(&decided, &json!({ "action": "deny" })).unwrap_err();
        if decided.len() > named.len() + 1 {
            self.seen.insert("a window settled several".into());
        }
    }

    fn take(&mut self, number: usize, step: Step) {
        let Self { real, model, .. } = self;
        let now = model.now;
        match step {
            Step::Call { pair, input, preview_is_late } => {
                drop(self.call((pair, input), None, preview_is_late))
            }
            Step::AskToken(pair) => self.ask_token(pair),
            Step::CallWithToken(pair, input) => match self.tokens.get(&pair).cloned() {
                Some((token, end, behind)) if now < end => {
                    drop(self.call((pair, input), Some((token, &behind)), false))
                }
                Some((token, ..)) => {
                    assert_eq!(real.call(Caller::Token(token), pair.1, input, false), Told::Refused)
                }
                None => {}
            },
            Step::Approve { picks, for_an_hour } => {
                self.approve(number, &self.named(&picks), for_an_hour)
            }
            Step::Deny(picks) => {
                let named = self.named(&picks);
                assert_eq!(
                    self.decide(&named, &json!({ "action": "deny" })).unwrap_or_default(),
                    named
                );
                self.decide(&named, &json!({ "action": "approve" })).unwrap_err();
                named.iter().for_each(|id| self.model.deny(id));
            }
            Step::Withdraw(which) => {
                let Some(id) = pick(&model.ids(Entry::is_waiting), which) else { return };
                let caller = Caller::Session(real.session(model.get(&id).pair.0));
                real.act(op::CancelCall { caller, id: real.record(&id).id, via: Via::Cli });
                model.get(&id).lapse(now);
            }
            Step::PreviewAgain => {
                real.preview_again();
                for id in model.ids(|e| e.is_waiting() && model.offers(e.pair)) {
                    let Entry { pair, input, .. } = *model.get(&id);
                    let version = model.version(pair, input);
                    model.get(&id).previewed(version);
                }
            }
            Step::Start(which) => {
                let Some(id) = pick(&model.ready(), which) else { return };
                real.start(&id);
                model.start(&id);
            }
            Step::Finish(which) => {
                let running = model.ids(|entry| matches!(entry.stage, Stage::Running { .. }));
                let Some(id) = pick(&running, which) else { return };
                real.finish(&id);
                model.finish(&id);
            }
            Step::Edit(input) => {
                let version = 100 + u32::try_from(number).unwrap();
                real.files.set(input, version);
                model.files.set(input, version);
            }
            Step::Revoke(pair) => {
                let (agent, capability) = (AGENTS[pair.0].into(), IDS[pair.1].into());
                real.act(op::RevokeGrant { agent, capability });
                model.revoke(|other| other == pair);
                self.end_tokens(|other| other == pair);
            }
            Step::Reconnect(agent) => {
                real.connect(agent);
                model.entries.retain(|entry| entry.pair.0 != agent);
                model.add(
                    &format!("read {agent} {number}"),
                    (agent, 0),
                    None,
                    Stage::Standing,
                    i64::MAX,
                );
                self.end_tokens(|pair| pair.0 == agent);
            }
            Step::Expose(id, on) => {
                match on {
                    true => real.act(op::ExposeCapability { id: IDS[id].into() }),
                    false => real.act(op::HideCapability { id: IDS[id].into() }),
                }
                model.hidden[id] = !on;
                model
                    .entries
                    .iter_mut()
                    .filter(|e| !on && e.pair.1 == id)
                    .for_each(|e| e.stop(now));
            }
            Step::Pause(paused) => {
                match paused {
                    true => real.act(op::Pause { decider: OWNER }),
                    false => real.act(op::Resume { decider: OWNER }),
                }
                model.paused = paused;
                model.entries.iter_mut().filter(|_| paused).for_each(|entry| entry.stop(now));
            }
            Step::Retarget => {
                real.target += 1;
                real.adopt();
                model.revoke(|_| true);
                self.end_tokens(|_| true);
            }
            Step::Wait { minutes } => {
                (real.minute, model.now) = (now + minutes, now + minutes);
                real.act(op::Expire {});
            }
            Step::Restart => {
                real.restart();
                model.restart();
                self.end_tokens(|_| true);
            }
        }
    }

    fn end_tokens(&mut self, picks: impl Fn(Pair) -> bool) {
        self.tokens
            .iter_mut()
            .filter(|(pair, _)| picks(**pair))
            .for_each(|(_, token)| token.1 = i64::MIN);
    }

    fn compare(&mut self) {
        let Self { real, model, .. } = self;
        model.expire();
        assert_eq!(real.files, model.files);
        let cards = real.ledger.calls.cards();
        let waiting: Vec<_> = cards.iter().filter_map(|card| card[0].request.clone()).collect();
        assert_eq!(waiting, model.ids(Entry::is_waiting));
        let ready = real.act(op::ListReadyCalls {});
        let ready =
            ready.iter().filter_map(|call| real.ledger.calls.get(&call.id)?.request.clone());
        assert_eq!(sorted(ready.collect()), sorted(model.ready()));
        let undelivered = model.ids(|entry| entry.stage == Stage::Due(Told::Ended(None)));
        assert_eq!(sorted(real.outputs()), sorted(undelivered));
        assert!(real.ledger.calls.all().all(|call| !call.is_settled() || call.card.is_none()));
        if waiting.len() >= 8 {
            self.seen.insert("many waited".into());
        }
    }
}

#[test]
fn calls_run_wait_and_are_answered_exactly_as_the_model_says() {
    let mut runner = TestRunner::new(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(0x706c_6578),
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let seen = RefCell::new(BTreeSet::new());
    let check = |steps: Vec<Step>| {
        let mut trial = Trial::begin();
        for (number, step) in (1..).zip(steps) {
            trial.take(number, step);
            trial.compare();
        }
        seen.borrow_mut().extend(trial.seen);
        Ok(())
    };
    runner.run(&prop::collection::vec(step(), 1..200), check).unwrap();
    // Histories that never reached one of these would prove little.
    let expected = [
        "Asked(",
        "Denied",
        "Ended(None)",
        "Ended(Some(Cancelled))",
        "Ended(Some(ChangedSinceApproval))",
        "Ended(Some(OutcomeUnknown))",
        "Joined(",
        "Outdated",
        "Ran(None)",
        "Ran(Some(",
        "Refused",
        "a window settled several",
        "many waited",
    ];
    assert_eq!(Vec::from_iter(seen.take()), expected);
}
