//! The files of a folder that count for undo. The walk is by descriptor, and follows no symlink.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    path::{Path, PathBuf},
};

use plexus_kit::prelude::*;
use plexus_source_files::{
    FileError,
    nofollow::{MAX_DEPTH, NodeKind, entries, open_folder, open_unless_evicted},
};

use super::ignore_rules::{self, FolderRules, GIT_FOLDER, IGNORE_FILE, IgnoreRules, IgnoreStack};
use crate::launcher::snapshot::FileStamp;

const MAX_ENTRIES: usize = 500_000;

#[derive(Default)]
pub struct Scan {
    pub files: BTreeMap<RelativePath, FileStamp>,
    /// Files and folders that could not be opened, or lie beyond a limit.
    pub unreadable: BTreeSet<RelativePath>,
    /// Those of `unreadable` that were not opened, since a copy would download them.
    pub evicted: BTreeSet<RelativePath>,
    pub excluded: BTreeSet<RelativePath>,
    pub symlinks: usize,
    pub rules: IgnoreRules,
    pub was_stopped: bool,
}

pub struct Scanner<'a> {
    /// The folder, and its absolute path.
    pub top: (&'a File, &'a Path),
    pub is_excluded: &'a dyn Fn(&RelativePath) -> bool,
    pub must_stop: &'a dyn Fn() -> bool,
}

impl Scanner<'_> {
    /// By the ignore rules that are on disk now.
    pub fn scan(&self) -> Scan {
        self.walk(ignore_rules::above(self.top.1), true)
    }

    pub fn scan_by(&self, rules: IgnoreRules) -> Scan {
        self.walk(rules, false)
    }

    fn walk(&self, rules: IgnoreRules, reads_rules: bool) -> Scan {
        let mut stack = IgnoreStack::default();
        let above = rules.iter().filter(|(it, _)| self.top.1.starts_with(it) && *it != self.top.1);
        above.for_each(|(folder, rules)| stack.enter(folder, rules));
        let scan = Scan { rules, ..Scan::default() };
        let mut walk = Walk { scanner: self, scan, stack, reads_rules, room: MAX_ENTRIES };
        let top = RelativePath::default();
        if walk.folder(self.top.0, &top, false).is_err() {
            walk.scan.unreadable.insert(top);
        }
        walk.scan
    }
}

struct Walk<'a> {
    scanner: &'a Scanner<'a>,
    scan: Scan,
    stack: IgnoreStack,
    reads_rules: bool,
    room: usize,
}

impl Walk<'_> {
    /// In a folder that `is_ignored`, only what is tracked counts.
    fn folder(
        &mut self,
        folder: &File,
        path: &RelativePath,
        is_ignored: bool,
    ) -> Result<(), FileError> {
        let names = entries(folder)?;
        let room = self.room.checked_sub(names.len());
        self.room =
            room.filter(|_| path.segments().count() < MAX_DEPTH).ok_or(FileError::TooDeep)?;
        let absolute: PathBuf = self.scanner.top.1.iter().chain(Path::new(path.as_str())).collect();
        let has = |wanted| names.iter().any(|(name, _)| name == wanted);
        if self.reads_rules && (has(GIT_FOLDER) || has(IGNORE_FILE)) {
            self.scan.rules.insert(absolute.clone(), FolderRules::read(&absolute, has(GIT_FOLDER)));
        }
        let rules = self.scan.rules.get(&absolute);
        rules.into_iter().for_each(|rules| self.stack.enter(&absolute, rules));
        let is_ignored = is_ignored && !rules.is_some_and(FolderRules::is_top);
        for (name, kind) in names.iter().filter(|(name, _)| name != GIT_FOLDER) {
            self.scan.was_stopped |= (self.scanner.must_stop)();
            if self.scan.was_stopped {
                break;
            }
            let (full, is_folder) = (absolute.join(name), *kind == NodeKind::Folder);
            let is_ignored = is_ignored || self.stack.matches(&full, is_folder);
            if is_ignored && !self.stack.may_be_tracked(&self.scan.rules, &full, is_folder) {
                continue;
            }
            // A longer path could not be read back from the history.
            let Ok(child) = RelativePath::parse(path.join(name).as_str()) else {
                self.scan.unreadable.insert(path.clone());
                continue;
            };
            match self.entry((folder, &child), *kind, is_ignored) {
                Ok(()) | Err(FileError::Missing) => {}
                Err(error) => {
                    self.scan
                        .evicted
                        .extend(matches!(error, FileError::Evicted).then(|| child.clone()));
                    self.scan.unreadable.insert(child);
                }
            }
        }
        self.stack.leave(&absolute);
        Ok(())
    }

    fn entry(
        &mut self,
        (folder, path): (&File, &RelativePath),
        kind: NodeKind,
        is_ignored: bool,
    ) -> Result<(), FileError> {
        match kind {
            _ if (self.scanner.is_excluded)(path) => drop(self.scan.excluded.insert(path.clone())),
            NodeKind::Folder => {
                self.folder(&open_folder(folder, path.name())?, path, is_ignored)?
            }
            NodeKind::File => {
                let (_, metadata) = open_unless_evicted(folder, path.name())?;
                self.scan.files.insert(path.clone(), FileStamp::of(&metadata));
            }
            NodeKind::Symlink => self.scan.symlinks += 1,
            // That is how a name which is not UTF-8 is listed.
            NodeKind::Special if path.name().contains(char::REPLACEMENT_CHARACTER) => {
                return Err(FileError::NameEncoding);
            }
            NodeKind::Special => {}
        }
        Ok(())
    }
}

/// Whether the path or a folder above it is in the set.
pub fn is_under(path: &RelativePath, set: &BTreeSet<RelativePath>) -> bool {
    let up = |path: &RelativePath| (!path.is_root()).then(|| path.parent());
    !set.is_empty() && std::iter::successors(Some(path.clone()), up).any(|it| set.contains(&it))
}
