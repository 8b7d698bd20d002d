//! The profile of our own Chrome. It holds cookies, so it goes however the launcher ends.

use std::{
    io,
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

/// Waits for the end of its input. A killed Chrome also leaves a folder with a socket in the
/// system's temporary folder, and one that is still dying may write once more.
const SWEEP: &str = r#"read -r _
socket=$(readlink "$1/SingletonSocket") && folder=${socket%/*} &&
  rm -f "$folder/SingletonSocket" "$folder/SingletonCookie" && rmdir "$folder"
rm -rf "$1" || { sleep 1; rm -rf "$1"; }"#;

pub struct Profile {
    folder: TempDir,
    /// In a process group of its own, since ours is killed whole and gets no last word.
    sweeper: Child,
}

impl Profile {
    pub fn create(scratch: &Path) -> io::Result<Self> {
        let folder = tempfile::tempdir_in(scratch)?;
        let sweeper = Command::new("/bin/sh")
            .args(["-c", SWEEP, "plexus-sweeper"])
            .arg(folder.path())
            .env("PATH", "/usr/bin:/bin")
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self { folder, sweeper })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.sweeper.wait();
    }
}
