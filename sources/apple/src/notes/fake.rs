//! Notes from a fixture, kept in memory. The first folder is the default one.

use jiff::tz::TimeZone;
use parking_lot::Mutex;
use plexus_kit::{operations::unknown_operation, prelude::*};

use super::messages::NoteDraft;
use crate::{
    app::{
        AppConfig,
        fake::{fake_launcher, millis, repeated, rows, text},
        period::DAY_MILLIS,
    },
    messages::CREATE,
};

struct FakeNotes {
    store: String,
    /// When every new note is made.
    now: Option<i64>,
    folders: Vec<Value>,
    notes: Mutex<Vec<Value>>,
}

pub const FIXTURE: &str = include_str!("../../../../fixtures/apple/notes.json");

pub fn open(fixture: Value, _: &AppConfig) -> OperationClient {
    let (store, now) = (text(&fixture["store"]).into(), millis(&fixture["now"], &TimeZone::UTC));
    let mut fake = FakeNotes { store, now, folders: Vec::new(), notes: Mutex::default() };
    let folder_id = |index: usize| {
        let given = fixture["folders"][index]["id"].as_str().map(String::from);
        given.unwrap_or(format!("x-coredata://{}/ICFolder/p{}", text(&fixture["store"]), index + 1))
    };
    for (index, row) in rows(&fixture["folders"]).enumerate() {
        let is_parent =
            |other: &Value| other["account"] == row["account"] && other["name"] == row["parent"];
        let folder = json!({
            "id": folder_id(index),
            "name": row["name"],
            "account": row["account"],
            "accountId": format!("x-coredata://{}/ICAccount/{}", fake.store, text(&row["account"])),
            "parent": rows(&fixture["folders"]).position(is_parent).map(folder_id),
        });
        // Repeated notes are a day apart, with their number in place of `{n}`.
        for (row, n) in repeated(&row["notes"]) {
            let title = text(&row["title"]).replace("{n}", &n.to_string());
            let time = millis(&row["modified"], &TimeZone::UTC).map(|at| at + (n - 1) * DAY_MILLIS);
            let draft = NoteDraft { title, body: text(&row["body"]).into(), folder_id: None };
            fake.add(&draft, &folder, time, row);
        }
        fake.folders.push(folder);
    }
    fake_launcher(move |script, input, _| match text(&input["want"]) {
        _ if script == CREATE.name => fake.create(input),
        "folders" => Ok(json!(fake.folders)),
        "defaultFolder" => Ok(json!(fake.folders.first())["id"].take()),
        "notes" | "places" => Ok(json!(*fake.notes.lock())),
        "contents" => {
            let contents: Value = rows(&input["ids"]).map(|id| fake.note(id)).collect();
            Ok(json!({ "contents": contents, "millis": 0 }))
        }
        _ => Ok(fake.note(&input["id"])),
    })
}

impl FakeNotes {
    fn note(&self, id: &Value) -> Value {
        json!(self.notes.lock().iter().find(|note| note["id"] == *id))
    }

    fn create(&self, input: Value) -> Result<Value, Failure> {
        let draft: NoteDraft = serde_json::from_value(input).map_err(|_| unknown_operation())?;
        let is_chosen =
            |folder: &&Value| draft.folder_id.as_ref().is_none_or(|id| folder["id"] == *id);
        let folder = self.folders.iter().find(is_chosen);
        let folder =
            folder.ok_or_else(|| Failure::new(Reason::NotFound, "Notes has no folder."))?;
        Ok(self.add(&draft, folder, self.now, &Value::Null))
    }

    /// `row` is the fixture's. Notes to which it gives no `id` are numbered.
    fn add(&self, draft: &NoteDraft, folder: &Value, time: Option<i64>, row: &Value) -> Value {
        let (mut notes, locked) = (self.notes.lock(), row["locked"] == true);
        let prefix = format!("x-coredata://{}/ICNote/p", self.store);
        let number = notes.iter().filter(|note| text(&note["id"]).starts_with(&prefix)).count() + 1;
        let (text, html) = if locked { Default::default() } else { (draft.text(), draft.html()) };
        let note = json!({
            "id": row["id"].as_str().map_or(format!("{prefix}{number}"), String::from),
            "title": draft.title,
            "folder": folder["name"],
            "folderIds": [folder["id"]],
            "created": time,
            "modified": time,
            "locked": locked,
            "text": text,
            "html": html,
        });
        notes.push(note.clone());
        note
    }
}
