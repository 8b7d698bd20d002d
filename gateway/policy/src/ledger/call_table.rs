//! The records of calls, indexed so that a lookup passes over as few others as it can.

use core::ops::Range;

use crate::{CallRecord, Digest, Obstacle, prelude::*};

#[derive(Default)]
pub struct CallTable {
    by_id: Index<String>,
    /// The agent and the capability of each call.
    by_agent: Index<(String, (String, Position))>,
    by_input: Index<(Option<Digest>, Position)>,
    by_request: Index<(String, Position)>,
    unsettled: Index<String>,
}

type Index<Key> = BTreeMap<Key, Arc<CallRecord>>;
/// A call's `order`, which sorts it, and its id.
type Position = (u64, String);

/// All pairs whose first part is `key`. No string lies between `key` and `key` with a NUL added.
pub fn starting_with<T: Default>(key: &str) -> Range<(String, T)> {
    (key.to_owned(), T::default())..([key, "\0"].concat(), T::default())
}

impl CallTable {
    pub fn get(&self, id: &str) -> Option<&CallRecord> {
        self.by_id.get(id).map(Arc::as_ref)
    }

    pub fn all(&self) -> impl Iterator<Item = &CallRecord> {
        self.by_id.values().map(Arc::as_ref)
    }

    pub fn unsettled(&self) -> impl Iterator<Item = &CallRecord> {
        self.unsettled.values().map(Arc::as_ref)
    }

    pub fn of_agent(&self, agent: &str) -> impl Iterator<Item = &CallRecord> + use<'_> {
        self.by_agent.range(starting_with(agent)).map(|(_, call)| &**call)
    }

    /// Oldest first.
    pub fn of_capability(
        &self,
        agent: &str,
        capability: &str,
    ) -> impl Iterator<Item = &CallRecord> + use<'_> {
        let Range { start, end } = starting_with(capability);
        let own = self.by_agent.range((agent.to_owned(), start)..(agent.to_owned(), end));
        own.map(|(_, call)| &**call)
    }

    /// The records of the identical call, oldest first. `None` finds those that take any input.
    pub fn of_input(
        &self,
        agent: &str,
        capability: &str,
        input: Option<Digest>,
    ) -> impl Iterator<Item = &CallRecord> + use<'_> {
        let from_first = self.by_input.range((input, Position::default())..);
        let same = from_first.map(|(_, call)| &**call).take_while(|it| it.input_digest == input);
        let own = same.filter(|call| call.agent == agent && call.capability() == capability);
        Vec::from_iter(own).into_iter()
    }

    pub fn of_request(&self, request: &str) -> impl Iterator<Item = &CallRecord> + use<'_> {
        self.by_request.range(starting_with(request)).map(|(_, call)| &**call)
    }

    /// The calls of a request that wait for the owner. They make up its card.
    pub fn card(&self, request: &str) -> Vec<&CallRecord> {
        self.of_request(request).filter(|call| call.is_waiting()).collect()
    }

    /// Every card, oldest first.
    pub fn cards(&self) -> Vec<Vec<&CallRecord>> {
        let waiting = self.unsettled().filter(|call| call.is_waiting());
        let requests: BTreeSet<_> = waiting.filter_map(|call| call.request.as_deref()).collect();
        let mut cards: Vec<_> = requests.into_iter().map(|request| self.card(request)).collect();
        cards.sort_by_key(|card| card[0].order);
        cards
    }

    pub fn revision(&self, request: &str) -> u32 {
        self.of_request(request).fold(0, |sum, call| sum.wrapping_add(call.revision))
    }

    pub fn insert(&mut self, call: CallRecord) {
        self.remove(&call.id);
        let (position, call) = ((call.order, call.id.clone()), Arc::new(call));
        if let Some(request) = &call.request {
            self.by_request.insert((request.clone(), position.clone()), call.clone());
        }
        if !call.is_settled() {
            self.unsettled.insert(call.id.clone(), call.clone());
        }
        self.by_input.insert((call.input_digest, position.clone()), call.clone());
        let key = (call.agent.clone(), (call.capability().to_owned(), position));
        self.by_agent.insert(key, call.clone());
        self.by_id.insert(call.id.clone(), call);
    }

    pub fn set_obstacle(&mut self, id: &str, obstacle: Option<Obstacle>) {
        if let Some(call) = self.get(id) {
            self.insert(CallRecord { obstacle, ..call.clone() });
        }
    }

    pub fn remove(&mut self, id: &str) {
        let Some(call) = self.by_id.remove(id) else { return };
        let position = (call.order, call.id.clone());
        if let Some(request) = &call.request {
            self.by_request.remove(&(request.clone(), position.clone()));
        }
        self.unsettled.remove(id);
        self.by_input.remove(&(call.input_digest, position.clone()));
        self.by_agent.remove(&(call.agent.clone(), (call.capability().to_owned(), position)));
    }
}
