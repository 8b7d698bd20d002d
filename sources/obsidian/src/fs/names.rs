//! Which file a link leads to, among those that a call may know of.

use std::collections::HashSet;

use plexus_kit::{fold::fold, look_alike::named, prelude::*};
use plexus_markdown::links::{FileNames, key_of};
use plexus_source_files::{FileError, OpenRoot, PathTarget, link_scan::ScannedFile};

/// What an agent gave as `path`: a path, or a link such as `[[Name#Heading]]`.
pub struct NamedFile {
    pub path: RelativePath,
    pub heading: Option<String>,
}

impl NamedFile {
    pub fn find(tree: &OpenRoot, typed: &RelativePath, cancel: &Cancel) -> Result<Self, Failure> {
        let exists = || is_visible_file(tree, typed);
        let Some(link) = typed.as_link().filter(|_| !exists()) else {
            return Ok(Self { path: typed.clone(), heading: None });
        };
        // In a table, the bar is escaped.
        let target = link.split_once('|').map_or(link, |(target, _)| target.trim_end_matches('\\'));
        let (name, heading) = target.split_once('#').unwrap_or((target, ""));
        let (name, heading) = (name.trim(), Some(heading.trim()).filter(|it| !it.is_empty()));

        let wanted = fold(&key_of(name));
        let files = tree.scan_links(false, cancel)?;
        let alike = visible(tree, &files, |key| fold(key) == wanted);
        let found = match file_names(&alike).resolve_name(name) {
            Some(target) => RelativePath::parse(&target.path)?,
            None => by_look_alike(alike, name)?.ok_or_else(|| {
                let message = format!(
                    "{} `vault.find` also knows aliases.",
                    FileError::Missing.at(typed).message
                );
                Failure::new(Reason::NotFound, message)
            })?,
        };
        Ok(Self { path: found, heading: heading.map(String::from) })
    }
}

/// Obsidian would not follow such a link, but an agent types `'` for `’`.
fn by_look_alike(
    mut files: Vec<&RelativePath>,
    name: &str,
) -> Result<Option<RelativePath>, Failure> {
    let folder = name.rsplit_once('/').map(|(folder, _)| fold(&format!("/{folder}")));
    files.retain(|path| {
        folder.as_ref().is_none_or(|it| fold(&format!("/{}", path.parent())).ends_with(it))
    });
    files.sort_by_key(|path| (path.as_str().len(), *path));
    Ok(named(files, |path| path.name(), name, key_of)?.first().copied().cloned())
}

/// The files that have one of these link keys.
pub fn with_keys(tree: &OpenRoot, files: &[ScannedFile], keys: &HashSet<String>) -> FileNames {
    file_names(&visible(tree, files, |key| keys.contains(key)))
}

fn visible<'a>(
    tree: &OpenRoot,
    files: &'a [ScannedFile],
    has_key: impl Fn(&str) -> bool,
) -> Vec<&'a RelativePath> {
    let paths = files.iter().map(|file| &file.path);
    paths.filter(|path| has_key(&key_of(path.as_str())) && is_visible_file(tree, path)).collect()
}

fn is_visible_file(tree: &OpenRoot, path: &RelativePath) -> bool {
    tree.resolve_listed(path).is_ok_and(|found| matches!(found.target, PathTarget::File(_)))
}

fn file_names(paths: &[&RelativePath]) -> FileNames {
    let mut names = FileNames::default();
    paths.iter().for_each(|path| names.insert(path.as_str()));
    names
}
