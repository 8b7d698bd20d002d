//! The scripts that a worker may ask its launcher to run, and that launcher's settings.

use std::path::PathBuf;

use plexus_kit::scripting::{OsascriptSettings, ScriptId};
use serde::{Deserialize, Serialize};

/// Each app that has this script selects what it reads by the input's `want`.
pub const READ: ScriptId = ScriptId::read("read");
/// For Notes and for Reminders.
pub const CREATE: ScriptId = ScriptId::write("create");

pub const CONTACTS_PEOPLE: ScriptId = ScriptId::read("people");
pub const CONTACTS_CARD: ScriptId = ScriptId::read("card");
/// The first words of some messages.
pub const MAIL_EXCERPTS: ScriptId = ScriptId::read("excerpts");
/// The next few headers of a mailbox.
pub const MAIL_SLICE: ScriptId = ScriptId::read("slice");
/// The headers of the messages that were received at given times.
pub const MAIL_RECEIVED_AT: ScriptId = ScriptId::read("received-at");
/// The titles and dates of all notes.
pub const NOTES_LISTING: ScriptId = ScriptId::read("listing");
/// The texts of the next few notes.
pub const NOTES_SLICE: ScriptId = ScriptId::read("slice");
/// It writes only into a temporary folder, so a retry is harmless.
pub const PHOTOS_EXPORT: ScriptId = ScriptId::read("export");
pub const REMINDERS_COMPLETE: ScriptId = ScriptId::write("complete");

#[derive(Serialize, Deserialize)]
pub struct AppLauncherSettings {
    pub osascript: OsascriptSettings,
    /// Only for an app that exports files.
    pub exports: Option<PathBuf>,
}
