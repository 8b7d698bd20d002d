//! The paths of a sandbox, pinned to the folders that they named when the worker was confined.
//!
//! A sandbox cannot follow a folder that appears or is replaced, so such a worker must be replaced.

use std::{
    fs::{self, File, Metadata, OpenOptions},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use nix::libc;
use plexus_protocol::sandbox::SandboxPolicy;

/// Opens a path only to refer to it. Neither form waits for the writer of a FIFO.
#[cfg(target_os = "linux")]
const REFERENCE_ONLY: i32 = libc::O_PATH;
#[cfg(target_os = "macos")]
const REFERENCE_ONLY: i32 = libc::O_EVTONLY | libc::O_NONBLOCK;

pub struct PinnedPaths {
    /// The last is the scratch folder.
    granted: Vec<PinnedPath>,
    /// Granted too, but it is no change if they go missing.
    optional: Vec<PinnedPath>,
    /// Watched for changes, but not granted.
    tracked: Vec<PinnedPath>,
}

impl PinnedPaths {
    pub fn pin(policy: &SandboxPolicy, scratch: &Path) -> Self {
        let pin_all = |paths: &[PathBuf], access| -> Vec<PinnedPath> {
            paths.iter().map(|path| PinnedPath::pin(path, access)).collect()
        };
        let mut granted = pin_all(&policy.read, PathAccess::Read);
        granted.extend(pin_all(&policy.write, PathAccess::Write));
        granted.push(PinnedPath::pin(scratch, PathAccess::Write));
        Self {
            granted,
            optional: pin_all(&policy.read_if_present, PathAccess::Read),
            tracked: pin_all(&policy.tracked, PathAccess::Read),
        }
    }

    /// Whether every path still names what it did, or is still missing.
    pub fn are_current(&self) -> bool {
        let is_missing = |pinned: &PinnedPath| InodeId::at(&pinned.path).is_none();
        self.granted.iter().all(PinnedPath::is_current)
            && self.optional.iter().all(|pinned| pinned.is_current() || is_missing(pinned))
            && self.tracked_are_current()
    }

    pub fn tracked_are_current(&self) -> bool {
        self.tracked.iter().all(PinnedPath::is_current)
    }

    pub fn scratch(&self) -> &Path {
        &self.granted[self.granted.len() - 1].path
    }

    /// The paths that the worker is granted.
    pub fn iter(&self) -> impl Iterator<Item = &PinnedPath> {
        self.granted.iter().chain(&self.optional)
    }
}

pub struct PinnedPath {
    pub path: PathBuf,
    pub access: PathAccess,
    /// While this is open, the file system cannot give the inode's number to a new folder.
    pub file: Option<File>,
    inode_id: Option<InodeId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PathAccess {
    Read,
    Write,
}

impl PinnedPath {
    pub fn pin(path: &Path, access: PathAccess) -> Self {
        // Looking first means that a folder which appears in between counts as a change.
        let seen = InodeId::at(path);
        let file = OpenOptions::new().read(true).custom_flags(REFERENCE_ONLY).open(path).ok();
        let opened = file.as_ref().and_then(|file| file.metadata().ok());
        let inode_id = opened.as_ref().map(InodeId::of).or(seen);
        Self { path: path.to_owned(), access, file, inode_id }
    }

    fn is_current(&self) -> bool {
        InodeId::at(&self.path) == self.inode_id
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct InodeId {
    device: u64,
    inode: u64,
}

impl InodeId {
    fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }

    fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), inode: metadata.ino() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pin(root: &Path, scratch: &Path) -> PinnedPaths {
        PinnedPaths::pin(
            &SandboxPolicy { read: vec![root.to_owned()], ..Default::default() },
            scratch,
        )
    }

    #[test]
    fn a_folder_that_appears_vanishes_or_is_replaced_is_a_change() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("root");
        let missing = pin(&root, scratch.path());
        assert!(missing.are_current());

        fs::create_dir(&root).unwrap();
        assert!(!missing.are_current());
        let present = pin(&root, scratch.path());
        fs::write(root.join("note.md"), "edits inside are no change").unwrap();
        assert!(present.are_current());

        fs::remove_dir_all(&root).unwrap();
        assert!(!present.are_current());
        fs::create_dir(&root).unwrap();
        assert!(!present.are_current());
    }

    #[test]
    fn a_fifo_does_not_hang() {
        let scratch = tempfile::tempdir().unwrap();
        let fifo = scratch.path().join("fifo");
        nix::unistd::mkfifo(&fifo, nix::sys::stat::Mode::S_IRWXU).unwrap();
        assert!(pin(&fifo, scratch.path()).are_current());
    }
}
