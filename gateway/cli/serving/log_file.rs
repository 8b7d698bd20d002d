//! The service's log file. Neither launchd nor systemd makes it private or rotates it.

use std::{
    fs::{self, File, Permissions},
    io::{self, Seek, SeekFrom},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use nix::{
    sys::stat::{FileStat, fstat, stat},
    unistd::{dup2_stderr, dup2_stdout},
};
use plexus_protocol::{folders::create_private, limits::SERVICE_LOG_BYTES};

pub fn path_in(state_folder: &Path) -> PathBuf {
    state_folder.join("service.log")
}

/// Made here, because a manager would make no folder, and would let everyone read the file.
pub fn open(path: &Path) -> io::Result<File> {
    create_private(path.parent().unwrap_or(path))?;
    let log = File::options().create(true).read(true).append(true).mode(0o600).open(path)?;
    log.set_permissions(Permissions::from_mode(0o600))?;
    Ok(log)
}

/// Opens the log where the next gateway's lines will begin.
pub fn follow(path: &Path) -> io::Result<File> {
    let mut log = if is_full(stat(path)?) { renew(path) } else { open(path) }?;
    log.seek(SeekFrom::End(0))?;
    Ok(log)
}

/// Switches to a new log if this process writes to a full one. Output that the owner sent
/// elsewhere is left alone.
pub fn rotate(path: &Path) -> io::Result<()> {
    let ours = fstat(io::stderr())?;
    let is_ours = |other: FileStat| (other.st_dev, other.st_ino) == (ours.st_dev, ours.st_ino);
    if !is_full(ours) || !is_ours(stat(path)?) {
        return Ok(());
    }
    let new = renew(path)?;
    if fstat(io::stdout()).is_ok_and(is_ours) {
        dup2_stdout(&new)?;
    }
    Ok(dup2_stderr(&new)?)
}

fn is_full(log: FileStat) -> bool {
    usize::try_from(log.st_size).is_ok_and(|bytes| bytes >= SERVICE_LOG_BYTES)
}

fn renew(path: &Path) -> io::Result<File> {
    let older = path.with_added_extension("1");
    fs::rename(path, &older)?;
    open(path).inspect_err(|_| drop(fs::rename(&older, path)))
}
