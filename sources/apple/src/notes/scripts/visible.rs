//! Notes as one call may see it: without the excluded folders and accounts.

use std::collections::HashSet;

use plexus_kit::prelude::*;

use super::{CreatedNote, Note, NoteDraft, NoteEntry, Notes, NotesFolder, Slice};
use crate::{
    app::exclusion::{Filtered, visible_items},
    notes::lookup::is_recently_deleted,
};

/// The texts of these take about ten seconds.
const FEW_NOTES: usize = 1000;

pub struct VisibleNotes<'a> {
    source: &'a Notes,
    cancel: &'a Cancel,
    /// `None` if nothing is excluded. It lacks Recently Deleted, whose notes may come from anywhere.
    only: Option<Vec<NotesFolder>>,
}

pub fn items(source: &Notes, context: &Context) -> Result<Vec<Item>, Failure> {
    visible_items(as_items(&source.folders(context.cancel)?), context)
}

fn as_items(folders: &[NotesFolder]) -> Vec<Item> {
    let (mut items, mut accounts) = (Vec::new(), HashSet::new());
    for folder in folders.iter().filter(|folder| accounts.insert(&folder.account_id)) {
        add_tree(Item::new("account", &folder.account_id, &folder.account), folders, &mut items);
    }
    items
}

fn add_tree(top: Item, folders: &[NotesFolder], items: &mut Vec<Item>) {
    items.push(top.clone());
    for folder in folders {
        let holder = folder.parent.as_ref().unwrap_or(&folder.account_id);
        if *holder == top.id && !is_recently_deleted(&folder.name) {
            add_tree(Item::new("folder", &folder.id, &folder.name).inside(&top), folders, items);
        }
    }
}

impl<'a> VisibleNotes<'a> {
    pub fn of(source: &'a Notes, context: &Context<'a>) -> Result<Self, Failure> {
        let cancel = context.cancel;
        let filtered = Filtered::read(context, || source.folders(cancel), |all| as_items(all))?;
        let only = filtered.map(|Filtered { mut all, filter }| {
            let placed: HashSet<_> = as_items(&all).into_iter().map(|item| item.id).collect();
            all.retain(|folder| placed.contains(&folder.id) && !filter.hides(&folder.id));
            all
        });
        Ok(Self { source, cancel, only })
    }

    /// While anything is excluded, a note shows only if it is known to be in visible folders alone.
    fn shows(&self, folder_ids: &[String]) -> bool {
        self.only.as_ref().is_none_or(|visible| {
            let is_visible = |id: &String| visible.iter().any(|folder| folder.id == *id);
            !folder_ids.is_empty() && folder_ids.iter().all(is_visible)
        })
    }

    pub fn folders(&self) -> Result<Vec<NotesFolder>, Failure> {
        self.only.clone().map_or_else(|| self.source.folders(self.cancel), Ok)
    }

    pub fn has_exclusions(&self) -> bool {
        self.only.is_some()
    }

    /// With whether Notes holds so few, hidden ones included, that all texts can be read at once.
    pub fn notes(&self) -> Result<(Vec<NoteEntry>, bool), Failure> {
        let mut notes = self.source.notes(self.cancel)?;
        let are_few = notes.len() <= FEW_NOTES;
        notes.retain(|note| self.shows(&note.folder_ids));
        Ok((notes, are_few))
    }

    /// Much quicker than [`Self::notes`].
    pub fn ids(&self) -> Result<HashSet<String>, Failure> {
        let places = self.source.places(self.cancel)?.into_iter();
        Ok(places.filter(|it| self.shows(&it.folder_ids)).map(|it| it.id).collect())
    }

    /// `notes` come from [`Self::notes`].
    pub fn slice(&self, notes: &[NoteEntry], whole: bool) -> Result<Slice, Failure> {
        let ids: Vec<_> = notes.iter().map(|note| note.id.as_str()).collect();
        self.source.slice(&ids, whole, self.cancel)
    }

    pub fn note(&self, id: &str) -> Result<Option<Note>, Failure> {
        Ok(self.source.note(id, self.cancel)?.filter(|note| self.shows(&note.entry.folder_ids)))
    }

    /// The default folder's id. `None` leaves the choice to the app.
    pub fn default_folder(&self) -> Result<Option<String>, Failure> {
        let Some(visible) = &self.only else { return Ok(None) };
        let id = self.source.default_folder(self.cancel)?;
        if !visible.iter().any(|folder| folder.id == id) {
            let message =
                "There is no default folder, so no note was created. Pass one as `folder`.";
            return Err(Failure::new(Reason::NotFound, message));
        }
        Ok(Some(id))
    }

    pub fn create(&self, mut draft: NoteDraft) -> Result<CreatedNote, Failure> {
        if draft.folder_id.is_none() {
            draft.folder_id = self.default_folder()?;
        }
        self.cancel.check()?;
        self.source.create(&draft, self.cancel)
    }
}
