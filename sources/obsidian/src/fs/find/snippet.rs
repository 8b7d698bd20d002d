//! The piece of a note that a hit shows.

use plexus_markdown::{
    front_matter,
    lines::{lines, number_of_line, start_of_line},
};

/// How much of a long line may come before the match.
const LEAD_CHARS: usize = 90;

#[derive(Debug, PartialEq)]
pub struct Snippet<'a> {
    /// The one in which it starts, counted from 1.
    pub line: usize,
    pub start: usize,
    pub text: &'a str,
}

impl<'a> Snippet<'a> {
    /// At most `chars` characters around `offset`, or else from the start of the prose.
    pub fn of(note: &'a str, offset: Option<usize>, chars: usize) -> Self {
        let start = match offset {
            // The note may have changed since it was indexed.
            Some(offset) => start_before(note, note.floor_char_boundary(offset)),
            None => Some(front_matter::body(note))
                .filter(|&at| !note[at..].trim().is_empty())
                .unwrap_or(0),
        };
        let rest = note[start..].trim_start();
        let text = match rest.char_indices().nth(chars) {
            None => rest,
            Some((end, _)) => {
                let word_end = rest[..end].rfind(char::is_whitespace).filter(|&at| end - at < 30);
                &rest[..word_end.unwrap_or(end)]
            }
        };
        let start = if rest.is_empty() { 0 } else { note.len() - rest.len() };
        Self { line: number_of_line(note, start), start, text: text.trim_end() }
    }

    /// Ends it at the first of these offsets in the note that leaves it more than headings.
    pub fn end_at_any(&mut self, ends: impl Iterator<Item = usize>) {
        let mut shorter = ends.map_while(|end| self.text.get(..end.checked_sub(self.start)?));
        let has_prose =
            |text: &&str| lines(text).any(|line| !line.starts_with('#') && !line.trim().is_empty());
        self.text = shorter.find(has_prose).unwrap_or(self.text).trim_end();
    }
}

/// The start of the line if that is near, or else of a sentence or a word.
fn start_before(note: &str, offset: usize) -> usize {
    let line = start_of_line(note, offset);
    let Some((far, _)) = note[line..offset].char_indices().rev().nth(LEAD_CHARS) else {
        return line;
    };
    let far = line + far;
    let lead = &note[far..offset];
    let after = |end: &str| lead.find(end).map(|at| at + end.len());
    far + after(". ").or_else(|| after("。")).or_else(|| after(" ")).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_starts_at_a_line_or_a_sentence_and_ends_at_a_word() {
        let note = format!(
            "---\na: 1\n---\n\n- First é\r\n{}. Then the match and more words",
            "x ".repeat(99)
        );
        let at = |word, chars| {
            let Snippet { line, text, .. } = Snippet::of(&note, note.find(word), chars);
            (line, text)
        };
        assert_eq!(at("é", 11), (5, "- First é"));
        assert_eq!(at("match", 22), (6, "Then the match and"));
        assert_eq!(at("absent", 9), (5, "- First"));
        assert_eq!(Snippet::of("---\na: 1\n---\n", None, 99).text, "---\na: 1\n---");
        assert_eq!(Snippet::of("é", Some(1), 9), Snippet::of("é", Some(99), 9));
    }

    #[test]
    fn it_ends_with_the_first_section_that_has_prose() {
        let mut snippet = Snippet::of("x\n# A\n## B\nwords\n\n## C\nmore", Some(4), 99);
        snippet.end_at_any([6, 18].into_iter());
        assert_eq!(snippet.text, "# A\n## B\nwords");
    }

    proptest::proptest! {
        #[test]
        fn it_holds_the_match_and_starts_on_its_line(before in "[aж猫。. \n]{0,9}\n[aж猫。. ]{0,300}", after in "[aж \n]{0,400}") {
            let note = format!("{before}X{after}");
            let Snippet { line, text, .. } = Snippet::of(&note, Some(before.len()), 200);
            assert!(text.contains('X') && note.contains(text));
            assert_eq!(line, before.matches('\n').count() + 1);
        }
    }
}
