//! Folders as sources, and the file access that other sources share. Neither a path nor a symlink
//! can lead out of a source's root.

#![forbid(unsafe_code)]

mod atomic;
mod attributes;
pub mod change;
mod content;
pub mod diff;
mod disk_names;
mod error;
mod evicted;
pub mod history;
pub mod index;
mod items;
pub mod link_scan;
mod list;
mod near_miss;
mod page;
mod paths;
mod plan;
mod read;
mod root;
pub mod search;
mod skipped;
pub mod spelling;
pub mod text;
pub mod version;
mod walk;
mod workspace;
mod write;

use plexus_kit::RegistryEntry;
use plexus_protocol::path::RelativePath;

pub use self::{
    content::{Charset, ContentKind, classify},
    error::{FileError, escape_controls, path_as_subject},
    items::{TagSurvey, file_item, with_tag_group},
    list::{FolderListing, MAX_ENTRIES, list},
    page::{ContentPage, LineRange, ReadOptions},
    paths::{EntryPath, FilePath},
    plan::{EXCLUDE_HELP, FolderSetting},
    read::{FileContent, load, read, read_all},
    root::{DotNames, OpenRoot, RootFolder},
    skipped::Skipped,
    walk::PathTarget,
};

/// File access by descriptor that follows no symlink, for a launcher, which no sandbox holds.
pub mod nofollow {
    pub use crate::{
        atomic::sync,
        change::disk::{Disk, entries},
        error::MAX_DEPTH,
        evicted::open_unless_evicted,
        read::{open_file, read_all},
        root::open_folder,
        walk::NodeKind,
    };
}

pub fn is_note(path: &RelativePath) -> bool {
    plexus_markdown::is_note(path.as_str())
}

pub static KINDS: &[RegistryEntry] = &[
    RegistryEntry::of::<workspace::Workspace<false>>(),
    RegistryEntry::of::<workspace::Workspace<true>>(),
];
