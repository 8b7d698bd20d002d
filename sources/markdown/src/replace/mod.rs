//! Replaces text that an agent quotes.

mod excerpt;
mod own_spelling;
mod search;

use std::ops::Range;

use self::{
    own_spelling::SharedText,
    search::{Form, Search},
};
use crate::{
    EditError, EditErrorKind,
    lines::{line_end, lines, split_end, with_line_ends},
};

/// The new text and the number of matches. `old` must match once, unless `all` is set, which
/// replaces from left to right. Line ends and Unicode normalisation forms need not agree. If
/// `old` is nowhere, text that looks like it matches.
pub fn replace(
    text: &str,
    old: &str,
    new: &str,
    all: bool,
    max_bytes: usize,
) -> Result<(String, usize), EditError> {
    if old.is_empty() {
        return Err(EditError::invalid(
            "The text to replace is empty. Quote the text to change, or append instead.",
        ));
    }
    let Some(search) = search(text, old) else {
        let message = "The text to replace is not in the file. Read the file again, and quote \
                       the text exactly, with its spaces and punctuation.";
        let error = EditError::new(EditErrorKind::NoMatch, message);
        return Err(error.with_excerpt(excerpt::nearest(text, old)));
    };
    if !all {
        require_one_match(text, &search)?;
    }

    let line_end = line_end(text);
    let replacement = Replacement::new(old, new, line_end);
    let shared = (search.form == Form::Plain).then(|| SharedText::of(old, new)).transpose()?;
    let mut result = String::new();
    let mut push = |part: &str| {
        if result.len() + part.len() > max_bytes {
            return Err(EditError::invalid(format!(
                "The file would be larger than the limit of {max_bytes} bytes. Use a shorter \
                 replacement, or put the text in another file."
            )));
        }
        result.push_str(part);
        Ok(())
    };
    let (mut copied, mut count) = (0, 0);
    for found in search.matches() {
        push(&text[copied..found.start])?;
        (copied, count) = (found.end, count + 1);
        let found = &text[found];
        if let Some(shared) = &shared {
            let new = shared.spelled_as_in(found);
            Replacement::new(found, &new, line_end).parts(found).try_for_each(&mut push)?;
        } else {
            replacement.parts(found).try_for_each(&mut push)?;
        }
    }
    push(&text[copied..])?;
    Ok((result, count))
}

/// Calls `visit` with each match, and the text nearest to it on its first and last line.
pub fn visit_surroundings(text: &str, old: &str, mut visit: impl FnMut(&str)) {
    const CHARS: usize = 20;
    let is_end = |c: &char| matches!(c, '\n' | '\r');
    for found in search(text, old).iter().flat_map(Search::matches) {
        let (inside, before, after) =
            (&text[found.clone()], &text[..found.start], &text[found.end..]);
        // A match that begins or ends with a line end has nothing more on that line.
        let reach = |edge: Option<char>| if edge.as_ref().is_some_and(is_end) { 0 } else { CHARS };
        let before = before.chars().rev().take(reach(inside.chars().next()));
        let after = after.chars().take(reach(inside.chars().next_back()));
        let start =
            found.start - before.take_while(|c| !is_end(c)).map(char::len_utf8).sum::<usize>();
        let end = found.end + after.take_while(|c| !is_end(c)).map(char::len_utf8).sum::<usize>();
        visit(&with_line_ends(&text[start..end], "\n"));
    }
}

/// `None` if there is no match.
fn search<'a>(text: &'a str, old: &'a str) -> Option<Search<'a>> {
    // Composing would hide a match that begins or ends between a letter and its accent.
    let forms = [Form::Composed, Form::Unchanged, Form::Plain];
    let mut searches = forms.into_iter().map(|form| Search::new(text, old, form));
    searches.find(|search| search.matches().next().is_some())
}

