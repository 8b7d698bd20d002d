//! The files that a launcher puts into a jail's home.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

/// By a rename, which follows no symlink that an earlier program left under that name.
pub fn write(home: &Path, name: &str, text: &str) -> io::Result<PathBuf> {
    let (mut file, path) = (NamedTempFile::new_in(home)?, home.join(name));
    file.write_all(text.as_bytes())?;
    file.persist(&path)?;
    Ok(path)
}
