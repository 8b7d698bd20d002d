//! One budget for every input in memory: on a card, on its way to a source, or running there.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
};

use plexus_protocol::limits::{
    INPUT_BYTES, INPUT_BYTES_PER_AGENT, SMALL_INPUT_BYTES, size_in_words,
};

use crate::refusal::{Code, Refusal};

#[derive(Clone, Default)]
pub struct InputBudget {
    /// The bytes that each agent holds.
    held: Arc<Mutex<HashMap<String, usize>>>,
    /// The large bodies that are still arriving, oldest first.
    arriving: Arc<Mutex<VecDeque<Arriving>>>,
}

/// What has arrived of a body. `None` once it has had to give way to newer ones.
pub type Buffer = Mutex<Option<Vec<u8>>>;
/// With the body's full size.
type Arriving = (Weak<Buffer>, usize);

/// Part of the budget, which returns when the last clone is dropped.
#[derive(Clone, Default)]
pub struct Share {
    /// `None` for a small input, which the limits on the number of calls keep in bounds.
    _held: Option<Arc<Held>>,
}

struct Held {
    budget: InputBudget,
    agent: String,
    bytes: usize,
}

impl InputBudget {
    /// Arriving bodies have a budget of the same size. The oldest give way, so that clients that
    /// stall keep nobody out.
    pub fn make_room(&self, buffer: &Arc<Buffer>, bytes: usize) {
        let mut arriving = lock(&self.arriving);
        arriving.retain(|(buffer, _)| buffer.strong_count() > 0);
        arriving.push_back((Arc::downgrade(buffer), bytes));
        while arriving.iter().map(|(_, bytes)| bytes).sum::<usize>() > INPUT_BYTES {
            let oldest = arriving.pop_front().and_then(|(buffer, _)| buffer.upgrade());
            oldest.inspect(|buffer| *lock(buffer) = None);
        }
    }

    /// For an input that has arrived.
    pub fn take(&self, agent: &str, bytes: usize) -> Result<Share, Refusal> {
        if bytes <= SMALL_INPUT_BYTES {
            return Ok(Share::default());
        }
        let held = lock(&self.held);
        let (whose, limit) = if held.get(agent).unwrap_or(&0) + bytes > INPUT_BYTES_PER_AGENT {
            ("Your", INPUT_BYTES_PER_AGENT)
        } else if held.values().sum::<usize>() + bytes > INPUT_BYTES {
            ("All agents'", INPUT_BYTES)
        } else {
            drop(held);
            return Ok(self.hold(agent, bytes));
        };
        Err(over_budget(whose, limit))
    }

    /// For a further copy of an input that has been taken. It counts, and is never refused.
    pub fn hold(&self, agent: &str, bytes: usize) -> Share {
        let held = (bytes > SMALL_INPUT_BYTES).then(|| {
            *lock(&self.held).entry(agent.to_owned()).or_default() += bytes;
            Arc::new(Held { budget: self.clone(), agent: agent.to_owned(), bytes })
        });
        Share { _held: held }
    }
}

/// The body, unless it has had to give way.
pub fn whole(buffer: &Buffer) -> Result<Vec<u8>, Refusal> {
    lock(buffer).take().ok_or_else(|| over_budget("All agents'", INPUT_BYTES))
}

fn over_budget(whose: &str, limit: usize) -> Refusal {
    let message = format!(
        "{whose} unfinished calls have reached the limit of {} of input. Nothing ran. Send this again once some have ended.",
        size_in_words(limit)
    );
    Refusal::new(Code::RateLimited, message)
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Held {
    fn drop(&mut self) {
        let mut held = lock(&self.budget.held);
        let left = held.remove(&self.agent).unwrap_or(0).saturating_sub(self.bytes);
        held.extend((left > 0).then(|| (self.agent.clone(), left)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_agent_leaves_room_for_others_and_small_inputs_always_pass() {
        let budget = InputBudget::default();
        let refusal = |agent| budget.take(agent, 1 << 20).err().map(|refusal| refusal.message);
        let first = budget.take("a", INPUT_BYTES_PER_AGENT).unwrap();
        assert!(refusal("a").unwrap().contains("64 MiB"));
        let _second = budget.take("b", INPUT_BYTES - INPUT_BYTES_PER_AGENT).unwrap();
        assert!(refusal("c").unwrap().contains("96 MiB"));
        assert!(budget.take("a", SMALL_INPUT_BYTES).is_ok());
        drop(first);
        assert_eq!(refusal("a"), None);
    }
}
