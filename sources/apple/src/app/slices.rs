//! What the searches that work in slices share: a call's time, and going on in a later call.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use plexus_kit::prelude::*;
use sha2::{Digest, Sha256};

/// After this much of slices, a call starts no further one.
const SEARCH_TIME: Duration = Duration::from_secs(25);
/// Nor later in the call than this, so that the last one ends before the gateway's deadline.
const LATEST_SLICE: Duration = Duration::from_secs(70);
const SAVED_SEARCHES: usize = 32;

/// The time that a call has spent.
pub struct Budget {
    started: Instant,
    /// What came before the first slice, such as a listing.
    prepared: Duration,
    /// By the scripts' own clocks.
    reported: Duration,
}

impl Budget {
    pub fn start() -> Self {
        Self { started: Instant::now(), prepared: Duration::ZERO, reported: Duration::ZERO }
    }

    pub fn begin_slices(&mut self) {
        self.prepared = self.started.elapsed();
    }

    pub fn charge(&mut self, millis: u64) {
        self.reported += Duration::from_millis(millis);
    }

    pub fn is_spent(&self) -> bool {
        let elapsed = self.started.elapsed();
        elapsed.saturating_sub(self.prepared).max(self.reported) >= SEARCH_TIME
            || elapsed >= LATEST_SLICE
    }
}

/// Why a search ended before it had its answer.
pub enum Interruption {
    OutOfTime,
    /// A script timed out, with this message.
    NoAnswer(String),
}

impl Interruption {
    /// Any failure but a timeout stands.
    pub fn from_timeout(failure: Failure) -> Result<Self, Failure> {
        match failure.reason {
            Reason::Timeout => Ok(Self::NoAnswer(failure.message)),
            _ => Err(failure),
        }
    }

    pub fn notice(&self) -> String {
        let cause = match self {
            Self::OutOfTime => "Its time ran out.",
            Self::NoAnswer(message) => message,
        };
        format!("This search is incomplete, so what it did not find may still exist. {cause}")
    }
}

/// It adds no field to an output that is complete.
#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    /// Not everything was searched, so a match may be missing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
    /// In a partial search, everything newer than this was searched.
    #[serde(skip_serializing_if = "Option::is_none")]
    searched_back_to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
}

impl Coverage {
    /// `gap` says why the search is partial, if it is.
    pub fn new(gap: Option<String>, back_to: Option<String>, next_cursor: Option<String>) -> Self {
        let advice = "To go on, repeat the call with `cursor` set to `nextCursor`.";
        Self {
            partial: gap.is_some(),
            searched_back_to: back_to.filter(|_| gap.is_some()),
            notice: gap
                .map(|gap| if next_cursor.is_some() { format!("{gap} {advice}") } else { gap }),
            next_cursor,
        }
    }
}

/// Unfinished searches by their cursors, oldest first. They stay in the worker, since a place in a
/// mailbox would tell an agent how many hidden messages lie before it.
pub struct SavedSearches<T>(Mutex<VecDeque<(String, T)>>);

impl<T> Default for SavedSearches<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

/// Names one page of one agent's search.
pub struct PageKey<'a> {
    agent: &'a str,
    /// The inputs that must stay the same from page to page.
    query: Value,
    cursor: Option<&'a str>,
}

impl<'a> PageKey<'a> {
    pub fn new(context: &Context<'a>, query: Value, cursor: Option<&'a NonBlank>) -> Self {
        Self { agent: &context.call.agent, query, cursor: cursor.map(NonBlank::as_str) }
    }

    fn digest(&self, of: &Value) -> String {
        hex::encode(&Sha256::digest(json!([self.agent, self.query, of]).to_string())[..8])
    }
}

impl<T: Clone> SavedSearches<T> {
    /// `None` for a first page. The search stays saved, so that a call can be repeated.
    pub fn resume(&self, key: &PageKey) -> Result<Option<T>, Failure> {
        let Some(cursor) = key.cursor else { return Ok(None) };
        let wanted = key.digest(&json!(cursor));
        let saved = self.0.lock().iter().find(|(name, _)| *name == wanted).cloned();
        saved.map(|(_, search)| Some(search)).ok_or_else(unknown_cursor)
    }

    /// Gives the next cursor, which depends only on what the agent has seen.
    pub fn save(&self, key: &PageKey, shown: &Value, search: T) -> String {
        let cursor = key.digest(&json!([key.cursor, shown]));
        let (name, mut saved) = (key.digest(&json!(cursor)), self.0.lock());
        saved.retain(|(other, _)| *other != name);
        if saved.len() == SAVED_SEARCHES {
            saved.pop_front();
        }
        saved.push_back((name, search));
        cursor
    }
}

pub fn unknown_cursor() -> Failure {
    let message = "That `cursor` has expired, or is from a search with other inputs. Start again \
                   without it.";
    Failure::new(Reason::ChangedSinceRead, message)
}
