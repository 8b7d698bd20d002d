//! The folder that holds the workers' scratch folders. It lies outside the state folder, which no
//! worker may reach.

use std::{
    env,
    fs::{self, Permissions},
    os::unix::fs::{DirBuilderExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{Home, HomeError};

/// A link in the state folder, by which the next start finds what a killed gateway left.
const LINK: &str = "scratch";
const PREFIX: &str = "plexus-scratch-";

pub struct ScratchRoot {
    folder: TempDir,
    link: PathBuf,
}

impl ScratchRoot {
    pub fn create(home: &Home) -> Result<Self, HomeError> {
        let link = home.file(LINK);
        remove_leftover(&link, home);
        let temp = env::temp_dir();
        let folder = temp
            .canonicalize()
            .and_then(|temp| {
                let private = Permissions::from_mode(0o700);
                tempfile::Builder::new().prefix(&prefix(home)).permissions(private).tempdir_in(temp)
            })
            .map_err(HomeError::at("create a scratch folder in", &temp))?;
        symlink(folder.path(), &link).map_err(HomeError::at("create", &link))?;
        Ok(Self { folder, link })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for ScratchRoot {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.link);
    }
}

/// Names the home, so that a copy of a state folder never clears the original's scratch.
fn prefix(home: &Home) -> String {
    use sha2::Digest;
    let digest = sha2::Sha256::digest(home.path().as_os_str().as_encoded_bytes());
    format!("{PREFIX}{}-", hex::encode(&digest[..4]))
}

fn remove_leftover(link: &Path, home: &Home) {
    let Ok(old) = fs::read_link(link) else { return };
    if old.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix(home))) {
        let _ = fs::remove_dir_all(old);
    }
    let _ = fs::remove_file(link);
}

/// Makes the root again if it is gone. It fails if anything else has taken the name.
pub fn restore(root: &Path) -> std::io::Result<()> {
    fs::DirBuilder::new().mode(0o700).create(root)
}
