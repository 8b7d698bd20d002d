//! What each character is to a word, without its case, accents or width.

use std::sync::OnceLock;

use caseless::Caseless;
use unicode_normalization::{
    IsNormalized, UnicodeNormalization, char::is_combining_mark, is_nfc_quick,
};

pub enum Letter {
    Separator,
    /// Invisible, and no end of a word: a soft hyphen or a joiner.
    Ignored,
    /// Of a script that puts spaces between words.
    Spaced(Box<str>),
    /// Of a script that is indexed by pairs of characters.
    Unspaced(char),
    /// It may compose with the character before it, as in the file names of a Mac.
    Combining(char),
}

impl Letter {
    /// Cached, since Unicode's tables are too slow to consult for each character.
    pub fn of(c: char) -> &'static Self {
        static PAGES: [OnceLock<Box<[Letter]>>; 1024] = [const { OnceLock::new() }; 1024];
        let code = u32::from(c);
        // The planes beyond hold variation selectors and private characters.
        let Some(page) = PAGES.get(code as usize >> 8) else { return &Self::Ignored };
        let fill = || {
            let chars = (code & !0xff..=code | 0xff).map(char::from_u32);
            chars.map(|c| c.map_or(Self::Separator, Self::look_up)).collect()
        };
        &page.get_or_init(fill)[code as usize & 0xff]
    }

    fn look_up(c: char) -> Self {
        if matches!(c, '\u{ad}' | '\u{640}' | '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}') {
            return Self::Ignored;
        }
        // Symbols such as `™` have letters as their compatible form.
        if !c.is_alphanumeric() && !is_combining_mark(c) {
            return Self::Separator;
        }
        let compatible: String = c.nfkc().default_case_fold().nfc().collect();
        match compatible.parse() {
            Ok(c) if is_unspaced(c) && !composes(c) => Self::Unspaced(c),
            Ok(c) if is_combining_mark(c) || composes(c) => Self::Combining(c),
            // Russian counts it as a letter of its own, and its endings depend on it.
            Ok('й') => Self::Spaced("й".into()),
            // The modifier letter that some keyboards type for an apostrophe.
            Ok('\u{2bc}') => Self::Separator,
            _ => {
                let bare = compatible.nfd().filter(|&c| !is_accent(c)).nfc();
                Self::Spaced(bare.fold(String::new(), push_plain).into())
            }
        }
    }
}

fn composes(c: char) -> bool {
    is_nfc_quick(std::iter::once(c)) == IsNormalized::Maybe
}

/// Letters whose stroke or ligature Unicode does not decompose.
fn push_plain(mut word: String, c: char) -> String {
    match c {
        'æ' => word.push_str("ae"),
        'œ' => word.push_str("oe"),
        'ø' => word.push('o'),
        'ł' => word.push('l'),
        'đ' | 'ð' => word.push('d'),
        'ı' => word.push('i'),
        _ => word.push(c),
    }
    word
}

/// Also the optional vowel marks of Hebrew and Arabic. The marks of Indic scripts are no accents.
pub fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{670}')
}

/// Korean has spaces, but joins particles and nouns freely.
pub fn is_unspaced(c: char) -> bool {
    let is_southeast_asian =
        matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    is_han(c) || is_hangul(c) || matches!(c, '\u{3041}'..='\u{30ff}') || is_southeast_asian
}

pub fn is_han(c: char) -> bool {
    matches!(c, '々' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

pub fn is_hangul(c: char) -> bool {
    matches!(c, '\u{1100}'..='\u{11ff}' | '\u{ac00}'..='\u{d7a3}')
}

pub fn is_hiragana(c: char) -> bool {
    matches!(c, '\u{3041}'..='\u{309f}')
}
