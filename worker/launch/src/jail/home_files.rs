//! The files that a launcher puts into a jail's home.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

/// By a rename, which follows no symlink that an earlier program left under that name.
pub fn write(home: &Path, name: &str, text: &str) -> io::Result<PathBuf> {
    let path = home.join(name);
    let replace = || {
        let mut file = NamedTempFile::new_in(home)?;
        file.write_all(text.as_bytes())?;
        // A rename cannot replace a folder, and deleting one could fail or lose the program's data.
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            fs::rename(&path, file.path().with_extension("moved"))?;
        }
        file.persist(&path).map(drop).map_err(io::Error::from)
    };
    replace().map_err(|cause| {
        io::Error::other(format!("`{name}` cannot be written in its home: {}", cause.kind()))
    })?;
    Ok(path)
}

/// Leaves whatever has that name already, a symlink too.
pub fn write_if_absent(home: &Path, name: &str, text: &str) -> io::Result<()> {
    fs::File::create_new(home.join(name))?.write_all(text.as_bytes())
}
