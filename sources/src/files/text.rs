//! Text as people save it: any Unicode encoding, legacy encodings, and any line ends.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use plexus_protocol::limits::KIB;

use super::error::FileError;

const DETECTION_BYTES: usize = 64 * KIB;

pub enum Content<'a> {
    Text(Decoded<'a>),
    Binary,
}

pub struct Decoded<'a> {
    /// Without a byte order mark, and with the line ends that it had.
    pub text: Cow<'a, str>,
    pub had_bom: bool,
    encoding: &'static Encoding,
}

impl Decoded<'_> {
    /// The name of the encoding, unless it is UTF-8.
    pub fn foreign_encoding(&self) -> Option<&'static str> {
        (self.encoding != UTF_8).then(|| self.encoding.name())
    }
}

/// Never puts a replacement character in the text: what cannot be decoded is refused by name.
pub fn decode(bytes: &[u8]) -> Result<Content<'_>, FileError> {
    if bytes.starts_with(b"\xff\xfe\0\0") || bytes.starts_with(b"\0\0\xfe\xff") {
        return Err(FileError::Encoding("UTF-32"));
    }
    let decoded = if let Some((encoding, bom)) = Encoding::for_bom(bytes) {
        let decoded = decode_as(encoding, &bytes[bom..]);
        Some(Decoded { had_bom: true, ..decoded.ok_or(FileError::Encoding(encoding.name()))? })
    } else if memchr::memchr(0, bytes).is_some() {
        unmarked_utf16(bytes)
    } else if let Some(decoded) = decode_as(UTF_8, bytes) {
        Some(decoded)
    } else if bytes.starts_with(b"%PDF-") || bytes.iter().any(|&b| b < 0x80 && is_noise(b.into())) {
        None
    } else {
        Some(legacy(bytes)?)
    };
    Ok(decoded.map_or(Content::Binary, Content::Text))
}

fn decode_as<'a>(encoding: &'static Encoding, bytes: &'a [u8]) -> Option<Decoded<'a>> {
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
    Some(Decoded { text, had_bom: false, encoding })
}

/// A control character that text has no use for.
fn is_noise(c: char) -> bool {
    c.is_control() && !matches!(c, '\t' | '\n' | '\x0c' | '\r' | '\x1a' | '\x1b')
}

/// UTF-16 without a mark shows itself by the zero halves of its spaces and Latin letters.
fn unmarked_utf16(bytes: &[u8]) -> Option<Decoded<'_>> {
    let zeros = |half| bytes.iter().skip(half).step_by(2).filter(|&&byte| byte == 0).count();
    let (first, second) = (zeros(0), zeros(1));
    let (many, few) = (first.max(second), first.min(second));
    if many < 2 || many * 16 < bytes.len() || few * 4 > many {
        return None;
    }
    let decoded = decode_as(if second > first { UTF_16LE } else { UTF_16BE }, bytes)?;
    (!decoded.text.contains(is_noise)).then_some(decoded)
}

fn legacy(bytes: &[u8]) -> Result<Decoded<'_>, FileError> {
    // One stray byte in UTF-8 would otherwise turn every other accent into two wrong letters.
    let (mut sound, mut broken) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        sound += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        broken += usize::from(!chunk.invalid().is_empty());
    }
    if sound >= broken {
        return Err(FileError::Encoding("damaged UTF-8"));
    }
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + DETECTION_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    let encoding = detector.guess(None, Utf8Detection::Deny);
    decode_as(encoding, bytes)
        .filter(|decoded| !decoded.text.contains(is_noise))
        .ok_or(FileError::Encoding(encoding.name()))
}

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
