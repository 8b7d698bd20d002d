//! Making, listing and deleting folders, which outside programs may have written.

use std::{
    fs::{self, DirBuilder, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
};

/// Obsidian's own folder in a vault, and the prefix of others such as `.obsidian-mobile`.
pub const VAULT_SETTINGS: &str = ".obsidian";

pub fn is_vault(folder: &Path) -> bool {
    folder.join(VAULT_SETTINGS).exists()
}

/// With its parents, for this user alone. A folder that exists keeps its mode.
pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// A folder that is missing or cannot be read has none.
pub fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Also deletes read-only folders, as in Go's cache of modules. It follows no symlink.
pub fn remove_all(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|_| {
        let mut pending = vec![folder.to_owned()];
        while let Some(path) = pending.pop() {
            if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                let _ = fs::set_permissions(&path, Permissions::from_mode(0o700));
                pending.extend(paths_in(&path));
            }
        }
        fs::remove_dir_all(folder)
    })
}
