//! What an agent has seen of a file, so that its write cannot undo what it has not seen.
//!
//! Workers issue read receipts and check writes against them. The gateway keeps them, since a file may be
//! read through one source and written through another.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Past this many separate pages, further ones are not counted.
const MOST_PAGES: usize = 256;

/// It may hold a host path, so no agent sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileId {
    /// The file's absolute path, or its URL in an app that hides its path.
    pub location: String,
    /// Its case-folded path inside its vault, which is all that a path and a URL have in common.
    pub in_vault: Option<String>,
    /// If the file was found by a look-alike of its path: what that path meant before the file came.
    /// A reading of one of these counts if there is none of the file itself, and a reading of the
    /// file is one of each of these too.
    #[serde(default)]
    pub typed_as: Vec<FileId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadReceipt {
    pub file: FileId,
    pub version: String,
    /// `None` if all of the file was seen.
    pub part: Option<LinesRead>,
}

/// A binary file has no lines, and counts its bytes here.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinesRead {
    /// Counted from 0. In order, and no two touch.
    pages: Vec<Range<usize>>,
    pub total_lines: usize,
}

impl FileId {
    pub fn may_be(&self, other: &Self) -> bool {
        let is_path = |file: &Self| file.location.starts_with('/');
        let is_same_note = self.in_vault.is_some() && self.in_vault == other.in_vault;
        self.location == other.location || (is_path(self) != is_path(other) && is_same_note)
    }
}

impl ReadReceipt {
    /// Pages of one version add up. Whatever was seen of another version no longer counts.
    pub fn after(self, earlier: &Self) -> Self {
        let part = match (self.part, &earlier.part) {
            (part, _) if self.version != earlier.version => part,
            // They were counted in different units, or an edit has moved the lines in between.
            (Some(new), Some(old)) if new.total_lines != old.total_lines => Some(new),
            (Some(new), Some(old)) => {
                LinesRead::of(new.pages.into_iter().chain(old.pages.clone()), new.total_lines)
            }
            (None, _) | (_, None) => None,
        };
        Self { part, ..self }
    }

    /// One receipt for the file, and one for each path by which it was asked for. The file may be
    /// renamed to such a path or be moved away, and a write to the path must then be checked too.
    pub fn for_each_spelling(mut self) -> Vec<Self> {
        let typed = std::mem::take(&mut self.file.typed_as).into_iter();
        let mut all = Vec::from_iter(typed.map(|file| Self { file, ..self.clone() }));
        all.push(self);
        all
    }

    /// For a read whose output did not reach the agent whole.
    pub fn with_nothing_seen(self) -> Self {
        let total_lines = self.part.as_ref().map_or(1, |part| part.total_lines);
        Self { part: LinesRead::of([], total_lines), ..self }
    }
}

impl LinesRead {
    /// `None` if the pages cover every line.
    pub fn of(pages: impl IntoIterator<Item = Range<usize>>, total_lines: usize) -> Option<Self> {
        let inside = pages.into_iter().map(|page| page.start..page.end.min(total_lines));
        let mut sorted: Vec<_> = inside.filter(|page| !page.is_empty()).collect();
        sorted.sort_by_key(|page| page.start);
        let mut pages: Vec<Range<usize>> = Vec::new();
        for page in sorted {
            match pages.last_mut() {
                Some(last) if page.start <= last.end => last.end = last.end.max(page.end),
                _ => pages.push(page),
            }
        }
        pages.truncate(MOST_PAGES);
        Some(Self { pages, total_lines }).filter(|part| part.lines_seen() < total_lines)
    }

    pub fn lines_seen(&self) -> usize {
        self.pages.iter().map(ExactSizeIterator::len).sum()
    }

    /// Counted from 1.
    pub fn first_unseen_line(&self) -> usize {
        self.pages.first().filter(|page| page.start == 0).map_or(0, |page| page.end) + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(version: &str, lines: Range<usize>) -> ReadReceipt {
        let file = FileId { location: "/a".into(), in_vault: None, typed_as: Vec::new() };
        ReadReceipt { file, version: version.into(), part: LinesRead::of([lines], 10) }
    }

    #[test]
    fn pages_of_one_version_add_up_in_any_order() {
        let ends = page("1", 7..99).after(&page("1", 0..3));
        let part = ends.part.as_ref().unwrap();
        assert_eq!((part.lines_seen(), part.first_unseen_line()), (6, 4));
        assert_eq!(page("1", 2..7).after(&ends).part, None);
        assert_eq!(page("2", 2..7).after(&ends), page("2", 2..7));
        let in_bytes = ReadReceipt { part: LinesRead::of([], 99), ..ends.clone() };
        assert_eq!(in_bytes.clone().after(&ends), in_bytes);
        assert_eq!(page("1", 2..3).after(&page("1", 0..10)).part, None);
    }
}
