//! What each agent last saw of each file, through whichever source.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use plexus_protocol::{
    call::Call,
    failure::{Failure, Reason},
    frame::Request,
    limits::{READING_LIFE, READINGS_PER_AGENT},
    reading::{FileId, Reading},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    authority::roster::Roster,
    catalog::Offer,
    clock::Time,
    home::Home,
    services::Services,
    store::{self, Row, StoreError, Table},
    supervision::handle::{Order, Place, Reply},
};

/// The same reading again is stored only this often, so that a repeated read costs no row.
const RENEWAL: Duration = Duration::from_hours(1);

/// By the agent's lasting key, since a conversation may go on after its agent is connected again.
#[derive(Default)]
pub struct Readings(Mutex<HashMap<String, OfAgent>>);

#[derive(Default)]
struct OfAgent {
    by_location: HashMap<String, Kept>,
    /// The locations that have each path inside a vault.
    by_note: HashMap<String, BTreeSet<String>>,
    /// Of the latest reading.
    order: u64,
}

/// The database's format: give a new field a default.
#[derive(Serialize, Deserialize)]
struct Kept {
    agent: String,
    reading: Reading,
    at: Time,
    /// Says which of two readings of one file came later, whatever the clock did.
    order: u64,
}

/// Gives a call that changes a file what its agent last saw of that file.
pub(super) async fn attach(
    services: &Services,
    place: &Place,
    (agent, offer): (&str, &Offer),
    call: Call,
) -> Result<Call, Failure> {
    let reader = offer.capability().changes_file.then(|| reader(services, agent));
    let Some(reader) = reader.filter(|key| services.readings.lock().contains_key(key)) else {
        return Ok(call);
    };
    let (request, deadline) = (Request::Locate(call.clone()), offer.capability().deadline);
    // Boxed, or every granted read would copy this large future.
    let located = place.run(&offer.source, Order { request, deadline, has_effect: false });
    match Box::pin(located).await {
        Reply::Located(file) => {
            let all = services.readings.lock();
            let last = all.get(&reader).zip(file).and_then(|(own, file)| own.latest(&file));
            Ok(Call { last_reading: last.map(|kept| kept.reading.clone().into()), ..call })
        }
        Reply::Failed(failure) => Err(failure),
        _ => Err(Failure::new(Reason::Internal, "The source did not say which file this is.")),
    }
}

/// The key of an agent's readings. Empty for one that has just been deleted.
pub(super) fn reader(services: &Services, agent: &str) -> String {
    services.roster.borrow().lasting_key_of(agent).unwrap_or_default().to_owned()
}

impl Readings {
    pub fn load(home: &Home) -> Result<Self, StoreError> {
        let readings = Self::default();
        store::read_records(home, &[Table::Readings], |_, record| {
            let kept: Kept = serde_json::from_str(record)?;
            readings.lock().entry(kept.agent.clone()).or_default().insert(kept);
            Ok(())
        })?;
        Ok(readings)
    }

    /// What to store before [`Self::remember`], if anything.
    pub(super) fn row(&self, agent: &str, reading: &Reading, now: Time) -> Option<Row> {
        let kept =
            self.lock().entry(agent.to_owned()).or_default().next(agent, reading.clone(), now)?;
        Some(Row { record: Some(json!(kept).to_string()), ..kept.deletion() })
    }

    /// Call it only once the agent is sure to be given what it read.
    pub(super) fn remember(&self, agent: &str, reading: Reading, now: Time) {
        let mut all = self.lock();
        let own = all.entry(agent.to_owned()).or_default();
        if let Some(kept) = own.next(agent, reading, now) {
            own.insert(kept);
        }
    }

    /// Drops those of agents that have gone, the old and the surplus. Returns their deletions.
    pub fn forget_old(&self, roster: &Roster, now: Time) -> Vec<Row> {
        let (mut rows, limit) = (Vec::new(), now.earlier_by(READING_LIFE + RENEWAL));
        self.lock().retain(|agent, own| {
            let room = if roster.has_lasting_key(agent) { READINGS_PER_AGENT } else { 0 };
            rows.extend(own.keep_newest(room, limit).iter().map(Kept::deletion));
            !own.by_location.is_empty()
        });
        rows
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, OfAgent>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl OfAgent {
    fn latest(&self, file: &FileId) -> Option<&Kept> {
        let of_note = file.in_vault.iter().filter_map(|note| self.by_note.get(note)).flatten();
        let found = of_note.chain([&file.location]).filter_map(|at| self.by_location.get(at));
        found.filter(|kept| kept.reading.file.may_be(file)).max_by_key(|kept| kept.order)
    }

    /// What is known after this reading. `None` if that is nothing new.
    fn next(&self, agent: &str, reading: Reading, now: Time) -> Option<Kept> {
        let earlier = self.latest(&reading.file);
        let reading = earlier.into_iter().fold(reading, |new, old| new.after(&old.reading));
        let is_known = earlier.is_some_and(|old| old.reading == reading && now < old.at + RENEWAL);
        (!is_known).then(|| Kept {
            agent: agent.to_owned(),
            reading,
            at: now,
            order: self.order + 1,
        })
    }

    fn insert(&mut self, kept: Kept) {
        let FileId { location, in_vault } = kept.reading.file.clone();
        if let Some(note) = in_vault {
            self.by_note.entry(note).or_default().insert(location.clone());
        }
        self.order = self.order.max(kept.order);
        self.by_location.insert(location, kept);
    }

    /// Returns the others.
    fn keep_newest(&mut self, count: usize, limit: Time) -> Vec<Kept> {
        let mut orders: Vec<_> = self.by_location.values().map(|kept| kept.order).collect();
        let surplus = orders.len().checked_sub(count + 1);
        let last_to_go = surplus.map(|nth| *orders.select_nth_unstable(nth).1);
        let goes = |kept: &Kept| kept.at < limit || Some(kept.order) <= last_to_go;
        let gone: Vec<_> =
            self.by_location.extract_if(|_, kept| goes(kept)).map(|(_, k)| k).collect();
        if !gone.is_empty() {
            self.by_note.retain(|_, locations| {
                locations.retain(|location| self.by_location.contains_key(location));
                !locations.is_empty()
            });
        }
        gone
    }
}

impl Kept {
    fn deletion(&self) -> Row {
        let key = format!("{} {}", self.agent, self.reading.file.location);
        Row { table: Table::Readings, key, record: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_readings_go_first_and_any_after_its_time() {
        let mut own = OfAgent::default();
        for n in 0..5 {
            let file = FileId { location: format!("/{n}"), in_vault: Some(n.to_string()) };
            let reading = Reading { file, version: "1".into(), part: None };
            own.insert(own.next("a", reading, Time::from_millis(n)).unwrap());
        }
        let mut gone = |count, limit| {
            let gone = own.keep_newest(count, Time::from_millis(limit)).into_iter();
            gone.map(|kept| kept.reading.file.location).collect::<BTreeSet<_>>()
        };
        assert!(gone(5, 0).is_empty());
        assert_eq!(gone(3, 0), ["/0", "/1"].map(String::from).into());
        assert_eq!(gone(3, 3), ["/2".to_owned()].into());
        assert_eq!(own.by_note.len(), 2);
    }
}
