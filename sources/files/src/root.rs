//! A source's folder, and one call's view of it.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use nix::{
    errno::Errno,
    fcntl::{self, AT_FDCWD, OFlag},
    sys::stat::Mode,
};
use plexus_kit::{
    autorun::VAULT_SETTINGS,
    exclude::{FileFilter, FileRoot},
    fold::{fold_case, is_ignored_by_hfs},
    prelude::*,
    queue::{KeyGuard, KeyedQueue},
};
use plexus_protocol::call::CallConstraints;

use super::{disk_names::DiskNames, error::FileError};

pub struct RootFolder {
    /// Absolute, and free of symlinks.
    path: PathBuf,
    dot_names: DotNames,
    writing: KeyedQueue,
}

/// Whether a source shows files and folders whose names start with a dot.
#[derive(Clone, Copy)]
pub enum DotNames {
    /// All but [`VAULT_SETTINGS`].
    Shown,
    Hidden,
}

/// The root, held open for one call.
pub struct OpenRoot<'a> {
    pub(super) path: &'a Path,
    pub(super) folder: File,
    pub(super) dot_names: DotNames,
    pub(super) bounds: &'a CallConstraints,
    pub(super) filter: FileFilter<'a>,
    pub(super) disk_names: DiskNames,
    /// Whether an evicted file is read, and so downloaded.
    pub(super) downloads: bool,
}

impl OpenRoot<'_> {
    /// For work on many files. An evicted one then fails with [`FileError::Evicted`], or is missing
    /// if a tag might hide it.
    #[must_use]
    pub fn without_downloads(self) -> Self {
        Self { downloads: false, ..self }
    }
}

impl RootFolder {
    pub fn new(path: PathBuf, dot_names: DotNames) -> Self {
        Self { path, dot_names, writing: KeyedQueue::default() }
    }

    /// The folder as this call may see it.
    pub fn open<'a>(&'a self, context: &'a Context) -> Result<OpenRoot<'a>, Failure> {
        self.open_with(&context.call.bounds, context.file_filter(self.as_file_root()))
    }

    /// For work that belongs to no call, such as the search index.
    pub fn open_within<'a>(&'a self, bounds: &'a CallConstraints) -> Result<OpenRoot<'a>, Failure> {
        self.open_with(bounds, FileFilter::new(&bounds.exclusions, self.as_file_root()))
    }

    fn as_file_root(&self) -> FileRoot<'_> {
        // Only a vault source hides dot names, and its vault may keep its settings elsewhere.
        FileRoot { path: Some(&self.path), is_vault: matches!(self.dot_names, DotNames::Hidden) }
    }

    /// Opens the folder afresh: one that was kept open would still list, as empty, once deleted.
    fn open_with<'a>(
        &'a self,
        bounds: &'a CallConstraints,
        filter: FileFilter<'a>,
    ) -> Result<OpenRoot<'a>, Failure> {
        match fcntl::openat(AT_FDCWD, &self.path, FOLDER_FLAGS, Mode::empty()) {
            Ok(folder) => Ok(OpenRoot {
                path: &self.path,
                folder: folder.into(),
                dot_names: self.dot_names,
                bounds,
                filter,
                disk_names: DiskNames::default(),
                downloads: true,
            }),
            Err(Errno::ENOENT | Errno::ENOTDIR | Errno::ELOOP) => Err(Failure::new(
                Reason::Unavailable,
                "The source's folder is missing: it was moved, deleted or unmounted. \
                 Ask the owner to restore it.",
            )),
            Err(errno) => Err(FileError::from(errno).at(&RelativePath::default())),
        }
    }

    /// Held from the check of a fingerprint to the end of its write.
    pub(super) fn lock(&self, cancel: &Cancel) -> Result<KeyGuard<'_>, Failure> {
        let stopped = |_| Failure::new(Reason::Cancelled, "Nothing was changed.");
        self.writing.lock("", cancel, None).map_err(stopped)
    }
}

impl DotNames {
    pub fn hides(self, name: &str) -> bool {
        self.check(name).is_err()
    }

    pub(super) fn check(self, name: &str) -> Result<(), FileError> {
        match self {
            _ if !name.trim_start_matches(is_ignored_by_hfs).starts_with('.') => Ok(()),
            Self::Hidden => Err(FileError::DotName),
            Self::Shown
                if fold_case(&name.replace(is_ignored_by_hfs, "")).starts_with(VAULT_SETTINGS) =>
            {
                Err(FileError::VaultSettings)
            }
            Self::Shown => Ok(()),
        }
    }
}

const FOLDER_FLAGS: OFlag = OFlag::O_DIRECTORY.union(OFlag::O_NOFOLLOW).union(OFlag::O_CLOEXEC);

/// Opens a subfolder, and never follows a symlink.
pub fn open_folder(parent: &File, name: &str) -> nix::Result<File> {
    fcntl::openat(parent, name, FOLDER_FLAGS, Mode::empty()).map(File::from)
}
