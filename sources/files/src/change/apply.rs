//! Takes the steps of a change on disk: all of them or, after a failure or a crash, none.

use std::{collections::BTreeSet, fs::Permissions, os::unix::fs::PermissionsExt};

use nix::{
    errno::Errno,
    sys::stat::{Mode, mkdirat},
    unistd::{UnlinkatFlags, unlinkat},
};
use plexus_kit::fold::fold_case;
use plexus_protocol::path::RelativePath;
use rayon::prelude::*;

use super::disk::Disk;
use crate::{
    FileError,
    atomic::{self, FileSnapshot, StagedFile},
    history::{FileWrite, Journal, Record, Step, TrashedCopy},
    read::open_file,
};

pub struct Applier<'a> {
    pub disk: Disk<'a>,
    pub record: &'a Record,
    /// `None` for a single step whose old state cannot be kept.
    pub journal: Option<&'a Journal<'a>>,
}

pub struct StepFault {
    pub path: RelativePath,
    pub error: FileError,
    /// How many steps had begun.
    pub begun: usize,
}

/// The folded paths from which a change moves something.
pub(super) struct MovedPaths(BTreeSet<String>);

impl MovedPaths {
    pub(super) fn holds(&self, path: &RelativePath) -> bool {
        let folded = fold_case(path.as_str());
        let mut ends = folded.match_indices('/').map(|(slash, _)| slash).chain([folded.len()]);
        ends.any(|end| self.0.contains(&folded[..end]))
    }
}

