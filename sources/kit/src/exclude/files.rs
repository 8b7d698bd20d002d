//! Which files and folders are hidden, by their path or by a note's tags.

use std::path::Path;

use plexus_protocol::{
    exclusion::Exclusions, file_copies::COPY_FOLDERS, folders::is_vault, path::RelativePath,
};

use super::{
    paths::{PathTree, comparable, is_within, push_comparable},
    tags,
};
use crate::fold::fold_case;

/// The folder that a source's paths are relative to.
#[derive(Clone, Copy)]
pub struct FileRoot<'a> {
    /// `None` for a vault whose place on disk is unknown.
    pub path: Option<&'a Path>,
    /// Otherwise a vault is a folder that holds Obsidian's settings, be it above or below the root.
    pub is_vault: bool,
}

pub struct FileFilter<'a> {
    root: FileRoot<'a>,
    /// The root as [`comparable`] gives it, as are the tags' folders.
    prefix: String,
    /// Relative to the root.
    paths: PathTree,
    vault_paths: PathTree,
    /// Each folded name, and the folder in which it counts.
    tags: Vec<(String, Option<String>)>,
}

impl<'a> FileFilter<'a> {
    pub fn new(exclusions: &Exclusions, root: FileRoot<'a>) -> Self {
        let prefix = root.path.filter(|_| !exclusions.is_empty());
        let prefix = prefix.map(|path| comparable(&path.to_string_lossy())).unwrap_or_default();
        let (paths, tags) = (PathTree::new(&exclusions.paths), exclusions.tags.iter());
        Self {
            root,
            paths: paths.below(&prefix).cloned().unwrap_or_default(),
            prefix,
            vault_paths: PathTree::new(exclusions.vault_paths.iter().map(RelativePath::as_str)),
            tags: tags.map(|t| (fold_case(&t.name), t.folder.as_deref().map(comparable))).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.vault_paths.is_empty() && self.tags.is_empty()
    }

    /// Whether the path is excluded, or lies inside one that is. Symlinks are the caller's to resolve.
    pub fn hides_path(&self, path: &RelativePath) -> bool {
        if self.is_empty() {
            return false;
        }
        let full = self.full(path);
        let mut names = full.as_bytes()[self.prefix.len()..].split(|&byte| byte == b'/');
        let is_in_copies = names.any(|name| COPY_FOLDERS.iter().any(|it| it.as_bytes() == name));
        let may_copy_hidden = || {
            !self.paths.is_empty()
                || self.tags.iter().any(|(_, folder)| folder.is_some())
                || self.any_vault_above(path, &full, |_| true)
        };
        let is_hidden_in_vault = |inside: &str| self.vault_paths.covers(inside);
        (is_in_copies && may_copy_hidden())
            || self.paths.covers(&full[self.prefix.len()..])
            || (!self.vault_paths.is_empty()
                && self.any_vault_above(path, &full, is_hidden_in_vault))
    }

    /// Whether a file at this path must pass [`Self::hides_note`] too.
    pub fn depends_on_tags(&self, path: &RelativePath) -> bool {
        self.tags_at(path).next().is_some()
    }

    /// `text` is `None` for a note that cannot be read or decoded. Like one whose front matter
    /// cannot be parsed, it may have any tag.
    pub fn hides_note(&self, path: &RelativePath, text: Option<&str>) -> bool {
        let excluded: Vec<&str> = self.tags_at(path).collect();
        !excluded.is_empty() && text.is_none_or(|text| tags::may_have_any(text, &excluded))
    }

    /// As [`Self::hides_note`], from what [`tags::of`] gave.
    pub fn hides_tagged(&self, path: &RelativePath, own: Option<&[String]>) -> bool {
        let excluded: Vec<&str> = self.tags_at(path).collect();
        let is_excluded = |tag: &String| tags::is_any_of(tag, &excluded);
        !excluded.is_empty() && own.is_none_or(|own| own.iter().any(is_excluded))
    }

    fn tags_at(&self, path: &RelativePath) -> impl Iterator<Item = &str> {
        let full =
            (!self.tags.is_empty()).then(|| self.full(path)).filter(|full| may_hold_note(full));
        let counts = move |(_, folder): &&(String, Option<String>)| match (&full, folder) {
            (None, _) => false,
            (Some(full), Some(folder)) => is_within(full, folder),
            (Some(full), None) => self.any_vault_above(path, full, |_| true),
        };
        self.tags.iter().filter(counts).map(|(name, _)| name.as_str())
    }

    fn full(&self, path: &RelativePath) -> String {
        // A search asks about every folder, so this allocates once.
        let mut full = String::with_capacity(self.prefix.len() + 1 + path.as_str().len());
        full.push_str(&self.prefix);
        push_comparable(&mut full, path.as_str());
        full
    }

    /// `holds` gets the rest of `full` inside each vault that it lies in.
    fn any_vault_above(
        &self,
        path: &RelativePath,
        full: &str,
        holds: impl Fn(&str) -> bool,
    ) -> bool {
        if self.root.is_vault && holds(&full[self.prefix.len()..]) {
            return true;
        }
        let Some(root) = self.root.path else { return false };
        let on_disk = root.join(path.as_str());
        let ends = [full.len()].into_iter().chain(full.rmatch_indices('/').map(|(end, _)| end));
        (on_disk.ancestors().zip(ends)).any(|(folder, end)| holds(&full[end..]) && is_vault(folder))
    }
}

/// Editors and sync tools keep copies of a note under names such as `.a.md.swp` and `a.md~`.
fn may_hold_note(comparable: &str) -> bool {
    let name = comparable.rsplit('/').next().unwrap_or_default();
    let mut suffixes = name.split('.').skip(1);
    suffixes.any(|suffix| matches!(suffix.split(['~', '#']).next(), Some("md" | "markdown")))
}

#[cfg(test)]
mod tests {
    use plexus_protocol::exclusion::ExcludedTag;

