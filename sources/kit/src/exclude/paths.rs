//! Compares paths as the file systems of a Mac do, and takes look-alikes for one another.

use std::collections::BTreeMap;

use plexus_protocol::file_copies::originals_of;

use crate::{
    fold::{fold, is_ignored_by_hfs},
    look_alike::plain,
};

/// The excluded paths in a folder. Its methods take paths and names as [`comparable`] gives them.
#[derive(Clone, Default)]
pub struct PathTree {
    is_excluded: bool,
    inside: BTreeMap<String, Self>,
}

impl PathTree {
    pub fn new(paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut top = Self::default();
        for path in paths {
            let path = comparable(path.as_ref());
            let last =
                names(&path).fold(&mut top, |it, name| it.inside.entry(name.into()).or_default());
            last.is_excluded = true;
        }
        top
    }

    pub fn is_empty(&self) -> bool {
        !self.is_excluded && self.inside.is_empty()
    }

    /// Whether the folder itself is.
    pub fn is_excluded(&self) -> bool {
        self.is_excluded
    }

    /// `None` if nothing is excluded there.
    pub fn child(&self, name: &str) -> Option<&Self> {
        self.inside.get(name)
    }

    pub fn has_excluded_child(&self) -> bool {
        self.inside.values().any(Self::is_excluded)
    }

    /// Whether the name is that of an editor's or a sync tool's copy of an excluded one.
    pub fn has_original_of(&self, name: &str) -> bool {
        originals_of(name).iter().any(|name| self.child(name).is_some_and(Self::is_excluded))
    }

    /// Whether the path or a folder above it is excluded, or is a copy of what is.
    pub fn covers(&self, path: &str) -> bool {
        self.below(path).is_some_and(Self::is_excluded)
    }

    /// `None` if nothing is excluded at, in or above the path.
    pub fn below(&self, path: &str) -> Option<&Self> {
        static ALL: PathTree = PathTree { is_excluded: true, inside: BTreeMap::new() };
        names(path).try_fold(self, |folder, name| {
            if folder.is_excluded || folder.has_original_of(name) {
                Some(&ALL)
            } else {
                folder.child(name)
            }
        })
    }
}

/// Both are as [`comparable`] gives them.
pub(super) fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').skip(1)
}

/// A path in the form in which two are compared: each name folded, after a slash. It is the same
/// for all the spellings that any file system of a Mac takes for one, and for look-alikes: an
/// owner types `'` where the name has `’`.
pub fn comparable(path: &str) -> String {
    let mut text = String::new();
    push_comparable(&mut text, path);
    text
}

pub(super) fn push_comparable(text: &mut String, path: &str) {
    let (path, start) = (path.trim_matches('/'), text.len());
    if path.is_empty() {
        return;
    }
    text.push('/');
    if path.is_ascii() {
        text.push_str(path);
        text[start..].make_ascii_lowercase();
    } else {
        // An invisible character must go first, since it may part a letter from its accent.
        text.push_str(&fold(&plain(&path.replace(is_ignored_by_hfs, ""))));
    }
}
