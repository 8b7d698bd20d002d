//! One budget for every input in memory: on a card, on its way to a source, or running there.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use plexus_protocol::limits::{
    INPUT_BYTES, INPUT_BYTES_PER_AGENT, SMALL_INPUT_BYTES, size_in_words,
};

use crate::refusal::{Code, Refusal};

/// The bytes that each agent holds.
#[derive(Clone, Default)]
pub struct InputBudget(Arc<Mutex<HashMap<String, usize>>>);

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
    /// For an input that is arriving.
    pub fn take(&self, agent: &str, bytes: usize) -> Result<Share, Refusal> {
        if bytes <= SMALL_INPUT_BYTES {
            return Ok(Share::default());
        }
        let held = self.lock();
        let (whose, limit) = if held.get(agent).unwrap_or(&0) + bytes > INPUT_BYTES_PER_AGENT {
            ("Your", INPUT_BYTES_PER_AGENT)
        } else if held.values().sum::<usize>() + bytes > INPUT_BYTES {
            ("All agents'", INPUT_BYTES)
        } else {
            drop(held);
            return Ok(self.hold(agent, bytes));
        };
        let message = format!(
            "{whose} calls that wait or run have reached the limit of {} of input. Nothing ran. Send this again once some have ended.",
            size_in_words(limit)
        );
        Err(Refusal::new(Code::RateLimited, message))
    }

    /// For a further copy of an input that has been taken. It counts, and is never refused.
    pub fn hold(&self, agent: &str, bytes: usize) -> Share {
        let held = (bytes > SMALL_INPUT_BYTES).then(|| {
            *self.lock().entry(agent.to_owned()).or_default() += bytes;
            Arc::new(Held { budget: self.clone(), agent: agent.to_owned(), bytes })
        });
        Share { _held: held }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let mut held = self.budget.lock();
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
