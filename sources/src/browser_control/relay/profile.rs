//! The profile of our own Chrome. It holds cookies, so it goes however the launcher ends.

use std::{
    fs::Permissions,
    io,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::Path,
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

/// Waits for the end of its input. On macOS, Chrome keeps its socket in the system's temporary
/// folder whatever `TMPDIR` says. A Chrome that is still dying may write once more.
const SWEEP: &str = r#"read -r _
socket=$(readlink "$1/SingletonSocket") && folder=${socket%/*} &&
  rm -f "$folder/SingletonSocket" "$folder/SingletonCookie" && rmdir "$folder"
rm -rf "$@" || { sleep 1; rm -rf "$@"; }"#;

/// A socket's path has 107 bytes. Our folder takes 10 of them, and Chrome's names up to 45.
const TEMPORARY_ROOT_BYTES: usize = 52;

pub struct Profile {
    folder: TempDir,
    /// Chrome's `TMPDIR`, since a killed Chrome leaves files there that nothing points to. The
    /// scratch folder's path is too long for its socket.
    temporary: TempDir,
    /// In a process group of its own, since ours is killed whole and gets no last word.
    sweeper: Child,
}

impl Profile {
    pub fn create(scratch: &Path, temporary_root: Option<&Path>) -> io::Result<Self> {
        let folder = tempfile::tempdir_in(scratch)?;
        let root = temporary_root.filter(|root| root.as_os_str().len() <= TEMPORARY_ROOT_BYTES);
        let temporary = tempfile::Builder::new()
            .prefix("plx")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(root.unwrap_or(Path::new("/tmp")))?;
        let sweeper = Command::new("/bin/sh")
            .args(["-c", SWEEP, "plexus-sweeper"])
            .args([folder.path(), temporary.path()])
            .env("PATH", "/usr/bin:/bin")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { folder, temporary, sweeper })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn temporary(&self) -> &Path {
        self.temporary.path()
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.sweeper.wait();
    }
}
