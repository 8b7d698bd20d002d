//! Adds documents to the index, and removes them.

use std::{
    num::NonZero,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread::available_parallelism,
};

use rustc_hash::FxHashSet;
use tantivy::{
    Index, IndexReader, IndexSettings, IndexWriter, ReloadPolicy, Result, Searcher,
    TantivyDocument, Term,
    indexer::IndexWriterOptions,
    schema::{self, FAST, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
};

use crate::{
    languages::Languages,
    topic::{Topic, stem_hash},
    words::Words,
};

pub const ID_FIELD: &str = "id";
const TOKENIZER: &str = "words";
const MAX_THREADS: usize = 4;
/// A thread starts a new segment once it holds this much.
const BYTES_PER_THREAD: usize = 48 << 20;
/// How much of a body tells its language and its topic.
const SAMPLE_BYTES: usize = 2048;

/// In the order of the schema.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Name,
    Label,
    Folder,
    Body,
}

impl Field {
    pub const ALL: [Self; 4] = [Self::Name, Self::Label, Self::Folder, Self::Body];

    pub fn in_schema(self) -> schema::Field {
        schema::Field::from_field_id(self as u32)
    }
}

#[derive(Default)]
pub struct Document<'a> {
    /// Its name, title and aliases.
    pub names: Vec<&'a str>,
    /// Its headings and tags.
    pub labels: Vec<&'a str>,
    pub folder: &'a str,
    pub body: &'a str,
    /// Where the body's prose starts, after any front matter.
    pub prose: usize,
}

/// What is known of a document besides its words.
pub struct IndexedDocument {
    pub(crate) id: u64,
    pub(crate) prose: usize,
    pub(crate) languages: Languages,
    pub(crate) topic: Topic,
    /// The [`name_hash`] of each name.
    pub(crate) names: Box<[u64]>,
}

pub struct FullTextIndex {
    writer: IndexWriter,
    reader: IndexReader,
    id_field: schema::Field,
    next_id: AtomicU64,
    /// The ids from this one on are not committed yet.
    first_new_id: u64,
    committed: Vec<u64>,
}

impl FullTextIndex {
    pub fn new() -> Result<Self> {
        let mut schema = Schema::builder();
        for (field, name) in Field::ALL.into_iter().zip(["name", "label", "folder", "body"]) {
            let record = match field {
                Field::Body => IndexRecordOption::WithFreqsAndPositions,
                _ => IndexRecordOption::WithFreqs,
            };
            let indexing =
                TextFieldIndexing::default().set_tokenizer(TOKENIZER).set_index_option(record);
            schema.add_text_field(name, TextOptions::default().set_indexing_options(indexing));
        }
        let id_field = schema.add_u64_field(ID_FIELD, INDEXED | FAST);
        // Nothing is stored, so no thread is needed to compress it.
        let settings =
            IndexSettings { docstore_compress_dedicated_thread: false, ..Default::default() };
        let index = Index::builder().schema(schema.build()).settings(settings).create_in_ram()?;
        index.tokenizers().register(TOKENIZER, Words::default());
        let options = IndexWriterOptions::builder()
            .num_worker_threads(available_parallelism().map_or(2, NonZero::get).min(MAX_THREADS))
            .memory_budget_per_thread(BYTES_PER_THREAD)
            .num_merge_threads(1);
        Ok(Self {
            writer: index.writer_with_options(options.build())?,
            reader: index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?,
            id_field,
            next_id: AtomicU64::new(0),
            first_new_id: 0,
            committed: Vec::new(),
        })
    }

    /// It can be found once [`Self::commit`] has kept it.
    pub fn add(&self, document: &Document) -> Result<Arc<IndexedDocument>> {
        let id = self.next_id.fetch_add(1, Relaxed);
        let mut fields = TantivyDocument::new();
        fields.add_u64(self.id_field, id);
        // A title often repeats the file's name.
        let names = Vec::from_iter(document.names.iter().map(|name| Words::of(name)));
        let (mut hashes, mut distinct) = (Vec::new(), FxHashSet::default());
        for (name, words) in document.names.iter().zip(&names) {
            if distinct.insert(Vec::from_iter(words.iter())) {
                hashes.push(name_hash(words.iter()));
                fields.add_text(Field::Name.in_schema(), name);
            }
        }
        fields.add_text(Field::Label.in_schema(), document.labels.join("\n"));
        fields.add_text(Field::Folder.in_schema(), document.folder);
        fields.add_text(Field::Body.in_schema(), document.body);
        self.writer.add_document(fields)?;

        let prose = &document.body[document.prose..];
        let sample = Words::of(&prose[..prose.floor_char_boundary(SAMPLE_BYTES)]);
        let words = || names.iter().take(1).chain([&sample]).flat_map(Words::iter);
        let stops = Vec::from_iter(words().map(Languages::stopping));
        let languages = Languages::of_text(&stops);
        let keywords = words().zip(stops);
        let keywords = keywords.filter(|(_, stop)| !stop.meets(languages | Languages::UNIVERSAL));
        let topic = Topic::of(keywords.map(|(word, _)| word));
        let (prose, names) = (document.prose, hashes.into());
        Ok(Arc::new(IndexedDocument { id, prose, languages, topic, names }))
    }

    /// Removes every document but these.
    pub fn commit<'a>(&mut self, kept: impl Iterator<Item = &'a IndexedDocument>) -> Result<()> {
        let kept: FxHashSet<u64> = kept.map(|document| document.id).collect();
        let added = self.first_new_id..*self.next_id.get_mut();
        let known = self.committed.iter().copied().chain(added.clone());
        let removed = Vec::from_iter(known.filter(|id| !kept.contains(id)));
        if added.is_empty() && removed.is_empty() {
            return Ok(());
        }
        for id in removed {
            self.writer.delete_term(Term::from_field_u64(self.id_field, id));
        }
        self.writer.commit()?;
        (self.first_new_id, self.committed) = (added.end, kept.into_iter().collect());
        self.reader.reload()
    }

    pub(crate) fn searcher(&self) -> Searcher {
        self.reader.searcher()
    }
}

/// The same for a name and a query that differ only in stop words, endings and the order of words.
/// Short numbers keep their order, which tells the 5th of January from the 1st of May.
pub fn name_hash<'a>(words: impl Iterator<Item = &'a str>) -> u64 {
    let (mut all, mut meaningful, mut short_numbers) = (0_u64, None, 0);
    for word in words {
        let mut hash = stem_hash(word.strip_suffix('s').unwrap_or(word));
        if word.len() <= 2 && word.bytes().all(|byte| byte.is_ascii_digit()) {
            hash = hash.rotate_left(short_numbers);
            short_numbers += 1;
        }
        all = all.wrapping_add(hash);
        if !Languages::stopping(word).meets(Languages::UNIVERSAL) {
            meaningful = Some(hash.wrapping_add(meaningful.unwrap_or_default()));
        }
    }
    meaningful.unwrap_or(all)
}
