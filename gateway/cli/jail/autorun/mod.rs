//! Keeps a jailed agent from writing what would later run outside its jail.
//!
//! Each protected path is a mount. So inside, a folder that holds one cannot be deleted, and `git mv`
//! cannot cross into it. A path that the owner replaces is mounted again, but an agent that waits for
//! that moment can write it first, so the final report names it.

mod report;
mod wanted;

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, ErrorKind, Read},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use nix::{libc, unistd::getuid};
use plexus_launch::{
    jail::{
        autorun_files,
        placeholders::{Placeholder, PlaceholderKind},
    },
    programs::{Resolved, resolve},
};

use super::git::GitSettings;
use crate::prelude::*;

const LARGEST_COMPARED: u64 = 1 << 20;

pub struct AutorunGuard {
    /// Canonical. The first is the project.
    writable: Vec<PathBuf>,
    /// A worktree's or submodule's, which the jail may write too.
    repository: Option<PathBuf>,
    /// As they were at the start.
    git: GitSettings,
    protected: BTreeMap<PathBuf, ProtectedPath>,
    placeholders: Vec<Placeholder>,
    /// The own folder of each repository that was there at the start.
    repositories: Vec<PathBuf>,
    /// Why a path could not be protected again.
    failure: Option<String>,
    /// Those of `writable` that were a repository's own folder at the start.
    bare: Vec<PathBuf>,
}

struct ProtectedPath {
    at_start: Option<Identity>,
    contents_at_start: Option<Vec<u8>>,
    /// What is read-only in the jail. Once the owner has replaced that, nothing is.
    mounted: Option<Identity>,
    /// What stands in for it, if it must not go missing.
    #[cfg_attr(target_os = "macos", expect(dead_code, reason = "Seatbelt protects names"))]
    placeholder: Option<PlaceholderKind>,
}

/// A file system gives a removed file's inode to the next one, so the birth time counts too.
type Identity = (u64, Option<SystemTime>);

impl AutorunGuard {
    pub fn start(
        writable: &[PathBuf],
        repository: Option<PathBuf>,
        git: GitSettings,
        owner_home: &Path,
    ) -> Result<Self> {
        let mut wanted = wanted::in_home(owner_home, writable)?;
        wanted.extend(wanted::in_project(&writable[0], &git));
        let mut guard = Self {
            writable: writable.into(),
            repository,
            git,
            protected: BTreeMap::new(),
            placeholders: Vec::new(),
            repositories: Vec::new(),
            failure: None,
            bare: writable.iter().filter(|folder| is_repository(folder)).cloned().collect(),
        };
        let existing = guard.existing();
        let repositories = existing.iter().filter(|path| path.ends_with("config"));
        let repositories = repositories.filter_map(|path| path.parent());
        guard
            .repositories
            .extend(repositories.filter(|at| at.join("HEAD").is_file()).map(PathBuf::from));
        wanted.extend(guard.repositories.iter().flat_map(|at| wanted::in_repository(at, writable)));
        guard.outside_worktrees().into_iter().for_each(|entry| guard.note(entry, None));
        let wanted = wanted.into_iter().map(|(path, kind)| (path, Some(kind)));
        for (path, kind) in wanted.chain(existing.into_iter().map(|path| (path, None))) {
            guard.protect(&path, kind).map_err(|cause| {
                Error::failed(format!("{} cannot be protected: {cause}.", path.display()))
            })?;
        }
        // Bubblewrap mounts all but the links.
        for (path, state) in &mut guard.protected {
            (state.at_start, state.contents_at_start) = (identity(path), contents(path));
            state.mounted = state.at_start.filter(|_| !path.is_symlink());
        }
        Ok(guard)
    }

    pub fn git(&self) -> &GitSettings {
        &self.git
    }

