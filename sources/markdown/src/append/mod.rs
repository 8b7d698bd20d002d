//! Adds text at the end of a file, or of the text under a heading.

mod heading;

use crate::outline::{Block, Kind, blocks};
use crate::{
    EditError, front_matter,
    lines::{is_blank, line_end, lines, start_of_line, start_of_next_line, with_line_ends},
};

#[derive(Debug)]
pub struct Appended {
    pub text: String,
    pub added_heading: bool,
}

/// Adds `content` as whole lines. `heading` is "Tasks", "## Tasks" or "Parent#Child", and is added
/// if it is missing. Markdown gets a blank line or a closing fence where its meaning needs one.
pub fn append(
    text: &str,
    content: &str,
    heading: Option<&str>,
    is_markdown: bool,
) -> Result<Appended, EditError> {
    if content.is_empty() {
        return Err(EditError::invalid("The text to append is empty. Give the text to add."));
    }
    let mut content = with_line_ends(content, "\n");
    if !content.ends_with('\n') {
        content.push('\n');
    }
    let body = front_matter::body(text);
    let outline = if is_markdown || heading.is_some() { blocks(text, body) } else { Vec::new() };
    let section = heading.map(|name| heading::find_section(text, &outline, name)).transpose()?;
    let end = section.as_ref().map_or(text.len(), |section| section.end);
    let missing = section.map(|section| section.missing).unwrap_or_default();
    let added_heading = !missing.is_empty();
    content.insert_str(0, &missing);

    let text_end = after_last_text(&text[..end]);
    let mut at =
        if heading.is_none() || (added_heading && end == text.len()) { end } else { text_end };
    if !is_markdown {
        return Ok(Appended { text: insert(text, at, &content), added_heading });
    }

    let previous = outline.iter().rfind(|block| block.range.start < end);
    let added = blocks(&content, 0);
    let first = added.first().map_or(Kind::Other, |block| block.kind);
    if let Some(fence) = previous.and_then(|block| block.missing_fence(text)) {
        at = end;
        if !closes_fence(&content, &added, fence) {
            content.insert_str(0, &format!("{fence}\n"));
        }
    } else if let Some(previous) = previous {
        // Link definitions are text, but make no block.
        let last_line = start_of_line(text, text[..text_end].trim_end().len());
        let kind = if previous.range.end > last_line { previous.kind } else { Kind::Other };
        let first_line = lines(&content).next().unwrap_or_default();
        if (kind, first) == (Kind::List, Kind::List) {
            at = text_end;
        }
        let can_touch = can_touch(kind, &text[last_line..text_end], first, first_line);
        if at == text_end && !is_blank(first_line) && (added_heading || !can_touch) {
            content.insert(0, '\n');
        }
    }

    let result = insert_before_heading(text, body, at, end, &content)?;
    if body == 0 && !text.is_empty() && front_matter::find(&result).is_some() {
        return Err(EditError::invalid(
            "The note starts with a line of dashes, so another would turn its text into front \
             matter. Use *** for a horizontal rule.",
        ));
    }
    let is_missing = |name| {
        let section = heading::find_section(&result, &blocks(&result, body), name);
        section.is_ok_and(|section| !section.missing.is_empty())
    };
    if added_heading && heading.is_some_and(is_missing) {
        return Err(EditError::invalid(
            "The new heading would not be read as one. Close any HTML block or comment that the \
             note leaves open, or give a plainer name.",
        ));
    }
    Ok(Appended { text: result, added_heading })
}

/// Where the line after the last one that is not blank starts.
fn after_last_text(text: &str) -> usize {
    match text.trim_end_matches([' ', '\t', '\n', '\r']).len() {
        0 => 0,
        end => start_of_next_line(text, end),
    }
}

/// Whether the content is the rest of the code block that the note leaves open.
fn closes_fence(content: &str, added: &[Block], fence: &str) -> bool {
    added.last().is_some_and(|block| {
        block.missing_fence(content).is_some()
            && lines(&content[block.range.start..]).next().map(str::trim) == Some(fence)
    })
}

