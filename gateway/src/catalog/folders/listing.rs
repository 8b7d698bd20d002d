//! The folders in a folder, for an owner who chooses one.

use std::{
    fs::{self, DirEntry},
    path::{Path, PathBuf},
};

use serde::Serialize;
use tokio::sync::Semaphore;

use super::{FolderFault, Protected, deadline::within_deadline, lies_in};

const ENTRIES_READ: usize = 50_000;
const FOLDERS_LISTED: usize = 2000;

/// A listing that hangs keeps its permit, so a stuck disk can hold only so many threads.
static LISTINGS: Semaphore = Semaphore::const_new(16);

#[derive(Serialize)]
pub struct FolderListing {
    path: String,
    folders: Vec<String>,
    truncated: bool,
    /// Why no source may have this folder itself. It follows the folder's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    unusable: Option<String>,
}

impl Protected {
    /// Blocks, for some seconds at most.
    pub fn list(&self, path: &Path) -> Result<FolderListing, FolderFault> {
        let permit = LISTINGS.try_acquire().map_err(|_| FolderFault::NoAnswer)?;
        let protected = self.clone();
        let list = move |path: &Path| {
            let _permit = permit;
            protected.list_blocking(path)
        };
        within_deadline(path, list).unwrap_or(Err(FolderFault::NoAnswer))
    }

    fn list_blocking(&self, path: &Path) -> Result<FolderListing, FolderFault> {
        use FolderFault::{OverlapsScratch, OverlapsState, Unreachable};
        let is_ours = |real: &PathBuf| lies_in(real, &self.state) || lies_in(real, &self.scratch);
        let (real, unusable) = match self.resolve_blocking(path) {
            Ok(real) => (real, None),
            // A folder above the gateway's own, such as the home folder, leads to usable ones.
            Err(fault @ (OverlapsState | OverlapsScratch)) => {
                match path.canonicalize().ok().filter(|real| !is_ours(real)) {
                    Some(real) => (real, Some(fault.to_string())),
                    None => return Err(fault),
                }
            }
            Err(fault) => return Err(fault),
        };
        let mut entries = fs::read_dir(&real).map_err(Unreachable)?.flatten();
        let found = entries.by_ref().take(ENTRIES_READ).filter(is_folder);
        let mut folders = Vec::from_iter(found.flat_map(|entry| entry.file_name().into_string()));
        let truncated = entries.next().is_some() || folders.len() > FOLDERS_LISTED;
        folders.sort_by_cached_key(|name| name.to_lowercase());
        folders.truncate(FOLDERS_LISTED);
        Ok(FolderListing { path: real.to_string_lossy().into(), folders, truncated, unusable })
    }
}

/// Only a symlink is followed, so that a dead mount in the folder does not hold up its listing.
fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && entry.path().is_dir())
}
