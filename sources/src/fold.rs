//! The form in which every search compares text: NFC, full case folding, and `İ` as plain `i`.

use std::sync::{
    OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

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

/// Line ends stay as they are, so folded text has the same lines.
pub fn fold(text: &str) -> String {
    let mut folded = fold_all_but_ascii(text);
    folded.make_ascii_lowercase();
    folded
}

/// The bytes of [`fold`], sooner for a long text: pieces of a fixed size compile to SIMD.
pub fn fold_to_bytes(text: &str) -> Vec<u8> {
    let mut folded = fold_all_but_ascii(text).into_bytes();
    let (pieces, rest) = folded.as_chunks_mut::<32>();
    pieces.iter_mut().for_each(|piece| piece.make_ascii_lowercase());
    rest.make_ascii_lowercase();
    folded
}

fn fold_all_but_ascii(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = first_change(rest) {
        folded.push_str(&rest[..start]);
        rest = &rest[start..];
        let end = rest.char_indices().skip(1).find(|&(_, c)| Letter::of(c).stands_alone());
        let cluster;
        (cluster, rest) = rest.split_at(end.map_or(rest.len(), |(end, _)| end));
        match cluster.parse().map(Letter::of) {
            Ok(Letter::Becomes(other)) => folded.push(other),
            _ => fold_run(cluster, &mut folded),
        }
    }
    folded.push_str(rest);
    folded
}

/// Where the first letter starts that, with its marks, needs more than ASCII's lower case.
fn first_change(text: &str) -> Option<usize> {
    let (mut start, mut last_class, mut at) = (0, 0, 0);
    loop {
        let next = text.floor_char_boundary(at + KEPT.span(&text.as_bytes()[at..]));
        if next > at {
            (start, last_class, at) = (text.floor_char_boundary(next - 1), 0, next);
        }
        let c = text[at..].chars().next()?;
        match Letter::of(c) {
            Letter::Kept => {
                KEPT.add(c);
                (start, last_class) = (at, 0);
            }
            Letter::Mark(class) if class >= last_class => last_class = class,
            Letter::Becomes(_) => return Some(at),
            Letter::Mark(_) | Letter::Other => return Some(start),
        }
        at += c.len_utf8();
    }
}

/// The letters of two and three bytes that were found to be [`Letter::Kept`], a bit for each by its
/// bytes. Text is passed over without decoding it, which would mispredict a branch at every space.
struct Kept([AtomicU64; 64 * 64]);

static KEPT: Kept = Kept([const { AtomicU64::new(0) }; _]);

impl Kept {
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

    /// How many bytes at the start surely begin no other letter than these and ASCII's.
    fn span(&self, text: &[u8]) -> usize {
        const STEP: usize = 16;
        let begins_another = |&[first, second, third]: &[u8; 3]| {
            let is_first_byte = u64::from((first >> 7) & (first >> 6));
            is_first_byte & !(self.word(first, second).load(Relaxed) >> (third & 63)) != 0
        };
        let mut at = 0;
        while let Some(step) = text[at..].first_chunk::<{ STEP + 2 }>() {
            if step.iter().fold(0, |all, byte| all | byte) > 127
                && let Some(found) = step.array_windows().position(begins_another)
            {
                return at + found;
            }
            at += STEP;
        }
        at + text[at..].iter().take_while(|byte| byte.is_ascii()).count()
    }
}

/// What folding does to one character. Unicode's own tables are too slow to ask for each.
#[derive(Clone, Copy)]
enum Letter {
    Kept,
    Becomes(char),
    /// It joins no letter, and stays if marks are in the order of these classes.
    Mark(u8),
    Other,
}

impl Letter {
    fn of(c: char) -> Self {
        static PAGES: [OnceLock<Box<[Letter; 256]>>; 512] = [const { OnceLock::new() }; 512];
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
            Ok(other) if other == c && stands_alone(c) => Self::Kept,
            Ok(other) if other == c && is_surely_nfc(&folded) => {
                Self::Mark(canonical_combining_class(c))
            }
            Ok(other) if stands_alone(c) && stands_alone(other) => Self::Becomes(other),
            _ => Self::Other,
        }
    }

    fn stands_alone(self) -> bool {
        matches!(self, Self::Kept | Self::Becomes(_))
    }
}

/// Nothing that comes before it can join it or change places with it.
fn stands_alone(c: char) -> bool {
    canonical_combining_class(c) == 0 && is_nfc_quick(std::iter::once(c)) == IsNormalized::Yes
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

    fn folded_whole(text: &str) -> String {
        text.nfc().map(|c| if c == 'İ' { 'i' } else { c }).default_case_fold().nfc().collect()
    }

    #[test]
    fn every_character_folds_as_unicode_says() {
        for c in '\0'..'\u{20100}' {
            let text = format!("J{c}{c}\u{301} and sixteen bytes{c}");
            assert_eq!(fold(&text), folded_whole(&text), "{c:?}");
        }
    }

    proptest::proptest! {
        #[test]
        fn any_run_of_letters_and_marks_folds_as_unicode_says(
            text in "[aIJ İßẞΐΣЖ한\u{300}-\u{308}\u{316}\u{323}\u{345}\u{5b0}\u{5b8}\u{93c}\u{94d}\u{915}\u{1112}\u{1161}\u{11ab}\u{212b}\u{e48}]{0,40}"
        ) {
            // The second time, its letters are known.
            assert_eq!(fold(&text), folded_whole(&text));
            assert_eq!(fold_to_bytes(&text), folded_whole(&text).into_bytes());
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
