//! One folder of the index. Its `stat` signature tells whether it still holds the same names.

use std::{collections::HashMap, mem};

use plexus_protocol::path::RelativePath;
use rayon::prelude::*;

use super::{
    Indexer, RefreshContext, entry::IndexedFile, stat::StatSignature, watcher::FileWatcher,
};
use crate::{
    FileError,
    list::children,
    walk::{NodeKind, ResolvedPath},
};

pub struct IndexedFolder<E> {
    pub path: RelativePath,
    pub entries: Vec<IndexedFile<E>>,
    /// Symlinks and special files.
    pub others: Vec<RelativePath>,
    /// The names that could not be listed.
    pub faults: Vec<(RelativePath, FileError)>,
    /// Why the folder itself could not be listed.
    pub error: Option<FileError>,
    folders: Vec<IndexedFolder<E>>,
    signature: Option<StatSignature>,
    can_be_watched: bool,
}

impl<E: Send> IndexedFolder<E> {
    pub fn new(path: RelativePath) -> Self {
        let (entries, others, faults, error, folders, signature) = Default::default();
        Self { path, entries, others, faults, error, folders, signature, can_be_watched: false }
    }

    /// This folder and those below it, parents first.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        self.all_that(|_| true)
    }

    /// As [`Self::all`], without the subfolders that fail the test and all that is below them.
    pub fn all_that(&self, test: impl Fn(&RelativePath) -> bool) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            waiting.pop().inspect(|folder| {
                waiting.extend(folder.folders.iter().rev().filter(|below| test(&below.path)));
            })
        })
    }

    pub fn for_each_entry(&mut self, visit: &mut impl FnMut(&mut IndexedFile<E>)) {
        self.entries.iter_mut().for_each(&mut *visit);
        self.folders.iter_mut().for_each(|folder| folder.for_each_entry(visit));
    }

    pub fn refresh<I: Indexer<Entry = E>>(&mut self, refresh: &RefreshContext<I>) {
        if refresh.cancel.is_set() {
            return;
        }
        let had_error = self.error.take().is_some();
        if let Err(error) = self.refresh_own(refresh) {
            if !had_error {
                refresh.note_change();
            }
            *self = Self { error: Some(error), ..Self::new(mem::take(&mut self.path)) };
        }
        self.folders.par_iter_mut().for_each(|folder| folder.refresh(refresh));
    }

    fn refresh_own<I: Indexer<Entry = E>>(
        &mut self,
        refresh: &RefreshContext<I>,
    ) -> Result<(), FileError> {
        let path = if self.path.is_root() { "." } else { self.path.as_str() };
        let has_same_names =
            self.signature.is_some_and(|signature| signature.matches(&refresh.tree.folder, path));
        if has_same_names && !self.entries.iter().any(IndexedFile::needs_refresh) {
            return Ok(());
        }
        let resolved = refresh.tree.resolve(&self.path)?;
        // A symlink has replaced the folder, and could form a cycle.
        if resolved.path != self.path {
            return Err(FileError::Changed);
        }
        if !has_same_names {
            self.list(&resolved, refresh)?;
        }
        let watcher = refresh.watcher.filter(|_| self.can_be_watched);
        self.entries
            .par_iter_mut()
            .for_each(|entry| entry.refresh(resolved.folder(), watcher, refresh));
        Ok(())
    }

    /// Lists the folder again, and keeps the entry of each name that is still there.
    fn list<I: Indexer<Entry = E>>(
        &mut self,
        resolved: &ResolvedPath,
        refresh: &RefreshContext<I>,
    ) -> Result<(), FileError> {
        self.signature = StatSignature::if_stable(resolved.folder(), refresh.started);
        self.can_be_watched = FileWatcher::sees_all_edits_in(resolved.folder());
        let found = children(refresh.tree, resolved, &self.path)?;
        refresh.note_change();
        (self.faults, self.others) = (found.faults, Vec::new());
        let mut entries = by_path(&mut self.entries, |entry| &entry.path);
        let mut folders = by_path(&mut self.folders, |folder| &folder.path);
        for (path, kind) in found.entries {
            match kind {
                NodeKind::File | NodeKind::Folder
                    if !refresh.indexer.wants(&path, kind == NodeKind::Folder) => {}
                NodeKind::File => {
                    let known = entries.remove(path.as_str());
                    self.entries.push(known.unwrap_or_else(|| IndexedFile::new(path)));
                }
                NodeKind::Folder => {
                    let known = folders.remove(path.as_str());
                    self.folders.push(known.unwrap_or_else(|| Self::new(path)));
                }
                NodeKind::Symlink | NodeKind::Special => self.others.push(path),
            }
        }
        self.entries.iter_mut().for_each(IndexedFile::mark_unconfirmed);
        Ok(())
    }
}

fn by_path<T>(items: &mut Vec<T>, path: impl Fn(&T) -> &RelativePath) -> HashMap<String, T> {
    items.drain(..).map(|item| (path(&item).to_string(), item)).collect()
}
