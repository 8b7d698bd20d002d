//! The sources' own folders: the records of what is installed in them, and deleting what no source
//! needs. Of their contents, only the records are read.

use std::{
    collections::BTreeMap,
    fs::{self, File, Permissions, TryLockError},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use plexus_policy::{Catalog, Source};
use plexus_protocol::{
    folders::{paths_in, remove_all},
    install::{Installed, OWN_FOLDERS, OwnFolder},
};
use plexus_wire::Refusal;
use serde_json::json;
use tokio::time::sleep;

use crate::{
    home::{create_private_folder, replace_file},
    services::{Services, blocking},
};

const RECORD_EXTENSION: &str = "json";
/// No source's id starts with a dot.
const TRASH: &str = ".trash";
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_mins(10);

#[derive(Default)]
pub struct FolderClaims {
    /// The folders that an edit under way may be using, each with whether it installs.
    edits: Mutex<Vec<(PathBuf, Weak<Mutex<bool>>)>>,
    /// The folders whose source was missing at the start, and has not been added since.
    unowned: Mutex<Vec<OwnFolder>>,
}

/// While it lasts, nothing in the source's folder is deleted.
pub struct FolderClaim {
    services: &'static Services,
    folder: OwnFolder,
    /// `None` once released.
    is_installing: Option<Arc<Mutex<bool>>>,
}

/// By key. A damaged record counts as none, so that an update mends it.
pub fn read_records(folder: &OwnFolder) -> BTreeMap<String, Installed> {
    let is_record = |path: &PathBuf| path.extension().is_some_and(|it| it == RECORD_EXTENSION);
    let read = |path: PathBuf| {
        let installed = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        Some((path.file_stem()?.to_str()?.to_owned(), installed))
    };
    paths_in(&folder.installs()).filter(is_record).filter_map(read).collect()
}

fn record_path(folder: &OwnFolder, key: &str) -> PathBuf {
    folder.installs().join(key).with_extension(RECORD_EXTENSION)
}

impl FolderClaims {
    fn on(&self, folder: &Path) -> Vec<Arc<Mutex<bool>>> {
        let mut all = self.edits.lock();
        all.retain(|(_, claim)| claim.strong_count() > 0);
        all.iter().filter(|(path, _)| path == folder).filter_map(|(_, it)| it.upgrade()).collect()
    }
}

impl FolderClaim {
    pub fn new(services: &'static Services, source_id: &str) -> Self {
        let (folder, claim) = (OwnFolder::of(services.home.path(), source_id), Arc::default());
        services.registry.claims.edits.lock().push((folder.0.clone(), Arc::downgrade(&claim)));
        Self { services, folder, is_installing: Some(claim) }
    }

    /// Makes an empty folder to install into. A source has one install under way at most.
    pub async fn new_install(&self) -> Result<PathBuf, Refusal> {
        if self.services.registry.claims.on(&self.folder.0).iter().any(|claim| *claim.lock()) {
            return Err(Refusal::unavailable("An install is under way for it. Wait for that."));
        }
        self.is_installing.iter().for_each(|flag| *flag.lock() = true);
        // A sweep that began before this claim must end first.
        drop(self.services.registry.editing.lock().await);
        let installs = self.folder.installs();
        let create = move || {
            create_private_folder(&installs).map_err(|cause| cause.to_string())?;
            let folder = tempfile::Builder::new().prefix("").tempdir_in(installs);
            folder.map(tempfile::TempDir::keep).map_err(|cause| cause.to_string())
        };
        blocking(create).await?.map_err(not_saved)
    }

    /// Replaces or removes the record for a key.
    pub async fn record(&self, key: &str, installed: Option<Installed>) -> Result<(), Refusal> {
        let path = record_path(&self.folder, key);
        let write = move || match installed {
            Some(installed) => replace_file(&path, json!(installed).to_string().as_bytes())
                .map_err(|cause| cause.to_string()),
            None => fs::remove_file(path).map_err(|cause| cause.to_string()),
        };
        blocking(write).await?.map_err(not_saved)
    }

    /// As dropping it, but waits for what is not needed to be deleted.
    pub async fn release(mut self) {
        self.is_installing = None;
        sweep(self.services).await;
    }
}

impl Drop for FolderClaim {
    fn drop(&mut self) {
        if self.is_installing.take().is_some() {
            self.services.until_stopped(sweep(self.services));
        }
    }
}

fn not_saved(cause: String) -> Refusal {
    Refusal::unavailable(format!("Nothing was installed: {cause}."))
}

/// A source may be missing because `sources.json` was edited or restored, so its data stays until
/// the owner removes a source of that id. Call it before any edit.
pub fn keep_unowned_data(services: &Services) {
    let (catalog, state_folder) = (services.catalog(), services.home.path());
    let folders = paths_in(&services.home.file(OWN_FOLDERS)).map(OwnFolder);
    let has_data = |folder: &OwnFolder| paths_in(&folder.home()).next().is_some();
    for folder in
        folders.filter(has_data).filter(|it| owner_of(it, &catalog, state_folder).is_none())
    {
        tracing::warn!(folder = ?folder.0, "a server's data is kept, though its source is gone");
        services.registry.claims.unowned.lock().push(folder);
    }
}

/// Deletes what no source needs. What a program still uses is tried again later.
pub async fn sweep(services: &'static Services) {
    if sweep_once(services).await {
        return;
    }
    services.until_stopped(async move {
        let mut delay = FIRST_RETRY;
        while delay < LAST_RETRY {
            sleep(delay).await;
            if sweep_once(services).await {
                return;
            }
            delay *= 2;
        }
        tracing::warn!("some files of a removed source or an old version were not deleted");
    });
}

/// Returns whether nothing is left to do. Other edits wait only for the moves to the trash.
async fn sweep_once(services: &'static Services) -> bool {
    let root = services.home.file(OWN_FOLDERS);
    let trash = root.join(TRASH);
    let editing = services.registry.editing.lock().await;
    let (catalog, into) = (services.catalog(), trash.clone());
    let discard_all = move || {
        let is_free = |path: &PathBuf| services.registry.claims.on(path).is_empty();
        let folders = paths_in(&root).filter(|path| *path != into).filter(is_free);
        let all = folders.flat_map(|path| unneeded(OwnFolder(path), &catalog, services));
        Vec::from_iter(all).iter().filter(|path| discard(path, &into).is_err()).count() == 0
    };
    let is_moved = blocking(discard_all).await.unwrap_or(false);
    drop(editing);
    let empty = move || paths_in(&trash).filter(|path| remove_all(path).is_err()).count() == 0;
    blocking(empty).await.unwrap_or(false) && is_moved
}

fn owner_of<'a>(
    folder: &OwnFolder,
    catalog: &'a Catalog,
    state_folder: &Path,
) -> Option<&'a Arc<Source>> {
    catalog.sources().find(|source| OwnFolder::of(state_folder, source.id()) == *folder)
}

