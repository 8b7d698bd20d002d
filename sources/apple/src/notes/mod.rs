//! Apple Notes: search, read and create. No note that exists can be changed.

mod create;
mod fake;
mod lookup;
pub mod messages;
mod read;
mod scripts;
mod search;
mod snippet;

use plexus_kit::{prelude::*, scripting::MacApp};

use crate::{
    app::{AppDef, AppSource, ScriptedApp, slices::SavedSearches},
    launcher,
};

pub type Notes = AppSource<NotesApp>;

#[derive(Default)]
pub struct NotesApp {
    searches: SavedSearches<search::Search>,
}

impl ScriptedApp for NotesApp {
    const DEF: &'static AppDef<Self> = &AppDef {
        name: "apple-notes",
        label: "Notes",
        app: MacApp::automated("Notes", "com.apple.Notes"),
        skills: &[Skill {
            name: "skill.how-to-use",
            label: "How to use Apple Notes",
            describe: "How to find, read and create notes, and what to do when a title repeats.",
            markdown: include_str!("how-to-use.md"),
        }],
        export_folder: None,
        capabilities: || read::all().into_iter().chain([create::capability()]).collect(),
        scripts: &launcher::NOTES,
        fixture: fake::FIXTURE,
        fake: fake::open,
        diagnose: scripts::diagnose,
    };
    const SETTINGS: &'static [Setting] = &[Excludable::Names
        .setting("Folders and accounts that no agent may see or add to, by name or path.")];

    fn items(source: &Notes, context: &Context) -> Result<Vec<Item>, Failure> {
        scripts::visible::items(source, context)
    }
}
