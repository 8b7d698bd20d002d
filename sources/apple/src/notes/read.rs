//! List the folders, search the notes and read one.

use plexus_kit::{dates::iso, fold::Needle, format::truncate_chars, prelude::*};

use super::{
    Notes, lookup,
    messages::NOTE_CHARS,
    scripts::{Note, NotesFolder, visible::VisibleNotes},
    search::Match,
};
use crate::app::slices::{Budget, Coverage, PageKey};

const FOLDERS: CapabilityInfo = CapabilityInfo {
    name: "folders.list",
    label: "List the folders in Notes",
    describe: "Lists the folders of every account in Apple Notes.",
};

const SEARCH: CapabilityInfo = CapabilityInfo {
    name: "notes.search",
    label: "Search Notes",
    describe: "Finds Apple Notes whose title or text holds a phrase, the last changed first, with \
               ids and snippets. A `partial` result has not covered every note.",
};

const READ: CapabilityInfo = CapabilityInfo {
    name: "notes.read",
    label: "Read a note",
    describe: "Reads one Apple note as text and as HTML, by its id or its exact title.",
};

pub fn all() -> Vec<CapabilityDef<Notes>> {
    vec![
        CapabilityDef::read(FOLDERS, folders),
        CapabilityDef::read(SEARCH, search),
        CapabilityDef::read(READ, read),
    ]
}

#[derive(Serialize, JsonSchema)]
struct FoldersOutput {
    folders: Vec<NotesFolder>,
}

fn folders(notes: &Notes, _: NoInput, context: &Context) -> Result<FoldersOutput, Failure> {
    let folders = lookup::undeleted_folders(VisibleNotes::of(notes, context)?.folders()?);
    folders.iter().for_each(|folder| context.saw_titled(&folder.id, &folder.name));
    Ok(FoldersOutput { folders })
}

#[derive(Deserialize, JsonSchema)]
struct SearchInput {
    /// The phrase to look for, in any case.
    query: NonBlank,
    /// The most notes to return.
    #[serde(default)]
    limit: Limit<20, 50>,
    /// The `nextCursor` of the same search, to go on from there.
    cursor: Option<NonBlank>,
}

impl Input for SearchInput {}

#[derive(Serialize, JsonSchema)]
struct SearchOutput {
    notes: Vec<NoteHit>,
    truncated: bool,
    #[serde(flatten)]
    coverage: Coverage,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NoteHit {
    id: String,
    title: String,
    folder: String,
    modified_at: String,
    snippet: String,
    /// Only the title of a locked note is searched, and the note cannot be read.
    locked: bool,
}

fn search(notes: &Notes, input: SearchInput, context: &Context) -> Result<SearchOutput, Failure> {
    let (mut budget, needle) = (Budget::start(), Needle::new(input.query.as_str()));
    let key = PageKey::new(context, json!(input.query.as_str()), input.cursor.as_ref());
    let mut search = notes.app.searches.resume(&key)?.unwrap_or_default();
    let visible = VisibleNotes::of(notes, context)?;
    let (found, interruption) =
        search.next_page(&visible, &needle, input.limit.get(), &mut budget)?;

    let back_to = search.searched_back_to().map(|at| iso(at, &notes.zone));
    let (truncated, ids) =
        (search.has_more(), found.iter().map(|it| it.note.id.as_str()).collect());
    let next_cursor = truncated.then(|| notes.app.searches.save(&key, &ids, search));
    let hits = found.into_iter().map(|Match { note, snippet, locked }| NoteHit {
        modified_at: iso(note.modified, &notes.zone),
        id: note.id,
        title: note.title,
        folder: note.folder,
        snippet,
        locked,
    });
    let hits = hits.inspect(|hit| context.saw_titled(&hit.id, &hit.title));
    let coverage = Coverage::new(interruption.map(|why| why.notice()), back_to, next_cursor);
    Ok(SearchOutput { notes: hits.collect(), truncated, coverage })
}

#[derive(Deserialize, JsonSchema)]
struct ReadInput {
    /// The note's id, from a search. Give this or `title`.
    id: Option<NonBlank>,
    /// The note's exact title. Give this or `id`.
    title: Option<NonBlank>,
}

enum NoteSelector<'a> {
    Id(&'a str),
    Title(&'a str),
}

impl ReadInput {
    fn wanted(&self) -> Result<NoteSelector<'_>, Failure> {
        match (&self.id, &self.title) {
            (Some(id), None) => Ok(NoteSelector::Id(id.as_str())),
            (None, Some(title)) => Ok(NoteSelector::Title(title.as_str())),
            (None, None) => Err(invalid("id", "is required unless `title` is given")),
            (Some(_), Some(_)) => Err(invalid("title", "must be left out when `id` is given")),
        }
    }
}

impl Input for ReadInput {
    fn check(&self) -> Result<(), Failure> {
        self.wanted().map(drop)
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReadOutput {
    id: String,
    title: String,
    folder: String,
    created_at: String,
    modified_at: String,
    text: String,
    /// Without the data of inline images.
    html: String,
    /// The text or the HTML was cut.
    truncated: bool,
}

fn read(notes: &Notes, input: ReadInput, context: &Context) -> Result<ReadOutput, Failure> {
    let visible = VisibleNotes::of(notes, context)?;
    let id = match input.wanted()? {
        NoteSelector::Id(id) => id.to_owned(),
        NoteSelector::Title(title) => {
            let all = lookup::undeleted_notes(visible.notes()?.0);
            lookup::note_titled(&all, title)?.id.clone()
        }
    };
    let Note { entry, content, created, html } = readable(visible.note(&id)?)?;
    context.saw_titled(&entry.id, &entry.title);
    let (text, text_truncated) = truncate_chars(&content.text, NOTE_CHARS);
    let (html, html_truncated) = truncate_chars(&html, NOTE_CHARS);
    Ok(ReadOutput {
        id: entry.id,
        title: entry.title,
        folder: entry.folder,
        created_at: iso(created, &notes.zone),
        modified_at: iso(entry.modified, &notes.zone),
        text: text.into(),
        html: html.into(),
        truncated: text_truncated || html_truncated,
    })
}

fn readable(note: Option<Note>) -> Result<Note, Failure> {
    let (reason, message) = match note {
        None => (Reason::NotFound, "No note has that id. Search for it again."),
        Some(note) if lookup::is_recently_deleted(&note.entry.folder) => (
            Reason::NotFound,
            "That note is in Recently Deleted. Ask the owner to restore it in Notes.",
        ),
        Some(note) if note.content.locked => (
            Reason::PermissionDenied,
            "That note is locked, so it cannot be read. Ask the owner to remove its lock in Notes.",
        ),
        Some(note) => return Ok(note),
    };
    Err(Failure::new(reason, message))
}
