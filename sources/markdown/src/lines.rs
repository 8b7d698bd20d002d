//! Lines and their ends.

/// Each line with its end, be that LF, CRLF or a lone CR.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let length = match memchr::memchr2(b'\n', b'\r', rest.as_bytes()) {
            Some(end) if rest[end..].starts_with("\r\n") => end + 2,
            Some(end) => end + 1,
            None => rest.len(),
        };
        let line;
        (line, rest) = rest.split_at(length);
        (!line.is_empty()).then_some(line)
    })
}

/// The end of the first line, which new lines get too. Text with no line end gets LF.
pub fn line_end(text: &str) -> &'static str {
    match lines(text).next().unwrap_or_default().as_bytes() {
        [.., b'\r', b'\n'] => "\r\n",
        [.., b'\r'] => "\r",
        _ => "\n",
    }
}

/// A line's text, and its end, which the last line may lack.
pub fn split_end(line: &str) -> (&str, &str) {
    line.split_at(line.trim_end_matches(['\n', '\r']).len())
}

/// The text with each of its line ends changed to `end`.
pub fn with_line_ends(text: &str, end: &str) -> String {
    let parts = lines(text).map(split_end);
    parts.flat_map(|(line, own)| [line, if own.is_empty() { "" } else { end }]).collect()
}

/// Where the line that holds this offset starts.
pub fn start_of_line(text: &str, at: usize) -> usize {
    memchr::memrchr2(b'\n', b'\r', &text.as_bytes()[..at]).map_or(0, |end| end + 1)
}

/// Where the line after the one that holds this offset starts.
pub(crate) fn start_of_next_line(text: &str, at: usize) -> usize {
    at + lines(&text[at..]).next().map_or(0, str::len)
}

/// The number, from 1, of the line that holds this offset.
pub fn number_of_line(text: &str, at: usize) -> usize {
    lines(&text[..start_of_line(text, at)]).count() + 1
}

/// Whether the line has only what Markdown and YAML count as white space.
pub(crate) fn is_blank(line: &str) -> bool {
    line.bytes().all(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'))
}
