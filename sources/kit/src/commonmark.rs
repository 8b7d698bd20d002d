//! How a note is given to pulldown-cmark, so that tags, links and headings agree on what is code.

use std::borrow::Cow;

use pulldown_cmark::Options;

/// Math is left off: prices such as `$5` would hide the links between them.
pub const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_FOOTNOTES);

/// The parser does not end a line of code at a lone CR. Offsets stay the same.
pub fn without_lone_carriage_returns(text: &str) -> Cow<'_, str> {
    if memchr::memchr_iter(b'\r', text.as_bytes()).all(|at| text[at..].starts_with("\r\n")) {
        return text.into();
    }
    let pieces: Vec<_> = text.split("\r\n").map(|piece| piece.replace('\r', "\n")).collect();
    pieces.join("\r\n").into()
}