/// Whether both blocks keep their meaning with no blank line between them.
fn can_touch(previous: Kind, last_line: &str, next: Kind, first_line: &str) -> bool {
    match (previous, next) {
        (Kind::Heading(_) | Kind::FencedCode | Kind::Rule, _) | (Kind::List, Kind::List) => true,
        (Kind::List, _) => first_line.starts_with("  ") || first_line.starts_with('\t'),
        (Kind::Table, Kind::Paragraph) => {
            first_line.contains('|') && first_line.starts_with('|') == last_line.starts_with('|')
        }
        (Kind::Paragraph, Kind::Paragraph | Kind::List) => {
            // A block identifier such as `^a1` only counts at the end of its paragraph.
            let has_id = last_line.split_whitespace().last().is_some_and(|w| w.starts_with('^'));
            let together = blocks(&format!("{}\n{first_line}", last_line.trim()), 0);
            !has_id && together.last().is_some_and(|block| block.kind == next)
        }
        _ => false,
    }
}

/// Makes sure that the heading at `next`, if the text does not end there, is still one afterwards.
fn insert_before_heading(
    text: &str,
    body: usize,
    at: usize,
    next: usize,
    content: &str,
) -> Result<String, EditError> {
    let keeps_heading = |result: &String| {
        let moved = next + result.len() - text.len();
        let is_it =
            |block: &Block| block.range.start == moved && matches!(block.kind, Kind::Heading(_));
        next == text.len() || blocks(result, body).iter().any(is_it)
    };
    let mut results =
        ["", "\n"].into_iter().map(|gap| insert(text, at, &format!("{content}{gap}")));
    results.find(keeps_heading).ok_or_else(|| {
        EditError::invalid(
            "The text to append would swallow the heading after it. Close any code fence, HTML \
             block or comment that it opens.",
        )
    })
}

