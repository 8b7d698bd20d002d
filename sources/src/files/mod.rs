//! Files under a root that no path and no link can leave, for every source that deals in them.

mod atomic;
mod attributes;
mod content;
pub mod diff;
mod error;
mod index;
mod list;
mod read;
mod root;
mod setting;
pub mod text;
pub mod version;
mod walk;
mod write;

pub use self::{
    content::{Charset, Content, ContentEncoding, bytes_of, classify},
    error::{FileError, Skipped, one_line, subject},
    index::{Candidates, Index},
    list::{Listing, list},
    read::{FileContent, Window, load, read},
    root::{DotNames, Root, Tree, VAULT_SETTINGS},
    setting::{FolderConfig, FolderSetting},
    walk::Target,
    write::{FilePath, Replacement, holds, locate, preview_write, write},
};
