//! The rules as the manual states them, over one flat list.

use plexus_protocol::failure::Reason;

use super::{DAY, Files, HOUR, Pair, Told, WRITE};
use crate::prelude::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Standing,
    /// With the version of the file on its card, once it has a preview.
    Waiting(Option<u32>),
    /// With that version, and the step that approved it.
    Queued(u32, usize),
    Running {
        shown: u32,
        step: usize,
        is_stopped: bool,
    },
    Allowed,
    /// No caller has had this answer.
    Due(Told),
    /// The input must ask again.
    Held {
        is_denial: bool,
    },
}

/// One thing that was asked for or allowed. `input` is `None` where any input will do.
#[derive(Clone, Debug)]
pub struct Entry {
    pub id: String,
    pub pair: Pair,
    pub input: Option<u8>,
    pub stage: Stage,
    pub until: i64,
    pub settled_at: i64,
    /// Its card got its preview later.
    pub was_filled: bool,
    /// Its latest preview differed from the one on its card.
    pub is_known_stale: bool,
}

/// Calls stand in the order in which they came, or were last approved.
#[derive(Default)]
pub struct Model {
    pub entries: Vec<Entry>,
    pub files: Files,
    pub hidden: [bool; 3],
    pub paused: bool,
    pub now: i64,
}

impl Entry {
    pub fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Waiting(_))
    }

    fn end(&mut self, now: i64, told: Told) {
        let life = if told == Told::Denied { DAY } else { HOUR };
        (self.stage, self.settled_at, self.until) = (Stage::Due(told), now, now + life);
    }

    /// The answer is given, or lapses. Only what must ask again is remembered.
    fn close(&mut self, as_it_is: bool) {
        let Stage::Due(told) = &self.stage else { panic!("no answer in {self:?}") };
        let is_held = match told {
            Told::Denied | Told::Ended(Some(Reason::ChangedSinceApproval)) => true,
            Told::Ended(None | Some(Reason::OutcomeUnknown)) => !as_it_is,
            _ => false,
        };
        self.until = if is_held { self.settled_at + DAY } else { i64::MIN };
        self.stage = Stage::Held { is_denial: *told == Told::Denied };
    }

    pub fn previewed(&mut self, version: u32) {
        let Stage::Waiting(shown) = &mut self.stage else { panic!("no card in {self:?}") };
        self.was_filled |= shown.is_none();
        self.is_known_stale = *shown.get_or_insert(version) != version;
    }

    /// Its card ends undecided.
    pub fn lapse(&mut self, now: i64) {
        self.until = if self.is_known_stale { now + DAY } else { i64::MIN };
        self.stage = Stage::Held { is_denial: false };
    }

    pub fn stop(&mut self, now: i64) {
        match &mut self.stage {
            Stage::Queued(..) => self.end(now, Told::Ended(Some(Reason::Cancelled))),
            Stage::Running { is_stopped, .. } => *is_stopped = true,
            _ => {}
        }
    }
}

impl Model {
    pub fn offers(&self, (_, id): Pair) -> bool {
        id < 2 && !self.hidden[id] && !self.paused
    }

    pub fn add(&mut self, id: &str, pair: Pair, input: Option<u8>, stage: Stage, until: i64) {
        assert!(self.entries.iter().all(|entry| entry.id != id));
        self.entries.push(Entry {
            id: id.into(),
            pair,
            input,
            stage,
            until,
            settled_at: 0,
            was_filled: false,
            is_known_stale: false,
        });
    }

    pub fn get(&mut self, id: &str) -> &mut Entry {
        self.entries.iter_mut().find(|entry| entry.id == id).unwrap()
    }

    pub fn ids(&self, picks: impl Fn(&Entry) -> bool) -> Vec<String> {
        self.entries.iter().filter(|entry| picks(entry)).map(|entry| entry.id.clone()).collect()
    }

