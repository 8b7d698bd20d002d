//! Keeping the service's log within its limit, which neither launchd nor systemd does.

use std::{
    fs::{self, File},
    io,
    os::{fd::AsFd, unix::fs::OpenOptionsExt},
    path::Path,
};

use nix::{
    sys::stat::{FileStat, fstat, stat},
    unistd::{dup2_stderr, dup2_stdout},
};
use plexus_protocol::limits::SERVICE_LOG_BYTES;

/// Moves a full `log` aside and goes on in a new one. It does nothing if standard error goes
/// elsewhere, since the owner then chose where.
pub fn if_full(log: &Path) -> io::Result<()> {
    let full = fstat(io::stderr())?;
    let is_full = usize::try_from(full.st_size).is_ok_and(|bytes| bytes >= SERVICE_LOG_BYTES);
    let is_it = |other: FileStat| (other.st_dev, other.st_ino) == (full.st_dev, full.st_ino);
    if !is_full || !is_it(stat(log)?) {
        return Ok(());
    }
    fs::rename(log, log.with_added_extension("1"))?;
    let new = File::options().create(true).append(true).mode(0o600).open(log)?;
    if fstat(io::stdout()).is_ok_and(is_it) {
        dup2_stdout(new.as_fd())?;
    }
    Ok(dup2_stderr(new.as_fd())?)
}
