//! Finds the forms of a query's word in the index, and the documents that hold them.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use tantivy::{
    DocSet, Result, TERMINATED,
    postings::{Postings, TermInfo},
    schema::IndexRecordOption,
};

use crate::{
    collection::{Collection, Member},
    index::Field,
    languages::{LanguageStemmer, Languages, irregular_forms},
    query::QueryTerm,
    words::Words,
};

/// One form of a word, in one field of one segment.
struct Form {
    segment: usize,
    field: Field,
    postings: TermInfo,
    /// Those in which it is a form of the word.
    languages: Languages,
}

pub struct TermMatches<'a> {
    collection: &'a Collection,
    pub term: &'a QueryTerm,
    forms: Vec<Form>,
}

impl<'a> TermMatches<'a> {
    pub fn find(collection: &'a Collection, term: &'a QueryTerm) -> Result<Self> {
        let mut word = WordForms::new(&term.word, collection.languages);
        let mut forms = Vec::new();
        for (first, last) in word.ranges() {
            for (segment, fields) in collection.segments.iter().map(|it| &it.fields).enumerate() {
                for (field, index) in Field::ALL.into_iter().zip(fields) {
                    if first == last {
                        let found = index.terms().get(&first)?;
                        let languages = word.languages_of(&String::from_utf8_lossy(&first));
                        forms.extend(found.map(|postings| Form {
                            segment,
                            field,
                            postings,
                            languages,
                        }));
                        continue;
                    }
                    let mut others = index.terms().range().ge(&first).le(&last).into_stream()?;
                    while let Some((other, postings)) = others.next() {
                        let languages = word.languages_of(&String::from_utf8_lossy(other));
                        if languages != Languages::NONE {
                            forms.push(Form {
                                segment,
                                field,
                                postings: postings.clone(),
                                languages,
                            });
                        }
                    }
                }
            }
        }
        Ok(Self { collection, term, forms })
    }

    /// Calls `visit` with a document's place, a field, and how often one form is in it.
    pub fn count(&self, mut visit: impl FnMut(usize, Field, u32)) -> Result<()> {
        for form in &self.forms {
            let segment = &self.collection.segments[form.segment];
            let mut postings = segment.fields[form.field as usize]
                .read_postings_from_terminfo(&form.postings, IndexRecordOption::WithFreqs)?;
            while postings.doc() != TERMINATED {
                if let Some(place) = segment.members[postings.doc() as usize]
                    && form.languages.meets(self.collection.members[place].languages)
                {
                    visit(place, form.field, postings.term_freq());
                }
                postings.advance();
            }
        }
        Ok(())
    }

    pub fn counts_in(&self, member: &Member) -> bool {
        !self.term.stop_in.meets(member.languages)
    }

    /// Calls `visit` with an index into `members`, and an offset of the word in that one's body.
    /// They must be in the order of their addresses.
    pub fn locate(&self, members: &[&Member], mut visit: impl FnMut(usize, u32)) -> Result<()> {
        let mut offsets = Vec::new();
        for form in self.forms.iter().filter(|form| form.field == Field::Body) {
            let mut wanted = (members.iter().enumerate())
                .filter(|(_, it)| it.address.0 == form.segment)
                .filter(|(_, it)| form.languages.meets(it.languages) && self.counts_in(it))
                .peekable();
            if wanted.peek().is_none() {
                continue;
            }
            let body = &self.collection.segments[form.segment].fields[Field::Body as usize];
            let record = IndexRecordOption::WithFreqsAndPositions;
            let mut postings = body.read_postings_from_terminfo(&form.postings, record)?;
            for (index, &&Member { address: (_, doc), .. }) in wanted {
                if postings.doc() <= doc && postings.seek(doc) == doc {
                    postings.positions(&mut offsets);
                    offsets.iter().for_each(|&offset| visit(index, offset));
                }
            }
        }
        Ok(())
    }
}

/// Tells the forms of one word from other words.
struct WordForms<'a> {
    word: &'a str,
    stems: Vec<(LanguageStemmer, String)>,
    irregular: Vec<&'static str>,
    /// Each segment and field has the same words again.
    judged: FxHashMap<String, Languages>,
}

impl<'a> WordForms<'a> {
    fn new(word: &'a str, languages: Languages) -> Self {
        let (mut stems, mut irregular) = (Vec::new(), Vec::new());
        for stemmer in languages.stemmers_for(word) {
            let stem = stemmer.stem(word).into_owned();
            if stemmer.language == Languages::ENGLISH {
                irregular.extend(irregular_forms(word).chain(irregular_forms(&stem)));
            }
            stems.push((stemmer, stem));
        }
        // "bought" also finds "buying".
        if let Some(base) = irregular.first() {
            for stemmer in Languages::ENGLISH.stemmers_for(base) {
                let stem = stemmer.stem(base).into_owned();
                stems.push((stemmer, stem));
            }
        }
        Self { word, stems, irregular, judged: FxHashMap::default() }
    }

    /// The ranges of the dictionary in which all forms lie. No two overlap.
    fn ranges(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        let whole = self.irregular.iter().chain([&self.word]);
        let whole = whole.map(|word| (word.as_bytes().to_vec(), word.as_bytes().to_vec()));
        let starts = self.stems.iter().filter_map(|(_, stem)| shared_start(stem));
        // No UTF-8 holds this byte.
        let starts =
            starts.map(|start| (start.as_bytes().to_vec(), [start.as_bytes(), &[0xff]].concat()));
        let mut ranges = Vec::from_iter(whole.chain(starts));
        ranges.sort_by(|one, other| one.0.cmp(&other.0).then(other.1.cmp(&one.1)));
        ranges.dedup_by(|later, earlier| later.1 <= earlier.1);
        ranges
    }

    /// Those in which `other` is a form of the word.
    fn languages_of(&mut self, other: &str) -> Languages {
        if other == self.word || self.irregular.contains(&other) {
            return Languages::UNIVERSAL;
        }
        if let Some(&known) = self.judged.get(other) {
            return known;
        }
        let same = self.stems.iter().filter(|(stemmer, stem)| stemmer.stem(other) == *stem);
        let languages = same.fold(Languages::NONE, |all, (stemmer, _)| all | stemmer.language);
        self.judged.insert(other.into(), languages);
        languages
    }
}

/// What all words with this stem start with. A stemmer may change the last letter, as from "happy"
/// to "happi" and from "hoping" to "hope".
fn shared_start(stem: &str) -> Option<Cow<'_, str>> {
    let start = match stem.chars().count() {
        0 | 1 => return None,
        2 => stem,
        3 | 4 => stem.strip_suffix(['e', 'i', 'y']).unwrap_or(stem),
        _ => &stem[..stem.floor_char_boundary(stem.len() - 1)],
    };
    // It may also put an accent back.
    Some(if start.is_ascii() {
        start.into()
    } else {
        Words::of(start).iter().next()?.to_owned().into()
    })
}
