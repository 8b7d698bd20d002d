//! What each agent last saw of each file, through whichever source.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use parking_lot::Mutex;
use plexus_policy::{CapabilityRef, Roster, Row, Table};
use plexus_protocol::{
    call::Call,
    failure::{Failure, Reason},
    frame::WorkerRequest,
    limits::{READ_RECEIPT_LIFE, READ_RECEIPTS_PER_AGENT},
    read_receipt::{FileId, ReadReceipt},
};
use plexus_wire::Time;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    home::Home,
    services::Services,
    store::{self, StoreError},
    supervision::handle::{JobReply, QueuePermit},
};

/// The same reading again is stored only this often, so that a repeated read costs no row.
const RENEWAL: Duration = Duration::from_hours(1);

/// By the agent's stable key, since a conversation may go on after its agent is connected again.
#[derive(Default)]
pub struct Readings(Mutex<HashMap<String, AgentReadings>>);

#[derive(Default)]
struct AgentReadings {
    by_location: HashMap<String, StoredReading>,
    /// The locations that have each path inside a vault.
    by_note: HashMap<String, BTreeSet<String>>,
    /// Of the latest reading.
    order: u64,
}

/// The database's format: give a new field a default.
#[derive(Serialize, Deserialize)]
struct StoredReading {
    agent: String,
    reading: ReadReceipt,
    at: Time,
    /// Says which of two readings of one file came later, whatever the clock did.
    order: u64,
}

/// Gives a call that changes a file what its agent last saw of that file.
pub(super) async fn attach(
    services: &Services,
    permit: &QueuePermit,
    (agent, capability): (&str, &CapabilityRef),
    call: Call,
) -> Result<Call, Failure> {
    let reader = capability.changes_file.then(|| services.roster.borrow().stable_key_of(agent));
    let Some(reader) = reader.filter(|key| services.readings.0.lock().contains_key(key)) else {
        return Ok(call);
    };
    let locate =
        permit.ask(&capability.source, WorkerRequest::Locate(call.clone()), capability.deadline);
    // Boxed, or every granted read would copy this large future.
    let JobReply::Located(file) = Box::pin(locate).await? else {
        return Err(Failure::new(Reason::Internal, "The source did not say which file this is."));
    };
    let all = services.readings.0.lock();
    let last = all.get(&reader).zip(file).and_then(|(own, file)| {
        own.latest(&file).or_else(|| {
            file.typed_as.iter().filter_map(|it| own.latest(it)).max_by_key(|it| it.order)
        })
    });
    Ok(Call { last_read: last.map(|stored| stored.reading.clone().into()), ..call })
}

impl Readings {
    pub fn load(home: &Home) -> Result<Self, StoreError> {
        let readings = Self::default();
        store::read_records(home, &[Table::Readings], |_, record| {
            let stored: StoredReading = serde_json::from_str(record)?;
            readings.0.lock().entry(stored.agent.clone()).or_default().insert(stored);
            Ok(())
        })?;
        Ok(readings)
    }

    /// What to store before [`Self::remember`], if anything.
    pub(super) fn row(&self, agent: &str, reading: &ReadReceipt, now: Time) -> Option<Row> {
        let stored =
            self.0.lock().entry(agent.to_owned()).or_default().next(agent, reading.clone(), now)?;
        Some(Row { record: Some(json!(stored).to_string()), ..stored.deletion() })
    }

    /// Call it only once the agent is sure to be given what it read.
    pub(super) fn remember(&self, agent: &str, reading: ReadReceipt, now: Time) {
        let mut all = self.0.lock();
        let own = all.entry(agent.to_owned()).or_default();
        if let Some(stored) = own.next(agent, reading, now) {
            own.insert(stored);
        }
    }

    /// Drops the readings of deleted agents, the old ones and the excess. Returns their deletions.
    pub fn forget_old(&self, roster: &Roster, now: Time) -> Vec<Row> {
        let (mut rows, limit) = (Vec::new(), now.earlier_by(READ_RECEIPT_LIFE + RENEWAL));
        self.0.lock().retain(|agent, own| {
            let room = if roster.has_stable_key(agent) { READ_RECEIPTS_PER_AGENT } else { 0 };
            rows.extend(own.keep_newest(room, limit).iter().map(StoredReading::deletion));
            !own.by_location.is_empty()
        });
        rows
    }
}

impl AgentReadings {
    fn latest(&self, file: &FileId) -> Option<&StoredReading> {
        let of_note = file.in_vault.iter().filter_map(|note| self.by_note.get(note)).flatten();
        let found = of_note.chain([&file.location]).filter_map(|at| self.by_location.get(at));
        found.filter(|stored| stored.reading.file.may_be(file)).max_by_key(|stored| stored.order)
    }

    /// What is known after this reading. `None` if that is nothing new.
    fn next(&self, agent: &str, reading: ReadReceipt, now: Time) -> Option<StoredReading> {
        let earlier = self.latest(&reading.file);
        let reading = earlier.into_iter().fold(reading, |new, old| new.after(&old.reading));
        let is_known = earlier.is_some_and(|old| old.reading == reading && now < old.at + RENEWAL);
        (!is_known).then(|| StoredReading {
            agent: agent.to_owned(),
            reading,
            at: now,
            order: self.order + 1,
        })
    }

    fn insert(&mut self, stored: StoredReading) {
        let FileId { location, in_vault, .. } = stored.reading.file.clone();
        if let Some(note) = in_vault {
            self.by_note.entry(note).or_default().insert(location.clone());
        }
        self.order = self.order.max(stored.order);
        self.by_location.insert(location, stored);
    }

    /// Keeps at most `count` readings, none older than `limit`. Returns those that it dropped.
    fn keep_newest(&mut self, count: usize, limit: Time) -> Vec<StoredReading> {
        let mut orders: Vec<_> = self.by_location.values().map(|stored| stored.order).collect();
        let surplus = orders.len().checked_sub(count + 1);
        let last_to_go = surplus.map(|nth| *orders.select_nth_unstable(nth).1);
        let goes = |stored: &StoredReading| stored.at < limit || Some(stored.order) <= last_to_go;
        let gone: Vec<_> =
            self.by_location.extract_if(|_, stored| goes(stored)).map(|(_, k)| k).collect();
        if !gone.is_empty() {
            self.by_note.retain(|_, locations| {
                locations.retain(|location| self.by_location.contains_key(location));
                !locations.is_empty()
            });
        }
        gone
    }
}

impl StoredReading {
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
        let mut own = AgentReadings::default();
        for n in 0..5 {
            let file = FileId {
                location: format!("/{n}"),
                in_vault: Some(n.to_string()),
                typed_as: Vec::new(),
            };
            let reading = ReadReceipt { file, version: "1".into(), part: None };
            own.insert(own.next("a", reading, Time::from_millis(n)).unwrap());
        }
        let mut gone = |count, limit| {
            let gone = own.keep_newest(count, Time::from_millis(limit)).into_iter();
            gone.map(|stored| stored.reading.file.location).collect::<BTreeSet<_>>()
        };
        assert!(gone(5, 0).is_empty());
        assert_eq!(gone(3, 0), ["/0", "/1"].map(String::from).into());
        assert_eq!(gone(3, 3), ["/2".to_owned()].into());
        assert_eq!(own.by_note.len(), 2);
    }
}