fn insert(text: &str, at: usize, content: &str) -> String {
    let (before, after) = text.split_at(at);
    // An LF after a lone CR would merge with it.
    let end =
        if before.ends_with('\r') && content.starts_with('\n') { "\r" } else { line_end(text) };
    let opening = if before.is_empty() || before.ends_with(['\n', '\r']) { "" } else { end };
    [before, opening, &with_line_ends(content, end), after].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EditErrorKind;

    /// `‸` marks where `inserted` must appear, with each kind of line end.
    fn check(marked: &str, content: &str, heading: Option<&str>, inserted: &str, is_new: bool) {
        for end in ["\n", "\r\n", "\r"].into_iter().take(if marked.contains('\n') { 3 } else { 1 })
        {
            let text = marked.replace('‸', "").replace('\n', end);
            let result = append(&text, content, heading, true).unwrap();
            assert_eq!(result.text, marked.replace('‸', inserted).replace('\n', end), "{text:?}");
            assert_eq!(result.added_heading, is_new, "{text:?}");
        }
    }

    #[test]
    fn text_at_the_end_leaves_the_meaning_of_the_rest() {
        for (text, content, inserted) in [
            ("‸", "a", "a\n"),
            ("a‸", "b\r\nc", "\nb\nc\n"),
            ("a\n\n‸", "b\n", "b\n"),
            ("---\na: 1\n---‸", "b", "\nb\n"),
            ("a\n‸", "- b", "- b\n"),
            ("a\n‸", "2. b", "\n2. b\n"),
            ("a\n‸", "---", "\n---\n"),
            ("a\n‸", "===", "\n===\n"),
            ("a\n‸", "b\n---", "\nb\n---\n"),
            ("a ^id\n‸", "b", "\nb\n"),
            ("- a\n‸\n", "- b", "- b\n"),
            ("- a\n‸", "\t- b", "\t- b\n"),
            ("- a\n‸", "b", "\nb\n"),
            ("- a\n‸", "\nb", "\nb\n"),
            ("> a\n‸", "b", "\nb\n"),
            ("> a\n‸", "> [!tip]", "\n> [!tip]\n"),
            ("|a|\n|-|\n‸", "|b|", "|b|\n"),
            ("|a|\n|-|\n‸", "see [[b|c]]", "\nsee [[b|c]]\n"),
            ("<div>\n‸", "b", "\nb\n"),
            ("# A\n[a]: b\n‸", "\"c\"", "\n\"c\"\n"),
            ("```\na\n```\n‸", "b", "b\n"),
            ("````\na\n```\n‸", "b", "````\nb\n"),
            ("```\na\n‸", "b\n```", "b\n```\n"),
        ] {
            check(text, content, None, inserted, false);
        }
    }

    #[test]
    fn text_goes_under_the_heading_that_is_named() {
        for (text, heading) in [
            ("# A\n- a\n‸\n\n## B\n", "A"),
            ("## A ##\n‸## B\n", "a"),
            ("# a\n# A\n‸\n", "A"),
            ("# A\n## A\n‸", "## A"),
            ("### A\n‸", "## A"),
            ("A\n===\n‸\nB\n---\n", "A"),
            ("# **A**\n‸", "A"),
            ("# A\n## C\n# B\n## X\n### C\n‸", "B#C"),
            ("# C\n# C#\n‸## D\n", "C#"),
            ("# C#\n## D\n‸# E\n## D\n", "C##D"),
            ("---\n# A\n---\n```\n# A\n```\n> # A\n\n# A\n‸", "A"),
        ] {
            check(text, "- x", Some(heading), "- x\n", false);
        }
        check("# A\n‸B\n---\n", "x", Some("A"), "x\n\n", false);
    }

    #[test]
    fn a_missing_heading_is_added_once() {
        for (text, heading, inserted) in [
            ("‸", "A", "## A\nx\n"),
            ("a‸", "### C# notes", "\n\n### C# notes\nx\n"),
            ("a\n\n‸", "A #", "## A # #\nx\n"),
            ("```\n# A\n‸", "A", "```\n## A\nx\n"),
            ("# A\n## B\n‸\n# D\n", "A#C", "\n## C\nx\n"),
            ("‸", "A#B", "## A\n### B\nx\n"),
        ] {
            check(text, "x", Some(heading), inserted, true);
            let again = append(&text.replace('‸', inserted), "y", Some(heading), true).unwrap();
            assert!(!again.added_heading, "{heading}");
        }
    }

    #[test]
    fn a_plain_file_gets_just_the_line() {
        for (text, expected) in [("- a", "- a\n---\n"), ("```\r\n", "```\r\n---\r\n")] {
            assert_eq!(append(text, "---", None, false).unwrap().text, expected);
        }
    }

    #[test]
    fn what_is_unclear_or_harmful_is_refused() {
        for (text, content, heading, kind) in [
            ("a", "", None, EditErrorKind::Invalid),
            ("a", "x", Some("##"), EditErrorKind::Invalid),
            ("a", "x", Some("A\nB"), EditErrorKind::Invalid),
            ("---\na\n", "---", None, EditErrorKind::Invalid),
            ("# A\n# B\n", "```\nx", Some("A"), EditErrorKind::Invalid),
            ("<!-- Draft\n", "x", Some("A"), EditErrorKind::Invalid),
            ("# Secret\n## A\n# B\n## A\n", "x", Some("A"), EditErrorKind::Ambiguous),
        ] {
            let error = append(text, content, heading, true).unwrap_err();
            assert_eq!(error.kind, kind, "{text:?}");
            assert!(!error.to_string().contains("Secret"));
            let shows_path =
                error.excerpt().is_some_and(|e| e.contains("Line 2, level 2: Secret#A"));
            assert_eq!(shows_path, kind == EditErrorKind::Ambiguous);
        }
    }
}