    use super::*;

    fn path(text: &str) -> RelativePath {
        RelativePath::parse(text).unwrap()
    }

    fn in_folder(root: &Path) -> FileRoot<'_> {
        FileRoot { path: Some(root), is_vault: false }
    }

    #[test]
    fn a_path_is_hidden_in_every_spelling_from_a_root_above_or_below_it() {
        let exclusions = Exclusions { paths: vec!["/v/Caf\u{e9}".into()], ..Exclusions::default() };
        for (root, inside, is_hidden) in [
            ("/v", "CAFE\u{301}/a.md", true),
            ("/v", "Ca\u{200d}f\u{e9}", true),
            ("/v", "sub/.git/objects", true),
            ("/", "V/caf\u{e9}", true),
            ("/v/Caf\u{e9}/2026", "", true),
            ("/v", "Caf\u{e9}~", true),
            ("/v", ".Caf\u{e9}.swp", true),
            ("/v", "Caf\u{e9} (Conflicted copy 2027-01-02)", true),
            ("/v", "Caf\u{e9} (Case Conflict)/a.md", true),
            ("/v", ".stversions/a.md", true),
            ("/v", "Caf\u{e9} (conflict at work)", false),
            ("/v", "Caf\u{e9}.md", false),
            ("/v", "Caf\u{e9} (new)", false),
            ("/v", "", false),
            ("/v", "Caf\u{e9}s", false),
            ("/v", "sub/Caf\u{e9}", false),
            ("/v", ".gitignore", false),
        ] {
            let filter = FileFilter::new(&exclusions, in_folder(Path::new(root)));
            assert_eq!(filter.hides_path(&path(inside)), is_hidden, "{root} {inside}");
        }
    }

    #[test]
    fn what_names_no_vault_holds_in_each_vault_and_nowhere_else() {
        let top = tempfile::tempdir().unwrap();
        let vault = top.path().join("notes");
        std::fs::create_dir_all(vault.join(".obsidian")).unwrap();
        let exclusions = Exclusions {
            vault_paths: vec![path("Life/Diary")],
            tags: vec![ExcludedTag { name: "Health".into(), folder: None }],
            ..Exclusions::default()
        };
        let above = FileFilter::new(&exclusions, in_folder(top.path()));
        assert!(above.hides_path(&path("notes/life/diary/a.md")));
        assert!(!above.hides_path(&path("Life/Diary")));
        assert!(above.hides_note(&path("notes/a.md"), Some("#health")));
        assert!(!above.hides_note(&path("a.md"), Some("#health")));
        let life = vault.join("Life");
        assert!(FileFilter::new(&exclusions, in_folder(&life)).hides_path(&path("Diary")));
        let remote = FileFilter::new(&exclusions, FileRoot { path: None, is_vault: true });
        assert!(remote.hides_path(&path("Life/Diary")) && !remote.hides_path(&path("Life")));
        assert!(remote.hides_note(&path("a.md~HEAD"), Some("#health")));
        assert!(remote.hides_note(&path("a.MD~"), None) && !remote.hides_note(&path("md"), None));
    }
}
