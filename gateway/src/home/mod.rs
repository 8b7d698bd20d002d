//! The state folder: its layout, its lock and its private files.

pub mod owner_key;
pub mod reserve;
pub mod scratch;
pub mod secrets;

use std::{
    fs::{self, File, Permissions, TryLockError},
    io::{self, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use plexus_protocol::folders::create_private;
use serde::{Deserialize, Serialize};

const LOCK: &str = "gateway.lock";
const RUNTIME: &str = "runtime.json";
const DRAFT_SUFFIX: &str = ".draft";

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

/// Where the running gateway listens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct RunningGateway {
    pub port: u16,
    pub pid: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum HomeError {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(
        "another gateway is already running on {}; stop it, or choose another PLEXUS_HOME",
        .0.display()
    )]
    InUse(PathBuf),
    #[error(
        "{} does not hold an owner key and was left as it is; restore it, or delete it to get a new key",
        .0.display()
    )]
    DamagedKey(PathBuf),
    #[error(
        "{} is damaged and was left as it is; restore it, or delete it and choose a new passphrase",
        .0.display()
    )]
    DamagedLock(PathBuf),
}

impl HomeError {
    pub(crate) fn at(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}

/// Proof that this process is the one gateway of its home. The kernel frees it at any exit.
pub(crate) struct HomeLock {
    _file: File,
    runtime: PathBuf,
}

impl Drop for HomeLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.runtime);
    }
}

impl Home {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// `None` unless a live gateway holds the lock: a stale port may belong to anyone by now.
    pub fn running(&self) -> Option<RunningGateway> {
        let lock = File::open(self.file(LOCK)).ok()?;
        if !matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)) {
            return None;
        }
        serde_json::from_slice(&fs::read(self.file(RUNTIME)).ok()?).ok()
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Creates the folder if need be, makes it private, and takes its lock.
    pub(crate) fn claim(path: &Path) -> Result<(Self, HomeLock), HomeError> {
        create_private_folder(path)?;
        let home = Self(path.canonicalize().map_err(HomeError::at("resolve", path))?);
        let file = home.lock()?;
        let runtime = home.file(RUNTIME);
        let _ = fs::remove_file(&runtime);
        Ok((home, HomeLock { _file: file, runtime }))
    }

    fn lock(&self) -> Result<File, HomeError> {
        let path = self.file(LOCK);
        let file = open_private(&path).map_err(HomeError::at("open", &path))?;
        // `running` holds the lock for an instant, so one failure does not mean another gateway.
        // File locks have no timed wait, hence the retries.
        for _ in 0..20 {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(cause)) => return Err(HomeError::at("lock", &path)(cause)),
            }
        }
        Err(HomeError::InUse(self.0.clone()))
    }

    pub(crate) fn publish_address(&self, runtime: RunningGateway) -> Result<(), HomeError> {
        let text = serde_json::json!(runtime).to_string();
        replace_file(&self.file(RUNTIME), text.as_bytes())
    }
}

pub(crate) fn create_private_folder(path: &Path) -> Result<(), HomeError> {
    create_private(path)
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o700)))
        .map_err(HomeError::at("create the private folder", path))
}

/// Opens a file for writing, as empty, with mode 0600 if it is new.
pub(crate) fn open_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(true).mode(0o600).open(path)
}

/// The hidden sibling in which a file is prepared. Its name is fixed, so crashes leave no pile of them.
pub(crate) fn draft_of(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{name}{DRAFT_SUFFIX}"))
}

/// Renames a synced draft over its file, and syncs the folder.
pub(crate) fn publish_draft(path: &Path) -> io::Result<()> {
    fs::rename(draft_of(path), path)?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

/// Writes and syncs a file's draft. After a failure there is none.
pub(crate) fn write_draft(path: &Path, bytes: &[u8]) -> Result<(), HomeError> {
    let draft = draft_of(path);
    let write = || {
        let mut file = open_private(&draft)?;
        file.write_all(bytes)?;
        file.sync_all()
    };
    write().map_err(|cause| {
        let _ = fs::remove_file(&draft);
        HomeError::at("write", path)(cause)
    })
}

/// Leaves either the old file or the whole new one, whatever happens.
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> Result<(), HomeError> {
    write_draft(path, bytes)?;
    publish_draft(path).map_err(|cause| {
        let _ = fs::remove_file(draft_of(path));
        HomeError::at("write", path)(cause)
    })
}

/// `None` if the file does not exist.
pub(crate) fn read_file(path: &Path) -> Result<Option<Vec<u8>>, HomeError> {
    match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(HomeError::at("read", path)),
    }
}
