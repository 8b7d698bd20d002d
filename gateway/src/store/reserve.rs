//! Disk space held back so that a revocation can be written when the disk is full.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use plexus_protocol::limits::MIB;

use crate::home::{Home, open_private};

const FILE: &str = "reserve";
const BYTES: usize = MIB;

pub struct Reserve {
    path: PathBuf,
    held: bool,
}

impl Reserve {
    pub fn of(home: &Home) -> Self {
        let path = home.file(FILE);
        let held = fs::metadata(&path).is_ok_and(|file| file.len() == BYTES as u64);
        Self { path, held }
    }

    /// Ordinary writes wait for this, or they would use up the space that a release freed.
    pub fn hold(&mut self) -> io::Result<()> {
        if self.held {
            return Ok(());
        }
        // Random, so that a compressing file system sets the space aside too.
        let mut filling = vec![0; BYTES];
        getrandom::fill(&mut filling).map_err(io::Error::other)?;
        let written = open_private(&self.path).and_then(|mut file| file.write_all(&filling));
        match written {
            Ok(()) => self.held = true,
            Err(_) => self.release(),
        }
        written
    }

    pub fn release(&mut self) {
        let _ = fs::remove_file(&self.path);
        self.held = false;
    }
}
