//! Create a note: the source's only change.

use plexus_kit::{failures::lookup_warning, prelude::*};

use super::{
    Notes, lookup,
    messages::NoteDraft,
    scripts::{CreatedNote, visible::VisibleNotes},
};

const CREATE: CapabilityInfo = CapabilityInfo {
    name: "notes.create",
    label: "Create a note",
    describe: "Creates a new Apple note from plain text. It syncs to the owner's devices and to \
               anyone who shares its folder, and nothing here can edit or delete it afterwards.",
};

pub fn capability() -> CapabilityDef<Notes> {
    CapabilityDef::previewed(Verb::Write, CREATE, preview, create).sending_out()
}

#[derive(Deserialize, JsonSchema)]
struct CreateInput {
    /// One line, which becomes the note's heading.
    title: NonBlank,
    /// Plain text for below the title. HTML and Markdown are not rendered.
    body: Option<String>,
    /// An existing folder's exact name, or its id. Leave it out for the default folder.
    folder: Option<NonBlank>,
}

impl CreateInput {
    fn draft(&self) -> NoteDraft {
        let (title, body) =
            (self.title.as_str().trim().into(), self.body.clone().unwrap_or_default());
        NoteDraft { title, body, folder_id: None }
    }
}

impl Input for CreateInput {
    const PRIVATE: &'static [&'static str] = &["body"];

    fn check(&self) -> Result<(), Failure> {
        self.draft().check()
    }
}

fn preview(
    notes: &Notes,
    input: CreateInput,
    context: &Context,
) -> Result<PreviewOutcome, Failure> {
    let visible = VisibleNotes::of(notes, context)?;
    let (folder, warning) = match input.folder.as_ref().map(NonBlank::as_str) {
        Some(wanted) => match folder_in_words(&visible, wanted) {
            Ok(name) => (name, None),
            lookup => (wanted.into(), lookup_warning("folder", lookup)),
        },
        None => visible.default_folder().map(|_| ("The default folder".into(), None))?,
    };
    let preview = Preview {
        summary: format!("Create the note “{}”", input.draft().title),
        facts: vec![fact("Folder", folder)],
        text: Some(input.draft().text()),
        text_label: Some("The new note".into()),
        warnings: Vec::from_iter(warning),
        ..Preview::default()
    };
    Ok(PreviewOutcome::new(preview, None))
}

/// A name is looked up again when the call runs, so only an id fixes where the folder lies.
fn folder_in_words(visible: &VisibleNotes, wanted: &str) -> Result<String, Failure> {
    let folders = lookup::undeleted_folders(visible.folders()?);
    let folder = lookup::folder_named(&folders, wanted)?;
    Ok(if folder.id == wanted { folder.place_among(&folders) } else { folder.name.clone() })
}

/// `None` stands for the default folder.
fn folder_id(visible: &VisibleNotes, input: &CreateInput) -> Result<Option<String>, Failure> {
    let Some(wanted) = &input.folder else { return Ok(None) };
    let folders = lookup::undeleted_folders(visible.folders()?);
    Ok(Some(lookup::folder_named(&folders, wanted.as_str())?.id.clone()))
}

fn create(notes: &Notes, input: CreateInput, context: &Context) -> Result<CreatedNote, Failure> {
    let visible = VisibleNotes::of(notes, context)?;
    let draft = NoteDraft { folder_id: folder_id(&visible, &input)?, ..input.draft() };
    let created = visible.create(draft)?;
    context.audit("noteId", created.id.as_str());
    Ok(created)
}