impl Applier<'_> {
    /// After a fault, the caller must [take back](Self::take_back) what has begun.
    pub fn apply(&self) -> Result<(), StepFault> {
        let steps = Vec::from_iter(self.record.steps.iter().enumerate());
        let moved = self.moved_paths();
        let is_write = |step: &Step| matches!(step, Step::Write(_));
        for group in steps.chunk_by(|(_, one), (_, other)| is_write(one) == is_write(other)) {
            let fault = |step: &Step, begun, error| StepFault { path: path_of(step), error, begun };
            // Syncing takes most of the time, so it is done before any file of the group changes.
            each(group, |&(index, step)| {
                match step {
                    Step::Write(write) => self.stage(write, &self.temporary(index, "")),
                    _ => Ok(()),
                }
                .map_err(|error| fault(step, group[0].0, error))
            })?;
            for &(index, step) in group {
                let noted = self.journal.map_or(Ok(()), |journal| journal.set_begun(index + 1));
                let taken =
                    noted.map_err(FileError::Io).and_then(|()| self.take(index, step, &moved));
                taken.map_err(|error| fault(step, index, error))?;
            }
            let (last, step) = group[group.len() - 1];
            self.sync_folders(group.iter().map(|(_, step)| *step))
                .map_err(|error| fault(step, last + 1, error))?;
        }
        Ok(())
    }

    pub(super) fn temporary(&self, index: usize, purpose: &str) -> String {
        format!(".plexus-{}-{index}{purpose}.tmp", self.record.header.audit_id)
    }

    pub(super) fn stage(&self, write: &FileWrite, temporary: &str) -> Result<(), FileError> {
        let Some(new) = &write.new else { return Ok(()) };
        let (folder, name) = self.disk.entry(&write.path).map_err(as_changed)?;
        let old = write.old.as_ref().map(|_| open_file(&folder, name)).transpose();
        let old = old.map_err(as_changed)?.map(|(file, _)| file);
        let staged = StagedFile::new(&folder, temporary.into(), new, old.as_ref())?;
        if let (None, Some(mode)) = (old, write.mode) {
            open_file(&folder, temporary)?.0.set_permissions(Permissions::from_mode(mode))?;
        }
        staged.keep();
        Ok(())
    }

    /// Fails with `Changed`, and does nothing, unless all is as the step expects.
    fn take(&self, index: usize, step: &Step, moved: &MovedPaths) -> Result<(), FileError> {
        match step {
            Step::Write(write) => self.put_in_place(write, (index, ""), moved.holds(&write.path)),
            Step::MakeFolder(path) => self.make_folder(path),
            Step::RemoveFolder(path) => self.remove_folder(path),
            Step::Move { from, to, .. } => self.rename(from, to),
            Step::Trash { from, to, copies } => self.trash(from, to, copies),
        }
        .map_err(as_changed)
    }

    pub(super) fn put_in_place(
        &self,
        write: &FileWrite,
        (index, purpose): (usize, &str),
        is_moved: bool,
    ) -> Result<(), FileError> {
        let (folder, name) = self.disk.entry(&write.path)?;
        let staged = StagedFile::existing(&folder, self.temporary(index, purpose));
        match (&write.old, &write.new) {
            (None, _) => staged.create(name),
            (Some(old), None) => staged.remove(name, old),
            // An exclusion follows a file by its name or by its inode, so one of them must last.
            (Some(old), Some(new)) if is_moved => {
                let spare = self.temporary(index, SPARE);
                staged.replace_keeping_inode((name, spare), FileSnapshot::Bytes(old.to_vec()), new)
            }
            (Some(old), Some(new)) => staged.replace(name, FileSnapshot::Bytes(old.to_vec()), new),
        }
    }

    pub(super) fn moved_paths(&self) -> MovedPaths {
        let moved = self.record.steps.iter().filter_map(|step| match step {
            Step::Move { from, .. } => Some(fold_case(from.as_str())),
            _ => None,
        });
        MovedPaths(moved.collect())
    }

    pub(super) fn make_folder(&self, path: &RelativePath) -> Result<(), FileError> {
        let (folder, name) = self.disk.entry(path)?;
        match mkdirat(&folder, name, Mode::from_bits_truncate(0o777)) {
            Ok(()) | Err(Errno::EEXIST) => Ok(()),
            Err(errno) => Err(errno.into()),
        }
    }

    /// One that has gained an entry stays.
    pub(super) fn remove_folder(&self, path: &RelativePath) -> Result<(), FileError> {
        if let Ok((folder, name)) = self.disk.entry(path) {
            let _ = unlinkat(&folder, name, UnlinkatFlags::RemoveDir);
        }
        Ok(())
    }

    pub(super) fn rename(&self, from: &RelativePath, to: &RelativePath) -> Result<(), FileError> {
        let (from, to) = (self.disk.entry(from)?, self.disk.entry(to)?);
        atomic::rename_to_free_name((&from.0, from.1), (&to.0, to.1))
    }

    /// A save that came after the copy was made would be in the trash alone, where no undo looks.
    fn trash(
        &self,
        from: &RelativePath,
        to: &RelativePath,
        copies: &[TrashedCopy],
    ) -> Result<(), FileError> {
        self.rename(from, to)?;
        let is_outdated = |TrashedCopy { path, file }: &TrashedCopy| {
            let now = || self.disk.content(&path.rebased(from, to)?).ok()?;
            file.as_ref().is_some_and(|(copied, _)| now().as_ref() != Some(copied))
        };
        if copies.iter().any(is_outdated) && self.rename(to, from).is_ok() {
            return Err(FileError::Changed);
        }
        Ok(())
    }

    /// A folder that a later step has moved away is synced by that step's own.
    pub(super) fn sync_folders<'s>(
        &self,
        steps: impl Iterator<Item = &'s Step>,
    ) -> Result<(), FileError> {
        let paths = |step: &Step| [Some(path_of(step)), step.as_rename().map(|it| it.1.clone())];
        let folders = BTreeSet::from_iter(steps.flat_map(paths).flatten().map(|it| it.parent()));
        each(&Vec::from_iter(folders), |path| match self.disk.folder(path) {
            Ok(folder) => Ok(atomic::sync(&folder)?),
            Err(_) => Ok(()),
        })
    }
}

/// Files with these in their names may be incomplete, unlike one that a write has displaced.
pub(super) const BACK: &str = "-back";
pub(super) const SPARE: &str = "-spare";

/// A single item wakes no other thread.
fn each<T: Sync, E: Send>(items: &[T], work: impl Fn(&T) -> Result<(), E> + Sync) -> Result<(), E> {
    match items {
        [only] => work(only),
        _ => items.par_iter().try_for_each(&work),
    }
}

fn path_of(step: &Step) -> RelativePath {
    match step {
        Step::Write(FileWrite { path, .. })
        | Step::MakeFolder(path)
        | Step::RemoveFolder(path)
        | Step::Move { from: path, .. }
        | Step::Trash { from: path, .. } => path.clone(),
    }
}

/// It was there when the change was planned.
fn as_changed(error: FileError) -> FileError {
    if matches!(error, FileError::Missing) { FileError::Changed } else { error }
}
