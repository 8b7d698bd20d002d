//! The folder that holds a source's login.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
};

use parking_lot::Mutex;
use plexus_protocol::{folders::create_private, limits::SECRET_BYTES, sign_in::NEEDED_FILE};

use crate::remote::messages::{LoginFile, StoredLogin, Target};

const TOKENS_FILE: &str = "tokens";
/// Room for a few tokens, each as long as a secret may be.
const FILE_BYTES: usize = 8 * SECRET_BYTES;

pub struct LoginFolder {
    path: PathBuf,
    is_signing_in: bool,
    /// The locked folder. An old worker may still be finishing its calls beside the new one.
    lock: Mutex<Option<File>>,
    writing: Mutex<()>,
}

impl LoginFolder {
    pub fn new(path: PathBuf, is_signing_in: bool) -> Self {
        Self { path, is_signing_in, lock: Mutex::default(), writing: Mutex::default() }
    }

    pub fn load(&self) -> io::Result<StoredLogin> {
        let tokens = self.login()?.map(|file| file.tokens);
        Ok(StoredLogin { tokens, needed: self.read(NEEDED_FILE)? })
    }

    pub fn token_host(&self) -> Option<Target> {
        Some(self.login().ok()??.token_host)
    }

    /// Only a sign-in makes a login, so a late refresh cannot bring back one that was deleted.
    pub fn save(&self, file: LoginFile) -> io::Result<()> {
        if self.is_signing_in {
            self.create()?;
        } else if self.token_host().as_ref() != Some(&file.token_host) {
            return Err(ErrorKind::NotFound.into());
        }
        self.replace(TOKENS_FILE, &serde_json::to_string(&file)?)
    }

    pub fn set_needed(&self, why: Option<String>) -> io::Result<()> {
        match why {
            Some(why) => self.create().and_then(|()| self.replace(NEEDED_FILE, &why)),
            None => if_found(fs::remove_file(self.path.join(NEEDED_FILE))).map(drop),
        }
    }

    pub fn set_locked(&self, is_locked: bool) -> io::Result<()> {
        let folder = if is_locked { if_found(File::open(&self.path))? } else { None };
        folder.iter().try_for_each(File::lock)?;
        *self.lock.lock() = folder;
        Ok(())
    }

    /// A damaged file counts as no login, which a sign-in mends.
    fn login(&self) -> io::Result<Option<LoginFile>> {
        Ok(self.read(TOKENS_FILE)?.and_then(|text| serde_json::from_str(&text).ok()))
    }

    fn read(&self, name: &str) -> io::Result<Option<String>> {
        let bytes = if_found(fs::read(self.path.join(name)))?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn create(&self) -> io::Result<()> {
        create_private(&self.path)
    }

    /// Leaves the old file or the whole new one, and returns once that is on disk.
    fn replace(&self, name: &str, text: &str) -> io::Result<()> {
        if text.len() > FILE_BYTES {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let (_writing, draft) = (self.writing.lock(), self.path.join(format!(".{name}.draft")));
        let mut file =
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(text.as_bytes()).and_then(|()| file.sync_all())?;
        fs::rename(draft, self.path.join(name))?;
        File::open(&self.path)?.sync_all()
    }
}

fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
