//! Puts new content under a name in one step, so that no crash leaves half a file.

use std::{
    fs::{File, Permissions},
    io::{self, Write},
    process,
    time::{SystemTime, UNIX_EPOCH},
};

use nix::{
    errno::Errno,
    fcntl::{OFlag, openat, renameat},
    sys::stat::{Mode, mkdirat},
    unistd::{UnlinkatFlags, unlinkat},
};

use super::{error::FileError, root::open_folder};

/// Content that is whole on disk under a temporary name. Dropping it removes it.
pub struct Staged<'a> {
    folder: &'a File,
    name: Option<String>,
}

impl<'a> Staged<'a> {
    /// Without `permissions`, the file gets those of any new one.
    pub fn new(
        folder: &'a File,
        bytes: &[u8],
        permissions: Option<&Permissions>,
    ) -> Result<Self, FileError> {
        #[cfg(target_os = "linux")]
        if let Some(staged) = Self::unnamed_until_whole(folder, bytes, permissions)? {
            return Ok(staged);
        }
        Self::named_from_the_start(folder, bytes, permissions)
    }

    /// A process that is killed while it writes leaves nothing behind. `None` if the file system
    /// cannot do this.
    #[cfg(target_os = "linux")]
    fn unnamed_until_whole(
        folder: &'a File,
        bytes: &[u8],
        permissions: Option<&Permissions>,
    ) -> Result<Option<Self>, FileError> {
        use std::os::fd::AsRawFd;

        use nix::{fcntl::AtFlags, unistd::linkat};

        let Ok(file) = create(folder, ".", OFlag::O_TMPFILE, permissions) else { return Ok(None) };
        fill(&file, bytes, permissions)?;
        let name = temporary_name();
        // Before Linux 6.10 the first form needs a capability. The second reads nothing in /proc.
        let linked =
            linkat(&file, "", folder, name.as_str(), AtFlags::AT_EMPTY_PATH).or_else(|_| {
                let own = format!("/proc/self/fd/{}", file.as_raw_fd());
                linkat(folder, own.as_str(), folder, name.as_str(), AtFlags::AT_SYMLINK_FOLLOW)
            });
        Ok(linked.ok().map(|()| Self { folder, name: Some(name) }))
    }

    fn named_from_the_start(
        folder: &'a File,
        bytes: &[u8],
        permissions: Option<&Permissions>,
    ) -> Result<Self, FileError> {
        let name = temporary_name();
        let file = create(folder, &name, OFlag::O_CREAT | OFlag::O_EXCL, permissions)?;
        let staged = Self { folder, name: Some(name) };
        fill(&file, bytes, permissions)?;
        Ok(staged)
    }

    pub fn commit(mut self, name: &str) -> Result<(), FileError> {
        if let Some(temporary) = &self.name {
            renameat(self.folder, temporary.as_str(), self.folder, name)?;
        }
        self.name = None;
        sync(self.folder).map_err(FileError::Unconfirmed)
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        if let Some(name) = &self.name {
            // The error that led here is the one worth reporting.
            let _ = unlinkat(self.folder, name.as_str(), UnlinkatFlags::NoRemoveDir);
        }
    }
}

/// Makes each folder inside the one before it, durably, and opens the last.
pub fn make_folders(parent: &File, names: &[String]) -> Result<File, FileError> {
    names.iter().try_fold(parent.try_clone()?, |parent, name| {
        match mkdirat(&parent, name.as_str(), Mode::from_bits_truncate(0o777)) {
            Ok(()) | Err(Errno::EEXIST) => sync(&parent)?,
            Err(errno) => return Err(errno.into()),
        }
        Ok(open_folder(&parent, name)?)
    })
}

fn create(
    folder: &File,
    name: &str,
    flags: OFlag,
    permissions: Option<&Permissions>,
) -> nix::Result<File> {
    // A private file's new content must not be readable by others even for a moment.
    let mode = Mode::from_bits_truncate(if permissions.is_some() { 0o600 } else { 0o666 });
    openat(folder, name, flags | OFlag::O_WRONLY | OFlag::O_CLOEXEC, mode).map(File::from)
}

fn fill(mut file: &File, bytes: &[u8], permissions: Option<&Permissions>) -> io::Result<()> {
    file.write_all(bytes)?;
    if let Some(permissions) = permissions {
        file.set_permissions(permissions.clone())?;
    }
    sync(file)
}

/// Some network file systems refuse a full sync, or any sync of a folder.
fn sync(file: &File) -> io::Result<()> {
    let is_unsupported = |errno| matches!(errno, Errno::EINVAL | Errno::ENOTSUP | Errno::ENOTTY);
    match file.sync_all() {
        Err(error) if error.raw_os_error().map(Errno::from_raw).is_some_and(is_unsupported) => {
            match nix::unistd::fsync(file) {
                Err(errno) if !is_unsupported(errno) => Err(errno.into()),
                _ => Ok(()),
            }
        }
        synced => synced,
    }
}

fn temporary_name() -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    format!(".plexus-{}-{}.tmp", process::id(), now.as_nanos())
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn the_portable_way_keeps_the_mode_and_cleans_up_after_itself() {
        let home = tempfile::tempdir().unwrap();
        let folder = File::open(home.path()).unwrap();
        let mode = Permissions::from_mode(0o751);
        drop(Staged::named_from_the_start(&folder, b"lost", None).unwrap());
        Staged::named_from_the_start(&folder, b"kept", Some(&mode)).unwrap().commit("a").unwrap();

        let path = home.path().join("a");
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1);
        assert_eq!(fs::read(&path).unwrap(), b"kept");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o751);
    }
}
