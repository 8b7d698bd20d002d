//! Lists the files that links can lead to, and what each of them may link to.

use std::fs::File;

use plexus_kit::prelude::*;
use plexus_markdown::links::{holds_links, link_keys};
use rayon::prelude::*;

use crate::{
    FileError, OpenRoot, change::disk, error::MAX_DEPTH, evicted::open_unless_evicted,
    read::read_all, root::open_folder, text::TextFile, walk::NodeKind,
};

pub struct ScannedFile {
    pub path: RelativePath,
    /// Its [`link_keys`]. `None` if it could not be read, or is evicted.
    pub keys: Option<Vec<String>>,
    /// Only a folder that could not be read is listed.
    pub is_folder: bool,
}

impl OpenRoot<'_> {
    /// Excluded files are among them, so each must be resolved before it counts for anything.
    pub fn scan_links(
        &self,
        reads_keys: bool,
        cancel: &Cancel,
    ) -> Result<Vec<ScannedFile>, Failure> {
        let found = scan(&self.folder, &RelativePath::default(), reads_keys, cancel);
        cancel.check()?;
        Ok(found)
    }
}

/// Obsidian shows no name that starts with a dot, and packages are not the person's notes.
fn is_skipped(name: &str) -> bool {
    name.starts_with('.') || name == "node_modules"
}

pub(crate) fn is_indexed(path: &RelativePath) -> bool {
    !path.segments().any(is_skipped)
}

pub(crate) fn scan(
    folder: &File,
    path: &RelativePath,
    reads_keys: bool,
    cancel: &Cancel,
) -> Vec<ScannedFile> {
    let unreadable = |path| vec![ScannedFile { path, keys: None, is_folder: true }];
    let entries = match disk::entries(folder) {
        _ if cancel.check().is_err() => return Vec::new(),
        Ok(entries) if path.segments().count() <= MAX_DEPTH => entries,
        _ => return unreadable(path.clone()),
    };
    let look = |(name, kind): (String, NodeKind)| {
        let path = path.join(&name);
        let keys = match kind {
            _ if is_skipped(&name) => return Vec::new(),
            NodeKind::Folder => {
                return match open_folder(folder, &name) {
                    Ok(inner) => scan(&inner, &path, reads_keys, cancel),
                    Err(_) => unreadable(path),
                };
            }
            NodeKind::File if reads_keys && holds_links(&name) => {
                let opened = open_unless_evicted(folder, &name);
                match opened.and_then(|(file, metadata)| read_all(&file, &metadata)) {
                    Ok(bytes) => keys_in(&path, &bytes),
                    Err(FileError::Missing) => return Vec::new(),
                    Err(_) => None,
                }
            }
            _ => Some(Vec::new()),
        };
        vec![ScannedFile { path, keys, is_folder: false }]
    };
    entries.into_par_iter().flat_map_iter(look).collect()
}

pub(crate) fn keys_in(path: &RelativePath, bytes: &[u8]) -> Option<Vec<String>> {
    Some(link_keys(path.as_str(), &TextFile::decode_any(bytes)?.text))
}