    fn is_held(&self, pair: Pair, input: Option<u8>) -> bool {
        let holds =
            |e: &Entry| (e.pair, e.input) == (pair, input) && matches!(e.stage, Stage::Held { .. });
        input.is_some() && self.entries.iter().any(holds)
    }

    /// The version that a preview would show. A read shows none.
    pub fn version(&self, pair: Pair, input: Option<u8>) -> u32 {
        input.filter(|_| pair.1 == WRITE).map_or(0, |input| self.files.of(input))
    }

    /// What a call is told. `token` lists what it rests on, and `new` names a card if one is made.
    pub fn call(
        &mut self,
        (pair, input): (Pair, u8),
        token: Option<&[String]>,
        preview_is_late: bool,
        new: &str,
    ) -> Told {
        if !self.offers(pair) {
            return Told::Refused;
        }
        let (now, holds) = (self.now, self.files.holds(input));
        let seen = (!preview_is_late).then(|| self.version(pair, Some(input)));
        let is_own = |e: &&mut Entry| {
            (e.pair, e.input) == (pair, Some(input)) && !matches!(e.stage, Stage::Held { .. })
        };
        if let Some(own) = self.entries.iter_mut().find(is_own) {
            return match own.stage.clone() {
                Stage::Waiting(_) if token.is_some() => Told::Refused,
                Stage::Waiting(Some(shown)) if seen.is_some_and(|seen| seen != shown) => {
                    let changed = Told::Ended(Some(Reason::ChangedSinceApproval));
                    own.end(now, changed.clone());
                    own.close(true);
                    changed
                }
                Stage::Waiting(_) => {
                    seen.into_iter().for_each(|version| own.previewed(version));
                    Told::Joined(own.id.clone())
                }
                Stage::Due(told) => {
                    let is_outdated = told == Told::Ended(None) && !holds;
                    own.close(!is_outdated);
                    if is_outdated { Told::Outdated } else { told }
                }
                Stage::Allowed => {
                    own.until = i64::MIN;
                    Told::Ran(Some(own.id.clone()))
                }
                _ => Told::Joined(own.id.clone()),
            };
        }
        let is_held = self.is_held(pair, Some(input));
        let mut usable = self.covering(pair);
        usable.retain(|id| !is_held && token.is_none_or(|behind| behind.contains(id)));
        let Some(cover) = usable.first() else {
            if token.is_some() {
                return Told::Refused;
            }
            self.add(new, pair, Some(input), Stage::Waiting(seen), now + DAY);
            return Told::Asked(new.into());
        };
        if pair.1 == WRITE {
            self.files.write(input);
        }
        let cover = self.get(cover);
        if cover.stage == Stage::Standing {
            return Told::Ran(None);
        }
        cover.until = i64::MIN;
        Told::Ran(Some(cover.id.clone()))
    }

    /// What covers any input: standing grants first.
    pub fn covering(&self, pair: Pair) -> Vec<String> {
        let of = |stage: Stage| self.ids(|e| (e.pair, e.input, &e.stage) == (pair, None, &stage));
        [of(Stage::Standing), of(Stage::Allowed)].concat()
    }

