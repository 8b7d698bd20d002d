//! The folder that holds the workers' scratch folders. It lies outside the state folder, which no
//! worker may reach.

use std::{
    env,
    fs::{self, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use plexus_protocol::folders;
use tempfile::TempDir;

use super::{Home, HomeError};

/// A symlink in the state folder, by which the next start finds what a killed gateway left.
const LINK: &str = "scratch";
const PREFIX: &str = "plexus-scratch-";
const REMOVAL_TRIES: u32 = 10;
const REMOVAL_PAUSE: Duration = Duration::from_millis(50);

pub struct ScratchRoot {
    folder: TempDir,
    link: PathBuf,
    prefix: String,
}

impl ScratchRoot {
    pub fn create(home: &Home) -> Result<Self, HomeError> {
        let (link, prefix) = (home.file(LINK), prefix(home));
        remove_all(&link, &prefix);
        let temp = env::temp_dir();
        let folder = temp
            .canonicalize()
            .and_then(|temp| {
                let private = Permissions::from_mode(0o700);
                tempfile::Builder::new().prefix(&prefix).permissions(private).tempdir_in(temp)
            })
            .map_err(HomeError::at("create a scratch folder in", &temp))?;
        symlink(folder.path(), &link).map_err(HomeError::at("create", &link))?;
        Ok(Self { folder, link, prefix })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for ScratchRoot {
    fn drop(&mut self) {
        remove_all(&self.link, &self.prefix);
    }
}

/// Includes a hash of the state folder, so that a copy of a state folder never clears the original's scratch.
fn prefix(home: &Home) -> String {
    use sha2::Digest;
    let digest = sha2::Sha256::digest(home.path().as_os_str().as_encoded_bytes());
    format!("{PREFIX}{}-", hex::encode(&digest[..4]))
}

/// Removes the symlink's target, and any sibling that an earlier gateway of this home left behind.
fn remove_all(link: &Path, prefix: &str) {
    let Ok(linked) = fs::read_link(link) else { return };
    let beside = linked.parent().and_then(|temp| fs::read_dir(temp).ok()).into_iter().flatten();
    let is_ours = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with(prefix);
    for root in beside.flatten().filter(is_ours).map(|entry| entry.path()) {
        // A program that is still dying may write there once more.
        for _ in 0..REMOVAL_TRIES {
            match folders::remove_all(&root) {
                Err(cause) if cause.kind() == io::ErrorKind::DirectoryNotEmpty => {
                    thread::sleep(REMOVAL_PAUSE)
                }
                _ => break,
            }
        }
    }
    let _ = fs::remove_file(link);
}

/// Makes the root again if it is gone. It fails if anything else has taken the name.
pub fn restore(root: &Path) -> io::Result<()> {
    fs::DirBuilder::new().mode(0o700).create(root)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leftover_root_is_removed_but_that_of_another_home_stays() {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [home, other] = folders.each_ref().map(|folder| Home::at(folder.path().into()));
        let (root, others) =
            (ScratchRoot::create(&home).unwrap(), ScratchRoot::create(&other).unwrap());
        let stray = root.path().with_file_name(format!("{}stray", prefix(&home)));
        fs::create_dir_all(stray.join("read-only/module")).unwrap();
        fs::set_permissions(stray.join("read-only"), Permissions::from_mode(0o555)).unwrap();
        drop(root);
        assert_eq!((stray.exists(), others.path().exists()), (false, true));
    }
}
