//! Paths as agents write them: relative to a source's root, and unable to name anything above it.

use std::{fmt, ops::Range};

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::failure::{Failure, Reason};

const MAX_BYTES: usize = 4096;

/// Segments joined by single slashes, none of them empty, `.` or `..`. Empty is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RelativePath(String);

impl RelativePath {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        let confined = |cause: &str| {
            let advice = "Give a path inside the source's folder, such as `notes/plan.md`.";
            Err(Failure::new(Reason::PathConfinement, format!("The path {cause}. {advice}")))
        };
        if text.len() > MAX_BYTES {
            let message = format!("The path is longer than the limit of {MAX_BYTES} bytes.");
            return Err(Failure::new(Reason::InvalidInput, message));
        }
        if text.contains('\0') {
            return Err(Failure::new(Reason::InvalidInput, "The path holds a NUL character."));
        }
        if text.starts_with('/') {
            return confined("is absolute");
        }
        let segments: Vec<&str> = text.split('/').filter(|s| !matches!(*s, "" | ".")).collect();
        if segments.contains(&"..") {
            return confined("holds `..`");
        }
        Ok(Self(segments.join("/")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// What stands between the brackets, if it is written as a link: `[[Name]]` or `![[Name]]`.
    pub fn as_link(&self) -> Option<&str> {
        self.0.strip_prefix('!').unwrap_or(&self.0).strip_prefix("[[")?.strip_suffix("]]")
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.0.split('/').filter(|segment| !segment.is_empty())
    }

    /// The last segment, which the root lacks.
    pub fn name(&self) -> &str {
        self.segments().next_back().unwrap_or_default()
    }

    /// The root is its own.
    pub fn parent(&self) -> Self {
        Self(self.0.rsplit_once('/').map_or("", |(parent, _)| parent).into())
    }

    /// `name` is one segment, as a folder's listing gives it.
    pub fn join(&self, name: &str) -> Self {
        debug_assert!(!matches!(name, "" | "." | "..") && !name.contains('/'));
        Self(if self.is_root() { name.into() } else { format!("{self}/{name}") })
    }

    /// Where this would be if `from` were moved to `to`. `None` unless it is within `from`.
    pub fn rebased(&self, from: &Self, to: &Self) -> Option<Self> {
        let inside = || self.segments().skip(from.segments().count());
        self.is_within(from).then(|| inside().fold(to.clone(), |path, name| path.join(name)))
    }

    /// In sorted order, these bounds hold this path, all inside it, and a few others.
    pub fn span(&self) -> Range<Self> {
        self.clone()..Self(format!("{self}{}", char::MAX))
    }

    /// Compares whole segments, in either Unicode form. A path is within itself.
    pub fn is_within(&self, prefix: &Self) -> bool {
        if self.0.is_ascii() && prefix.0.is_ascii() {
            let rest = self.0.strip_prefix(&prefix.0);
            return rest.is_some_and(|it| it.is_empty() || it.starts_with('/') || prefix.is_root());
        }
        let mut own = self.segments();
        prefix.segments().all(|wanted| own.next().is_some_and(|name| name.nfc().eq(wanted.nfc())))
    }
}

impl TryFrom<String> for RelativePath {
    type Error = Failure;

    fn try_from(text: String) -> Result<Self, Failure> {
        Self::parse(&text)
    }
}

impl From<RelativePath> for String {
    fn from(path: RelativePath) -> Self {
        path.0
    }
}

impl fmt::Display for RelativePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RelativePath {
        RelativePath::parse(text).unwrap()
    }

    #[test]
    fn redundant_slashes_and_dots_are_dropped() {
        assert_eq!(path("./a//b/./c/").as_str(), "a/b/c");
        assert!(path(".").is_root());
    }

    #[test]
    fn ways_out_of_the_root_are_refused() {
        for text in ["..", "a/../b", "a/..", "/etc/passwd", "//a"] {
            assert_eq!(RelativePath::parse(text).unwrap_err().reason, Reason::PathConfinement);
        }
    }

    #[test]
    fn prefixes_compare_by_whole_segments_in_either_unicode_form() {
        assert!(path("Inbox/a.md").is_within(&path("Inbox/")));
        assert!(path("Cafe\u{301}/a.md").is_within(&path("Caf\u{e9}")));
        assert!(!path("Inbox2/a.md").is_within(&path("Inbox")));
        assert!(!path("Inbox").is_within(&path("Inbox/a.md")));
    }
}
