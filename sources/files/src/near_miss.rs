//! Suggests the path that was probably meant by one that does not exist.

use plexus_kit::fold::fold;
use plexus_protocol::path::RelativePath;

use crate::{FileError, OpenRoot, PathTarget};

/// How many spellings of a folder are looked into.
const MAX_FOLDERS: usize = 8;

impl OpenRoot<'_> {
    /// The error for `typed`, which does not exist. It names only a path that a listing could, and
    /// that `fits`, which is also told whether that is a folder.
    pub(super) fn missing(
        &self,
        typed: &RelativePath,
        fits: impl Fn(&RelativePath, bool) -> bool,
    ) -> FileError {
        let is_offered = |path: &RelativePath| {
            let Ok(found) = self.resolve_entry(path) else { return false };
            let is_folder = match found.target {
                PathTarget::Folder => true,
                PathTarget::File(_) => false,
                PathTarget::Special | PathTarget::Missing(_) => return false,
            };
            self.bounds.may_guess(path)
                && self.bounds.lists(path, is_folder)
                && fits(path, is_folder)
                && fits(&found.path, is_folder)
        };
        let mut near = self.paths_near(typed).into_iter();
        near.find(|path| path != typed && is_offered(path))
            .map_or(FileError::Missing, FileError::NearMiss)
    }

    /// Those in another letter case, with `.md`, or without a heading or line after the name.
    fn paths_near(&self, typed: &RelativePath) -> Vec<RelativePath> {
        let inside = |folders: &[RelativePath], wanted: &[String]| {
            let mut found = Vec::new();
            for folder in folders {
                let names = self.names_in(folder, |name| wanted.contains(&fold(name)));
                found.extend(names.unwrap_or_default().iter().map(|name| folder.join(name)));
            }
            found.retain(|path| self.bounds.lists(path, true));
            found.sort_by_cached_key(|path| {
                (wanted.iter().position(|name| *name == fold(path.name())), path.clone())
            });
            found
        };
        let mut folders = vec![RelativePath::default()];
        for name in typed.parent().segments() {
            folders = inside(&folders, &[fold(name)]);
            folders.truncate(MAX_FOLDERS);
        }
        let names = [typed.name(), without_place(typed.name())].map(fold);
        inside(&folders, &names.map(|name| [name.clone(), name + ".md"]).concat())
    }
}

/// Drops `#Heading`, `:12`, `:12:3` or `:12-20`.
fn without_place(name: &str) -> &str {
    let is_lines = |rest: &str| rest.chars().all(|c| c.is_ascii_digit() || matches!(c, ':' | '-'));
    let lines = name.match_indices(':').map(|(at, _)| at).find(|&at| is_lines(&name[at..]));
    &name[..name.find('#').or(lines).unwrap_or(name.len())]
}
