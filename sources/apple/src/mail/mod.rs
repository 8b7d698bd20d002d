//! Apple Mail, to read only.

mod capabilities;
mod fake;
mod id;
mod mailboxes;
mod scripts;
mod search;

use plexus_kit::{prelude::*, scripting::MacApp};

use crate::{
    app::{AppDef, AppSource, ScriptedApp, slices::SavedSearches},
    launcher,
};

pub type Mail = AppSource<MailApp>;

#[derive(Default)]
pub struct MailApp {
    searches: SavedSearches<search::Search>,
}

impl ScriptedApp for MailApp {
    const DEF: &'static AppDef<Self> = &AppDef {
        name: "apple-mail",
        label: "Mail",
        app: MacApp::automated("Mail", "com.apple.mail"),
        skills: &[Skill {
            name: "how-to-use",
            label: "How to use Apple Mail",
            describe: "How to choose a mailbox, search it and read a message.",
            markdown: include_str!("how-to-use.md"),
        }],
        export_folder: None,
        capabilities: capabilities::all,
        scripts: &launcher::MAIL,
        fixture: fake::FIXTURE,
        fake: fake::open,
        diagnose: scripts::diagnose,
    };
    const SETTINGS: &'static [Setting] =
        &[Excludable::Names
            .setting("Mailboxes and accounts that no agent may see, by name or path.")];

    fn items(source: &Mail, context: &Context) -> Result<Vec<Item>, Failure> {
        scripts::visible::items(source, context)
    }
}
