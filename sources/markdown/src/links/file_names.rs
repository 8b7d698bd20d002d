//! Which file a link leads to.
//!
//! Obsidian tries the path from the root first. Then, of the files whose path ends as the link
//! does, it prefers those in or below the note's folder, and then the shortest path. A Markdown
//! link is tried as a plain relative path before all that, as every other program reads it.

use std::collections::BTreeSet;

use super::{Link, Syntax, paths};

/// All files of a vault.
#[derive(Clone, Debug, Default)]
pub struct FileNames {
    entries: BTreeSet<Entry>,
}

/// `a/b.md` has one for each of `/a/b.md`, `a/b.md` and `b.md`. They sort by these fields, so
/// that no look-up has to pass over all files of one name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    ending: String,
    /// Of the path, in UTF-16 units as Obsidian counts.
    length: usize,
    folded: String,
    path: String,
}

/// The file that a link leads to.
#[derive(Clone, Debug)]
pub struct Target {
    pub path: String,
    /// Its name before any move.
    pub(super) old_name: String,
    pub(super) route: Route,
    /// The link also works where case and Unicode form matter, as in Git or a canvas.
    pub(super) is_exact: bool,
    /// Obsidian may open another file.
    pub(super) is_ambiguous: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Route {
    Relative,
    FromRoot,
    ByName,
}

impl Target {
    fn new(path: &str, route: Route) -> Self {
        let old_name = paths::name(path).into();
        Self { path: path.into(), old_name, route, is_exact: false, is_ambiguous: false }
    }

    #[must_use]
    pub fn moved_to(self, path: String) -> Self {
        Self { path, ..self }
    }
}

impl FileNames {
    pub fn insert(&mut self, path: &str) {
        self.entries.extend(entries_of(path));
    }

    pub fn remove(&mut self, path: &str) {
        for entry in entries_of(path) {
            self.entries.remove(&entry);
        }
    }

    /// `from` is the file that holds the link.
    pub fn resolve(&self, link: &Link, from: &str) -> Option<Target> {
        self.resolve_path(&link.path.value, link.syntax, from)
    }

    /// Where `[[name]]` leads from a note at the top of the vault.
    pub fn resolve_name(&self, name: &str) -> Option<Target> {
        self.resolve_path(name, Syntax::Wiki, "")
    }

    pub(super) fn resolve_path(&self, path: &str, syntax: Syntax, from: &str) -> Option<Target> {
        if matches!(paths::name(path), "" | "." | "..") {
            return None;
        }
        let folder = paths::folder(from);
        match syntax {
            Syntax::CanvasPath => self.at(path, Route::FromRoot),
            Syntax::Wiki => {
                let target = self.as_obsidian_does(path, folder)?;
                Some(Target { is_exact: false, ..target })
            }
            Syntax::Markdown(_) => {
                let in_obsidian = self.as_obsidian_does(path, folder);
                let Some(plain) = self.as_plain_path(path, folder) else { return in_obsidian };
                let is_ambiguous = in_obsidian.is_some_and(|other| other.path != plain.path);
                Some(Target { is_ambiguous, ..plain })
            }
        }
    }

    /// Whether no other file has this one's name.
    pub(super) fn is_unique(&self, path: &str) -> bool {
        self.ending_with(&paths::fold(paths::name(path))).nth(1).is_none()
    }

    fn as_plain_path(&self, path: &str, folder: &str) -> Option<Target> {
        let (path, route) = if path.starts_with('/') {
            (paths::join("", path)?, Route::FromRoot)
        } else {
            (paths::join(folder, path)?, Route::Relative)
        };
        self.at(&path, route).or_else(|| self.at(&format!("{path}.md"), route))
    }

    fn as_obsidian_does(&self, path: &str, folder: &str) -> Option<Target> {
        let name = paths::name(path);
        let is_whole = name.contains('.') && self.ending_with(&paths::fold(name)).next().is_some();
        let path = if is_whole { path.into() } else { format!("{path}.md") };
        if paths::starts_with_dots(&path) {
            return self.at(&paths::join(folder, &path)?, Route::Relative);
        }
        if let Some(path) = path.strip_prefix('/') {
            return self.at(path, Route::FromRoot);
        }
        let route = if path.contains('/') { Route::FromRoot } else { Route::ByName };
        if let Some(target) = self.at(&path, route) {
            return Some(Target { is_exact: false, ..target });
        }
        let ending = paths::fold(&path);
        self.shortest(&ending, &paths::fold(folder)).or_else(|| self.shortest(&ending, ""))
    }

    /// Of files that differ only in case, the one that is spelt the same wins.
    fn at(&self, path: &str, route: Route) -> Option<Target> {
        let ending = format!("/{}", paths::fold(path));
        let is_exact = |entry: &Entry| entry.path == path;
        let found = self.ending_with(&ending).min_by_key(|entry| !is_exact(entry))?;
        Some(Target { is_exact: is_exact(found), ..Target::new(&found.path, route) })
    }

    /// As in Obsidian, the prefix need not end at a `/`. Takes a step or two per length of path.
    fn shortest(&self, ending: &str, prefix: &str) -> Option<Target> {
        let mut start = Entry { ending: ending.into(), folded: prefix.into(), ..Entry::default() };
        loop {
            let mut entries = self.entries.range(&start..).take_while(|e| e.ending == ending);
            let first = entries.next()?;
            if first.length > start.length {
                start.length = first.length;
            } else if first.folded.starts_with(prefix) {
                // Obsidian breaks a tie by the order in which it happened to load the files.
                let ties = |e: &Entry| e.length == first.length && e.folded.starts_with(prefix);
                let is_ambiguous = entries.next().is_some_and(ties);
                return Some(Target { is_ambiguous, ..Target::new(&first.path, Route::ByName) });
            } else {
                start.length += 1;
            }
        }
    }

    fn ending_with<'a>(&'a self, ending: &'a str) -> impl Iterator<Item = &'a Entry> {
        let start = Entry { ending: ending.into(), ..Entry::default() };
        self.entries.range(start..).take_while(move |entry| entry.ending == ending)
    }
}

fn entries_of(path: &str) -> Vec<Entry> {
    let folded = paths::fold(path);
    let (rooted, length) = (format!("/{folded}"), folded.encode_utf16().count());
    let starts = rooted.match_indices('/').map(|(at, _)| at + 1).chain([0]);
    let entry = |start: usize| Entry {
        ending: rooted[start..].into(),
        length,
        folded: folded.clone(),
        path: path.into(),
    };
    starts.map(entry).collect()
}
