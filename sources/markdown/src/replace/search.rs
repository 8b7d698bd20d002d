//! Finds text whatever its line ends, its Unicode normalisation form and its look-alikes.

use std::{borrow::Cow, iter, ops::Range};

use memchr::memmem;
use plexus_kit::look_alike::{plain, plain_form};
use unicode_normalization::{
    IsNormalized, UnicodeNormalization, char::canonical_combining_class, is_nfc_quick,
};

/// How both texts are compared, besides with LF.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Unchanged,
    /// In NFC.
    Composed,
    /// In NFC, and with plain characters for their look-alikes.
    Plain,
}

pub struct Search<'a> {
    text: &'a str,
    pub form: Form,
    haystack: String,
    needle: String,
}

impl<'a> Search<'a> {
    pub fn new(text: &'a str, needle: &str, form: Form) -> Self {
        let normalize = |text| pieces(text, form).map(|piece| piece.normal).collect();
        Self { text, form, haystack: normalize(text), needle: normalize(needle) }
    }

    /// Ranges of the original text, in order, that do not overlap.
    pub fn matches(&self) -> impl Iterator<Item = Range<usize>> {
        // Invisible characters alone leave an empty needle, which would match everywhere.
        let starts = memmem::find_iter(self.haystack.as_bytes(), &self.needle);
        self.in_original(starts.take_while(|_| !self.needle.is_empty()))
    }

    /// A match that starts inside the first.
    pub fn overlapping_match(&self) -> Option<Range<usize>> {
        let (haystack, needle) = (self.haystack.as_bytes(), self.needle.as_bytes());
        let after = memmem::find(haystack, needle)? + 1;
        let second = after + memmem::find(&haystack[after..], needle)?;
        let second = self.in_original(iter::once(second)).next()?;
        (self.matches().next()? != second).then_some(second)
    }

    /// Walks the text again, since a table of offsets could be many times its size.
    fn in_original(
        &self,
        starts: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = Range<usize>> {
        let mut pieces = pieces(self.text, self.form).peekable();
        let (mut normal, mut original) = (0, 0);
        let mut translate = move |at: usize| {
            while let Some(piece) = pieces.next_if(|piece| normal + piece.normal.len() <= at) {
                normal += piece.normal.len();
                original += piece.length;
            }
            let is_exact = at == normal || pieces.peek().is_some_and(|piece| piece.is_unchanged);
            is_exact.then(|| original + (at - normal))
        };
        starts.filter_map(move |at| Some(translate(at)?..translate(at + self.needle.len())?))
    }
}

struct Piece<'a> {
    /// In the original text.
    length: usize,
    normal: Cow<'a, str>,
    is_unchanged: bool,
}

/// The text in parts that can each be normalised alone.
fn pieces(mut rest: &str, form: Form) -> impl Iterator<Item = Piece<'_>> {
    let may_change = move |c| match form {
        Form::Unchanged => false,
        Form::Composed => !is_stable(c),
        Form::Plain => !is_stable(c) || plain_form(c).is_some(),
    };
    iter::from_fn(move || {
        let (length, normal) = if rest.starts_with('\r') {
            (if rest.starts_with("\r\n") { 2 } else { 1 }, Cow::Borrowed("\n"))
        } else {
            let stop = rest.char_indices().find(|&(_, c)| c == '\r' || may_change(c));
            // An accent changes the letter before it too.
            let unchanged = match stop {
                Some((at, '\r')) => at,
                Some((at, _)) => rest.floor_char_boundary(at.saturating_sub(1)),
                None => rest.len(),
            };
            if unchanged > 0 {
                (unchanged, Cow::Borrowed(&rest[..unchanged]))
            } else {
                let next = rest.char_indices().skip(1).find(|&(_, c)| is_stable(c));
                let length = next.map_or(rest.len(), |(at, _)| at);
                let text = &rest[..length];
                let text = if form == Form::Plain { plain(text) } else { text.into() };
                (length, Cow::Owned(text.nfc().collect()))
            }
        };
        let original;
        (original, rest) = rest.split_at(length);
        (length > 0).then(|| Piece { length, is_unchanged: normal == original, normal })
    })
}

/// Whether NFC keeps this character, and never joins it to the one before.
pub fn is_stable(c: char) -> bool {
    c.is_ascii()
        || (canonical_combining_class(c) == 0 && is_nfc_quick(iter::once(c)) == IsNormalized::Yes)
}
