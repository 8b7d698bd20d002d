//! The files, folders and tags that the owner can exclude.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    os::unix::fs::{DirEntryExt, MetadataExt},
    path::PathBuf,
};

use plexus_kit::{
    exclude::{TAGS, tags},
    fold::fold_case,
    prelude::*,
};
use plexus_protocol::exclusion::{UNPARSED_NOTES, file_identity, path_exclusion};

use super::{
    error::FileError,
    list::{EntryKind, children, entry_kind},
    read::load,
    root::{OpenRoot, RootFolder},
    text::valid_text,
    walk::NodeKind,
};

impl RootFolder {
    /// See [`Kind::items`].
    pub fn items(&self, inside: &str, context: &Context) -> Result<Vec<Item>, Failure> {
        let tree = self.open(context)?.without_downloads();
        if let Some(mut notes) = TagSurvey::for_query(inside) {
            add_all_notes(&tree, &mut notes, context.cancel)?;
            return Ok(notes.into_items());
        }
        let path = RelativePath::parse(inside)?;
        let found = entries(&tree, &path).map_err(|error| error.at(&path))?;
        let item = |(child, kind)| {
            let is_folder = matches!(entry_kind(&tree, &child, kind), Ok(EntryKind::Dir));
            file_item(&child, is_folder)
        };
        Ok(with_tag_group(&path, found.into_iter().map(item)))
    }

    /// Searches the whole folder, dot folders too, and gives each hard link of a file.
    pub fn items_with_ids(&self, ids: &[&str], context: &Context) -> Result<Vec<Item>, Failure> {
        // With no time of birth, the same number may be another file's.
        let inode = |id: &str| id.split_once('@')?.0.parse::<u64>().ok();
        let inodes: HashSet<u64> = ids.iter().filter_map(|id| inode(id)).collect();
        // With how many of its links have been found.
        let mut wanted: HashMap<&str, u64> =
            ids.iter().filter(|id| inode(id).is_some()).map(|&id| (id, 0)).collect();
        let tree = self.open(context)?;
        let (mut folders, mut found) = (vec![PathBuf::new()], Vec::new());
        while let Some(folder) = folders.pop().filter(|_| !wanted.is_empty()) {
            context.cancel.check()?;
            for entry in fs::read_dir(tree.path.join(&folder)).into_iter().flatten().flatten() {
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                let path = || folder.join(entry.file_name());
                if inodes.contains(&entry.ino())
                    && let Ok((id, links)) =
                        entry.metadata().map(|it| (file_identity(&it), it.nlink()))
                    && let Some(Ok(path)) = path().to_str().map(RelativePath::parse)
                    && let Some(count) = wanted.get_mut(&*id)
                {
                    *count += 1;
                    if is_folder || *count >= links {
                        wanted.remove(&*id);
                    }
                    found.push(Item { id, ..file_item(&path, is_folder) });
                }
                folders.extend(is_folder.then(path));
            }
        }
        Ok(found)
    }
}

pub fn file_item(path: &RelativePath, is_folder: bool) -> Item {
    let what = path_exclusion(path.as_str());
    let (parent, name) = path.as_str().rsplit_once('/').unwrap_or(("", path.as_str()));
    Item {
        parent: (!parent.is_empty()).then(|| path_exclusion(parent)),
        is_expandable: is_folder,
        what: what.clone(),
        ..Item::new(if is_folder { "folder" } else { "file" }, &what, name)
    }
}

/// A folder's items. At the top, the item that holds the tags comes before them.
pub fn with_tag_group(folder: &RelativePath, items: impl Iterator<Item = Item>) -> Vec<Item> {
    let group = Item { what: TAGS.into(), is_expandable: true, ..Item::new("tags", TAGS, "Tags") };
    folder.is_root().then_some(group).into_iter().chain(items).collect()
}

/// Gathers from each note either its tags, or whether they cannot be told.
pub struct TagSurvey {
    wants_tags: bool,
    /// By their folded names, so that each comes once.
    found: BTreeMap<String, Item>,
}

impl TagSurvey {
    /// `None` if the query is about a folder.
    pub fn for_query(inside: &str) -> Option<Self> {
        let wants_tags = inside == TAGS;
        (wants_tags || inside == UNPARSED_NOTES)
            .then(|| Self { wants_tags, found: BTreeMap::new() })
    }

    /// `bytes` is `None` for a note that cannot be read.
    pub fn add(&mut self, note: &RelativePath, bytes: Option<&[u8]>) {
        match bytes.and_then(valid_text).and_then(|text| tags::of(&text)) {
            Some(names) if self.wants_tags => self.found.extend(names.iter().map(|name| {
                let what = format!("#{name}");
                (
                    fold_case(name),
                    Item { parent: Some(TAGS.into()), ..Item::new("tag", &what, &what) },
                )
            })),
            None if !self.wants_tags => {
                drop(self.found.insert(note.to_string(), file_item(note, false)))
            }
            _ => {}
        }
    }

    pub fn into_items(self) -> Vec<Item> {
        self.found.into_values().collect()
    }
}

fn entries(
    tree: &OpenRoot,
    path: &RelativePath,
) -> Result<Vec<(RelativePath, NodeKind)>, FileError> {
    Ok(children(tree, &tree.resolve(path)?, path)?.entries)
}

fn add_all_notes(tree: &OpenRoot, notes: &mut TagSurvey, cancel: &Cancel) -> Result<(), Failure> {
    let mut folders = vec![RelativePath::default()];
    while let Some(folder) = folders.pop() {
        for (path, kind) in entries(tree, &folder).unwrap_or_default() {
            cancel.check()?;
            match kind {
                NodeKind::Folder => folders.push(path),
                NodeKind::File if crate::is_note(&path) => {
                    let bytes = tree.resolve(&path).and_then(|note| load(&note));
                    notes.add(&path, bytes.ok().as_deref());
                }
                _ => {}
            }
        }
    }
    Ok(())
}
