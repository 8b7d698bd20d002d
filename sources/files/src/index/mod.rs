//! Keeps something about each file of a tree, and keeps it current without reading them all again.

mod entry;
mod folder;
mod shared;
mod stat;
#[cfg(test)]
mod tests;
#[cfg_attr(target_os = "linux", path = "inotify.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unwatched.rs")]
mod watcher;

use std::{
    fs::{File, Metadata},
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    time::SystemTime,
};

use plexus_kit::prelude::*;

pub use self::{entry::IndexedFile, shared::SharedIndex};
use self::{folder::IndexedFolder, watcher::FileWatcher};
use super::{FileError, OpenRoot, Skipped};

/// Makes what an index keeps about a file.
pub trait Indexer: Sync {
    type Entry: Send + Sync;

    fn wants(&self, path: &RelativePath, is_folder: bool) -> bool;

    /// Whether files may be watched.
    fn watches(&self) -> bool;

    /// `earlier` is the path's last entry. The content may be the same as then.
    fn read(
        &self,
        path: &RelativePath,
        file: (&File, &Metadata),
        earlier: Option<Self::Entry>,
    ) -> Result<Self::Entry, FileError>;

    /// What an entry counts for against the index's limit.
    fn bytes(entry: &Self::Entry) -> usize;
}

pub struct FileIndex<I: Indexer> {
    pub indexer: I,
    top: IndexedFolder<I::Entry>,
    max_bytes: usize,
    /// Without one, every file gets a `stat` before each search.
    watcher: Option<FileWatcher>,
    version: AtomicU64,
}

/// What one refresh shares among its threads.
struct RefreshContext<'a, I> {
    tree: &'a OpenRoot<'a>,
    indexer: &'a I,
    watcher: Option<&'a FileWatcher>,
    /// Bytes that may still be kept.
    budget: AtomicUsize,
    version: &'a AtomicU64,
    started: SystemTime,
    cancel: &'a Cancel,
}

impl<I> RefreshContext<'_, I> {
    fn note_change(&self) {
        self.version.fetch_add(1, Relaxed);
    }
}

/// What lies in the folders that a call may list. Each file must still be held to the call's bounds.
pub struct IndexedFiles<'a, E> {
    pub files: Vec<&'a IndexedFile<E>>,
    /// Symlinks and special files, of any name. What they lead to is never indexed.
    pub others: Vec<RelativePath>,
    pub skipped: Skipped,
}

impl<I: Indexer> FileIndex<I> {
    pub fn new(indexer: I, max_bytes: usize) -> Self {
        let watcher = indexer.watches().then(FileWatcher::start).flatten();
        let top = IndexedFolder::new(RelativePath::default());
        Self { indexer, top, max_bytes, watcher, version: AtomicU64::new(0) }
    }

    /// It stays the same for as long as the files and their entries do.
    pub fn version(&self) -> u64 {
        self.version.load(Relaxed)
    }

    /// Picks up every change that was finished before `now`. `tree` must have no bounds.
    pub fn refresh(
        &mut self,
        tree: &OpenRoot,
        now: SystemTime,
        cancel: &Cancel,
    ) -> Result<(), Failure> {
        self.apply_events();
        let held: usize = self.files().map(IndexedFile::held_bytes).sum();
        self.top.refresh(&RefreshContext {
            tree,
            indexer: &self.indexer,
            watcher: self.watcher.as_ref(),
            budget: AtomicUsize::new(self.max_bytes.saturating_sub(held)),
            version: &self.version,
            started: now,
            cancel,
        });
        self.prune_watches();
        cancel.check()?;
        self.top.error.take().map_or(Ok(()), |error| Err(error.at(&self.top.path)))
    }

    pub fn listed_in(&self, tree: &OpenRoot) -> IndexedFiles<'_, I::Entry> {
        let folders = Vec::from_iter(self.top.all_that(|folder| tree.lists(folder, true)));
        let mut found = IndexedFiles {
            files: folders.iter().flat_map(|folder| &folder.entries).collect(),
            others: Vec::new(),
            skipped: Skipped::default(),
        };
        for folder in folders {
            found.others.extend(folder.others.iter().filter(|it| tree.lists(it, false)).cloned());
            for (path, error) in &folder.faults {
                // The tags of a note that cannot be opened are unknown.
                if tree.lists(path, false) && !tree.filter.hides_note(path, None) {
                    found.skipped.add(path, error);
                }
            }
            folder.error.iter().for_each(|error| found.skipped.add(&folder.path, error));
        }
        found
    }

    pub fn files(&self) -> impl Iterator<Item = &IndexedFile<I::Entry>> {
        self.top.all().flat_map(|folder| &folder.entries)
    }

    /// Marks the entries at once, so that a cancelled refresh loses no event.
    fn apply_events(&mut self) {
        match self.watcher.as_ref().map(FileWatcher::drain) {
            Some(Some(changed)) if !changed.is_empty() => self.top.for_each_entry(&mut |entry| {
                if entry.watch.is_some_and(|watch| changed.contains(&watch)) {
                    entry.invalidate();
                }
            }),
            Some(None) => self.top.for_each_entry(&mut IndexedFile::invalidate),
            Some(Some(_)) | None => {}
        }
    }

    fn prune_watches(&mut self) {
        let used =
            self.top.all().flat_map(|folder| &folder.entries).filter_map(|entry| entry.watch);
        if self.watcher.as_mut().is_some_and(|watcher| !watcher.prune(used)) {
            // The owner's other programs share the limit on watches, so all are given back.
            self.watcher = None;
            self.top.for_each_entry(&mut |entry| entry.watch = None);
        }
    }
}
