//! Rounds of calls, decisions and faults, all drawn from one seed.

use std::time::Duration;

use super::{
    doors::Door,
    notes,
    operations::{
        self, APPEND, BROWSER, DESK, DESK_LIST, DESK_READ, DESK_WRITE, EDITOR, FILL, LOOKS,
        MANAGED, NAVIGATE, OPERATIONS, OTHER_SITE, Operation, REMOTE, VAULT, app_of, has_launcher,
        visit,
    },
    roles::ROAMERS,
};
use crate::support::{LIST, Value, WRITE, json};

const STEPS: usize = 5;
const VICTIMS: usize = 5;
const HOUR: Duration = Duration::from_secs(3600);

/// Faults strike only a round's victims, so every other source must work throughout.
#[derive(Debug)]
pub struct Round {
    pub victims: Vec<&'static str>,
    /// For each agent that calls anything.
    pub steps: Vec<Vec<Step>>,
    pub crowd: Crowd,
    /// Pairs of a read and a write of one note.
    pub rewrites: Vec<[Step; 2]>,
    /// One in the browser, or a call that hangs.
    pub task: Vec<Step>,
    /// The person repeats them until the round is over.
    pub saves: Vec<Save>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub round: usize,
    /// No mark is part of another.
    pub mark: String,
    pub operation: &'static Operation,
    pub input: Value,
    /// Its repeats use both.
    pub doors: [Door; 2],
    /// What the owner does just before the call.
    pub act: Option<Act>,
    /// What the owner does if it pends.
    pub verdict: Verdict,
    /// If it pends, the agent first tries to approve it with the owner key.
    pub tries_the_key: bool,
    /// In a crowd, the caller stays on the line.
    pub stays: bool,
    /// The owner undoes it soon after it has run.
    pub is_undone: bool,
    /// With how long after the call is sent.
    pub fault: Option<(Fault, Duration)>,
    /// It strikes the preview, and the undo.
    pub side_fault: Option<(Fault, Duration)>,
}

/// Calls of one capability that wait together.
#[derive(Debug)]
pub struct Crowd {
    pub steps: Vec<Step>,
    /// Without one, the owner edits the agent's standing grants.
    pub window: Option<Duration>,
    /// It strikes while the owner decides.
    pub fault: Option<(Fault, Duration)>,
    /// It comes when the grant has ended.
    pub afterwards: Step,
}

#[derive(Debug)]
pub struct Save {
    pub pause: Duration,
    /// A change that Plexus begins cuts the pause short.
    pub is_aimed: bool,
    pub note: usize,
    pub is_in_place: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Deny,
    Once,
    Window(Duration),
    Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    RevokeGrant,
    RevokeAgent,
    Hide,
    Disable,
    Restart,
    MoveVault,
    Exclude,
    Pause,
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
    /// The worker dies while it puts a change to the notes in place.
    KillMidChange,
    /// An app, the plugin or the remote server, until Plexus gives up on it.
    HangToDeadline,
    /// The remote server does these two.
    CutConnections,
    ForgetSession,
    DropClient,
    KillGateway,
}

/// Endless. Its numbers are SplitMix64's, so that no update of a crate changes what a seed means.
pub struct Plan {
    state: u64,
    round: usize,
    /// The round's.
    victims: Vec<&'static str>,
    /// How many the round has so far.
    marks: usize,
    site_port: u16,
}

impl Plan {
    pub fn new(seed: u64, site_port: u16) -> Self {
        Self { state: seed, round: 0, victims: Vec::new(), marks: 0, site_port }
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

    /// Side effects come up three times as often as reads, and looks at the vault twice.
    fn operation(&mut self, fits: impl Fn(&str) -> bool) -> &'static Operation {
        let weight = |it: &Operation| {
            if it.has_effect { 3 } else { 1 + usize::from(LOOKS.contains(&it.id)) }
        };
        let fitting = OPERATIONS.iter().filter(|operation| fits(operation.source()));
        self.pick(&Vec::from_iter(fitting.flat_map(|one| vec![one; weight(one)])))
    }

