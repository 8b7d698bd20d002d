//! The inputs and results of the Notes scripts. They can add a note, but change none.

pub mod visible;

use plexus_kit::prelude::*;

use super::{
    Notes,
    messages::{NOTE_CHARS, NoteDraft},
};
use crate::{
    app::diagnosis::DiagnosisSteps,
    messages::{CREATE, NOTES_LISTING, NOTES_SLICE, READ},
};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct NotesFolder {
    pub id: String,
    pub name: String,
    pub account: String,
    #[serde(rename = "accountId", skip_serializing)]
    #[schemars(skip)]
    account_id: String,
    /// The id of the folder that holds it.
    #[serde(skip_serializing)]
    #[schemars(skip)]
    parent: Option<String>,
}

impl NotesFolder {
    /// From its account down: `iCloud › Recipes › Soups`.
    pub fn place_among(&self, all: &[Self]) -> String {
        let parent_of =
            |folder: &&Self| all.iter().find(|it| Some(&it.id) == folder.parent.as_ref());
        let upwards = std::iter::successors(Some(self), parent_of).take(all.len());
        let mut names = Vec::from_iter(upwards.map(|it| it.name.as_str()).chain([&*self.account]));
        names.reverse();
        names.join(" › ")
    }
}

/// Times are milliseconds since 1970.
#[derive(Clone, Deserialize)]
pub struct NoteEntry {
    pub id: String,
    pub title: String,
    pub folder: String,
    /// Every folder that lists it, since a smart folder may too.
    #[serde(rename = "folderIds")]
    folder_ids: Vec<String>,
    pub modified: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NotePlace {
    id: String,
    folder_ids: Vec<String>,
}

#[derive(Clone, Deserialize)]
pub struct NoteContent {
    pub locked: bool,
    /// Empty if the note is locked.
    pub text: String,
}

#[derive(Deserialize)]
pub struct Slice {
    /// Of the first notes that were asked for. `None` for one that is gone.
    pub contents: Vec<Option<NoteContent>>,
    pub millis: u64,
}

#[derive(Deserialize)]
pub struct Note {
    #[serde(flatten)]
    pub entry: NoteEntry,
    #[serde(flatten)]
    pub content: NoteContent,
    pub created: i64,
    pub html: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreatedNote {
    pub id: String,
    pub title: String,
    pub folder: String,
}

/// Enough UTF-16 units for one character more than a read returns, so that truncation shows.
const NOTE_UNITS: usize = 2 * (NOTE_CHARS + 1);
const DIAGNOSED_NOTES: usize = 5;

impl Notes {
    /// Every folder at any depth, Recently Deleted included.
    fn folders(&self, cancel: &Cancel) -> Result<Vec<NotesFolder>, Failure> {
        self.run(READ, json!({ "want": "folders" }), cancel)
    }

    fn default_folder(&self, cancel: &Cancel) -> Result<String, Failure> {
        self.run(READ, json!({ "want": "defaultFolder" }), cancel)
    }

    /// Every note, in no order. An id may come twice.
    fn notes(&self, cancel: &Cancel) -> Result<Vec<NoteEntry>, Failure> {
        self.run(NOTES_LISTING, json!({ "want": "notes" }), cancel)
    }

    fn places(&self, cancel: &Cancel) -> Result<Vec<NotePlace>, Failure> {
        self.run(NOTES_LISTING, json!({ "want": "places" }), cancel)
    }

    /// With `whole`, the app is asked for the text of every note at once.
    fn slice(&self, ids: &[&str], whole: bool, cancel: &Cancel) -> Result<Slice, Failure> {
        self.run(NOTES_SLICE, json!({ "want": "contents", "ids": ids, "whole": whole }), cancel)
    }

    fn note(&self, id: &str, cancel: &Cancel) -> Result<Option<Note>, Failure> {
        self.run(READ, json!({ "want": "note", "id": id, "units": NOTE_UNITS }), cancel)
    }

    fn create(&self, draft: &NoteDraft, cancel: &Cancel) -> Result<CreatedNote, Failure> {
        self.run(CREATE, json!(draft), cancel)
    }
}

pub fn diagnose(source: &Notes, diagnosis: &mut DiagnosisSteps, cancel: &Cancel) -> Option<()> {
    let folders = source.folders(cancel);
    diagnosis.step("list the folders", folders, |all| format!("{} folders", all.len()))?;
    let describe = |all: &Vec<NoteEntry>| {
        let in_folder = all.iter().filter(|note| !note.folder.is_empty()).count();
        format!("{} notes, {in_folder} in a folder", all.len())
    };
    let notes = diagnosis.step("list the notes", source.notes(cancel), describe)?;
    let ids: Vec<_> = notes.iter().take(DIAGNOSED_NOTES).map(|note| note.id.as_str()).collect();
    let describe = |Slice { contents, .. }: &Slice| {
        let with_text = contents.iter().flatten().filter(|each| !each.text.is_empty()).count();
        format!("{with_text} of {} with text", contents.len())
    };
    diagnosis.step("read a few notes", source.slice(&ids, false, cancel), describe).map(drop)
}
