//! One change at a time per note. The plugin appends by reading and rewriting with no lock, so two
//! at once would lose text.

use std::{
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use plexus_protocol::{
    call::Cancel,
    failure::{Failure, Reason},
    path::RelativePath,
};

use crate::fold::fold;

const CANCEL_POLL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Queue {
    line: Mutex<Line>,
    moved: Condvar,
}

#[derive(Default)]
struct Line {
    /// Notes and tickets, in order of arrival. The first of each note has the turn.
    places: Vec<(String, u64)>,
    issued: u64,
}

/// A place in the queue, given up when dropped.
pub struct Turn<'a> {
    queue: &'a Queue,
    ticket: u64,
}

impl Queue {
    pub fn wait(
        &self,
        note: &RelativePath,
        deadline: Instant,
        cancel: &Cancel,
    ) -> Result<Turn<'_>, Failure> {
        // On a Mac, names that differ in case or Unicode form are one file.
        let note = fold(note.as_str());
        // Declared before the guard below, so that it is dropped after it.
        let turn = self.join(note.clone());
        let mut line = self.lock();
        while line.places.iter().find(|(other, _)| *other == note).map(|place| place.1)
            != Some(turn.ticket)
        {
            cancel.check()?;
            if Instant::now() >= deadline {
                let message = "Earlier changes to this note took too long, so this one was not \
                               begun. Try again.";
                return Err(Failure::new(Reason::Timeout, message));
            }
            line = self
                .moved
                .wait_timeout(line, CANCEL_POLL)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
        Ok(turn)
    }

    fn join(&self, note: String) -> Turn<'_> {
        let mut line = self.lock();
        line.issued += 1;
        let ticket = line.issued;
        line.places.push((note, ticket));
        Turn { queue: self, ticket }
    }

    fn lock(&self) -> MutexGuard<'_, Line> {
        self.line.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.queue.lock().places.retain(|(_, ticket)| *ticket != self.ticket);
        self.queue.moved.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_holds_back_its_own_note_alone_however_that_is_spelled() {
        let queue = Queue::default();
        let take = |note| {
            queue.wait(&RelativePath::parse(note).unwrap(), Instant::now(), &Cancel::default())
        };
        let first = take("Caf\u{e9}.md").unwrap();
        assert_eq!(take("./CAFE\u{301}.md").err().unwrap().reason, Reason::Timeout);
        assert!(take("Tea.md").is_ok());
        drop(first);
        assert!(take("caf\u{e9}.md").is_ok());
    }
}
