//! One file of the index.

use std::{fs::File, mem, sync::atomic::Ordering::Relaxed};

use jiff::Timestamp;
use plexus_kit::fold::fold;
use plexus_protocol::{limits::FILE_BYTES, path::RelativePath};

use super::{
    Indexer, RefreshContext,
    stat::StatSignature,
    watcher::{FileWatcher, WatchId},
};
use crate::{FileError, evicted::open_unless_evicted};

pub struct IndexedFile<E> {
    pub path: RelativePath,
    pub entry: Result<E, FileError>,
    pub modified: Timestamp,
    folded_path: Box<str>,
    held_bytes: usize,
    signature: Option<StatSignature>,
    /// On the file itself, because a folder's watch misses an edit through a hard link elsewhere.
    pub(super) watch: Option<WatchId>,
    /// The name still leads to the file that was read, and no inotify event has come for it.
    is_confirmed: bool,
}

impl<E> IndexedFile<E> {
    pub(super) fn new(path: RelativePath) -> Self {
        Self {
            folded_path: fold(path.as_str()).into(),
            path,
            entry: Err(FileError::Missing),
            modified: Timestamp::UNIX_EPOCH,
            held_bytes: 0,
            signature: None,
            watch: None,
            is_confirmed: false,
        }
    }

    pub fn folded_path(&self) -> &str {
        &self.folded_path
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    pub(super) fn needs_refresh(&self) -> bool {
        self.watch.is_none() || !self.is_confirmed
    }

    /// Its folder changed, so the name may lead to another file.
    pub(super) fn mark_unconfirmed(&mut self) {
        self.is_confirmed = false;
    }

    pub(super) fn invalidate(&mut self) {
        (self.is_confirmed, self.signature) = (false, None);
    }

    pub(super) fn refresh<I: Indexer<Entry = E>>(
        &mut self,
        folder: &File,
        watcher: Option<&FileWatcher>,
        refresh: &RefreshContext<I>,
    ) {
        if !self.needs_refresh() || refresh.cancel.is_set() {
            return;
        }
        if !self.signature.is_some_and(|signature| signature.matches(folder, self.path.name())) {
            refresh.budget.fetch_add(mem::take(&mut self.held_bytes), Relaxed);
            (self.signature, self.watch) = (None, None);
            let earlier = mem::replace(&mut self.entry, Err(FileError::Missing));
            let was_unreadable = matches!(earlier, Err(FileError::Io(_) | FileError::Evicted));
            self.entry = self.read(folder, watcher, earlier.ok(), refresh);
            // The cause may pass without a change to the file, so the next refresh tries again.
            let is_unreadable = matches!(self.entry, Err(FileError::Io(_) | FileError::Evicted));
            if is_unreadable {
                (self.signature, self.watch) = (None, None);
            }
            if !(was_unreadable && is_unreadable) {
                refresh.note_change();
            }
        }
        self.is_confirmed = true;
    }

    /// The watch and the signature come first, so that an edit during the read shows in both.
    fn read<I: Indexer<Entry = E>>(
        &mut self,
        folder: &File,
        watcher: Option<&FileWatcher>,
        earlier: Option<E>,
        refresh: &RefreshContext<I>,
    ) -> Result<E, FileError> {
        let (file, _) = open_unless_evicted(folder, self.path.name())?;
        self.watch = watcher.and_then(|watcher| watcher.add(&file));
        self.signature = StatSignature::if_stable(&file, refresh.started);
        let metadata = file.metadata()?;
        self.modified = metadata.modified()?.try_into().unwrap_or(Timestamp::UNIX_EPOCH);
        if metadata.len().min(FILE_BYTES as u64) > refresh.budget.load(Relaxed) as u64 {
            return Err(FileError::IndexFull);
        }
        let entry = refresh.indexer.read(&self.path, (&file, &metadata), earlier)?;
        let bytes = I::bytes(&entry);
        let take = |budget: usize| budget.checked_sub(bytes);
        refresh.budget.fetch_update(Relaxed, Relaxed, take).map_err(|_| FileError::IndexFull)?;
        self.held_bytes = bytes;
        Ok(entry)
    }
}
