//! Which paths a jail can read and write, computed the same way on both platforms.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use plexus_kit::failures::unavailable;
use plexus_protocol::failure::Failure;

use super::{Jail, autorun_files, install, system};
use crate::programs::{Resolved, resolve, resolves_through};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JailAccess {
    /// Masked, inside a folder that is visible.
    Hidden,
    Read,
    Write,
    /// A writable ancestor of a protected path. It may not be renamed.
    Pinned,
}

/// Every path is canonical. The map sorts a folder before its contents, and the later entry wins.
#[derive(Debug, Default)]
pub struct JailView {
    pub paths: BTreeMap<PathBuf, JailAccess>,
    /// The symlinks on the way to those paths, with their targets.
    pub symlinks: BTreeMap<PathBuf, PathBuf>,
    /// Protected paths that are missing or are symlinks. Only Seatbelt can protect these.
    pub reserved: Vec<PathBuf>,
    /// The folders above `cwd` whose names may be listed. On Linux they hold only what is mounted.
    pub listed: Vec<PathBuf>,
    pub home: PathBuf,
    pub cwd: PathBuf,
    pub own_folder: Option<PathBuf>,
}

/// The state folder and the owner's home, as canonical paths.
pub struct PrivateFolders {
    state: PathBuf,
    home: Option<PathBuf>,
}

impl PrivateFolders {
    pub fn new(state: &Path, home: Option<&Path>) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        // A service's account may have `/` for a home.
        let home = home.map(real).filter(|home| home.is_absolute() && home.parent().is_some());
        Self { state: real(state), home }
    }

    fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.state].into_iter().chain(&self.home)
    }

    /// Whether this folder is one of them, or contains one.
    pub fn any_inside(&self, folder: &Path) -> bool {
        self.folders().any(|private| private.starts_with(folder))
    }
}

impl JailView {
    pub fn of(
        jail: &Jail,
        private_folders: &PrivateFolders,
        search: &[PathBuf],
    ) -> Result<Self, Failure> {
        let mut view = Self { own_folder: jail.own_folder.clone(), ..Self::default() };
        view.expose_system(jail.network.reaches_anything(), private_folders);
        view.home = view.resolve(&jail.home).ok_or_else(|| missing("scratch folder"))?;
        let executables = install::executables(&jail.program, search)?;
        for executable in &executables {
            view.expose_installed(executable, private_folders)?;
        }
        // An executable decides which folders are visible, so replacing one could widen the jail.
        let is_writable = |path: &&PathBuf| jail.could_redirect(path);
        for chain in jail.tools.iter().flat_map(|tool| install::executables(tool, search)) {
            for executable in chain.iter().take_while(|path| !is_writable(path)) {
                let _ = view.expose_installed(executable, private_folders);
            }
        }
        let hidden: Vec<_> = jail.hidden.iter().flat_map(|path| path.canonicalize()).collect();
        view.paths.retain(|shown, _| !hidden.iter().any(|path| shown.starts_with(path)));
        let authorities = jail.fence().and_then(|fence| fence.authorities.chosen.as_ref());
        let authorities = authorities.filter(|file| !leaves_home(file, jail));
        if let Some(real) = authorities.and_then(|file| view.resolve(file))
            && real.is_file()
            && !view.is_visible(&real)
        {
            view.expose(real, JailAccess::Read, private_folders)?;
        }
        for path in jail.read.iter().filter(|path| !leaves_home(path, jail)) {
            if let Some(real) = view.resolve(path) {
                view.expose(real, JailAccess::Read, private_folders)?;
            }
        }
        for path in jail.write.iter().chain([&jail.home]) {
            let real = view.resolve(path).filter(|_| !leaves_home(path, jail));
            let real = real.ok_or_else(|| missing("folder"))?;
            view.expose(real, JailAccess::Write, private_folders)?;
        }
        if let Some(executable) = executables.iter().find(is_writable) {
            let name = executable.file_name().unwrap_or_default().display();
            return Err(unavailable(format!(
                "`{name}` would come from a folder that the program may write, such as its \
                 own home. Install it elsewhere, or take that folder off the PATH."
            )));
        }
        view.mask(hidden);
        // Moved with its parent, a read-only folder would be writable in the next jail.
        for real in jail.read.iter().chain(&jail.write).flat_map(|path| path.canonicalize()) {
            view.pin_folders_above(&real);
        }
        jail.protected.iter().for_each(|path| view.protect(path));
        jail.protected
            .iter()
            .filter_map(|path| autorun_files::plugins_in(path))
            .for_each(|path| view.hide(&path));
        // A plugin may ship the very server that is to run.
        for real in executables.iter().flat_map(|path| path.canonicalize()) {
            if !view.is_visible(&real) {
                view.paths.insert(real, JailAccess::Read);
            }
        }
        let cwd = view.resolve(&jail.cwd).filter(|cwd| cwd.is_dir() && view.is_visible(cwd));
        view.cwd = cwd.ok_or_else(|| {
            unavailable("The program's working folder is missing, or lies outside its jail.")
        })?;
        view.listed = view.folders_to_list(jail, private_folders);
        Ok(view)
    }

    /// Bun needs all the folders above its working folder, so if one must stay closed, all do.
    /// An install runs in the state folder and is not told what is excluded, so it lists none.
    fn folders_to_list(&self, jail: &Jail, private_folders: &PrivateFolders) -> Vec<PathBuf> {
        let above = self.cwd.ancestors().filter(|up| up.parent().is_some() && !self.is_visible(up));
        let above = Vec::from_iter(above.map(PathBuf::from));
        let must_stay_closed = |folder: &PathBuf| {
            (folder.starts_with(&private_folders.state) && !jail.excluded.is_known())
                || folder.ancestors().any(|up| self.paths.get(up) == Some(&JailAccess::Hidden))
                || jail.excluded.has_name_in(folder)
        };
        if above.iter().any(must_stay_closed) { Vec::new() } else { above }
    }

