//! Finds a text in another, as it stands or as a URL or a form spells it.
//!
//! Encoders disagree on which signs they leave alone, so each byte may be spelled either way.

use std::{iter, ops::Range};

/// The matches do not overlap. `wanted` is not empty.
pub fn find<'a>(text: &'a str, wanted: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let may_match =
        text.contains(wanted) || text.contains('%') || (wanted.contains(' ') && text.contains('+'));
    let (text, wanted) = (text.as_bytes(), wanted.as_bytes());
    let mut from = if may_match { 0 } else { text.len() };
    iter::from_fn(move || {
        let mut starts = (from..text.len()).filter(|&at| [wanted[0], b'%'].contains(&text[at]));
        let found = starts.find_map(|at| Some(at..at + spelled_length(&text[at..], wanted)?))?;
        from = found.end;
        Some(found)
    })
}

/// Whether a letter or a digit stands right beside the range. `%3D` before it is neither.
pub fn is_in_a_word(text: &str, range: &Range<usize>) -> bool {
    let before = &text[..range.start];
    let encoded = before.len().checked_sub(3).and_then(|at| decoded(&before.as_bytes()[at..]));
    let follows_word = match encoded {
        Some(byte) => byte.is_ascii_alphanumeric(),
        None => before.ends_with(char::is_alphanumeric),
    };
    follows_word || text[range.end..].starts_with(char::is_alphanumeric)
}

fn spelled_length(text: &[u8], wanted: &[u8]) -> Option<usize> {
    // Tried first, since `wanted` may itself hold `%25`.
    if text.starts_with(wanted) {
        return Some(wanted.len());
    }
    wanted.iter().try_fold(0, |at, &byte| match *text.get(at)? {
        _ if decoded(&text[at..]) == Some(byte) => Some(at + 3),
        b'+' if byte == b' ' => Some(at + 1),
        plain => (plain == byte).then_some(at + 1),
    })
}

/// The byte that a `%XX` at the start stands for.
fn decoded(text: &[u8]) -> Option<u8> {
    let mut byte = [0];
    hex::decode_to_slice(text.strip_prefix(b"%")?.get(..2)?, &mut byte).ok().map(|()| byte[0])
}
