//! Calls that an identical call joins: those under way, and those whose end nobody has heard.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use plexus_protocol::limits::{MCP_UNHEARD_LIFE, MCP_UNHEARD_PER_AGENT};
use rmcp::model::CallToolResult;
use tokio::sync::{Notify, watch};

use crate::{clock::Time, credential::Digest};

/// By PAT, so that whoever takes an agent's name next joins nothing of its.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub pat: Digest,
    pub capability: String,
    pub input: Digest,
}

#[derive(Clone)]
pub enum Stage {
    Calling,
    /// Holds the id of the request.
    Pending(String),
    /// Holds the id of the run.
    Running(String),
    Ended(Arc<End>),
}

pub struct End {
    pub result: CallToolResult,
    pub at: Time,
    /// The run whose result this is.
    pub run: Option<String>,
}

pub struct Flight {
    pub key: Key,
    /// Each receiver is a caller who waits.
    pub stage: watch::Sender<Stage>,
    pub joined: Notify,
}

#[derive(Default)]
pub struct Flights(Mutex<HashMap<Key, Arc<Flight>>>);

impl Flights {
    /// `start` is called if there was no flight to join.
    pub fn join(
        &self,
        key: Key,
        start: impl FnOnce(Arc<Flight>),
    ) -> (Arc<Flight>, watch::Receiver<Stage>) {
        let mut flights = self.lock();
        forget_unheard(&mut flights, key.pat, Time::now());
        if let Some(flight) = flights.get(&key) {
            flight.joined.notify_waiters();
            return (flight.clone(), flight.stage.subscribe());
        }
        let (stage, waiter) = watch::channel(Stage::Calling);
        let flight = Arc::new(Flight { key: key.clone(), stage, joined: Notify::new() });
        flights.insert(key, flight.clone());
        start(flight.clone());
        (flight, waiter)
    }

    /// From now on the identical call is a new one.
    pub fn close(&self, flight: &Arc<Flight>) {
        let mut flights = self.lock();
        if flights.get(&flight.key).is_some_and(|known| Arc::ptr_eq(known, flight)) {
            flights.remove(&flight.key);
        }
    }

    /// True if nobody waited, and the flight is closed.
    pub fn close_if_deserted(&self, flight: &Flight) -> bool {
        let mut flights = self.lock();
        flight.stage.is_closed() && flights.remove(&flight.key).is_some()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Key, Arc<Flight>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Drops everyone's old ends, and this agent's oldest ones past the limit.
fn forget_unheard(flights: &mut HashMap<Key, Arc<Flight>>, pat: Digest, now: Time) {
    let ended_at = |flight: &Arc<Flight>| match &*flight.stage.borrow() {
        Stage::Ended(end) if flight.stage.is_closed() => Some(end.at),
        _ => None,
    };
    flights.retain(|_, flight| ended_at(flight).is_none_or(|at| now < at + MCP_UNHEARD_LIFE));
    let own = flights.iter().filter(|(key, _)| key.pat == pat);
    let mut own: Vec<_> = own.filter_map(|(key, f)| Some((ended_at(f)?, key.clone()))).collect();
    own.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
    for (_, key) in own.iter().skip(MCP_UNHEARD_PER_AGENT) {
        flights.remove(key);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn key(number: usize) -> Key {
        Key { pat: Digest::of("pat"), capability: number.to_string(), input: Digest::of("{}") }
    }

    fn end(flights: &Flights, number: usize, ago: Duration) {
        let result = CallToolResult::success(Vec::new());
        let end = End { result, at: Time::now().earlier_by(ago), run: None };
        flights.join(key(number), drop).0.stage.send_replace(Stage::Ended(end.into()));
    }

    fn is_new(flights: &Flights, key: Key) -> bool {
        let mut started = false;
        flights.join(key, |_| started = true);
        started
    }

    #[test]
    fn unheard_ends_are_bounded_in_age_and_number_and_kept_for_one_credential() {
        let flights = Flights::default();
        end(&flights, 0, MCP_UNHEARD_LIFE);
        assert!(is_new(&flights, key(0)));
        end(&flights, 1, Duration::from_secs(60));
        (0..MCP_UNHEARD_PER_AGENT).for_each(|n| end(&flights, n + 2, Duration::ZERO));
        assert_eq!([0, 1, 2].map(|n| is_new(&flights, key(n))), [false, true, false]);
        assert!(is_new(&flights, Key { pat: Digest::of("other"), ..key(2) }));
    }
}
