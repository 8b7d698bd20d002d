//! Files under a root that no path and no link can leave, for every source that deals in them.

mod atomic;
pub mod diff;
mod error;
mod index;
mod list;
mod read;
mod root;
mod setting;
pub mod text;
mod walk;
mod write;

pub use self::{
    error::{FileError, Skipped, one_line, subject},
    index::{Candidates, Index},
    list::{Listing, list},
    read::{FileContent, Window, load, read},
    root::{DotNames, Root, Tree},
    setting::{FolderConfig, FolderSetting},
    walk::Target,
    write::{FilePath, holds, preview_write, write},
};
