//! A case-folded copy of the text files, which tells a search the few that are worth reading.
//!
//! It only rules files out. Whatever an agent is shown is read from disk, under its call's bounds.

use std::fs::{File, Metadata};

use plexus_kit::{fold::Needle, prelude::*};
use plexus_markdown::documents::{is_document, searchable_text};
use rayon::prelude::*;

use super::folded_text::FoldedText;
use crate::{
    ContentKind, FileError, classify,
    content::starts_as_binary,
    index::{IndexedFile, Indexer},
    read::read_all,
};

/// They hold other people's files, or copies of one's own.
const UNSEARCHED_FOLDERS: [&str; 9] =
    [".git", ".hg", ".jj", ".svn", ".stversions", ".trash", ".venv", "__pycache__", "node_modules"];

/// Which files a source searches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SearchedFiles {
    /// Obsidian's notes, canvases and bases.
    Documents,
    All,
}

impl Indexer for SearchedFiles {
    /// `None` for a binary file.
    type Entry = Option<FoldedText>;

    fn wants(&self, path: &RelativePath, is_folder: bool) -> bool {
        match self {
            Self::Documents => is_folder || is_document(path.as_str()),
            Self::All => !is_folder || !UNSEARCHED_FOLDERS.contains(&path.name()),
        }
    }

    /// A project may hold so many files that watching them would leave the owner's editor no watches.
    fn watches(&self) -> bool {
        *self == Self::Documents
    }

    fn read(
        &self,
        path: &RelativePath,
        (file, metadata): (&File, &Metadata),
        _: Option<Self::Entry>,
    ) -> Result<Self::Entry, FileError> {
        if starts_as_binary(file, path) {
            return Ok(None);
        }
        Ok(match classify(&read_all(file, metadata)?, path, None)? {
            ContentKind::Binary => None,
            ContentKind::Text(decoded) => {
                Some(FoldedText::new(&searchable_text(path.as_str(), &decoded.text)))
            }
        })
    }

    fn bytes(entry: &Self::Entry) -> usize {
        entry.as_ref().map_or(0, FoldedText::bytes)
    }
}

/// The files whose path or text holds the phrase, or whose text is not kept.
pub fn candidates(
    files: &[&IndexedFile<Option<FoldedText>>],
    needle: &Needle,
) -> Vec<RelativePath> {
    let may_contain = |file: &&&IndexedFile<Option<FoldedText>>| {
        let in_text =
            |text: &Option<FoldedText>| text.as_ref().is_some_and(|it| it.contains(needle));
        needle.find(file.folded_path()).is_some() || file.entry.as_ref().map_or(true, in_text)
    };
    files.par_iter().filter(may_contain).map(|file| file.path.clone()).collect()
}
