//! Measures and cuts by the bytes that JSON takes, which is what a client counts.

use std::io;

use serde::Serialize;
use serde_json::Value;

/// The size of `value` as JSON, or `None` if that is over `most`. It reads no further than that.
pub fn size_within(value: &(impl Serialize + ?Sized), most: usize) -> Option<usize> {
    let mut counter = Counter { left: most };
    serde_json::to_writer(&mut counter, value).ok().map(|()| most - counter.left)
}

/// The start of `text` that takes at most `room` bytes inside a JSON string, but at least one
/// character. It ends with a line if it can, and otherwise between words, because the gateway could
/// not mask the halves of a secret.
pub fn text_within(text: &str, room: usize) -> &str {
    let mut used = 0;
    let over = text.char_indices().find(|&(at, c)| {
        used += escaped_size(c);
        used > room && at > 0
    });
    let Some((end, next)) = over else { return text };
    let fits = &text[..end];
    let fits = fits.strip_suffix('\r').filter(|it| next == '\n' && !it.is_empty()).unwrap_or(fits);
    let up_to_last = |is_end: fn(char) -> bool| {
        Some(fits.trim_end_matches(|c| !is_end(c))).filter(|kept| !kept.is_empty())
    };
    up_to_last(|c| matches!(c, '\n' | '\r'))
        .or_else(|| up_to_last(|c| !c.is_ascii_graphic()))
        .or_else(|| up_to_last(|c| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-')))
        .unwrap_or(fits)
}

/// How deep its arrays and objects nest.
pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn escaped_size(c: char) -> usize {
    match c {
        '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
        '\0'..' ' => 6,
        _ => c.len_utf8(),
    }
}

struct Counter {
    left: usize,
}

impl io::Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.left = self.left.checked_sub(bytes.len()).ok_or(io::ErrorKind::FileTooLarge)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_cut_splits_no_line_end_and_no_key() {
        for (text, room, expected) in [
            ("one\ntwo three", 12, "one\n"),
            ("a\r\nb\r\nc", 8, "a\r\n"),
            ("key hush.hush", 12, "key "),
            ("{k:plx_agent_0123}", 15, "{k:"),
            ("味噌汁", 7, "味噌"),
            ("abcdef", 4, "abcd"),
            ("🙂🙂", 0, "🙂"),
        ] {
            assert_eq!(text_within(text, room), expected);
        }
    }

    proptest! {
        #[test]
        fn a_cut_fits_as_json(text in "[\\x00-\\x7fé味🙂]{1,60}", room in 6..80usize) {
            let kept = text_within(&text, room);
            prop_assert!(!kept.is_empty() && size_within(kept, room + 2).is_some());
            prop_assert_eq!(kept == text, size_within(&text, room + 2).is_some());
        }
    }
}