fn require_one_match(text: &str, search: &Search) -> Result<(), EditError> {
    let mut matches = search.matches();
    let mut shown: Vec<Range<usize>> = matches.by_ref().take(excerpt::MAX_MATCHES).collect();
    let more = matches.count();
    let message = if shown.len() > 1 {
        format!(
            "The text to replace is in the file {} times. Quote more of the text around the one \
             to change, or ask to replace them all.",
            shown.len() + more
        )
    } else if let Some(second) = search.overlapping_match() {
        shown.push(second);
        "The text to replace matches in places that overlap. Quote more of the text around the \
         one to change."
            .to_owned()
    } else {
        return Ok(());
    };
    let error = EditError::new(EditErrorKind::Ambiguous, message);
    Err(error.with_excerpt(excerpt::matches(text, &shown, more)))
}

/// Lines that `old` and `new` both start or end with are only context, and keep the note's bytes.
struct Replacement {
    /// Which lines of a match change.
    changed: Range<usize>,
    /// What they become, with LF.
    text: String,
    line_end: &'static str,
}

impl Replacement {
    fn new(old: &str, new: &str, line_end: &'static str) -> Self {
        let (old, new) = (with_line_ends(old, "\n"), with_line_ends(new, "\n"));
        let (mut old, mut new) = (old.split_inclusive('\n'), new.split_inclusive('\n'));
        let mut start = 0;
        while old.clone().next().is_some_and(|line| new.clone().next() == Some(line)) {
            old.next();
            new.next();
            start += 1;
        }
        while old.clone().next_back().is_some_and(|line| new.clone().next_back() == Some(line)) {
            old.next_back();
            new.next_back();
        }
        Self { changed: start..start + old.count(), text: new.collect(), line_end }
    }

    fn parts<'a>(&'a self, found: &'a str) -> impl Iterator<Item = &'a str> {
        let mut replaced = lines(found).take(self.changed.end).skip(self.changed.start);
        let middle = lines(&self.text).map(split_end).flat_map(move |(line, end)| {
            let own = replaced.next().map(|line| split_end(line).1).filter(|own| !own.is_empty());
            [line, if end.is_empty() { "" } else { own.unwrap_or(self.line_end) }]
        });
        let (before, after) = (self.changed.start, self.changed.end);
        lines(found).take(before).chain(middle).chain(lines(found).skip(after))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str, old: &str) -> EditError {
        replace(text, old, "x", false, usize::MAX).unwrap_err()
    }

