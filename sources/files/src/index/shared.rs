//! An index that a source's calls share. The first of them makes it.

use std::time::SystemTime;

use parking_lot::Mutex;
use plexus_kit::{prelude::*, queue::KeyedQueue};
use plexus_protocol::{call::CallConstraints, limits::SEARCH_CACHE_BYTES};

use super::{FileIndex, Indexer};
use crate::RootFolder;

pub struct SharedIndex<I: Indexer> {
    slot: Mutex<Option<FileIndex<I>>>,
    /// The first call can take seconds, and one that waits behind it can be cancelled.
    queue: KeyedQueue,
}

impl<I: Indexer> Default for SharedIndex<I> {
    fn default() -> Self {
        Self { slot: Mutex::default(), queue: KeyedQueue::default() }
    }
}

impl<I: Indexer> SharedIndex<I> {
    /// Runs `work` on the index, once that has every edit that was finished before now.
    pub fn with<T>(
        &self,
        root: &RootFolder,
        start: impl FnOnce() -> Result<I, Failure>,
        cancel: &Cancel,
        work: impl FnOnce(&mut FileIndex<I>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let _guard = self.queue.lock("", cancel, None).map_err(|_| cancelled())?;
        // All callers share the index, so it covers the whole folder.
        let unbounded = CallConstraints::default();
        let whole = root.open_within(&unbounded)?;
        // Taken out of its slot, so that a panic drops a half-updated index.
        let known = self.slot.lock().take();
        let mut index = match known {
            Some(index) => index,
            None => FileIndex::new(start()?, SEARCH_CACHE_BYTES),
        };
        let result =
            index.refresh(&whole, SystemTime::now(), cancel).and_then(|()| work(&mut index));
        if !result.as_ref().is_err_and(|failure| failure.reason == Reason::Internal) {
            *self.slot.lock() = Some(index);
        }
        // A folder that went away meanwhile must not pass for one without matches.
        root.open_within(&unbounded)?;
        result
    }
}