fn unneeded(folder: OwnFolder, catalog: &Catalog, services: &Services) -> Vec<PathBuf> {
    let mut unowned = services.registry.claims.unowned.lock();
    let Some(source) = owner_of(&folder, catalog, services.home.path()) else {
        return if unowned.contains(&folder) {
            paths_in(&folder.installs()).collect()
        } else {
            vec![folder.0]
        };
    };
    unowned.retain(|kept| *kept != folder);
    let record = source.plan.install.as_ref().map(|plan| record_path(&folder, &plan.key));
    let files = source.installed().map(|installed| folder.installs().join(&installed.folder));
    let is_needed = |path: &PathBuf| [&record, &files].iter().any(|it| it.as_ref() == Some(path));
    paths_in(&folder.installs()).filter(|path| !is_needed(path)).collect()
}

/// Fails while a launcher holds a lock on the path, since its program may still load from there.
fn discard(path: &Path, trash: &Path) -> io::Result<()> {
    if let Ok(Err(TryLockError::WouldBlock)) = File::open(path).map(|file| file.try_lock()) {
        return Err(io::ErrorKind::WouldBlock.into());
    }
    create_private_folder(trash).map_err(io::Error::other)?;
    // Moving a folder takes the right to write it.
    let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
    fs::rename(path, tempfile::tempdir_in(trash)?.keep().join("unneeded"))
}
