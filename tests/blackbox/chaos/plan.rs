//! Rounds of calls, decisions and faults, all drawn from one seed.

use std::time::Duration;

use super::operations::{
    self, BROWSER, MANAGED, OPERATIONS, Operation, VAULT, app_of, has_launcher,
};

pub const AGENTS: usize = 4;
const STEPS: usize = 5;
const VICTIMS: usize = 4;

/// Faults strike only a round's victims, so every other source must work throughout.
#[derive(Debug)]
pub struct Round {
    pub victims: Vec<&'static str>,
    /// For each agent.
    pub steps: Vec<Vec<Step>>,
}

#[derive(Debug)]
pub struct Step {
    pub round: usize,
    /// No mark is part of another.
    pub mark: String,
    pub operation: &'static Operation,
    pub door: Door,
    /// What the owner does just before the call.
    pub act: Option<Act>,
    /// What the owner does if it pends.
    pub approves: bool,
    /// With how long after the call is sent.
    pub fault: Option<(Fault, Duration)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Door {
    Session,
    Token,
    Background,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    RevokeGrant,
    RevokeAgent,
    Hide,
    Disable,
    Restart,
    MoveVault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillWorker,
    /// Until the gateway notices.
    FreezeWorker,
    PauseWorker,
    KillLauncher,
    PauseLauncher,
    /// `osascript`, `shortcuts` or a jail.
    KillProgram,
    KillChrome,
    HangOsascript,
    /// The script hangs once its change is made, and then the worker dies.
    KillAfterWrite,
    DropClient,
    KillGateway,
}

/// Endless. Its numbers are SplitMix64's, so that no update of a crate changes what a seed means.
pub struct Plan {
    state: u64,
    round: usize,
}

impl Plan {
    pub fn new(seed: u64) -> Self {
        Self { state: seed, round: 0 }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        usize::try_from((mixed ^ (mixed >> 31)) % bound as u64).unwrap()
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Side effects come up three times as often as reads.
    fn operation(&mut self, fits: impl Fn(&str) -> bool) -> &'static Operation {
        let fitting = OPERATIONS.iter().filter(|operation| fits(operation.source()));
        let weighted = fitting.flat_map(|one| vec![one; if one.has_effect { 3 } else { 1 }]);
        self.pick(&Vec::from_iter(weighted))
    }

    fn step(&mut self, mark: String, victims: &[&str]) -> Step {
        let on_victim = !self.one_in(3);
        let operation = self.operation(|source| victims.contains(&source) == on_victim);
        let act = self.one_in(7).then(|| self.act(operation.source(), on_victim));
        let fault = match on_victim {
            _ if self.one_in(80) => Some(Fault::KillGateway),
            true => Some(self.fault(operation)),
            false => self.one_in(6).then_some(Fault::DropClient),
        };
        // A call to a file takes a few milliseconds, and one to a program a hundred or so.
        let span = if has_launcher(operation.source()) { 120_000 } else { 12_000 };
        let delay = Duration::from_micros(self.below(span) as u64);
        Step {
            round: self.round,
            mark,
            operation,
            door: self.pick(&[Door::Session, Door::Session, Door::Token, Door::Background]),
            act,
            approves: !self.one_in(5),
            fault: fault.map(|fault| (fault, delay)),
        }
    }

    fn act(&mut self, source: &str, on_victim: bool) -> Act {
        match on_victim {
            true if source == VAULT && self.one_in(2) => Act::MoveVault,
            // A disabled source has no capability to hide.
            true if MANAGED.contains(&source) => {
                self.pick(&[Act::RevokeGrant, Act::Disable, Act::Restart])
            }
            true => self.pick(&[Act::RevokeGrant, Act::Hide, Act::Restart]),
            false if self.one_in(5) => Act::RevokeAgent,
            false => Act::RevokeGrant,
        }
    }

    fn fault(&mut self, operation: &Operation) -> Fault {
        use Fault::*;
        if self.one_in(40) {
            return FreezeWorker;
        }
        let source = operation.source();
        let mut faults = vec![KillWorker, KillWorker, PauseWorker, DropClient];
        if has_launcher(source) {
            faults.extend([KillLauncher, PauseLauncher]);
            faults.extend(if source == BROWSER { vec![KillChrome; 3] } else { vec![KillProgram] });
        }
        if app_of(source).is_some() {
            faults.extend([HangOsascript; 2]);
            faults.extend(operation.has_effect.then_some(KillAfterWrite));
        }
        self.pick(&faults)
    }
}

impl Iterator for Plan {
    type Item = Round;

    fn next(&mut self) -> Option<Round> {
        let mut victims: Vec<&str> = Vec::new();
        while victims.len() < VICTIMS {
            victims.push(self.operation(|source| !victims.contains(&source)).source());
        }
        let round = self.round;
        let mut steps_of = |agent| {
            let mark = |step| format!("mark-{round}-{agent}-{step}-end");
            (0..STEPS).map(|step| self.step(mark(step), &victims)).collect()
        };
        let steps = (0..AGENTS).map(&mut steps_of).collect();
        self.round += 1;
        Some(Round { victims, steps })
    }
}

#[test]
fn a_seed_gives_one_plan_which_reaches_every_source_and_fault() {
    let rounds = |seed| Vec::from_iter(Plan::new(seed).take(100));
    let text = |seed| format!("{:?}", rounds(seed));
    assert!(text(7) == text(7) && text(7) != text(8));
    let steps: Vec<_> = rounds(7).into_iter().flat_map(|round| round.steps).flatten().collect();
    for source in operations::sources() {
        assert!(steps.iter().any(|step| step.operation.source() == source && step.fault.is_some()));
    }
    let faults = steps.iter().filter_map(|step| Some(step.fault?.0));
    assert_eq!(std::collections::BTreeSet::from_iter(faults).len(), 11);
}
