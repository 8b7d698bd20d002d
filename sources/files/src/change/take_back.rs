//! Takes back the steps of a change that failed, or that a crash cut off. A crash may cut this off
//! too, so the journal counts down, and the step that was under way may be taken back twice.
//!
//! A new note that the person has renamed meanwhile stays. A note that an interrupted undo had restored
//! goes back to the trash, with whatever they typed into it.

use std::io;

use plexus_protocol::path::RelativePath;

use super::{
    apply::{Applier, BACK, SPARE},
    disk::{entries, read_in},
    operations::delete::is_in_trash,
};
use crate::{
    FileError,
    atomic::{FileSnapshot, StagedFile},
    history::{FileWrite, Journal, Step, TrashedCopy, revert_file},
    walk::NodeKind,
};

/// How often in a row another program's save may race with taking one write back.
const MAX_MERGES: usize = 64;

impl Applier<'_> {
    /// Takes back the first `begun` steps, the last of which may not have been taken. What a person
    /// has changed since stays. False if some could not be taken back.
    pub fn take_back(&self, begun: usize) -> io::Result<bool> {
        let steps = &self.record.steps;
        let mut begun = begun.min(steps.len());
        if let Some(Step::Write(write)) = steps[..begun].last()
            && self.put_back_displaced(begun - 1, write)
        {
            begun -= 1;
        }
        self.journal.map_or(Ok(()), |journal| journal.set_begun(begun))?;
        self.remove_temporaries();
        let mut is_whole = !self.journal.is_some_and(Journal::is_stuck);
        for (index, step) in steps[..begun].iter().enumerate().rev() {
            if self.take_back_step(index, step, index + 1 < begun).is_err() {
                is_whole = false;
                self.journal.map_or(Ok(()), Journal::set_stuck)?;
            }
            self.journal.map_or(Ok(()), |journal| journal.set_begun(index))?;
        }
        let _ = self.sync_folders(steps[..begun].iter());
        Ok(is_whole)
    }

    /// A crash may have come before this write, or while it held a save of the person's under the
    /// temporary name. True if the write is not in place now.
    fn put_back_displaced(&self, index: usize, write: &FileWrite) -> bool {
        let Ok((folder, name)) = self.disk.entry(&write.path) else { return false };
        // The spare is Plexus's own while it holds the old content, or the start of the new.
        let is_own = |held: &[u8]| {
            write.old.as_deref() == Some(held)
                || write.new.as_ref().is_none_or(|new| new.starts_with(held))
        };
        let spare = self.temporary(index, SPARE);
        let holds_save = read_in(&folder, &spare).is_ok_and(|it| !is_own(&it.content));
        let temporary = if holds_save { spare } else { self.temporary(index, "") };
        let Ok(held) = read_in(&folder, &temporary) else { return false };
        match &write.new {
            Some(new) if held.content == *new => true,
            Some(new) => {
                let displaced = StagedFile::existing(&folder, temporary);
                displaced.replace(name, FileSnapshot::Bytes(new.to_vec()), &held.content).is_ok()
            }
            None => StagedFile::existing(&folder, temporary).create(name).is_ok(),
        }
    }

    fn remove_temporaries(&self) {
        for (index, step) in self.record.steps.iter().enumerate() {
            if let Step::Write(write) = step
                && let Ok((folder, _)) = self.disk.entry(&write.path)
            {
                drop(
                    ["", BACK, SPARE]
                        .map(|it| StagedFile::existing(&folder, self.temporary(index, it))),
                );
            }
        }
    }

    /// Unless `is_in_effect`, the step may not have been taken, or have been taken back already.
    fn take_back_step(
        &self,
        index: usize,
        step: &Step,
        is_in_effect: bool,
    ) -> Result<(), FileError> {
        match step {
            Step::Write(write) => self.take_back_write(index, write, is_in_effect),
            Step::MakeFolder(path) => self.remove_folder(path),
            Step::RemoveFolder(path) => self.make_folders(path),
            Step::Trash { to, copies, .. }
                if !copies.is_empty() && self.disk.kind(to)?.is_none() =>
            {
                copies.iter().try_for_each(|copy| self.restore(index, copy, is_in_effect))
            }
            Step::Move { from, to, identity: identity @ Some(_), .. }
                if self.are_folders(from, to) && self.disk.identity(to) == *identity =>
            {
                self.merge(to, from)
            }
            Step::Trash { from, to, .. } if self.are_folders(from, to) => self.merge(to, from),
            Step::Move { from, to, .. } | Step::Trash { from, to, .. } => {
                match (self.disk.kind(from)?, self.disk.kind(to)?) {
                    // If it is at neither place, the person has since put it where they want it.
                    (_, None) if !is_in_effect => Ok(()),
                    _ => self.make_folders(&from.parent()).and_then(|()| self.rename(to, from)),
                }
            }
        }
    }

    /// A save that lands meanwhile is merged afresh, since giving up would leave half a change.
    fn take_back_write(
        &self,
        index: usize,
        write: &FileWrite,
        is_in_effect: bool,
    ) -> Result<(), FileError> {
        for _ in 0..MAX_MERGES {
            let old = match self.disk.content(&write.path) {
                Ok(None) if is_in_trash(&write.path) && write.new.is_some() => return Ok(()),
                // It was not removed. Only an undo removes a file, so another record has its bytes.
                Ok(Some(_)) if write.new.is_none() && !is_in_effect => return Ok(()),
                Err(FileError::Changed) => continue,
                found => found?,
            };
            let new = revert_file(write, old.as_ref()).map_err(|_| FileError::Changed)?;
            match self.write_back(index, &FileWrite { old, new, ..write.clone() }) {
                Err(FileError::Changed) => {}
                ended => return ended,
            }
        }
        Err(FileError::Changed)
    }

    fn are_folders(&self, one: &RelativePath, other: &RelativePath) -> bool {
        [one, other].iter().all(|path| matches!(self.disk.kind(path), Ok(Some(NodeKind::Folder))))
    }

    /// For a folder whose old name is in use again, as when an editor has saved a note there.
    fn merge(&self, folder: &RelativePath, into: &RelativePath) -> Result<(), FileError> {
        let move_back = |(name, _): (String, NodeKind)| {
            let (from, to) = (folder.join(&name), into.join(&name));
            if self.are_folders(&from, &to) {
                self.merge(&from, &to)
            } else {
                self.rename(&from, &to)
            }
        };
        let moved = entries(&self.disk.folder(folder)?)?.into_iter().map(move_back);
        // One name that is taken must not hold back the others.
        Vec::from_iter(moved).into_iter().collect::<Result<(), _>>()?;
        self.remove_folder(folder)
    }

    /// The trash has been emptied, if the step was taken at all.
    fn restore(
        &self,
        index: usize,
        copy: &TrashedCopy,
        is_in_effect: bool,
    ) -> Result<(), FileError> {
        let TrashedCopy { path, file } = copy;
        let Some((content, mode)) = file else { return self.make_folders(path) };
        self.make_folders(&path.parent())?;
        drop(StagedFile::existing(&self.disk.entry(path)?.0, self.temporary(index, BACK)));
        match self.disk.content(path)? {
            Some(other) if is_in_effect && other != *content => Err(FileError::Changed),
            Some(_) => Ok(()),
            None => {
                let (new, mode) = (Some(content.clone()), Some(*mode));
                self.write_back(
                    index,
                    &FileWrite { path: path.clone(), old: None, new, mode, template: None },
                )
            }
        }
    }

    fn write_back(&self, index: usize, write: &FileWrite) -> Result<(), FileError> {
        if write.old == write.new {
            return Ok(());
        }
        let temporary = self.temporary(index, BACK);
        self.make_folders(&write.path.parent())?;
        self.stage(write, &temporary)?;
        self.put_in_place(write, (index, BACK), self.moved_paths().holds(&write.path))
    }

    /// The person may have removed a folder that the change had left empty.
    fn make_folders(&self, path: &RelativePath) -> Result<(), FileError> {
        if self.disk.kind(path)?.is_some() {
            return Ok(());
        }
        self.make_folders(&path.parent())?;
        self.make_folder(path)
    }
}
