//! The paths of a sandbox, pinned to the folders that they named when the worker was confined.
//!
//! A sandbox cannot follow a folder that appears or is replaced, so such a worker must give way.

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

pub struct Anchors {
    granted: Vec<Anchor>,
    /// Granted too, but their absence is no change.
    optional: Vec<Anchor>,
    /// Not granted.
    tracked: Vec<Anchor>,
}

impl Anchors {
    pub fn hold(policy: &SandboxPolicy, scratch: &Path) -> Self {
        let hold = |paths: &[PathBuf], access| -> Vec<Anchor> {
            paths.iter().map(|path| Anchor::hold(path, access)).collect()
        };
        let mut granted = hold(&policy.read, Access::Read);
        granted.extend(hold(&policy.write, Access::Write));
        granted.push(Anchor::hold(scratch, Access::Write));
        Self {
            granted,
            optional: hold(&policy.read_if_present, Access::Read),
            tracked: hold(&policy.tracked, Access::Read),
        }
    }

    /// Whether every path still names what it did, or is still missing.
    pub fn are_current(&self) -> bool {
        let is_missing = |anchor: &Anchor| Identity::at(&anchor.path).is_none();
        self.granted.iter().all(Anchor::is_current)
            && self.optional.iter().all(|anchor| anchor.is_current() || is_missing(anchor))
            && self.tracked_are_current()
    }

    pub fn tracked_are_current(&self) -> bool {
        self.tracked.iter().all(Anchor::is_current)
    }

    /// Those that the sandbox opens to the worker.
    pub fn iter(&self) -> impl Iterator<Item = &Anchor> {
        self.granted.iter().chain(&self.optional)
    }
}

pub struct Anchor {
    pub path: PathBuf,
    pub access: Access,
    /// While this is open, the file system cannot give the inode's number to a new folder.
    pub held: Option<File>,
    identity: Option<Identity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl Anchor {
    pub fn hold(path: &Path, access: Access) -> Self {
        // Looking first means that a folder which appears in between counts as a change.
        let seen = Identity::at(path);
        let held = OpenOptions::new().read(true).custom_flags(REFERENCE_ONLY).open(path).ok();
        let opened = held.as_ref().and_then(|file| file.metadata().ok());
        let identity = opened.as_ref().map(Identity::of).or(seen);
        Self { path: path.to_owned(), access, held, identity }
    }

    fn is_current(&self) -> bool {
        Identity::at(&self.path) == self.identity
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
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

    fn hold(root: &Path, scratch: &Path) -> Anchors {
        Anchors::hold(&SandboxPolicy { read: vec![root.to_owned()], ..Default::default() }, scratch)
    }

    #[test]
    fn a_folder_that_appears_vanishes_or_is_replaced_is_a_change() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("root");
        let missing = hold(&root, scratch.path());
        assert!(missing.are_current());

        fs::create_dir(&root).unwrap();
        assert!(!missing.are_current());
        let present = hold(&root, scratch.path());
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
        assert!(hold(&fifo, scratch.path()).are_current());
    }
}
