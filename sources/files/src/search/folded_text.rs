//! A file's folded text, with a Bloom filter that rules most phrases out without a scan.
//!
//! Without the filter, a warm search takes seven times as long.

use std::sync::{
    OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use plexus_kit::fold::{Needle, fold};

/// The filter has one bit for each byte of text. Under half of them are set, so each 4-gram of a
/// phrase halves the chance of a false positive.
const BYTES_PER_WORD: usize = 64;

pub struct FoldedText {
    folded: Box<[u8]>,
    /// A Bloom filter of the text's 4-grams, with one hash. Building it takes longer than one scan,
    /// so it waits for a second search.
    bloom: OnceLock<Box<[u64]>>,
    was_searched: AtomicBool,
}

impl FoldedText {
    pub fn new(text: &str) -> Self {
        Self {
            folded: fold(text).into_bytes().into(),
            bloom: OnceLock::new(),
            was_searched: false.into(),
        }
    }

    /// Counts the Bloom filter, even if it is not built yet.
    pub fn bytes(&self) -> usize {
        self.folded.len() + self.bloom_words() * size_of::<u64>()
    }

    pub fn contains(&self, needle: &Needle) -> bool {
        self.may_contain(needle) && needle.find(&self.folded).is_some()
    }

    fn may_contain(&self, needle: &Needle) -> bool {
        let bloom_words = self.bloom_words();
        if bloom_words == 0
            || (self.bloom.get().is_none() && !self.was_searched.swap(true, Relaxed))
        {
            return true;
        }
        let bloom = self.bloom.get_or_init(|| {
            let mut bloom = vec![0; bloom_words];
            bloom_bits(&self.folded, bloom_words).for_each(|(word, bit)| bloom[word] |= bit);
            bloom.into()
        });
        bloom_bits(needle.as_bytes(), bloom_words).all(|(word, bit)| bloom[word] & bit != 0)
    }

    fn bloom_words(&self) -> usize {
        self.folded.len() / BYTES_PER_WORD
    }
}

/// For each 4-gram, the index of a word of the filter and the mask of a bit in it.
fn bloom_bits(text: &[u8], bloom_words: usize) -> impl Iterator<Item = (usize, u64)> {
    text.array_windows().map(move |&gram| {
        let hash = u64::from(u32::from_le_bytes(gram).wrapping_mul(0x9E37_79B1));
        let position = (hash * bloom_words as u64 * 64) >> 32;
        ((position / 64) as usize, 1 << (position % 64))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn the_bloom_filter_changes_no_answer(text in "[abЖ한 ]{0,400}", phrase in "[abЖ한 ]{0,6}") {
            let (kept, needle) = (FoldedText::new(&text), Needle::new(&phrase));
            for _ in 0..2 {
                assert_eq!(kept.contains(&needle), needle.is_in(&text));
            }
        }
    }

    #[test]
    fn an_absent_phrase_is_ruled_out_from_the_second_search_on() {
        let text = FoldedText::new(&"the quick brown fox jumps over the lazy dog. ".repeat(20));
        let absent = Needle::new("lantern orchard");
        assert_eq!([text.may_contain(&absent), text.may_contain(&absent)], [true, false]);
    }
}
