//! The look-alikes of names on disk. Each folder is listed once, however many files a batch makes in it.

use std::collections::{HashMap, hash_map::Entry};

use parking_lot::Mutex;
use plexus_protocol::path::RelativePath;

use super::disk::{self, Disk};
use crate::{FileError, spelling::look_alike_key, walk::NodeKind};

type Entries = Vec<(String, NodeKind)>;

/// By folder, and then by [`look_alike_key`].
#[derive(Default)]
pub struct LookAlikeIndex(Mutex<HashMap<RelativePath, HashMap<String, Entries>>>);

impl LookAlikeIndex {
    pub fn find(
        &self,
        disk: Disk,
        folder: &RelativePath,
        name: &str,
    ) -> Result<Entries, FileError> {
        let mut folders = self.0.lock();
        let by_key = match folders.entry(folder.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let mut by_key = HashMap::<_, Entries>::new();
                for entry in disk::entries(&disk.folder(folder)?)? {
                    by_key.entry(look_alike_key(&entry.0)).or_default().push(entry);
                }
                place.insert(by_key)
            }
        };
        Ok(by_key.get(&look_alike_key(name)).cloned().unwrap_or_default())
    }
}