    /// Returns the cards in the order in which they run, or `None` if nothing is approved.
    pub fn approve(
        &mut self,
        named: &[String],
        for_an_hour: bool,
        step: usize,
    ) -> Option<Vec<String>> {
        let can_run = |e: &Entry| matches!(e.stage, Stage::Waiting(Some(_))) && self.offers(e.pair);
        let chosen: Vec<_> =
            self.entries.iter().filter(|e| named.contains(&e.id)).cloned().collect();
        if !chosen.iter().all(can_run) {
            return None;
        }
        let mut pairs: Vec<_> = chosen.iter().map(|e| e.pair).filter(|_| for_an_hour).collect();
        pairs.sort_unstable();
        pairs.dedup();
        let is_covered = |e: &Entry| {
            pairs.contains(&e.pair) && can_run(e) && !e.was_filled && !self.is_held(e.pair, e.input)
        };
        let all = self.ids(|e| named.contains(&e.id) || is_covered(e));
        let mut in_order = named.iter().cloned();
        let placed = |id| if named.contains(&id) { in_order.next().unwrap() } else { id };
        let all: Vec<_> = all.into_iter().map(placed).collect();
        let until = self.now + HOUR;
        for id in &all {
            let own = self.get(id).clone();
            self.entries.retain(|e| match e.stage {
                Stage::Held { is_denial } if (e.pair, e.input) == (own.pair, own.input) => {
                    is_denial && !for_an_hour
                }
                _ => true,
            });
            match own.stage {
                Stage::Waiting(Some(shown)) if own.pair.1 == WRITE && own.input.is_some() => {
                    self.entries.retain(|e| e.id != *id);
                    self.add(id, own.pair, own.input, Stage::Queued(shown, step), until);
                }
                _ if for_an_hour && own.input.is_none() => self.entries.retain(|e| e.id != *id),
                _ => *self.get(id) = Entry { stage: Stage::Allowed, until, ..own },
            }
        }
        for pair in pairs {
            self.add(&format!("grant {step} {pair:?}"), pair, None, Stage::Standing, until);
        }
        Some(all)
    }

    pub fn deny(&mut self, id: &str) {
        let (now, entry) = (self.now, self.get(id));
        entry.end(now, Told::Denied);
    }

    /// Of each decision, an agent's first call that has not ended, if it has not begun either.
    pub fn ready(&self) -> Vec<String> {
        let line = |e: &Entry| match e.stage {
            Stage::Queued(_, step) | Stage::Running { step, .. } => Some((e.pair.0, step)),
            _ => None,
        };
        let is_first = |e: &Entry| {
            self.entries.iter().find(|other| line(other) == line(e)).unwrap().id == e.id
        };
        self.ids(|e| matches!(e.stage, Stage::Queued(..)) && is_first(e))
    }

    pub fn start(&mut self, id: &str) {
        let entry = self.get(id);
        let Stage::Queued(shown, step) = entry.stage else { panic!("not queued: {entry:?}") };
        (entry.stage, entry.until) = (Stage::Running { shown, step, is_stopped: false }, i64::MAX);
    }

    pub fn finish(&mut self, id: &str) {
        let (now, entry) = (self.now, self.get(id).clone());
        let reason = match entry.stage {
            Stage::Running { is_stopped: true, .. } => Some(Reason::Cancelled),
            Stage::Running { shown, .. } if shown != self.version(entry.pair, entry.input) => {
                Some(Reason::ChangedSinceApproval)
            }
            _ => None,
        };
        if reason.is_none() {
            self.files.write(entry.input.unwrap());
        }
        self.get(id).end(now, Told::Ended(reason));
    }

    /// Answers and holds outlast the grant.
    pub fn revoke(&mut self, picks: impl Fn(Pair) -> bool) {
        for entry in self.entries.iter_mut().filter(|entry| picks(entry.pair)) {
            entry.stop(self.now);
            match entry.stage {
                Stage::Waiting(_) => entry.lapse(self.now),
                Stage::Standing | Stage::Allowed => entry.until = i64::MIN,
                _ => {}
            }
        }
    }

    pub fn restart(&mut self) {
        for entry in &mut self.entries {
            entry.is_known_stale = false;
            if matches!(entry.stage, Stage::Running { .. }) {
                entry.end(self.now, Told::Ended(Some(Reason::OutcomeUnknown)));
            }
        }
    }

    pub fn expire(&mut self) {
        for entry in self.entries.iter_mut().filter(|entry| entry.until <= self.now) {
            match entry.stage {
                Stage::Due(_) => entry.close(false),
                Stage::Waiting(_) => entry.lapse(self.now),
                _ => entry.stop(self.now),
            }
        }
        self.entries.retain(|entry| self.now < entry.until);
    }
}
