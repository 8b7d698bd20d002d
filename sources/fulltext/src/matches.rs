//! Finds the forms of a query's word in the index, and the documents that hold them.

use tantivy::{
    DocSet, Result, TERMINATED,
    postings::{Postings, TermInfo},
    schema::IndexRecordOption,
};

use crate::{
    collection::{Collection, Member},
    forms::{Kinship, WordForms, WordRange},
    index::Field,
    query::QueryTerm,
};

/// One form or relative of a word, in one field of one segment.
struct Form {
    segment: usize,
    field: Field,
    postings: TermInfo,
    kinship: Kinship,
}

pub struct TermMatches<'a> {
    collection: &'a Collection,
    pub term: &'a QueryTerm,
    forms: Vec<Form>,
    /// Set if no document has a form of the word, so that its relatives stand in for it.
    pub locates_relatives: bool,
}

/// How often one form or relative is in one field of a document.
pub struct Match {
    pub place: usize,
    pub field: Field,
    pub count: u32,
    pub is_form: bool,
}

impl<'a> TermMatches<'a> {
    pub fn find(collection: &'a Collection, term: &'a QueryTerm) -> Result<Self> {
        let word = WordForms::new(&term.word, collection.languages);
        let (mut judge, ranges, mut forms) = (word.judge(), word.ranges(), Vec::new());
        for (segment, fields) in collection.segments.iter().map(|it| &it.fields).enumerate() {
            for (field, index) in Field::ALL.into_iter().zip(fields) {
                let mut add = |other: &str, postings: &TermInfo| {
                    let kinship = judge(other);
                    if kinship != Kinship::default() {
                        forms.push(Form { segment, field, postings: postings.clone(), kinship });
                    }
                };
                for &WordRange { start, is_one_word } in &ranges {
                    if is_one_word {
                        index.terms().get(start)?.iter().for_each(|postings| add(start, postings));
                        continue;
                    }
                    // No UTF-8 holds this byte.
                    let end = [start.as_bytes(), &[0xff]].concat();
                    let mut others = index.terms().range().ge(start).lt(end).into_stream()?;
                    while let Some((other, postings)) = others.next() {
                        add(&String::from_utf8_lossy(other), postings);
                    }
                }
            }
        }
        Ok(Self { collection, term, forms, locates_relatives: false })
    }

    pub fn count(&self, mut visit: impl FnMut(Match)) -> Result<()> {
        for &Form { segment, field, ref postings, kinship } in &self.forms {
            let segment = &self.collection.segments[segment];
            let mut postings = segment.fields[field as usize]
                .read_postings_from_terminfo(postings, IndexRecordOption::WithFreqs)?;
            while postings.doc() != TERMINATED {
                if let Some(place) = segment.members[postings.doc() as usize] {
                    let languages = self.collection.members[place].languages;
                    let is_form = kinship.form.meets(languages);
                    if is_form || kinship.relative.meets(languages) {
                        visit(Match { place, field, count: postings.term_freq(), is_form });
                    }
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
            let languages =
                if self.locates_relatives { form.kinship.relative } else { form.kinship.form };
            let mut wanted = (members.iter().enumerate())
                .filter(|(_, it)| it.address.0 == form.segment)
                .filter(|(_, it)| languages.meets(it.languages) && self.counts_in(it))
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
