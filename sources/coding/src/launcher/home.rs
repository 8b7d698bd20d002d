//! A temporary home folder for one run, so that the run cannot change the owner's settings.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use plexus_protocol::folders::remove_all;
use tempfile::TempDir;

use super::login::RunCredentials;

pub const TEMP_FOLDER: &str = "tmp";

/// Dropping it deletes it, with the credentials in it.
pub struct TempHome(TempDir);

impl TempHome {
    /// `name` is that of the CLI's config folder.
    pub fn new(scratch: &Path, name: &str, credentials: &RunCredentials) -> io::Result<Self> {
        let home = Self(TempDir::with_prefix_in("home-", scratch)?);
        let folder = home.path().join(name);
        fs::create_dir(&folder)?;
        fs::create_dir(home.path().join(TEMP_FOLDER))?;
        credentials.file.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        Ok(home)
    }

    /// Links each folder that lies in the owner's home to the same place here, where tools look for
    /// it. Those of the CLI's config folder are left out, since they could hold hooks.
    pub fn link(&self, folders: &[PathBuf], owner_home: &Path, config_folder: &str) {
        let owner_home = owner_home.canonicalize().unwrap_or_else(|_| owner_home.into());
        for folder in folders.iter().filter(|folder| folder.is_dir()) {
            let place = folder.strip_prefix(&owner_home).ok();
            if let Some(place) = place.filter(|place| !place.starts_with(config_folder)) {
                let link = self.path().join(place);
                let _ = (link.parent().map(fs::create_dir_all), symlink(folder, &link));
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for TempHome {
    fn drop(&mut self) {
        let _ = remove_all(self.path());
    }
}

#[cfg(test)]
mod tests {
    use std::{fs::Permissions, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn it_is_deleted_with_its_read_only_folders_and_follows_no_symlink() {
        crate::launcher::tests::as_ordinary_user(|| {
            let (scratch, outside) = (TempDir::new().unwrap(), TempDir::new().unwrap());
            let credentials = RunCredentials {
                file: Some(("login", "made-up".into())),
                ..RunCredentials::default()
            };
            let home = TempHome::new(scratch.path(), ".cli", &credentials).unwrap();
            symlink(&outside, home.path().join("link")).unwrap();
            for folder in [&home.path().join(".cli"), home.path(), outside.path()] {
                fs::set_permissions(folder, Permissions::from_mode(0o500)).unwrap();
            }
            drop(home);
            assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0);
            assert!(outside.path().metadata().unwrap().permissions().readonly());
        });
    }
}
