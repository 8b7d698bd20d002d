//! Finds on disk what the owner has excluded, so that a jail can hide it.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use plexus_kit::{
    autorun::VAULT_SETTINGS,
    exclude::{PathTree, comparable},
};
use plexus_protocol::{exclusion::Exclusions, file_copies::COPY_FOLDERS, folders::is_vault};

use super::Jail;

/// What is excluded in a jail's folders, as of one look.
#[derive(Clone, Default)]
pub struct ExcludedPaths {
    pub(super) tree: PathTree,
    tops: Vec<PathBuf>,
    pub(super) found: Vec<(PathBuf, Role)>,
    /// The folders that were listed, and when that began.
    pub(super) listed: (Vec<PathBuf>, Option<SystemTime>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Excluded,
    /// An editor's or a sync tool's copy, or a folder of those.
    Copy,
    /// Git's or Obsidian's folder. The latter names the files that were opened last.
    History,
}

impl Jail {
    /// Call it once `read`, `write` and `protected` are set: the last tells where the vaults are. A
    /// folder that lies inside something excluded is not shown at all.
    pub fn excluding(mut self, exclusions: &Exclusions) -> Self {
        let tree = self.tree_of(exclusions);
        let is_shown = |folder: &PathBuf| !tree.covers(&comparable(&folder.to_string_lossy()));
        self.read.retain(is_shown);
        self.write.retain(is_shown);
        let tops = self.read.iter().chain(&self.write).cloned().collect();
        self.excluded = ExcludedPaths { tree, tops, ..ExcludedPaths::default() };
        self.excluded.look();
        self.hidden.extend(self.excluded.found.iter().map(|(path, _)| path.clone()));
        self
    }

    pub(super) fn tree_of(&self, exclusions: &Exclusions) -> PathTree {
        let above = self.read.iter().chain(&self.write).flat_map(|folder| folder.ancestors());
        let settings = self.protected.iter().filter(|path| path.ends_with(VAULT_SETTINGS));
        let vaults = (above.filter(|folder| is_vault(folder)))
            .chain(settings.filter_map(|path| path.parent()));
        let in_vaults = vaults
            .flat_map(|vault| exclusions.vault_paths.iter().map(|path| vault.join(path.as_str())));
        let in_vaults = in_vaults.map(|path| path.to_string_lossy().into_owned());
        PathTree::new(exclusions.paths.iter().cloned().chain(in_vaults))
    }
}

impl ExcludedPaths {
    /// Whether [`Jail::excluding`] was called.
    pub(super) fn is_known(&self) -> bool {
        self.listed.1.is_some()
    }

    /// Whether a listing of the folder could show an excluded name.
    pub(super) fn has_name_in(&self, folder: &Path) -> bool {
        let tree = self.tree.below(&comparable(&folder.to_string_lossy()));
        tree.is_some_and(|tree| tree.is_excluded() || tree.has_excluded_child())
    }

    /// Lists only the folders on the way to an excluded path.
    pub(super) fn look(&mut self) {
        (self.found, self.listed) = (Vec::new(), (Vec::new(), Some(SystemTime::now())));
        let tree_of = |top: &PathBuf| self.tree.below(&comparable(&top.to_string_lossy()));
        let mut folders =
            Vec::from_iter(self.tops.iter().filter_map(|it| Some((it.clone(), tree_of(it)?))));
        while let Some((folder, tree)) = folders.pop() {
            if tree.is_excluded() {
                self.found.push((folder, Role::Excluded));
                continue;
            }
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                let name = comparable(&entry.file_name().to_string_lossy());
                let role = match name.trim_start_matches('/') {
                    name if tree.child(name).is_some_and(PathTree::is_excluded) => Role::Excluded,
                    ".git" | VAULT_SETTINGS => Role::History,
                    name if COPY_FOLDERS.contains(&name) || tree.has_original_of(name) => {
                        Role::Copy
                    }
                    name => {
                        folders.extend(tree.child(name).map(|inside| (entry.path(), inside)));
                        continue;
                    }
                };
                self.found.push((entry.path(), role));
            }
            self.listed.0.push(folder);
        }
    }
}
