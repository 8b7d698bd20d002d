//! Files whose content iCloud has taken off the disk. Reading one downloads it, so work on a whole
//! folder passes over them.

use std::fs::{File, Metadata};

use nix::{
    fcntl::AtFlags,
    sys::stat::{FileStat, fstatat},
};

use crate::{FileError, read::open_file};

/// As [`open_file`], but an evicted file is not opened.
pub fn open_unless_evicted(folder: &File, name: &str) -> Result<(File, Metadata), FileError> {
    if is_evicted(folder, name) { Err(FileError::Evicted) } else { open_file(folder, name) }
}

pub fn is_evicted(folder: &File, name: &str) -> bool {
    fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW).is_ok_and(|stat| is_dataless(&stat))
}

#[cfg(target_os = "macos")]
fn is_dataless(stat: &FileStat) -> bool {
    /// From `sys/stat.h`.
    const SF_DATALESS: u32 = 0x4000_0000;
    stat.st_flags & SF_DATALESS != 0
}

/// Linux has no such flag, and many of its file systems report no blocks for ordinary files. So a
/// file must also have the sticky bit, which means nothing else there. The tests' FUSE sets both.
#[cfg(not(target_os = "macos"))]
fn is_dataless(stat: &FileStat) -> bool {
    stat.st_mode & nix::libc::S_ISVTX != 0 && stat.st_blocks == 0 && stat.st_size > 0
}
