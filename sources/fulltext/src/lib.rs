//! Ranked search over text in any language. The index is tantivy's, and lives in memory.
//!
//! Words are indexed as they are spelled, but for case and accents. A query finds their other forms
//! in the index's dictionary, so that no text has to be stemmed and a note may mix languages.

#![forbid(unsafe_code)]

mod collection;
mod forms;
mod index;
mod languages;
mod letters;
mod matches;
mod proximity;
mod query;
mod rank;
#[cfg(test)]
mod tests;
mod topic;
mod words;

pub use tantivy::{Result, TantivyError as Error};

pub use self::{
    collection::Collection,
    index::{Document, FullTextIndex, IndexedDocument},
    query::Query,
    rank::Ranking,
};
