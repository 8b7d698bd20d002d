//! Files in any encoding, searched for any phrase.

use plexus_kit::fold::{Needle, fold};
use plexus_source_files::text;

use crate::{
    lines::{self, InputLine},
    snippet::first_match,
};

const LINE_BYTES: usize = 16;

pub fn check(bytes: &[u8]) {
    let mut input = bytes;
    for expected in bytes.split_inclusive(|&byte| byte == b'\n') {
        let expected = expected.strip_suffix(b"\n").unwrap_or(expected);
        match lines::next(&mut input, LINE_BYTES).unwrap().unwrap() {
            InputLine::Whole(line) => assert_eq!(line, expected),
            InputLine::TooLong { .. } => assert!(expected.len() > LINE_BYTES),
        }
    }
    let decoded = text::decode(bytes, None);
    assert_eq!(text::lines(&decoded.text).collect::<String>(), decoded.text);
    let Some((query, note)) = decoded.text.split_once('|') else { return };
    assert_eq!(text::lines(note).map(fold).collect::<String>(), fold(note));
    let needle = Needle::new(query);
    match first_match(note, &needle) {
        Some(hit) => assert!(text::lines(note).nth(hit.line - 1).unwrap().contains(&hit.snippet)),
        None => assert!(note.is_empty() || !needle.is_in(note)),
    }
}
