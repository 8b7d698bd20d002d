//! Whether a file's bytes are text, and the inputs by which an agent says how they are encoded.

use std::{borrow::Cow, fs::File, os::unix::fs::FileExt};

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::Encoding;
use plexus_kit::prelude::*;

use super::{
    error::FileError,
    text::{self, DecodedText},
};

pub enum ContentKind<'a> {
    Text(DecodedText<'a>),
    Binary,
}

/// Without a `charset`, text is decoded losslessly or refused.
pub fn classify<'a>(
    bytes: &'a [u8],
    path: &RelativePath,
    charset: Option<Charset>,
) -> Result<ContentKind<'a>, FileError> {
    // Decoding a large binary file, only to find it damaged, would slow down each of its pages.
    if charset.is_some() || Encoding::for_bom(bytes).is_some() || str::from_utf8(bytes).is_ok() {
        let decoded = text::decode(bytes, charset.map(|Charset(encoding)| encoding));
        if charset.is_some() || decoded.is_valid_text() {
            return Ok(ContentKind::Text(decoded));
        }
    }
    let has_nul = || bytes.contains(&0) && Encoding::for_bom(bytes).is_none();
    let is_binary = is_binary_by_suffix(path).unwrap_or_else(has_nul);
    if is_binary { Ok(ContentKind::Binary) } else { Err(FileError::Encoding) }
}

/// Tells most binary files from their first bytes, however large they are.
pub fn starts_as_binary(file: &File, path: &RelativePath) -> bool {
    if crate::is_note(path) {
        return false;
    }
    let mut start = [0; 4096];
    let length = file.read_at(&mut start, 0).unwrap_or_default();
    let start = &start[..length];
    start.contains(&0)
        && Encoding::for_bom(start).is_none()
        && is_binary_by_suffix(path) != Some(false)
}

pub fn is_binary_by_suffix(path: &RelativePath) -> Option<bool> {
    match mime_guess::from_path(path.as_str()).first_raw()?.split_once('/')? {
        ("text", _) => Some(false),
        ("image" | "audio" | "video" | "font", _) | (_, "pdf" | "octet-stream") => Some(true),
        _ => None,
    }
}

/// Refuses a write that named no `encoding`, and would lose something by being taken as text.
pub fn check_text(path: &RelativePath, old: Option<&[u8]>, new: &[u8]) -> Result<(), FileError> {
    // Shorter text could be base64 by chance, and `.ts` names both code and video.
    let is_base64 = || new.len() >= 64 && BASE64_STANDARD.decode(new.trim_ascii_end()).is_ok();
    let is_binary = |old| matches!(classify(old, path, None), Ok(ContentKind::Binary));
    if old.is_some_and(is_binary) || (is_binary_by_suffix(path) == Some(true) && is_base64()) {
        Err(FileError::TextOverBinary)
    } else if old.is_some_and(|old| text::saves_replacement_chars(old, new)) {
        Err(FileError::SavesReplacementChars)
    } else {
        Ok(())
    }
}

// A label of the WHATWG Encoding Standard.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Charset(#[schemars(with = "String")] &'static Encoding);

impl TryFrom<String> for Charset {
    type Error = &'static str;

    fn try_from(label: String) -> Result<Self, Self::Error> {
        Encoding::for_label_no_replacement(label.as_bytes()).map(Self).ok_or(
            "must name an encoding, such as `utf-8`, `utf-16le`, `windows-1252`, `macintosh`, \
             `gbk` or `shift_jis`",
        )
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum ContentEncoding {
    #[serde(rename = "utf-8", alias = "utf8")]
    Utf8,
    #[serde(rename = "base64")]
    Base64,
}

/// The bytes that a write's `content` stands for.
pub fn bytes_of(
    content: &str,
    encoding: Option<ContentEncoding>,
) -> Result<Cow<'_, [u8]>, Failure> {
    if encoding != Some(ContentEncoding::Base64) {
        return Ok(content.as_bytes().into());
    }
    // The `base64` command wraps its lines.
    let unwrapped: Vec<u8> = content.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let bytes = BASE64_STANDARD.decode(unwrapped);
    bytes.map(Cow::from).map_err(|_| invalid("content", "must be base64, as `encoding` says"))
}
