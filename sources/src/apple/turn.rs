//! One call at a time per app. An app works through its events one by one, so more would only
//! queue where we can neither see nor withdraw them.

use std::{
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use plexus_protocol::call::Cancel;

use super::trouble::Trouble;

const CANCEL_POLL: Duration = Duration::from_millis(20);

/// Bundle ids and tickets, in order of arrival. The first of each app has the turn.
static QUEUE: Mutex<Queue> = Mutex::new(Queue { places: Vec::new(), issued: 0 });
static MOVED: Condvar = Condvar::new();

struct Queue {
    places: Vec<(&'static str, u64)>,
    issued: u64,
}

/// A place in the queue, given up when dropped.
pub struct Turn(u64);

impl Turn {
    pub fn take(app: &'static str, deadline: Instant, cancel: &Cancel) -> Result<Self, Trouble> {
        // Declared before the guard below, so that it is dropped after it.
        let turn = Self::join(app);
        let mut queue = lock();
        loop {
            if cancel.is_set() {
                return Err(Trouble::CancelledEarly);
            }
            if Instant::now() >= deadline {
                return Err(Trouble::Busy);
            }
            if queue.places.iter().find(|(other, _)| *other == app) == Some(&(app, turn.0)) {
                return Ok(turn);
            }
            queue =
                MOVED.wait_timeout(queue, CANCEL_POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn join(app: &'static str) -> Self {
        let mut queue = lock();
        queue.issued += 1;
        let ticket = queue.issued;
        queue.places.push((app, ticket));
        Self(ticket)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        lock().places.retain(|(_, ticket)| *ticket != self.0);
        MOVED.notify_all();
    }
}

fn lock() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_holds_back_its_own_app_alone_until_it_is_dropped() {
        let take = |app, millis| {
            Turn::take(app, Instant::now() + Duration::from_millis(millis), &Cancel::default())
        };
        let first = take("test.one", 60_000).unwrap();
        assert_eq!(take("test.one", 50).err(), Some(Trouble::Busy));
        assert!(take("test.two", 60_000).is_ok());
        drop(first);
        assert!(take("test.one", 60_000).is_ok());
    }
}