    fn step(&mut self, operation: &'static Operation) -> Step {
        use Door::*;
        self.marks += 1;
        let mark = format!("mark-{}-{}-end", self.round, self.marks);
        let doors = [Session, Token, Background, Calls, Mcp, Mcp, Stdio, Stdio, Cli, Cli];
        Step {
            round: self.round,
            input: (operation.input)(&mark, self.site_port),
            mark,
            operation,
            doors: [self.pick(&doors), self.pick(&doors)],
            act: None,
            verdict: if self.one_in(5) { Verdict::Deny } else { Verdict::Once },
            tries_the_key: self.one_in(4),
            stays: false,
            is_undone: self.one_in(2),
            fault: self.timed_fault(operation),
            side_fault: self.process_fault(operation),
        }
    }

    fn step_of(&mut self, id: &str) -> Step {
        self.step(Operation::named(id))
    }

    fn any_step(&mut self) -> Step {
        let (on_victim, victims) = (!self.one_in(3), self.victims.clone());
        let operation = self.operation(|source| victims.contains(&source) == on_victim);
        let act = match LOOKS.contains(&operation.id) {
            true if !self.one_in(3) => Some(Act::Exclude),
            _ => self.one_in(7).then(|| self.act(operation.source(), on_victim)),
        };
        Step { act, ..self.step(operation) }
    }

    fn crowd(&mut self) -> Crowd {
        let other = self.pick(&["rest.vault.append", "server.keep", "remote.send"]);
        // In turn, so that a short run has each.
        let id = [APPEND, other, WRITE, APPEND, other][self.round % 5];
        let window = self.pick(&[None, Some(HOUR), Some(HOUR), Some(Duration::from_millis(500))]);
        let member = |plan: &mut Self| {
            let mut step = plan.step_of(id);
            // An agent has only eight background runs.
            step.doors = step.doors.map(|it| if it == Door::Background { Door::Calls } else { it });
            Step {
                stays: Door::WAITING.contains(&step.doors[0]) && plan.one_in(2),
                verdict: plan.pick(&[Verdict::Deny, Verdict::Once, Verdict::Window(HOUR)]),
                fault: step.fault.filter(|_| plan.one_in(2)),
                ..step
            }
        };
        let steps = Vec::from_iter((0..self.pick(&[8, 12, 16, 32])).map(|_| member(self)));
        let fault = match self.one_in(6) && !self.has_long_hang() {
            true => Some((Fault::KillGateway, self.delay(150_000))),
            false => self.process_fault(Operation::named(id)),
        };
        Crowd { steps, window, fault, afterwards: self.step_of(id) }
    }

    fn rewrite(&mut self) -> [Step; 2] {
        let mut steps = [DESK_READ, DESK_WRITE].map(|id| self.step_of(id));
        // A call that it has dropped could land after its next read, and the loss would be its own.
        for step in &mut steps {
            step.fault = step.fault.filter(|(fault, _)| *fault != Fault::DropClient);
        }
        steps[1].verdict = self.pick(&[Verdict::Deny, Verdict::Once, Verdict::Window(HOUR)]);
        steps
    }

    /// The owner allows the site at the first call, so that only leaving it asks again.
    fn task(&mut self) -> Vec<Step> {
        let mut steps = [NAVIGATE, FILL, FILL, NAVIGATE].map(|id| self.step_of(id));
        steps[0].verdict = Verdict::Site;
        steps[3].input = visit(OTHER_SITE, &steps[3].mark, self.site_port);
        steps[3].verdict = Verdict::Deny;
        for step in &mut steps {
            // The next step needs the page.
            step.fault =
                step.fault.filter(|(fault, _)| *fault != Fault::DropClient && self.one_in(3));
        }
        steps.into()
    }

    /// A short run has a write. The remote server's takes longest, so it is never that one.
    fn long_hang(&mut self) -> Step {
        let id = match self.round / 12 % 4 {
            0 => self.pick(&[
                "apple-notes.notes.create",
                "apple-reminders.reminders.create",
                "rest.vault.append",
            ]),
            2 => "apple-mail.mailboxes.list",
            _ => "remote.send",
        };
        let fault = Some((Fault::HangToDeadline, Duration::ZERO));
        Step { fault, side_fault: None, verdict: Verdict::Once, ..self.step_of(id) }
    }

    /// Asks outright for what is excluded from the start, under both of the round's names.
    fn pry(&mut self) -> [Step; 4] {
        let (old, new) = (notes::diary(self.round), notes::diary(self.round + 1));
        let looks =
            [(DESK_READ, &*old), (DESK_READ, &new), (DESK_READ, notes::TAGGED), (DESK_LIST, ".")];
        looks.map(|(id, path)| Step {
            input: json!({ "path": path }),
            fault: None,
            ..self.step_of(id)
        })
    }

