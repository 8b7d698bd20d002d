//! Tells the forms of one word, and its relatives, from other words.

use rustc_hash::FxHashMap;

use crate::languages::{LanguageStemmer, Languages, irregular_forms};

/// A stem that starts with another is its relative, if they share this many letters.
const SHARED_CHARS: usize = 4;
/// The longest ending that is looked for on a relative with a shorter stem.
const ENDING_CHARS: usize = 4;

/// The languages in which another word is a form of the word, and those in which it is a relative,
/// as "washing" is of "washer", and "Steuererklärung" of "Steuer".
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Kinship {
    pub form: Languages,
    pub relative: Languages,
}

/// A stretch of the dictionary.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct WordRange<'a> {
    pub start: &'a str,
    /// Otherwise it is all the words that start so.
    pub is_one_word: bool,
}

pub struct WordForms<'a> {
    word: &'a str,
    stems: Vec<(LanguageStemmer, String)>,
    irregular: Vec<&'static str>,
}

impl<'a> WordForms<'a> {
    pub fn new(word: &'a str, languages: Languages) -> Self {
        let with_stem = |stemmer: LanguageStemmer, word| {
            let stem = stemmer.stem(word).into_owned();
            (stemmer, stem)
        };
        let mut stems = Vec::from_iter(languages.stemmers_for(word).map(|it| with_stem(it, word)));
        let english = stems.iter().filter(|(stemmer, _)| stemmer.language == Languages::ENGLISH);
        let spellings = english.flat_map(|(_, stem)| [word, stem]);
        let irregular = Vec::from_iter(spellings.flat_map(irregular_forms));
        // "bought" also finds "buying".
        if let Some(base) = irregular.first() {
            stems.extend(Languages::ENGLISH.stemmers_for(base).map(|it| with_stem(it, base)));
        }
        Self { word, stems, irregular }
    }

    /// All forms and relatives lie in these. No two overlap.
    pub fn ranges(&self) -> Vec<WordRange<'_>> {
        let whole = self.irregular.iter().chain([&self.word]);
        let whole = whole.map(|start| WordRange { start, is_one_word: true });
        let starts = self.stems.iter().filter_map(|(_, stem)| shared_start(stem));
        let starts = starts.map(|start| WordRange { start, is_one_word: false });
        let mut ranges = Vec::from_iter(whole.chain(starts));
        ranges.sort_unstable();
        ranges.dedup_by(|later, earlier| {
            later == earlier || (!earlier.is_one_word && later.start.starts_with(earlier.start))
        });
        ranges
    }

    /// It remembers its answers, since each segment and field has the same words again.
    pub fn judge(&self) -> impl FnMut(&str) -> Kinship {
        let mut judged = FxHashMap::<Box<str>, Kinship>::default();
        move |other| {
            if other == self.word || self.irregular.contains(&other) {
                return Kinship { form: Languages::UNIVERSAL, relative: Languages::NONE };
            }
            judged
                .get(other)
                .copied()
                .unwrap_or_else(|| *judged.entry(other.into()).or_insert(self.kinship_of(other)))
        }
    }

    fn kinship_of(&self, other: &str) -> Kinship {
        let mut kinship = Kinship::default();
        for (index, (stemmer, stem)) in self.stems.iter().enumerate() {
            let shared = stem.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
            // Stemming takes far longer than these tests. One stemmer is enough to find the relatives
            // that are shorter than the word.
            let ending_bytes = if other.is_ascii() { ENDING_CHARS } else { 2 * ENDING_CHARS };
            let may_be_shorter = index == 0 && other.len() <= shared + ending_bytes;
            if shared + 2 < stem.len() && !may_be_shorter {
                continue;
            }
            let own = stemmer.stem(other);
            let extends = |long: &str, short: &str| {
                // A code such as `inv12` has nothing to do with `inv123`.
                long.starts_with(short)
                    && short.chars().count() >= SHARED_CHARS
                    && !long.contains(|c: char| c.is_ascii_digit())
            };
            if own == *stem {
                kinship.form |= stemmer.language;
            } else if extends(&own, stem) || extends(stem, &own) {
                kinship.relative |= stemmer.language;
            }
        }
        kinship
    }
}

/// What all forms and relatives start with. A stemmer may change the last letter, as from "happy"
/// to "happi" and from "hoping" to "hope".
fn shared_start(stem: &str) -> Option<&str> {
    match stem.char_indices().nth(SHARED_CHARS) {
        Some((end, _)) => Some(&stem[..end]),
        None if stem.chars().count() < 2 => None,
        None => Some(stem.strip_suffix(['e', 'i', 'y']).filter(|it| it.len() > 1).unwrap_or(stem)),
    }
}
