//! Stop words and stems, by language.
//!
//! English rules hold for every document, and so do those of the languages with a script of their
//! own. The rules of another language in Latin script hold only for documents in it, since `die`
//! and `door` are stop words in German and Dutch alone.

use std::{
    borrow::Cow,
    ops::{BitOr, BitOrAssign},
    sync::LazyLock,
};

use frostem::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;

use crate::words::Words;

/// The ISO 639 code, and the stemmer. The first [`UNIVERSAL`] hold for every document.
const LANGUAGES: [(&str, Option<Algorithm>); 18] = [
    ("en", Some(Algorithm::English)),
    ("ru", Some(Algorithm::Russian)),
    ("el", Some(Algorithm::Greek)),
    ("ar", Some(Algorithm::Arabic)),
    ("zh", None),
    ("da", Some(Algorithm::Danish)),
    ("de", Some(Algorithm::German)),
    ("es", Some(Algorithm::Spanish)),
    ("fi", Some(Algorithm::Finnish)),
    ("fr", Some(Algorithm::French)),
    ("hu", Some(Algorithm::Hungarian)),
    ("it", Some(Algorithm::Italian)),
    ("nl", Some(Algorithm::Dutch)),
    ("no", Some(Algorithm::Norwegian)),
    ("pt", Some(Algorithm::Portuguese)),
    ("ro", Some(Algorithm::Romanian)),
    ("sv", Some(Algorithm::Swedish)),
    ("tr", Some(Algorithm::Turkish)),
];
const UNIVERSAL: usize = 5;

/// They are on NLTK's English list, but carry the point of "turn off" or "vitamin D".
const MEANINGFUL: &str = "above after again before below d down m no not o off once out over own \
                          same under up won y";
/// Words of questions that those lists lack.
const ALSO_EMPTY: &str = "also could many might much must please shall would \
                          어떻 떻게 무엇 어디 언제 나요 까요 니까 하는 하나 려면";

/// A set of languages.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Languages(u32);

static STOP_WORDS: LazyLock<FxHashMap<Box<str>, Languages>> = LazyLock::new(|| {
    let mut all = FxHashMap::<Box<str>, Languages>::default();
    for (index, (code, _)) in LANGUAGES.iter().enumerate() {
        for listed in stop_words::get(code) {
            // Of several Chinese characters, only the pair or the single one is a stop word.
            let is_whole = |word: &&str| word.chars().count() >= listed.chars().count();
            for word in Words::of(listed).iter().filter(is_whole) {
                *all.entry(word.into()).or_default() |= Languages::one(index);
            }
        }
    }
    for word in MEANINGFUL.split(' ') {
        all.entry(word.into()).or_default().0 &= !Languages::ENGLISH.0;
    }
    all.extend(ALSO_EMPTY.split(' ').map(|word| (word.into(), Languages::ENGLISH)));
    all
});

impl Languages {
    pub const NONE: Self = Self(0);
    pub const ENGLISH: Self = Self(1);
    pub const UNIVERSAL: Self = Self((1 << UNIVERSAL) - 1);

    fn one(index: usize) -> Self {
        Self(1 << index)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn indexes(self) -> impl Iterator<Item = usize> {
        (0..LANGUAGES.len()).filter(move |&index| self.meets(Self::one(index)))
    }

    /// Those in which it is a stop word.
    pub fn stopping(word: &str) -> Self {
        STOP_WORDS.get(word).copied().unwrap_or_default()
    }

    /// The language of a text, from what [`Self::stopping`] gives for each word. None if the text
    /// is too short to tell.
    pub fn of_text(words: &[Self]) -> Self {
        let mut counts = [0; LANGUAGES.len()];
        for &word in words.iter().filter(|&&word| word != Self::NONE) {
            let word = if word.meets(Self::ENGLISH) { Self::ENGLISH } else { word };
            word.indexes().for_each(|index| counts[index] += 1);
        }
        let enough = (words.len() / 10).max(3);
        let most = counts[UNIVERSAL..].iter().copied().fold(enough, usize::max);
        let best = (UNIVERSAL..LANGUAGES.len()).filter(|&index| counts[index] == most);
        let english = if counts[0] >= enough { Self::ENGLISH } else { Self::NONE };
        best.map(Self::one).fold(english, BitOr::bitor)
    }

    /// Those that a tenth of these texts are in.
    pub fn common(texts: impl Iterator<Item = Self>) -> Self {
        let (mut counts, mut known) = ([0; LANGUAGES.len()], 0);
        for text in texts.filter(|&text| text != Self::NONE) {
            known += 1;
            text.indexes().for_each(|index| counts[index] += 1);
        }
        let common = (0..LANGUAGES.len()).filter(|&index| counts[index] * 10 > known);
        common.map(Self::one).fold(Self::NONE, BitOr::bitor)
    }

    /// The stemmers of those that are written in this word's script.
    pub fn stemmers_for(self, word: &str) -> impl Iterator<Item = LanguageStemmer> {
        let of_script = match word.chars().next() {
            Some('a'..='z') => Self(self.0 & !Self::UNIVERSAL.0) | Self::ENGLISH,
            Some('\u{400}'..='\u{4ff}') => Self::one(1),
            Some('\u{370}'..='\u{3ff}') => Self::one(2),
            Some('\u{600}'..='\u{6ff}') => Self::one(3),
            _ => Self::NONE,
        };
        of_script.indexes().filter_map(|index| {
            let stemmer = Stemmer::new(LANGUAGES[index].1?);
            Some(LanguageStemmer { language: Self::one(index), stemmer })
        })
    }
}

impl BitOr for Languages {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Languages {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

pub struct LanguageStemmer {
    pub language: Languages,
    stemmer: Stemmer,
}

impl LanguageStemmer {
    pub fn stem<'a>(&self, word: &'a str) -> Cow<'a, str> {
        self.stemmer.stem(word)
    }
}

/// The English words that are forms of this one, and that no stemmer would find.
pub fn irregular_forms(word: &str) -> impl Iterator<Item = &'static str> {
    static GROUPS: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
        let groups = include_str!("irregular.txt").lines();
        groups.flat_map(|group| group.split(' ').map(move |form| (form, group))).collect()
    });
    GROUPS.get(word).copied().into_iter().flat_map(|group| group.split(' '))
}
