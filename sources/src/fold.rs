//! The form in which every search compares text: NFC, full case folding, and `İ` as plain `i`.

use caseless::Caseless;
use memchr::memmem::Finder;
use unicode_normalization::{
    IsNormalized, UnicodeNormalization, char::canonical_combining_class, is_nfc_quick,
};

/// A query, folded once.
pub struct Needle(Finder<'static>);

impl Needle {
    pub fn new(query: &str) -> Self {
        Self(Finder::new(&fold(query)).into_owned())
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.find(&fold(text)).is_some()
    }

    /// The offset of the first match in text that is folded already.
    pub fn find(&self, folded: &str) -> Option<usize> {
        self.0.find(folded.as_bytes())
    }
}

/// Line ends stay as they are, so folded text has the same lines.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    let mut rest = text;
    loop {
        let ascii = encoding_rs::Encoding::ascii_valid_up_to(rest.as_bytes());
        if ascii == rest.len() {
            folded.push_str(rest);
            folded.make_ascii_lowercase();
            return folded;
        }
        // The last ASCII letter may take an accent from what follows.
        let start = ascii.saturating_sub(1);
        let end = rest.bytes().skip(ascii).position(|byte| byte.is_ascii());
        let end = end.map_or(rest.len(), |length| ascii + length);
        folded.push_str(&rest[..start]);
        fold_run(&rest[start..end], &mut folded);
        rest = &rest[end..];
    }
}

fn fold_run(run: &str, folded: &mut String) {
    let undot = |c| if c == 'İ' { 'i' } else { c };
    let start = folded.len();
    if is_surely_nfc(run) {
        folded.extend(run.chars().map(undot).default_case_fold());
    } else {
        folded.extend(run.nfc().map(undot).default_case_fold());
    }
    // Folding takes a few letters apart, such as `ΐ`.
    if folded[start..] != *run && !is_surely_nfc(&folded[start..]) {
        let apart = folded.split_off(start);
        folded.extend(apart.nfc());
    }
}

fn is_surely_nfc(text: &str) -> bool {
    is_nfc_quick(text.chars()) == IsNormalized::Yes
}

/// The offset in `text` of the character that lies at `folded_offset` once folded.
pub fn unfolded_offset(text: &str, folded_offset: usize) -> usize {
    let stands_alone = |c: char| {
        canonical_combining_class(c) == 0 && is_nfc_quick(std::iter::once(c)) == IsNormalized::Yes
    };
    let ends = text.char_indices().filter(|&(_, c)| c.is_ascii() || stands_alone(c));
    let (mut start, mut folded_length) = (0, 0);
    for (end, _) in ends {
        let piece = &text[start..end];
        folded_length += if piece.is_ascii() { piece.len() } else { fold(piece).len() };
        if folded_length > folded_offset {
            break;
        }
        start = end;
    }
    start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_unicode_form_make_no_difference() {
        for (one, other) in [
            ("Straße", "STRASSE"),
            ("CAFE\u{301} x", "caf\u{e9} X"),
            ("İstanbul", "istanbul"),
            ("I\u{307}stanbul", "ISTANBUL"),
            ("ΟΔΟΣ", "οδος"),
            ("\u{390}", "\u{3aa}\u{301}"),
            ("ﬁn", "FIN"),
            ("\u{1112}\u{1161}\u{11ab}", "한"),
        ] {
            assert_eq!(fold(one), fold(other), "{one} and {other}");
        }
    }

    #[test]
    fn accents_still_count() {
        assert!(!Needle::new("cafe").is_in("cafe\u{301}"));
        assert!(!Needle::new("ı").is_in("I"));
    }

    #[test]
    fn offsets_map_back_across_letters_that_change_length() {
        let text = "İİ ẞ e\u{301} \u{1112}\u{1161}\u{11ab} ﬁ Needle";
        let found = Needle::new("needle").find(&fold(text)).unwrap();
        assert_eq!(&text[unfolded_offset(text, found)..], "Needle");
    }
}
