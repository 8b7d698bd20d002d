//! The owner's reminders, which agents may read, add to and complete.

mod due;
mod fake;
mod reading;
mod scripts;
mod writing;

use plexus_kit::{
    prelude::*,
    scripting::{MacApp, MacPermission},
};

use crate::{
    app::{AppDef, AppSource, ScriptedApp},
    launcher,
};

pub type Reminders = AppSource<RemindersApp>;

#[derive(Default)]
pub struct RemindersApp;

impl ScriptedApp for RemindersApp {
    const DEF: &'static AppDef<Self> = &AppDef {
        name: "apple-reminders",
        label: "Apple Reminders",
        app: MacApp {
            name: "Reminders",
            bundle_id: "com.apple.reminders",
            permission: MacPermission::Reminders,
        },
        skills: &[Skill {
            name: "skill.how-to-use",
            label: "How to use reminders",
            describe: "How to read, add and complete reminders, and how to give a due date.",
            markdown: include_str!("how-to-use.md"),
        }],
        export_folder: None,
        capabilities: || {
            reading::capabilities().into_iter().chain(writing::capabilities()).collect()
        },
        scripts: &launcher::REMINDERS,
        fixture: fake::FIXTURE,
        fake: fake::open,
        diagnose: scripts::diagnose,
    };
    const SETTINGS: &'static [Setting] =
        &[Excludable::Names.setting("Lists that no agent may see or add to, by name.")];

    fn items(source: &Reminders, context: &Context) -> Result<Vec<Item>, Failure> {
        scripts::visible::items(source, context)
    }
}
