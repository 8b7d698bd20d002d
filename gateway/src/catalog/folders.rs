//! Which folders a source may be pointed at. Nothing in a folder is read here.

pub mod deadline;
pub mod excluded;
pub mod listing;
pub mod of_sources;

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use plexus_protocol::folder_access::{NO_ANSWER_REMEDY, REFUSED_REMEDY, is_refusal};

use self::deadline::within_deadline;

/// The gateway's own folders, resolved. No source's folder may hold one or lie inside one.
#[derive(Clone, Debug)]
pub struct Protected {
    pub state: PathBuf,
    pub scratch: PathBuf,
}

/// The message follows the folder's name. It holds no path, so agents may see it.
#[derive(Debug, thiserror::Error)]
pub enum FolderFault {
    #[error("does not exist")]
    Missing,
    #[error("is not a folder")]
    NotAFolder,
    #[error("is closed to Plexus. {REFUSED_REMEDY}")]
    Refused,
    #[error("does not answer. {NO_ANSWER_REMEDY}")]
    NoAnswer,
    #[error("cannot be reached: {0}")]
    Unreachable(io::Error),
    #[error("overlaps the Plexus state folder, which holds the owner key")]
    OverlapsState,
    #[error("overlaps the temporary folder in which Plexus workers keep private files")]
    OverlapsScratch,
}

impl FolderFault {
    /// Whether nothing is known to be wrong with the folder, and the owner can let Plexus in.
    pub fn is_of_access(&self) -> bool {
        matches!(self, Self::Refused | Self::NoAnswer)
    }
}

impl Protected {
    /// The folder's real path, if a source may have it.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf, FolderFault> {
        let protected = self.clone();
        within_deadline(path, move |path| protected.resolve_blocking(path))
            .unwrap_or(Err(FolderFault::NoAnswer))
    }

    /// As [`Self::resolve`], with no deadline.
    pub fn resolve_blocking(&self, path: &Path) -> Result<PathBuf, FolderFault> {
        let real = path.canonicalize().map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => FolderFault::Missing,
            _ if is_refusal(&cause) => FolderFault::Refused,
            _ => FolderFault::Unreachable(cause),
        })?;
        let real = spelled_as_on_disk(real);
        if !real.is_dir() {
            return Err(FolderFault::NotAFolder);
        }
        let overlaps = |ours: &Path| lies_in(&real, ours) || lies_in(ours, &real);
        if overlaps(&self.state) {
            return Err(FolderFault::OverlapsState);
        }
        if overlaps(&self.scratch) {
            return Err(FolderFault::OverlapsScratch);
        }
        // macOS may allow `stat`, and ask or refuse only when the folder is opened.
        match fs::read_dir(&real) {
            Err(cause) if is_refusal(&cause) => Err(FolderFault::Refused),
            _ => Ok(real),
        }
    }
}

/// Folders are compared by their paths. Where a file system ignores case, only macOS resolves a
/// path to the spelling on disk.
fn spelled_as_on_disk(real: PathBuf) -> PathBuf {
    if cfg!(target_os = "macos") {
        return real;
    }
    real.iter().fold(PathBuf::new(), |folder, name| {
        let typed = name.to_string_lossy();
        let others = [typed.to_lowercase(), typed.to_uppercase()];
        // A file system that tells case apart nearly always stops here, and lists nothing.
        let may_differ = others.iter().any(|it| *it != typed && folder.join(it).exists());
        let entries = may_differ.then(|| fs::read_dir(&folder)).into_iter().flatten().flatten();
        let alike = entries.flatten().map(|entry| entry.file_name());
        let alike = alike.filter(|it| it.to_string_lossy().to_lowercase() == others[0]);
        folder.join(alike.min_by_key(|it| it != name).as_deref().unwrap_or(name))
    })
}

/// Compares inodes as well as paths, since letter case and mounts give a folder other paths.
pub fn lies_in(inner: &Path, outer: &Path) -> bool {
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    inner.starts_with(outer)
        || identity(outer)
            .is_some_and(|outer| inner.ancestors().any(|a| identity(a) == Some(outer)))
}
