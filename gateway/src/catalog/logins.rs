//! The folders in which launchers keep the owner's logins. The gateway opens no file in them.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use plexus_policy::{Catalog, Source};
use plexus_protocol::{
    folders::paths_in,
    sign_in::{LOGINS_FOLDER, NEEDED_FILE},
};

/// Whether the source's server was last seen to ask for a sign-in.
pub fn is_needed(source: &Source) -> bool {
    source.plan.login.as_ref().is_some_and(|folder| folder.join(NEEDED_FILE).exists())
}

/// Whether a login is stored, though its server may have ended it.
pub fn is_stored(source: &Source) -> bool {
    source.plan.login.as_deref().is_some_and(|folder| login_files(folder).next().is_some())
}

/// Deletes the login, so that the source waits for a sign-in.
pub fn delete(source: &Source) -> io::Result<()> {
    let Some(folder) = &source.plan.login else { return Ok(()) };
    login_files(folder).try_for_each(fs::remove_file)?;
    fs::write(folder.join(NEEDED_FILE), "")
}

fn login_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    paths_in(folder).filter(|path| !path.ends_with(NEEDED_FILE))
}

/// Deletes the logins of sources that were removed, or now have another server.
pub fn delete_dropped(old: &Catalog, new: &Catalog) {
    folders(old).for_each(|folder| delete_unless_used(folder, new));
}

/// At the start, for what a crash or an edit of the sources' file has left behind.
pub fn delete_unused(state_folder: &Path, catalog: &Catalog) {
    paths_in(&state_folder.join(LOGINS_FOLDER)).for_each(|path| delete_unless_used(&path, catalog));
}

fn folders(catalog: &Catalog) -> impl Iterator<Item = &Path> {
    catalog.sources().filter_map(|source| source.plan.login.as_deref())
}

fn delete_unless_used(folder: &Path, catalog: &Catalog) {
    if !folders(catalog).any(|used| used == folder)
        && folder.exists()
        && let Err(cause) = fs::remove_dir_all(folder)
    {
        tracing::warn!(%cause, "an unused login cannot be deleted");
    }
}
