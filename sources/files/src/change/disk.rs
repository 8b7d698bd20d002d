//! Reaches a path that has been checked already. It follows no symlink, and hides nothing.

use std::{fs::File, os::unix::fs::MetadataExt, time::SystemTime};

use nix::{
    dir::{Dir, Type},
    errno::Errno,
};
use plexus_protocol::{exclusion::file_identity, path::RelativePath};

use crate::{
    FileError,
    evicted::is_evicted,
    history::Content,
    read::{open_file, read_all},
    root::open_folder,
    walk::NodeKind,
};

#[derive(Clone, Copy)]
pub struct Disk<'a>(pub &'a File);

pub struct DiskFile {
    pub content: Content,
    pub mode: u32,
    pub has_hard_links: bool,
}

impl Disk<'_> {
    pub fn folder(self, path: &RelativePath) -> Result<File, FileError> {
        let top = open_folder(self.0, ".")?;
        Ok(path.segments().try_fold(top, |folder, name| open_folder(&folder, name))?)
    }

    /// The folder that holds it, and its name there.
    pub fn entry(self, path: &RelativePath) -> Result<(File, &str), FileError> {
        Ok((self.folder(&path.parent())?, path.name()))
    }

    pub fn kind(self, path: &RelativePath) -> Result<Option<NodeKind>, FileError> {
        if path.is_root() {
            return Ok(Some(NodeKind::Folder));
        }
        match self.entry(path).and_then(|(folder, name)| Ok(NodeKind::of(&folder, name)?)) {
            // `Changed` is what a file or a symlink on the way gives.
            Err(FileError::Missing | FileError::Changed) => Ok(None),
            kind => kind.map(Some),
        }
    }

    pub fn identity(self, path: &RelativePath) -> Option<String> {
        let (folder, name) = self.entry(path).ok()?;
        let opened =
            open_folder(&folder, name).or_else(|_| open_file(&folder, name).map(|it| it.0));
        Some(file_identity(&opened.ok()?.metadata().ok()?))
    }

    pub fn modified(self, file: &RelativePath) -> Option<SystemTime> {
        let (folder, name) = self.entry(file).ok()?;
        open_file(&folder, name).ok()?.1.modified().ok()
    }

    pub fn is_evicted(self, file: &RelativePath) -> bool {
        self.entry(file).is_ok_and(|(folder, name)| is_evicted(&folder, name))
    }

    pub fn read(self, path: &RelativePath) -> Result<DiskFile, FileError> {
        let (folder, name) = self.entry(path)?;
        read_in(&folder, name)
    }

    /// `None` if there is no such file.
    pub fn content(self, path: &RelativePath) -> Result<Option<Content>, FileError> {
        match self.read(path) {
            Err(FileError::Missing) => Ok(None),
            file => Ok(Some(file?.content)),
        }
    }
}

pub fn read_in(folder: &File, name: &str) -> Result<DiskFile, FileError> {
    let (file, metadata) = open_file(folder, name)?;
    let (content, mode) = (read_all(&file, &metadata)?.into(), metadata.mode() & 0o777);
    Ok(DiskFile { content, mode, has_hard_links: metadata.nlink() > 1 })
}

/// A name that is not UTF-8 cannot be opened, so it counts as a special file.
pub fn entries(folder: &File) -> Result<Vec<(String, NodeKind)>, FileError> {
    let mut found = Vec::new();
    for entry in Dir::from_fd(open_folder(folder, ".")?.into())? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy();
        let kind = match entry.file_type() {
            _ if matches!(&*name, "." | "..") => continue,
            _ if entry.file_name().to_str().is_err() => NodeKind::Special,
            Some(Type::Directory) => NodeKind::Folder,
            Some(Type::File) => NodeKind::File,
            _ => match NodeKind::of(folder, &name) {
                Err(Errno::ENOENT) => continue,
                kind => kind?,
            },
        };
        found.push((name.into_owned(), kind));
    }
    Ok(found)
}
