//! Where a phrase first occurs in a text, and the words around it.

use plexus_kit::fold::{Needle, fold, unfolded_offset};
use plexus_markdown::lines::lines;

const SNIPPET_CHARS: usize = 200;
/// How much of a long line is shown before the match.
const LEAD_CHARS: usize = 60;

pub struct LineMatch {
    /// Counted from 1.
    pub line: usize,
    pub snippet: String,
}

pub fn first_match(original: &str, needle: &Needle) -> Option<LineMatch> {
    let mut offset = needle.find(&fold(original))?;
    for (index, line) in lines(original).enumerate() {
        // The folded text may have fewer lines: one of invisible characters can join a CR to an LF.
        let folded_length = if line.is_ascii() { line.len() } else { fold(line).len() };
        if offset < folded_length {
            let snippet = line_around(line, unfolded_offset(line, offset)).into();
            return Some(LineMatch { line: index + 1, snippet });
        }
        offset -= folded_length;
    }
    None
}

/// At most 200 characters of the line, with the one at this offset among them.
pub fn line_around(line: &str, offset: usize) -> &str {
    let indent = line.len() - line.trim_start().len();
    let line = line.trim();
    let offset = offset.saturating_sub(indent).min(line.len());
    let back = |end: usize, chars: usize| {
        line[..end].char_indices().rev().nth(chars - 1).map_or(0, |(start, _)| start)
    };
    let rest = &line[back(offset, LEAD_CHARS).min(back(line.len(), SNIPPET_CHARS))..];
    rest.char_indices().nth(SNIPPET_CHARS).map_or(rest, |(end, _)| &rest[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_invisible_characters_counts() {
        let found = first_match("a\r\u{200b}\nb", &Needle::new("b")).unwrap();
        assert_eq!((found.line, &*found.snippet), (3, "b"));
    }
}
