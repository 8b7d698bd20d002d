//! The documents that one search may know of. Every statistic comes from them alone, so no other
//! document in the index has any effect on a ranking.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tantivy::{DocId, InvertedIndexReader, Result};

use crate::{
    index::{Field, FullTextIndex, ID_FIELD, IndexedDocument},
    languages::Languages,
    topic::KeywordCounts,
};

/// Documents are known by their place in the list that it was made from.
pub struct Collection {
    pub(crate) segments: Vec<Segment>,
    pub(crate) members: Vec<Member>,
    /// All that its documents are in.
    pub(crate) languages: Languages,
    pub(crate) keywords: KeywordCounts,
}

pub struct Segment {
    /// By [`Field`].
    pub fields: Vec<Arc<InvertedIndexReader>>,
    /// By document id: its place in the collection.
    pub members: Vec<Option<usize>>,
}

pub struct Member {
    pub document: Arc<IndexedDocument>,
    /// Its segment, and its id there.
    pub address: (usize, DocId),
    /// Those whose rules hold for it.
    pub languages: Languages,
    /// By [`Field`]: its length, over the average.
    pub lengths: [f32; 4],
}

impl Collection {
    /// The documents must have been committed.
    pub fn new<'a>(
        index: &FullTextIndex,
        documents: impl Iterator<Item = &'a Arc<IndexedDocument>> + Clone,
    ) -> Result<Self> {
        let common = Languages::common(documents.clone().map(|document| document.languages));
        let member = |document: &Arc<IndexedDocument>| {
            let own = Some(document.languages).filter(|&own| own != Languages::NONE);
            let languages = own.unwrap_or(common) | Languages::UNIVERSAL;
            Member { document: document.clone(), address: (0, 0), languages, lengths: [0.0; 4] }
        };
        let mut members = Vec::from_iter(documents.map(member));
        let places: FxHashMap<u64, usize> =
            members.iter().enumerate().map(|(place, member)| (member.document.id, place)).collect();

        let mut segments = Vec::new();
        for (number, reader) in index.searcher().segment_readers().iter().enumerate() {
            let ids = reader.fast_fields().u64(ID_FIELD)?;
            let place_of = |doc| places.get(&ids.first(doc)?).copied();
            let places = Vec::from_iter((0..reader.max_doc()).map(place_of));
            let mut fields = Vec::new();
            for field in Field::ALL {
                fields.push(reader.inverted_index(field.in_schema())?);
                let lengths = reader.get_fieldnorms_reader(field.in_schema())?;
                for (doc, place) in (0..).zip(&places) {
                    let Some(member) = place.map(|place| &mut members[place]) else { continue };
                    member.address = (number, doc);
                    member.lengths[field as usize] = lengths.fieldnorm(doc) as f32;
                }
            }
            segments.push(Segment { fields, members: places });
        }
        for field in Field::ALL.map(|field| field as usize) {
            let total: f32 = members.iter().map(|member| member.lengths[field]).sum();
            let average = (total / members.len() as f32).max(1.0);
            members.iter_mut().for_each(|member| member.lengths[field] /= average);
        }
        Ok(Self {
            languages: members.iter().fold(Languages::NONE, |all, one| all | one.languages),
            keywords: KeywordCounts::of(members.iter().map(|member| &member.document.topic)),
            segments,
            members,
        })
    }
}
