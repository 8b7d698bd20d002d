//! How a name is spelled on a file system that ignores letter case or Unicode form, as APFS does.

use std::{
    collections::{HashMap, hash_map::Entry},
    fs::File,
    os::unix::fs::MetadataExt,
};

use parking_lot::Mutex;
use plexus_kit::fold::fold_case;
use unicode_normalization::UnicodeNormalization;

use crate::{FileError, change::disk::entries, walk::NodeKind};

/// A folder's device, inode and time of change.
type FolderVersion = (u64, u64, i64, i64);

/// For one call, which lists each folder once however many paths lead through it.
#[derive(Default)]
pub struct DiskNames(Mutex<HashMap<FolderVersion, HashMap<String, Vec<String>>>>);

impl DiskNames {
    /// The name of the entry that `name` opens, if that is another one.
    pub fn other_than(&self, folder: &File, name: &str) -> Result<Option<String>, FileError> {
        let exists = |name: &str| NodeKind::of(folder, name).is_ok();
        // A file system that tells spellings apart nearly always stops here, and lists nothing.
        if !other_spellings(name).any(|other| exists(&other)) || !exists(name) {
            return Ok(None);
        }
        let stat = folder.metadata()?;
        let mut folders = self.0.lock();
        let by_fold = match folders.entry((stat.dev(), stat.ino(), stat.ctime(), stat.ctime_nsec()))
        {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let mut by_fold = HashMap::<_, Vec<_>>::new();
                for (entry, _) in entries(folder)? {
                    by_fold.entry(fold_case(&entry)).or_default().push(entry);
                }
                place.insert(by_fold)
            }
        };
        let alike = by_fold.get(&fold_case(name)).map_or(&[][..], Vec::as_slice);
        if alike.iter().any(|other| other == name) {
            return Ok(None);
        }
        Ok(alike.iter().find(|other| other.nfc().eq(name.nfc())).or(alike.first()).cloned())
    }
}

/// If the file system ignores case or Unicode form, and this name has either, it finds one of these.
fn other_spellings(name: &str) -> impl Iterator<Item = String> {
    let mut others = if name.bytes().any(|byte| byte.is_ascii_lowercase()) {
        vec![name.to_ascii_uppercase()]
    } else {
        vec![name.to_lowercase(), name.to_uppercase()]
    };
    if !name.is_ascii() {
        others.extend([name.nfc().collect(), name.nfd().collect()]);
    }
    others.into_iter().filter(move |other| other != name)
}
