//! What differs between the copies and the folder, as the steps of a run's record.

use std::io;

use plexus_kit::prelude::*;
use plexus_protocol::folder_access::is_refusal;
use plexus_source_files::{
    FileError,
    history::{Content, FileWrite, Step},
    nofollow::Disk,
};

use super::{
    copies::Copies,
    scan::{Scan, is_under},
    selection::entry_bytes,
};

pub struct RunChanges {
    /// The least nested first.
    pub steps: Vec<Step>,
    /// How many files changed of which the old or the new content is missing.
    pub not_kept: usize,
}

/// No old content is ever left out. New content is, past `max_bytes` or if it cannot be read: a
/// modified file then counts as removed, so that it can be put back once its name is free.
pub fn between(
    copies: &Copies,
    (disk, now): (Disk, &Scan),
    max_bytes: u64,
) -> io::Result<RunChanges> {
    let (before, mut writes) = (&copies.index, Vec::new());
    let is_there = |path| now.files.contains_key(path) || is_under(path, &now.unreadable);
    let read = |path| match is_there(path).then(|| disk.read(path)) {
        // The file may well be as it was. The run is filed later, when that can be told.
        Some(Err(FileError::Io(cause))) if is_refusal(&cause) || now.evicted.contains(path) => {
            Err(cause)
        }
        file => Ok(file.and_then(Result::ok)),
    };
    let mut room = max_bytes;
    for (path, copy) in &before.files {
        if copy.stamp.is_some() && copy.stamp.as_ref() == now.files.get(path) {
            continue;
        }
        let old = Content::from(copies.content(copy)?);
        if read(path)?.is_none_or(|file| file.content != old) {
            room = room.saturating_sub(old.len() as u64 + entry_bytes(path));
            writes.push(FileWrite {
                path: path.clone(),
                old: Some(old),
                new: None,
                mode: Some(copy.mode),
                template: None,
            });
        }
    }
    let was_absent = |path: &&RelativePath| {
        !before.files.contains_key(*path)
            && !before.not_kept.contains_key(*path)
            && !is_under(path, &before.unknown)
    };
    let mut created = Vec::from_iter(now.files.keys().filter(was_absent));
    created.sort_by_key(|path| path.segments().count());
    let as_write = |path: &RelativePath| FileWrite {
        path: path.clone(),
        old: None,
        new: None,
        mode: None,
        template: None,
    };
    writes.extend(created.into_iter().map(as_write));

    let mut not_kept =
        before.not_kept.iter().filter(|(path, it)| now.files.get(path) != Some(it)).count();
    for write in &mut writes {
        let Some(stamp) = now.files.get(&write.path) else { continue };
        let left = room.checked_sub(stamp.bytes + entry_bytes(&write.path));
        match left.and_then(|left| Some((left, disk.read(&write.path).ok()?))) {
            Some((left, file)) => {
                (room, write.new) = (left, Some(file.content));
                write.mode.get_or_insert(file.mode);
            }
            None => not_kept += 1,
        }
    }
    writes.retain(|write| write.old != write.new);
    writes.sort_by_cached_key(|write| (write.path.segments().count(), write.path.clone()));
    Ok(RunChanges { steps: writes.into_iter().map(Step::Write).collect(), not_kept })
}
