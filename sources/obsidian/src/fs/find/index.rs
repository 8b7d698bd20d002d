//! The ranked index of a vault, and the part of it that one call may know of.

use std::{
    cmp::Reverse,
    fs::{File, Metadata},
    io,
    sync::Arc,
};

use jiff::Timestamp;
use plexus_fulltext::{self as fulltext, Collection, FullTextIndex};
use plexus_kit::prelude::*;
use plexus_markdown::documents::is_document;
use plexus_protocol::call::CallConstraints;
use plexus_source_files::{
    FileError, OpenRoot, Skipped,
    index::{FileIndex, IndexedFiles, Indexer},
    read_all,
};

use super::note::Note;

/// Agents with different limits or exclusions each need a view of their own.
const KEPT_VIEWS: usize = 4;

pub struct NoteIndexer {
    text: FullTextIndex,
    /// The [`FileIndex::version`] that is committed, and that the views are of.
    version: Option<u64>,
    views: Vec<(CallConstraints, Arc<View>)>,
}

/// The notes that a call may know of. No other has any effect on its result.
pub struct View {
    /// Newest first, and in the order of `collection`.
    pub notes: Vec<VisibleNote>,
    pub collection: Collection,
    pub skipped: Skipped,
    /// The notes that are only in iCloud, and so have no place in the index.
    pub evicted: Vec<RelativePath>,
    /// The places of the notes that are not valid text.
    pub undecodable: Vec<usize>,
}

pub struct VisibleNote {
    pub path: RelativePath,
    pub modified: Timestamp,
    pub note: Arc<Note>,
}

impl NoteIndexer {
    pub fn new() -> Result<Self, Failure> {
        Ok(Self { text: FullTextIndex::new().map_err(fault)?, version: None, views: Vec::new() })
    }
}

impl Indexer for NoteIndexer {
    type Entry = Arc<Note>;

    fn wants(&self, path: &RelativePath, is_folder: bool) -> bool {
        if is_folder { path.name() != "node_modules" } else { is_document(path.as_str()) }
    }

    fn watches(&self) -> bool {
        true
    }

    fn read(
        &self,
        path: &RelativePath,
        (file, metadata): (&File, &Metadata),
        earlier: Option<Arc<Note>>,
    ) -> Result<Arc<Note>, FileError> {
        let note = Note::index(&self.text, (path, &read_all(file, metadata)?), earlier);
        Ok(note.map_err(io::Error::other)?)
    }

    fn bytes(note: &Arc<Note>) -> usize {
        note.bytes
    }
}

impl View {
    /// `tree` is the vault under `bounds`.
    pub fn of(
        index: &mut FileIndex<NoteIndexer>,
        tree: &OpenRoot,
        bounds: &CallConstraints,
    ) -> Result<Arc<Self>, Failure> {
        if index.indexer.version != Some(index.version()) {
            let notes = Vec::from_iter(index.files().flat_map(|file| &file.entry).cloned());
            index.indexer.views.clear();
            index.indexer.text.commit(notes.iter().map(|note| &*note.document)).map_err(fault)?;
            index.indexer.version = Some(index.version());
        }
        if let Some((_, view)) = index.indexer.views.iter().find(|(known, _)| known == bounds) {
            return Ok(view.clone());
        }
        let view = Arc::new(Self::new(index, tree)?);
        index.indexer.views.truncate(KEPT_VIEWS - 1);
        index.indexer.views.insert(0, (bounds.clone(), view.clone()));
        Ok(view)
    }

    fn new(index: &FileIndex<NoteIndexer>, tree: &OpenRoot) -> Result<Self, Failure> {
        let IndexedFiles { files, mut skipped, .. } = index.listed_in(tree);
        let (mut notes, mut evicted) = (Vec::new(), Vec::new());
        for file in files {
            let readable = file.entry.as_ref().ok().filter(|note| note.is_valid_text);
            match &file.entry {
                _ if !tree.lists_tagged(&file.path, readable.and_then(|it| it.tags.as_deref())) => {
                }
                Ok(note) => {
                    let (path, modified) = (file.path.clone(), file.modified);
                    notes.push(VisibleNote { path, modified, note: note.clone() });
                }
                Err(FileError::Missing) => {}
                Err(FileError::Evicted) => evicted.push(file.path.clone()),
                Err(error) => skipped.add(&file.path, error),
            }
        }
        notes.sort_by_key(|note| Reverse(note.modified));
        let documents = notes.iter().map(|visible| &visible.note.document);
        let collection = Collection::new(&index.indexer.text, documents).map_err(fault)?;
        let undecodable = (0..notes.len()).filter(|&it| !notes[it].note.is_valid_text).collect();
        Ok(Self { notes, collection, skipped, evicted, undecodable })
    }
}

pub fn fault(error: fulltext::Error) -> Failure {
    internal(format!("The index failed, and the next call builds it again: {error}."))
}