    pub fn protected(&self) -> impl Iterator<Item = &PathBuf> {
        self.protected.keys()
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Path> {
        self.placeholders.iter().map(Placeholder::path)
    }

    /// Seatbelt protects a name, whatever is there.
    #[cfg(not(target_os = "linux"))]
    pub fn renew(&mut self, _: u32) -> io::Result<()> {
        Ok(())
    }

    /// Protects the links, and whatever the owner has replaced or removed since the last call.
    /// `bubblewrap` is the id of the process that has made the jail.
    #[cfg(target_os = "linux")]
    pub fn renew(&mut self, bubblewrap: u32) -> io::Result<()> {
        self.placeholders.retain(Placeholder::is_in_place);
        // One that the agent has made in its own `/tmp` does not exist out here.
        let is_owners = |entry: &PathBuf| wanted::worktree_of(entry).is_some_and(|at| at.is_file());
        self.outside_worktrees().into_iter().filter(is_owners).for_each(|at| self.note(at, None));
        let mut changed = Vec::new();
        for (path, state) in &mut self.protected {
            match (identity(path), state.mounted) {
                (now @ Some(_), mounted) if now == mounted || now == state.at_start => {}
                // Some editors remove a file while they save it, so it gets until the next call.
                (None, Some(_)) => state.mounted = None,
                // A folder that the owner has removed must not come back for its placeholders' sake.
                (None, None) if !path.parent().is_some_and(is_in_use) => {}
                _ => changed.push((path.clone(), state.placeholder)),
            }
        }
        let held =
            changed.iter().map(|(path, kind)| self.protect(path, *kind)).fold(Ok(()), Result::and);
        let now = self.protected.iter().map(|(path, state)| (path, identity(path), state.mounted));
        let unmounted = now.filter(|(_, now, mounted)| now.is_some() && now != mounted);
        let unmounted = Vec::from_iter(unmounted.map(|(path, now, _)| (path.clone(), now)));
        let paths = Vec::from_iter(unmounted.iter().map(|(path, _)| path.as_path()));
        let mount = || match plexus_worker::JailMounts::of(bubblewrap)? {
            Some(jail) => jail.make_read_only(&paths),
            None => Ok(()),
        };
        let mounted = if paths.is_empty() { Ok(()) } else { mount() };
        for (path, now) in unmounted.into_iter().filter(|_| mounted.is_ok()) {
            self.protected.entry(path).and_modify(|state| state.mounted = now);
        }
        let outcome = held.and(mounted);
        self.failure = outcome.as_ref().err().map(io::Error::to_string);
        outcome
    }

    fn outside_worktrees(&self) -> Vec<PathBuf> {
        let entries = self.repositories.iter().flat_map(|folder| wanted::worktrees(folder));
        entries.filter(|entry| wanted::is_outside(entry, &self.writable)).collect()
    }

    fn existing(&self) -> Vec<PathBuf> {
        let folders = self.writable.iter().filter(|path| path.is_dir());
        let existing = folders.flat_map(|folder| match self.bare.contains(folder) {
            true => autorun_files::existing_in_git(folder),
            false => autorun_files::existing(folder),
        });
        // The search skips `node_modules`, and Git does not.
        let is_skipped = |path: &PathBuf| path.iter().any(|name| name == "node_modules");
        let skipped = self.git.nested_repositories().into_iter().filter(is_skipped);
        let skipped = skipped.filter(|path| path.canonicalize().is_ok_and(|real| real == *path));
        existing
            .chain(self.repository.iter().flat_map(|at| autorun_files::existing_in_git(at)))
            .chain(skipped.flat_map(|folder| autorun_files::existing(&folder)))
            .collect()
    }

    /// The links on the way count too, and so does what they lead to, even if it is not there yet.
    fn protect(&mut self, path: &Path, kind: Option<PlaceholderKind>) -> io::Result<()> {
        let Resolved { links, target, .. } = resolve(path);
        let kind = kind.or((!links.is_empty()).then_some(PlaceholderKind::Folder));
        links.into_iter().for_each(|(link, _)| self.note(link, None));
        // A skill that the owner develops is linked to, and must still be writable as a project.
        if !self.may_write(&target) || self.writable.contains(&target) {
            return Ok(());
        }
        let Some(kind) = kind else {
            self.note(target, None);
            return Ok(());
        };
        let is_missing = |path: &&Path| path.symlink_metadata().is_err();
        let topmost =
            target.ancestors().take_while(is_missing).last().unwrap_or(&target).to_owned();
        let kind = if topmost == target { kind } else { PlaceholderKind::Folder };
        // Seatbelt protects a name whether or not it exists.
        let held = if cfg!(target_os = "macos") { None } else { hold(&topmost, kind)? };
        // In a real repository only some files are protected.
        if held.is_some() || !(topmost.ends_with(".git") && topmost.is_dir()) {
            self.note(topmost, Some(kind));
        }
        self.placeholders.extend(held);
        Ok(())
    }

    fn note(&mut self, path: PathBuf, placeholder: Option<PlaceholderKind>) {
        if self.may_write(&path) {
            let state = ProtectedPath {
                at_start: None,
                contents_at_start: None,
                mounted: None,
                placeholder,
            };
            self.protected.entry(path).or_insert(state);
        }
    }

    fn may_write(&self, real: &Path) -> bool {
        self.writable.iter().chain(&self.repository).any(|folder| real.starts_with(folder))
    }
}

/// Whether the folder is there, and if it was a repository's, still is one.
#[cfg(target_os = "linux")]
fn is_in_use(folder: &Path) -> bool {
    let is_in_git = folder.iter().any(|name| name == ".git");
    if is_in_git { folder.join("HEAD").is_file() } else { folder.is_dir() }
}

/// No placeholder is needed where the jail could create nothing either.
fn hold(path: &Path, kind: PlaceholderKind) -> io::Result<Option<Placeholder>> {
    let is_ours = |folder: &Path| folder.metadata().is_ok_and(|at| at.uid() == getuid().as_raw());
    Placeholder::hold(path, kind).or_else(|cause| match cause.kind() {
        ErrorKind::ReadOnlyFilesystem => Ok(None),
        ErrorKind::PermissionDenied if !path.parent().is_some_and(is_ours) => Ok(None),
        _ => Err(cause),
    })
}

fn identity(path: &Path) -> Option<Identity> {
    path.symlink_metadata().ok().map(|file| (file.ino(), file.created().ok()))
}

/// Of a plain file that is not large. The agent may have put a FIFO or a link in its place.
fn contents(path: &Path) -> Option<Vec<u8>> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = File::options().read(true).custom_flags(flags).open(path).ok()?;
    file.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_COMPARED)?;
    let mut bytes = Vec::new();
    file.take(LARGEST_COMPARED).read_to_end(&mut bytes).ok().map(|_| bytes)
}

/// Whether Git could take this for a repository's own folder.
fn is_repository(folder: &Path) -> bool {
    let has = |name| folder.join(name).symlink_metadata().is_ok();
    has("HEAD") && (has("objects") || has("commondir"))
}