    #[test]
    fn only_the_match_changes() {
        for (text, old, new, expected) in [
            ("a b c", "b", "x", "a x c"),
            ("a\r\nb\r\nc", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc"),
            ("a\rb\r", "b\r\n", "x\n\n", "a\rx\r\r"),
            ("a\r\nb\r\n", "\nb", "", "a\r\n"),
            ("a\nb\r\nc\rd", "a\nb\nc\nd", "a\nx\ny\nb\nc\nd", "a\nx\ny\nb\r\nc\rd"),
            ("a\nb\r\nc\n", "b\nc", "x\ny", "a\nx\r\ny\n"),
            ("e\u{301} cafe\u{301}!", "caf\u{e9}", "tea", "e\u{301} tea!"),
            ("caf\u{e9}!", "cafe\u{301}", "tea", "tea!"),
            ("e\u{301}\nb", "\u{e9}\nb", "\u{e9}\nc", "e\u{301}\nc"),
            ("\u{1112}\u{1161}\u{11ab}.", "\u{d55c}", "x", "x."),
            ("cafe\u{301} cafe", "cafe", "x", "cafe\u{301} x"),
            ("e\u{301}", "\u{301}", "", "e"),
            ("It’s “done”… – ok", "It's \"done\"...", "It's \"due\"...", "It’s “due”… – ok"),
            ("It’s, it's, It's", "It's", "x", "It’s, it's, x"),
            ("It's", "It’s", "It is", "It is"),
            ("a’\r\nb\u{a0}c\r\n", "a'\nb c", "a'\nx\nb c", "a’\r\nx\r\nb\u{a0}c\r\n"),
            ("wait… go", "wait...", "wait.", "wait. go"),
            ("I ❤\u{fe0f} it", "❤ it", "❤ tea", "I ❤\u{fe0f} tea"),
            (
                "It’s “x” 10–20 ❤\u{fe0f} y",
                "It's \"x\" 10-20 ❤ y",
                "So it's \"x\" 10-20 ❤ y!",
                "So it’s “x” 10–20 ❤\u{fe0f} y!",
            ),
            (
                "a\r\nb… e\u{301}’\r\nc",
                "a\nb... \u{e9}'\nc",
                "x\nb... \u{e9}'\ny",
                "x\r\nb… e\u{301}’\r\ny",
            ),
            ("a... b’ c", "a… b' c", "x… b' y", "x... b’ y"),
        ] {
            let result = replace(text, old, new, false, usize::MAX).unwrap();
            assert_eq!(result, (expected.to_owned(), 1), "{text:?}");
        }
    }

    #[test]
    fn a_look_alike_too_long_to_compare_is_refused() {
        let text = "it’s ".repeat(6000);
        assert_eq!(refusal(&text, &text.replace('’', "'")).kind, EditErrorKind::Invalid);
        assert_eq!(replace(&text, &text, "x", false, usize::MAX).unwrap().0, "x");
    }

    #[test]
    fn all_replaces_each_match_within_the_limit() {
        for (text, old, expected, count) in [
            ("a-a", "a", "xy-xy", 2),
            ("aaa", "aa", "xya", 1),
            ("\u{e9}e\u{301}", "\u{e9}", "xyxy", 2),
        ] {
            let limit = expected.len();
            assert_eq!(replace(text, old, "xy", true, limit).unwrap(), (expected.into(), count));
            let error = replace(text, old, "xy", true, limit - 1).unwrap_err();
            assert_eq!(error.kind, EditErrorKind::Invalid);
        }
    }

    #[test]
    fn several_matches_are_listed() {
        for (text, old, shown) in [
            ("aaa", "aa", "Line 1: aaa"),
            ("a’s\na‘s", "a's", "Line 1: a’s\nLine 2: a‘s"),
            ("secret b\r\n\r\nsecret b", "b", "Line 3: secret b"),
            (&"secret b\n".repeat(25), "b", "Line 20: secret b\nThere are 5 more."),
            (&format!("{0} b {0}\n", "\u{e9}".repeat(500)).repeat(20), "b", "\u{e9} b \u{e9}"),
        ] {
            let error = refusal(text, old);
            let excerpt = error.excerpt().unwrap();
            assert_eq!(error.kind, EditErrorKind::Ambiguous);
            assert!(excerpt.contains(shown) && excerpt.chars().count() < 2100, "{excerpt}");
            assert!(!error.to_string().contains("secret"));
        }
    }

    #[test]
    fn a_miss_shows_the_nearest_text() {
        let text =
            "# Plan\nIt\u{2019}s \u{201c}done\u{201d}\n\t- buy milk  \n\t- call Ann\nThe end\n";
        for (old, shown) in [
            ("It's \"dome\"", "\nLine 2: It\u{2019}s \u{201c}done\u{201d}"),
            ("  - buy milk\n  - call Ann", "\nLine 3: \t- buy milk  \nLine 4: \t- call Ann"),
            ("call Anne", "\nLine 4: \t- call Ann"),
            ("The emd", "\nLine 5: The end"),
        ] {
            let error = refusal(text, old);
            assert_eq!(error.kind, EditErrorKind::NoMatch);
            assert!(error.excerpt().unwrap().ends_with(shown), "{error:?}");
        }
        assert_eq!(refusal(text, "zebra quartz").excerpt(), None);
        assert_eq!(refusal(text, "\u{200b}").kind, EditErrorKind::NoMatch);
        assert_eq!(refusal(text, "").kind, EditErrorKind::Invalid);
    }
}
