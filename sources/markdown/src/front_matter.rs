//! Where a note's front matter is.

use std::ops::Range;

use crate::lines::lines;

pub struct FrontMatter {
    /// Between the two lines of dashes.
    pub yaml: Range<usize>,
    /// Where the text after the closing line starts.
    pub body: usize,
}

/// As in Obsidian, it must start on the first line and be closed.
pub fn find(note: &str) -> Option<FrontMatter> {
    let is_dashes = |line: &str| line.trim_end() == "---";
    let mut lines = lines(note);
    let start = lines.next().filter(|line| is_dashes(line))?.len();
    let mut body = start;
    let closing = lines.find(|line| {
        body += line.len();
        is_dashes(line)
    })?;
    Some(FrontMatter { yaml: start..body - closing.len(), body })
}

/// Where the text after any front matter starts.
pub fn body(note: &str) -> usize {
    find(note).map_or(0, |front_matter| front_matter.body)
}