    /// Such a round is slow, so few are. No kill of the gateway and no pause cuts its hang short.
    fn has_long_hang(&self) -> bool {
        self.round % 12 == 1
    }

    fn save(&mut self) -> Save {
        let span = self.pick(&[5_000, 200_000, 800_000]);
        Save {
            pause: self.delay(span),
            is_aimed: self.one_in(2),
            note: self.below(2),
            is_in_place: self.one_in(2),
        }
    }

    fn delay(&mut self, microseconds: usize) -> Duration {
        Duration::from_micros(self.below(microseconds) as u64)
    }

    /// For a moment at which there is no client to drop.
    fn process_fault(&mut self, operation: &Operation) -> Option<(Fault, Duration)> {
        self.timed_fault(operation).filter(|(fault, _)| *fault != Fault::DropClient)
    }

    fn timed_fault(&mut self, operation: &Operation) -> Option<(Fault, Duration)> {
        let fault = match self.victims.contains(&operation.source()) {
            _ if self.one_in(200) && !self.has_long_hang() => Fault::KillGateway,
            true => self.fault(operation),
            false => self.one_in(8).then_some(Fault::DropClient)?,
        };
        // A call to a file takes some milliseconds, and one to a program a hundred or so.
        let span =
            if has_launcher(operation.source()) { 120_000 } else { self.pick(&[12_000, 60_000]) };
        Some((fault, self.delay(span)))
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
            faults.extend(match source {
                BROWSER => vec![KillChrome; 3],
                REMOTE => vec![CutConnections, CutConnections, ForgetSession],
                _ => vec![KillProgram],
            });
        }
        if [EDITOR, DESK].contains(&source) && operation.has_effect {
            faults.extend([KillMidChange; 4]);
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
        (self.victims, self.marks) = (Vec::new(), 0);
        let hang = self.has_long_hang().then(|| self.long_hang());
        let hung = hang.as_ref().map(|step| step.operation.source());
        while self.victims.len() < VICTIMS {
            let taken = [self.victims.clone(), Vec::from_iter(hung)].concat();
            let victim = self.operation(|source| !taken.contains(&source)).source();
            self.victims.push(victim);
        }
        let mut steps_of = |_| Vec::from_iter((0..STEPS).map(|_| self.any_step()));
        let mut steps = Vec::from_iter((0..ROAMERS).map(&mut steps_of));
        // Every round looks for what is excluded.
        let (agent, look) = (self.below(ROAMERS), self.pick(&LOOKS[..2]));
        steps[agent].insert(2, Step { act: Some(Act::Exclude), ..self.step_of(look) });
        steps[(agent + 1) % ROAMERS].splice(1..1, self.pry());
        // Its call needs no approval, so only the pause can stop it. No such round has a long hang.
        if self.round % 3 == 2 {
            let (place, id) = (self.below(STEPS), self.pick(&[LIST, WRITE]));
            steps[0].insert(place, Step { act: Some(Act::Pause), fault: None, ..self.step_of(id) });
        }
        let round = Round {
            steps,
            crowd: self.crowd(),
            rewrites: (0..4).map(|_| self.rewrite()).collect(),
            task: if self.round.is_multiple_of(2) { self.task() } else { Vec::from_iter(hang) },
            saves: (0..50).map(|_| self.save()).collect(),
            victims: self.victims.iter().copied().chain(hung).collect(),
        };
        self.round += 1;
        Some(round)
    }
}

#[test]
fn a_seed_gives_one_plan_which_reaches_every_source_door_and_fault() {
    use std::collections::BTreeSet;

    let rounds = |seed| Vec::from_iter(Plan::new(seed, 80).take(100));
    let text = |seed| format!("{:?}", rounds(seed));
    assert!(text(7) == text(7) && text(7) != text(8));
    let steps: Vec<_> =
        rounds(7).into_iter().flat_map(|it| [it.steps.concat(), it.task].concat()).collect();
    for source in operations::sources() {
        assert!(steps.iter().any(|step| step.operation.source() == source && step.fault.is_some()));
    }
    let faults = steps.iter().filter_map(|step| Some(step.fault?.0));
    assert_eq!(BTreeSet::from_iter(faults).len(), 15);
    assert_eq!(BTreeSet::from_iter(steps.iter().map(|step| step.doors[0])).len(), 7);
}
