//! What must hold of each parser, beyond that it neither panics nor hangs.

pub mod frames;
pub mod json;
pub mod origins;
pub mod paths;
pub mod text;
pub mod words;

/// The bytes as two texts, parted by the first `|`.
fn two_texts(bytes: &[u8]) -> Option<(&str, &str)> {
    let text = str::from_utf8(bytes).ok()?;
    Some(text.split_once('|').unwrap_or((text, "")))
}
