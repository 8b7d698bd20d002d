//! The forms in which text is compared: [`fold`] to search it, and [`fold_case`] to tell whether two
//! names are one.

use std::{
    borrow::Cow,
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use caseless::Caseless;
use memchr::memmem::Finder;
use unicode_normalization::{
    IsNormalized, UnicodeNormalization, char::canonical_combining_class, is_nfc_quick,
};

use crate::look_alike::plain;

/// A query, folded once.
pub struct Needle(Finder<'static>);

impl Needle {
    pub fn new(query: &str) -> Self {
        // A query of invisible characters folds to nothing, which would be found everywhere.
        let folded = Some(fold(query)).filter(|folded| !folded.is_empty());
        Self(Finder::new(&folded.unwrap_or_else(|| query.into())).into_owned())
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.needle()
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.find(&fold(text)).is_some()
    }

    /// The offset of the first match in text that is folded already.
    pub fn find(&self, folded: &(impl AsRef<[u8]> + ?Sized)) -> Option<usize> {
        self.0.find(folded.as_ref())
    }
}

/// HFS+ skips these characters when it compares names.
pub fn is_ignored_by_hfs(c: char) -> bool {
    matches!(u32::from(c), 0x200c..=0x200f | 0x202a..=0x202e | 0x206a..=0x206f | 0xfeff)
}

/// As [`fold_case`], and with [look-alikes](crate::look_alike) in their plain form. Line ends stay as
/// they are. Two files may have the same folded path.
pub fn fold(text: &str) -> String {
    let folded = fold_case(text);
    if let Cow::Owned(plain) = plain(&folded) { plain } else { folded }
}

/// NFC, full case folding, and `İ` as plain `i`.
pub fn fold_case(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = first_change(rest) {
        folded.push_str(&rest[..start]);
        rest = &rest[start..];
        let end = rest.char_indices().skip(1).find(|&(_, c)| CharFolding::of(c).is_boundary());
        let cluster;
        (cluster, rest) = rest.split_at(end.map_or(rest.len(), |(end, _)| end));
        match cluster.parse().map(CharFolding::of) {
            Ok(CharFolding::Becomes(other)) => folded.push(other),
            _ => fold_run(cluster, &mut folded),
        }
    }
    folded.push_str(rest);
    folded.make_ascii_lowercase();
    folded
}

/// The offset of the first letter that, with its combining marks, needs more than ASCII
/// lowercasing.
fn first_change(text: &str) -> Option<usize> {
    let (mut start, mut last_class, mut at) = (0, 0, 0);
    loop {
        let next = at + UNCHANGED.unchanged_prefix_len(&text.as_bytes()[at..]);
        if next > at {
            (start, last_class, at) = (text.floor_char_boundary(next - 1), 0, next);
        }
        let c = text[at..].chars().next()?;
        match CharFolding::of(c) {
            CharFolding::Unchanged => {
                UNCHANGED.add(c);
                (start, last_class) = (at, 0);
            }
            CharFolding::Mark(class) if class >= last_class => last_class = class,
            CharFolding::Becomes(_) => return Some(at),
            CharFolding::Mark(_) | CharFolding::Other => return Some(start),
        }
        at += c.len_utf8();
    }
}

/// A bit set of the characters of two and three bytes that are known to be
/// [`CharFolding::Unchanged`], indexed by their UTF-8 bytes. It lets text be skipped without
/// decoding it, which would mispredict a branch at every space.
struct UnchangedSet([AtomicU64; 64 * 64]);

/// How many bytes are scanned at once.
const BLOCK_BYTES: usize = 64;

static UNCHANGED: UnchangedSet = UnchangedSet([const { AtomicU64::new(0) }; _]);

impl UnchangedSet {
    fn word(&self, first: u8, second: u8) -> &AtomicU64 {
        &self.0[usize::from(first & 63) * 64 + usize::from(second & 63)]
    }

    fn add(&self, c: char) {
        match *c.encode_utf8(&mut [0; 4]).as_bytes() {
            [first, second] => self.word(first, second).store(u64::MAX, Relaxed),
            [first, second, third] => {
                self.word(first, second).fetch_or(1 << (third & 63), Relaxed);
            }
            _ => {}
        }
    }

    /// The length of the prefix that has only ASCII and characters of this set.
    fn unchanged_prefix_len(&self, text: &[u8]) -> usize {
        let mut padded = [0; BLOCK_BYTES + 2];
        for at in (0..text.len()).step_by(BLOCK_BYTES) {
            let rest = &text[at..];
            if rest.len() < padded.len() {
                padded.fill(0);
                padded[..rest.len()].copy_from_slice(rest);
            }
            let block = rest.first_chunk().unwrap_or(&padded);
            let mut starts = lead_byte_mask(block);
            while starts != 0 {
                let n = starts.trailing_zeros() as usize % BLOCK_BYTES;
                if self.word(block[n], block[n + 1]).load(Relaxed) >> (block[n + 2] & 63) & 1 == 0 {
                    return at + n;
                }
                starts &= starts - 1;
            }
        }
        text.len()
    }
}

/// A bit for each of the first [`BLOCK_BYTES`] bytes that starts a multi-byte UTF-8 character.
fn lead_byte_mask(block: &[u8; BLOCK_BYTES + 2]) -> u64 {
    block.as_chunks().0.iter().rfold(0, |starts, &bytes| {
        let word = u64::from_le_bytes(bytes);
        let marks = ((word & word << 1) >> 7) & splat(1);
        // The multiplication gathers the eight bits in its top byte.
        starts << 8 | marks.wrapping_mul(0x0102_0408_1020_4080) >> 56
    })
}

const fn splat(byte: u8) -> u64 {
    u64::from_ne_bytes([byte; 8])
}

/// What folding does to one character. It is cached, since Unicode's tables are too slow to consult
/// for each character.
#[derive(Clone, Copy)]
enum CharFolding {
    Unchanged,
    Becomes(char),
    /// A combining mark of this combining class that composes with no letter. It is unchanged if
    /// the marks are in canonical order.
    Mark(u8),
    Other,
}

impl CharFolding {
    fn of(c: char) -> Self {
        static PAGES: [OnceLock<Box<[CharFolding; 256]>>; 512] = [const { OnceLock::new() }; 512];
        let code = u32::from(c);
        let Some(page) = PAGES.get(code as usize >> 8) else { return Self::look_up(c) };
        let fill = || {
            let mut chars = (code & !0xff..).map(char::from_u32);
            Box::new([(); 256].map(|()| chars.next().flatten().map_or(Self::Other, Self::look_up)))
        };
        page.get_or_init(fill)[code as usize & 0xff]
    }

    fn look_up(c: char) -> Self {
        let mut folded = String::new();
        fold_run(c.encode_utf8(&mut [0; 4]), &mut folded);
        match folded.parse() {
            Ok(other) if other == c && is_boundary(c) => Self::Unchanged,
            Ok(other) if other == c && is_surely_nfc(&folded) => {
                Self::Mark(canonical_combining_class(c))
            }
            Ok(other) if is_boundary(c) && is_boundary(other) => Self::Becomes(other),
            _ => Self::Other,
        }
    }

    fn is_boundary(self) -> bool {
        matches!(self, Self::Unchanged | Self::Becomes(_))
    }
}

/// A normalization boundary: nothing before it can compose with it or be reordered past it.
fn is_boundary(c: char) -> bool {
    canonical_combining_class(c) == 0 && is_nfc_quick(std::iter::once(c)) == IsNormalized::Yes
}

fn fold_run(run: &str, folded: &mut String) {
    let undot = |c| if c == 'İ' { 'i' } else { c };
    let start = folded.len();
    let is_composed = is_surely_nfc(run);
    if is_composed {
        folded.extend(run.chars().map(undot).default_case_fold());
    } else {
        folded.extend(run.nfc().map(undot).default_case_fold());
    }
    // Folding decomposes a few letters, such as `ΐ`.
    let is_unchanged = is_composed && folded[start..] == *run;
    if !is_unchanged && !is_surely_nfc(&folded[start..]) {
        let apart = folded.split_off(start);
        folded.extend(apart.nfc());
    }
}

fn is_surely_nfc(text: &str) -> bool {
    is_nfc_quick(text.chars()) == IsNormalized::Yes
}

/// The offset in `text` of the character that lies at `folded_offset` once folded.
pub fn unfolded_offset(text: &str, folded_offset: usize) -> usize {
    let ends = text.char_indices().filter(|&(_, c)| c.is_ascii() || is_boundary(c));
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

    fn folded_whole(text: &str) -> String {
        text.nfc().map(|c| if c == 'İ' { 'i' } else { c }).default_case_fold().nfc().collect()
    }

    #[test]
    fn every_character_folds_as_unicode_says() {
        for c in '\0'..'\u{20100}' {
            let text = format!("J{c}{c}\u{301}{c} at last");
            assert_eq!(fold_case(&text), folded_whole(&text), "{c:?}");
        }
    }

    proptest::proptest! {
        #[test]
        fn any_run_of_letters_and_marks_folds_as_unicode_says(
            text in "[aIJ İßẞΐΣЖ한\u{300}-\u{308}\u{316}\u{323}\u{345}\u{5b0}\u{5b8}\u{93c}\u{94d}\u{915}\u{1112}\u{1161}\u{11ab}\u{212b}\u{e48}]{0,90}"
        ) {
            // The second time, its letters are known.
            assert_eq!(fold(&text), folded_whole(&text));
            assert_eq!(fold(&text), folded_whole(&text));
        }
    }

    #[test]
    fn a_letter_that_changes_is_found_at_any_offset() {
        for (unchanged, offset) in
            ["a", "ж", "한"].into_iter().flat_map(|k| (0..140).map(move |n| (k, n)))
        {
            let text = format!(
                "{}{}Ж{}e\u{301}",
                " ".repeat(offset),
                unchanged.repeat(9),
                unchanged.repeat(30)
            );
            assert_eq!(fold(&text), folded_whole(&text));
        }
    }

    #[test]
    fn look_alikes_match_in_a_search_and_stay_distinct_as_names() {
        assert!(Needle::new("AREN'T idle...").is_in("They aren’t\u{a0}idle…"));
        assert!(Needle::new("“so”").is_in("\"So\""));
        assert!(!Needle::new("\u{200b}").is_in("any text"));
        assert_ne!(fold_case("aren’t"), fold_case("aren't"));
    }

    #[test]
    fn accents_still_count() {
        assert!(!Needle::new("cafe").is_in("cafe\u{301}"));
        assert!(!Needle::new("ı").is_in("I"));
    }

    #[test]
    fn offsets_map_back_across_letters_that_change_length() {
        let text = "İİ ẞ e\u{301} \u{1112}\u{1161}\u{11ab} ﬁ ’…\u{200b}\u{202f}Needle";
        let found = Needle::new("needle").find(&fold(text)).unwrap();
        assert_eq!(&text[unfolded_offset(text, found)..], "Needle");
    }

    #[test]
    fn every_character_folds_as_its_decomposed_form_does() {
        for c in ('\0'..='\u{2ffff}').map(String::from) {
            assert_eq!(fold_case(&String::from_iter(c.nfd())), fold_case(&c), "{c:?}");
        }
    }
}
