//! Disk space held back so that a revocation can be written when the disk is full.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use plexus_protocol::limits::MIB;

use crate::home::{Home, open_private};

const FILE: &str = "reserve";
const BYTES: usize = MIB;

/// An attempt to hold the reserve fills the disk for a moment, which must not fail its spender.
static IN_USE: Mutex<()> = Mutex::new(());

#[derive(Clone)]
pub struct Reserve(PathBuf);

impl Reserve {
    pub fn of(home: &Home) -> Self {
        Self(home.file(FILE))
    }

    /// Ordinary writes wait for this, or they would use up the space that was freed.
    pub fn hold(&self) -> io::Result<()> {
        let _alone = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        if fs::metadata(&self.0).is_ok_and(|file| file.len() == BYTES as u64) {
            return Ok(());
        }
        // Random, so that a compressing file system sets the space aside too.
        let mut filling = vec![0; BYTES];
        getrandom::fill(&mut filling).map_err(io::Error::other)?;
        let written = open_private(&self.0).and_then(|mut file| file.write_all(&filling));
        written.inspect_err(|_| drop(fs::remove_file(&self.0)))
    }

    /// Frees the space for `write`.
    pub fn spend<T>(&self, write: impl FnOnce() -> T) -> T {
        let _alone = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = fs::remove_file(&self.0);
        write()
    }
}
