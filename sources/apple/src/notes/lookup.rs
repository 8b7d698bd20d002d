//! Which notes and folders count, and which one a name means.

use std::{cmp::Reverse, collections::HashSet, sync::LazyLock};

use plexus_kit::{
    failures::ambiguous,
    fold::fold,
    look_alike::{self, composed},
};
use plexus_protocol::failure::{Failure, Reason};

use super::scripts::{NoteEntry, NotesFolder};

/// To a script, Recently Deleted is an ordinary folder that only its name identifies. The file has
/// that name in every language and version of macOS, one on each line.
const RECENTLY_DELETED: &str = include_str!("recently-deleted.txt");

pub fn is_recently_deleted(folder: &str) -> bool {
    static NAMES: LazyLock<HashSet<String>> =
        LazyLock::new(|| RECENTLY_DELETED.lines().map(fold).collect());
    NAMES.contains(&fold(folder))
}

/// Without duplicates and deleted notes, the most recently changed first.
pub fn undeleted_notes(mut notes: Vec<NoteEntry>) -> Vec<NoteEntry> {
    let mut seen = HashSet::new();
    notes.retain(|note| !is_recently_deleted(&note.folder) && seen.insert(note.id.clone()));
    notes.sort_by_cached_key(|note| (Reverse(note.modified), note.id.clone()));
    notes
}

pub fn undeleted_folders(mut folders: Vec<NotesFolder>) -> Vec<NotesFolder> {
    folders.retain(|folder| !is_recently_deleted(&folder.name));
    folders.sort_by_cached_key(|folder| (fold(&folder.account), fold(&folder.name)));
    folders
}

pub fn note_titled<'a>(notes: &'a [NoteEntry], title: &str) -> Result<&'a NoteEntry, Failure> {
    let found = look_alike::named(notes, |note| &note.title, title, composed)?;
    match found.as_slice() {
        [only] => Ok(only),
        [] => Err(Failure::new(
            Reason::NotFound,
            "No note has exactly that title. Search for it, and read it by its `id`.",
        )),
        many => {
            let choices = many.iter().map(|note| format!("{} in {:?}", note.id, note.folder));
            Err(ambiguous("notes have that title. Pass one of these as `id`", choices))
        }
    }
}

/// `wanted` is a folder's id or its name.
pub fn folder_named<'a>(
    folders: &'a [NotesFolder],
    wanted: &str,
) -> Result<&'a NotesFolder, Failure> {
    if let Some(by_id) = folders.iter().find(|folder| folder.id == wanted) {
        return Ok(by_id);
    }
    match look_alike::named(folders, |folder| &folder.name, wanted, composed)?.as_slice() {
        [only] => Ok(only),
        [] => Err(Failure::new(
            Reason::NotFound,
            "No folder has exactly that name or id, so no note was created. List the folders.",
        )),
        many => {
            let choices = many.iter().map(|each| format!("{} in {:?}", each.id, each.account));
            Err(ambiguous("folders have that name. Pass one of these as `folder`", choices))
        }
    }
}