    fn expose_system(&mut self, network: bool, private_folders: &PrivateFolders) {
        let homebrew =
            system::HOMEBREW.iter().map(|part| Path::new(system::HOMEBREW_PREFIX).join(part));
        for path in system::paths(network).chain(homebrew) {
            if let Some(real) = self.resolve(&path).filter(|real| !self.is_visible(real)) {
                self.paths.insert(real, JailAccess::Read);
            }
        }
        for folder in private_folders.folders() {
            if self.is_visible(folder) && folder.is_dir() {
                self.paths.insert(folder.clone(), JailAccess::Hidden);
            }
        }
    }

    fn expose_installed(
        &mut self,
        executable: &Path,
        private_folders: &PrivateFolders,
    ) -> Result<(), Failure> {
        let real = self.resolve(executable).ok_or_else(|| missing("program"))?;
        for folder in
            install::library_folders(executable, |folder| private_folders.any_inside(folder))
        {
            // These are guesses, so one that may not be shown is only left out.
            if !self.is_visible(&folder) {
                let _ = self.expose(folder, JailAccess::Read, private_folders);
            }
        }
        if !self.is_visible(&real) {
            self.expose(real, JailAccess::Read, private_folders)?;
        }
        Ok(())
    }

    fn expose(
        &mut self,
        real: PathBuf,
        access: JailAccess,
        private_folders: &PrivateFolders,
    ) -> Result<(), Failure> {
        let is_own = self.own_folder.as_ref().is_some_and(|own| real.starts_with(own));
        if (real.starts_with(&private_folders.state) && !is_own)
            || private_folders.any_inside(&real)
        {
            return Err(unavailable(
                "The jail would show the owner's whole home folder, or Plexus's state folder. \
                 Choose a narrower folder in the source's settings.",
            ));
        }
        self.paths.insert(real, access);
        Ok(())
    }

    /// It only removes access, wherever a symlink leads.
    fn protect(&mut self, path: &Path) {
        let real = path.canonicalize().ok();
        let name = path.ancestors().skip(1).find_map(|folder| {
            Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?))
        });
        if let Some(name) = name.filter(|name| Some(name) != real.as_ref() && self.may_write(name))
        {
            self.pin_folders_above(&name);
            self.reserved.push(name);
        }
        if let Some(real) = real.filter(|real| self.may_write(real)) {
            self.pin_folders_above(&real);
            self.paths
                .retain(|held, access| *access != JailAccess::Pinned || !held.starts_with(&real));
            self.paths.insert(real, JailAccess::Read);
        }
    }

    /// Unlike [`Self::hide`], it leaves what is shown inside these paths.
    fn mask(&mut self, mut paths: Vec<PathBuf>) {
        paths.sort();
        for real in paths {
            if self.is_visible(&real) && !self.is_shown_by_name(&real) {
                // Moved with its parent, it would be visible in the next jail.
                self.pin_folders_above(&real);
                self.paths.insert(real, JailAccess::Hidden);
            }
        }
    }

    fn is_shown_by_name(&self, real: &Path) -> bool {
        matches!(self.paths.get(real), Some(JailAccess::Read | JailAccess::Write))
    }

    fn hide(&mut self, folder: &Path) {
        if let Ok(real) = folder.canonicalize()
            && real.is_dir()
            && self.is_visible(&real)
        {
            self.paths.retain(|shown, _| !shown.starts_with(&real));
            self.paths.insert(real, JailAccess::Hidden);
        }
    }

    fn pin_folders_above(&mut self, path: &Path) {
        for folder in path.ancestors().skip(1) {
            if self.may_write(folder) && folder.is_dir() {
                self.paths.entry(folder.to_owned()).or_insert(JailAccess::Pinned);
            }
        }
    }

    fn access(&self, real: &Path) -> JailAccess {
        *real.ancestors().find_map(|up| self.paths.get(up)).unwrap_or(&JailAccess::Hidden)
    }

    pub fn is_visible(&self, real: &Path) -> bool {
        self.access(real) != JailAccess::Hidden
    }

    pub fn may_write(&self, real: &Path) -> bool {
        matches!(self.access(real), JailAccess::Write | JailAccess::Pinned)
    }

    /// Whether the jail has the folder, if only for one file in it.
    pub fn is_partly_visible(&self, folder: &Path) -> bool {
        let Ok(real) = folder.canonicalize() else { return false };
        let mut named = self.paths.keys().chain(self.symlinks.keys());
        self.is_visible(&real) || named.any(|path| path.parent() == Some(&real))
    }

    /// As `canonicalize`, but records the symlinks that it passes, so the path works inside too.
    fn resolve(&mut self, path: &Path) -> Option<PathBuf> {
        let Resolved { links, target, is_broken } = resolve(path);
        if is_broken || !path.is_absolute() {
            return None;
        }
        self.symlinks.extend(links);
        Some(target)
    }
}

/// Whether the path leads out of the jail's home, by a symlink that an earlier run may have left.
fn leaves_home(path: &Path, jail: &Jail) -> bool {
    resolves_through(path, &jail.home)
        && !resolve(path).target.starts_with(resolve(&jail.home).target)
}

fn missing(what: &str) -> Failure {
    unavailable(format!("The jail cannot be made, because its {what} is missing."))
}
