//! The words of a question that are worth looking for.

use crate::{
    index::name_hash,
    languages::Languages,
    letters::{is_hiragana, is_unspaced},
    words::Words,
};

/// A single character of a script without spaces is less often a word than a pair is.
const SINGLE_CHARACTER: f32 = 0.5;
/// Hiragana mostly spells endings and particles.
const HIRAGANA: f32 = 0.3;

/// Questions are full of these, which say little however rare they are in a person's notes.
const EVERYDAY_WORDS: &str = "\
    able actually always another anyone anything back best came come else even ever every everything \
    exactly find first get gets getting give go goes going good got happen happened happens keep keeps \
    know last let like long look made make makes making mean means need needed needs never new often one \
    people possible put really right said say says see show someone something still take takes tell \
    thing things think time told took try use used uses using usually want wanted way went whether \
    within without wrong";
const EVERYDAY: f32 = 0.5;

pub struct Query {
    pub(crate) terms: Vec<QueryTerm>,
    /// The pairs of terms that follow each other.
    pub(crate) neighbours: Vec<(usize, usize)>,
    pub(crate) name_hash: u64,
}

pub struct QueryTerm {
    pub word: String,
    pub weight: f32,
    /// It is not looked for in documents in these languages.
    pub stop_in: Languages,
}

impl Query {
    /// `None` if the text has no word.
    pub fn new(text: &str) -> Option<Self> {
        let words = Words::of(text);
        let is_stop = |word| Languages::stopping(word).meets(Languages::UNIVERSAL);
        // "The Who" has no other words, and "IT" among small letters is no pronoun.
        let has_only_stop_words = words.iter().all(is_stop);
        let has_small_letters = text.contains(char::is_lowercase);
        let is_acronym = |word: &str| {
            let mut typed = text.split(|c: char| !c.is_alphanumeric());
            has_small_letters
                && word.len() > 1
                && !matches!(word, "and" | "or")
                && typed.any(|it| it.eq_ignore_ascii_case(word) && !it.contains(char::is_lowercase))
                && word.is_ascii()
        };
        let (mut terms, mut order) = (Vec::<QueryTerm>::new(), Vec::new());
        for word in words.iter() {
            let stop_in = match is_stop(word) {
                true if has_only_stop_words || is_acronym(word) => Languages::NONE,
                true => continue,
                false => Languages::stopping(word),
            };
            let index = terms.iter().position(|term| term.word == word).unwrap_or_else(|| {
                terms.push(QueryTerm { word: word.into(), weight: 0.0, stop_in });
                terms.len() - 1
            });
            terms[index].weight += weight(word);
            // Pairs of characters overlap, and so tell their order themselves.
            order.push(Some(index).filter(|_| !word.starts_with(is_unspaced)));
        }
        if terms.iter().all(|term| term.stop_in != Languages::NONE) {
            terms.iter_mut().for_each(|term| term.stop_in = Languages::NONE);
        }
        let neighbours = order.array_windows().filter_map(|[first, second]| first.zip(*second));
        let neighbours = neighbours.filter(|(first, second)| first != second).collect();
        let query = Self { terms, neighbours, name_hash: name_hash(words.iter()) };
        (!query.terms.is_empty()).then_some(query)
    }

    /// About how many words it has. Without spaces, a word makes several terms.
    pub(crate) fn length(&self) -> f32 {
        let share = |term: &QueryTerm| match term.word.starts_with(is_unspaced) {
            true => term.weight / 3.0,
            false => f32::from(term.stop_in == Languages::NONE),
        };
        self.terms.iter().map(share).sum()
    }
}

fn weight(word: &str) -> f32 {
    if word.chars().all(is_hiragana) {
        HIRAGANA
    } else if word.parse().is_ok_and(is_unspaced) {
        SINGLE_CHARACTER
    } else if EVERYDAY_WORDS.split(' ').any(|everyday| everyday == word) {
        EVERYDAY
    } else {
        1.0
    }
}
