//! What the index keeps about one note.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

use plexus_fulltext::{self as fulltext, Document, FullTextIndex, IndexedDocument};
use plexus_kit::{exclude::tags, prelude::*};
use plexus_markdown::{documents::searchable_text, front_matter, headings, properties};
use plexus_source_files::{is_note, text};

use super::property::Property;

/// A longer one is a paragraph that was underlined by accident.
const MAX_HEADING_BYTES: usize = 500;

/// A canvas or a base counts as a note without headings, tags or properties.
pub struct Note {
    pub document: Arc<IndexedDocument>,
    pub bytes: usize,
    hash: u64,
    /// If not, it is indexed as far as it decodes.
    pub is_valid_text: bool,
    /// `None` if they cannot be told.
    pub tags: Option<Vec<String>>,
    /// `None` if the front matter cannot be read.
    pub properties: Option<Box<[Property]>>,
    /// Each with its offset.
    headings: Box<[(usize, Box<str>)]>,
}

impl Note {
    /// Adds the note to `index`, unless it still holds the same as `earlier`.
    pub fn index(
        index: &FullTextIndex,
        (path, bytes): (&RelativePath, &[u8]),
        earlier: Option<Arc<Self>>,
    ) -> fulltext::Result<Arc<Self>> {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(bytes);
        if let Some(same) = earlier.filter(|earlier| earlier.hash == hash) {
            return Ok(same);
        }
        let decoded = text::decode(bytes, None);
        let body = searchable_text(path.as_str(), &decoded.text);
        let markdown = if is_note(path) { &*body } else { "" };
        let (tags, properties) = (tags::of(markdown), properties::located(markdown));
        let (headings, prose) = (headings::of(markdown), front_matter::body(markdown));

        let name = path.name().rsplit_once('.').map_or(path.name(), |(stem, _)| stem);
        let is_title =
            |it: &&headings::Heading| it.level == 1 && body[prose..it.start].trim().is_empty();
        let title = headings.first().filter(is_title);
        let other_names =
            properties.iter().flatten().flat_map(|(_, key, value)| names_in(key, value));
        let labels = headings[usize::from(title.is_some())..].iter().map(|heading| &*heading.name);
        let mut distinct_tags = Vec::from_iter(tags.iter().flatten().map(String::as_str));
        distinct_tags.sort_unstable();
        distinct_tags.dedup();
        let document = index.add(&Document {
            names: [name].into_iter().chain(title.map(|it| &*it.name)).chain(other_names).collect(),
            labels: labels.chain(distinct_tags).collect(),
            folder: path.parent().as_str(),
            body: &body,
            prose,
        })?;

        Ok(Arc::new(Self {
            document,
            bytes: bytes.len(),
            hash,
            is_valid_text: decoded.is_valid_text(),
            tags,
            properties: properties.map(|all| all.iter().map(Property::new).collect()),
            headings: headings.into_iter().map(|it| (it.start, it.name.into())).collect(),
        }))
    }

    /// The heading above this offset, by a name that `vault.read` takes, if it has one.
    pub fn heading_at(&self, text: &str, offset: usize) -> Option<String> {
        let (start, name) = self.headings[..self.headings_up_to(offset)].last()?;
        let is_repeated = self.headings.iter().filter(|(_, other)| other == name).nth(1).is_some();
        let name =
            if is_repeated { headings::unique_name(text, *start)? } else { name.to_string() };
        Some(name).filter(|name| (1..=MAX_HEADING_BYTES).contains(&name.len()))
    }

    /// Where the headings after this offset start.
    pub fn headings_after(&self, offset: usize) -> impl Iterator<Item = usize> {
        self.headings[self.headings_up_to(offset)..].iter().map(|&(start, _)| start)
    }

    fn headings_up_to(&self, offset: usize) -> usize {
        self.headings.partition_point(|(start, _)| *start <= offset)
    }
}

/// The other names that a property gives its note.
fn names_in<'a>(key: &str, value: &'a Value) -> impl Iterator<Item = &'a str> {
    let names = match value {
        _ if !["aliases", "alias", "title"].iter().any(|it| it.eq_ignore_ascii_case(key)) => &[],
        Value::Array(names) => names.as_slice(),
        one => std::slice::from_ref(one),
    };
    names.iter().filter_map(Value::as_str)
}
