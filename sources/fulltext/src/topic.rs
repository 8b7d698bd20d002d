//! What a document is about, in a few hundred bytes, so that two can be compared without their text.

use std::{cmp::Reverse, hash::BuildHasher};

use rustc_hash::FxBuildHasher;

const KEYWORDS: usize = 64;
/// A word's start stands in for its stem, in any language.
const STEM_CHARS: usize = 5;

/// The hashes of the most frequent words, each with its count.
pub struct Topic(Box<[(u16, u8)]>);

impl Topic {
    pub fn of<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        let mut keys = Vec::from_iter(
            words
                .filter(|word| word.len() > 2 && !word.as_bytes()[0].is_ascii_digit())
                .map(|word| u16::try_from(stem_hash(word) >> 48).unwrap_or_default()),
        );
        keys.sort_unstable();
        let count = |same: &[u16]| (same[0], u8::try_from(same.len()).unwrap_or(u8::MAX));
        let mut counted = Vec::from_iter(keys.chunk_by(PartialEq::eq).map(count));
        counted.sort_by_key(|&(_, count)| Reverse(count));
        Self(counted.into_iter().take(KEYWORDS).collect())
    }
}

pub fn stem_hash(word: &str) -> u64 {
    let end = word.char_indices().nth(STEM_CHARS).map_or(word.len(), |(end, _)| end);
    FxBuildHasher.hash_one(&word[..end])
}

/// In how many documents each keyword is.
pub struct KeywordCounts {
    counts: Vec<u32>,
    documents: u32,
}

impl KeywordCounts {
    pub fn of<'a>(topics: impl Iterator<Item = &'a Topic>) -> Self {
        let mut all = Self { counts: vec![0; 1 << u16::BITS], documents: 0 };
        for topic in topics {
            all.documents += 1;
            topic.0.iter().for_each(|&(key, _)| all.counts[usize::from(key)] += 1);
        }
        all
    }

    /// The TF-IDF vector, of length 1.
    pub fn vector(&self, topic: &Topic) -> Vec<(u16, f32)> {
        let weigh = |&(key, count): &(u16, u8)| {
            let idf = crate::rank::idf(self.counts[usize::from(key)], self.documents);
            (key, (1.0 + f32::from(count).ln()) * idf)
        };
        let mut vector = Vec::from_iter(topic.0.iter().map(weigh));
        let length = vector.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        vector.iter_mut().for_each(|(_, weight)| *weight /= length);
        vector
    }
}
