//! Splits text into the words that are indexed.

use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use unicode_normalization::char::compose;

use crate::letters::{Letter, is_accent, is_han, is_hangul};

/// Anything longer is encoded data. A SHA-256 in hexadecimal just fits.
const MAX_WORD_BYTES: usize = 64;

/// The words of a text, each with its offset in bytes.
///
/// Where a script has no spaces, each pair of neighbouring characters counts as a word, and so does
/// each character that can be one alone.
#[derive(Clone, Default)]
pub struct Words {
    letters: String,
    /// For each word, its offset in the text and its end in `letters`.
    entries: Vec<(usize, usize)>,
    /// The offset of the word that is being read, whose letters follow those of the last entry.
    start: usize,
    /// The characters without spaces that are being read.
    run: Vec<(usize, char)>,
}

impl Words {
    pub fn of(text: &str) -> Self {
        let mut words = Self::default();
        words.read(text);
        words
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.entries.len()).map(|index| self.word(index))
    }

    fn word(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.entries[before].1);
        &self.letters[start..self.entries[index].1]
    }

    fn read(&mut self, text: &str) {
        self.letters.clear();
        self.entries.clear();
        for (at, c) in text.char_indices() {
            if c.is_ascii_alphanumeric() {
                self.begin_letter(at);
                self.letters.push(c.to_ascii_lowercase());
            } else if c.is_ascii() {
                self.end_word(text);
                self.end_run();
            } else {
                self.push(text, at, Letter::of(c));
            }
        }
        self.end_word(text);
        self.end_run();
    }

    fn push(&mut self, text: &str, at: usize, letter: &Letter) {
        match letter {
            Letter::Separator => {
                self.end_word(text);
                self.end_run();
            }
            Letter::Ignored => {}
            Letter::Spaced(letters) => {
                self.begin_letter(at);
                self.letters.push_str(letters);
            }
            &Letter::Unspaced(c) => {
                self.end_word(text);
                self.run.push((at, c));
            }
            &Letter::Combining(mark) => self.combine(text, at, mark),
        }
    }

    fn combine(&mut self, text: &str, at: usize, mark: char) {
        if let Some((_, last)) = self.run.last_mut() {
            match compose(*last, mark) {
                Some(composed) => *last = composed,
                None => self.run.push((at, mark)),
            }
        } else if let Some(last) = self.letters[self.finished()..].chars().next_back() {
            match compose(last, mark) {
                Some(composed) => {
                    self.letters.pop();
                    let start = self.start;
                    self.push(text, start, Letter::of(composed));
                }
                None if is_accent(mark) => {}
                None => self.letters.push(mark),
            }
        }
    }

    /// The length of the finished words.
    fn finished(&self) -> usize {
        self.entries.last().map_or(0, |&(_, end)| end)
    }

    fn begin_letter(&mut self, at: usize) {
        self.end_run();
        if self.letters.len() == self.finished() {
            self.start = at;
        }
    }

    fn end_word(&mut self, text: &str) {
        let begin = self.finished();
        match self.letters.len() - begin {
            0 => {}
            1..=MAX_WORD_BYTES => {
                self.entries.push((self.start, self.letters.len()));
                self.join_over_hyphen(text);
            }
            _ => self.letters.truncate(begin),
        }
    }

    /// `Wi-Fi` is also the word `wifi`.
    fn join_over_hyphen(&mut self, text: &str) {
        let [.., (first, middle), (second, end)] = self.entries[..] else { return };
        if !matches!(text.as_bytes()[..second], [.., before, b'-'] if before.is_ascii_alphabetic())
        {
            return;
        }
        let length = self.word(self.entries.len() - 2).len();
        if first + length + 1 == second {
            self.letters.extend_from_within(middle - length..end);
            self.entries.push((first, self.letters.len()));
        }
    }

    #[inline]
    fn end_run(&mut self) {
        if !self.run.is_empty() {
            self.add_pairs();
        }
    }

    fn add_pairs(&mut self) {
        for (index, &(at, c)) in self.run.iter().enumerate() {
            let next = self.run.get(index + 1);
            // A Korean word of one syllable is followed by its particle.
            if is_han(c) || (index == 0 && (is_hangul(c) || next.is_none())) {
                self.letters.push(c);
                self.entries.push((at, self.letters.len()));
            }
            if let Some(&(_, next)) = next {
                self.letters.extend([c, next]);
                self.entries.push((at, self.letters.len()));
            }
        }
        self.run.clear();
    }
}

/// A token's position is its offset in bytes, so a match can be shown without splitting the text again.
pub struct WordStream<'a> {
    words: &'a Words,
    next: usize,
    token: Token,
}

impl Tokenizer for Words {
    type TokenStream<'a> = WordStream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> WordStream<'a> {
        self.read(text);
        WordStream { words: self, next: 0, token: Token::default() }
    }
}

impl TokenStream for WordStream<'_> {
    fn advance(&mut self) -> bool {
        let Some(&(offset, _)) = self.words.entries.get(self.next) else { return false };
        self.words.word(self.next).clone_into(&mut self.token.text);
        self.token.position = offset;
        self.next += 1;
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use unicode_normalization::UnicodeNormalization;

    use super::*;

    fn split(text: &str) -> String {
        Vec::from_iter(Words::of(text).iter()).join(" ")
    }

    #[test]
    fn case_accents_width_and_punctuation_make_no_difference() {
        for (text, words) in [
            ("Crème BRÛLÉE, s’il_vous", "creme brulee s il vous"),
            ("Straße Łódź København İzmir ıslak œuf", "strasse lodz kobenhavn izmir islak oeuf"),
            ("Ёлка новый Οδός", "елка новый οδοσ"),
            ("ＰＣ ﬁne Acme™ co\u{ad}op", "pc fine acme coop"),
            ("Wi-Fi 2024-03 a-b-c", "wi fi wifi 2024 03 a b ab c"),
            ("كَتَبَ हिंदी", "كتب हिंदी"),
            ("猫が好きPC", "猫 猫が が好 好 好き pc"),
            ("ｶﾞｽ 집에서", "ガス 집 집에 에서"),
            ("❤️ — ?", ""),
        ] {
            assert_eq!(split(text), words);
        }
        assert_eq!(split(&format!("a {} b", "x".repeat(65))), "a b");
    }

    proptest::proptest! {
        #[test]
        fn composed_and_decomposed_text_give_the_same_words(
            text in "[aéÅệйЁΐ한글がパ猫कोொ ,]{0,40}"
        ) {
            assert_eq!(split(&text.nfd().collect::<String>()), split(&text));
        }

        /// tantivy stores the differences between a word's positions.
        #[test]
        fn each_words_offsets_rise_and_lie_on_characters(text in "([ab -]|\\PC|\u{301}){0,60}") {
            let (words, mut last) = (Words::of(&text), HashMap::new());
            for (word, &(offset, _)) in words.iter().zip(&words.entries) {
                assert!(text.is_char_boundary(offset));
                assert!(last.insert(word, offset).is_none_or(|before| before <= offset));
            }
        }
    }
}
