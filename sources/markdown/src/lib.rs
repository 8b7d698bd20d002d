//! Reads and changes the text of notes, by Obsidian's rules. Each function takes text without a byte order
//! mark, leaves every byte outside its change as it was, and does no I/O.

#![forbid(unsafe_code)]

pub mod append;
pub mod daily;
pub mod documents;
mod error;
pub mod front_matter;
pub mod headings;
pub mod lines;
pub mod links;
mod outline;
pub mod properties;
pub mod replace;
pub mod revert;

pub use error::{EditError, EditErrorKind};
pub use links::paths::is_note;
