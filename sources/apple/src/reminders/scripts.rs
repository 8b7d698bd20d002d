//! The inputs and results of the Reminders scripts. They can only add and complete.

pub mod visible;

use plexus_kit::{dates::DateInput, prelude::*};

use super::Reminders;
use crate::{
    app::diagnosis::DiagnosisSteps,
    messages::{CREATE, READ, REMINDERS_COMPLETE},
};

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ReminderList {
    pub id: String,
    /// Several lists may share one.
    pub name: String,
}

#[derive(Deserialize)]
pub struct Reminder {
    pub id: String,
    pub list: String,
    pub title: String,
    pub notes: Option<String>,
    /// Milliseconds since 1970.
    pub due: Option<i64>,
    pub completed: bool,
}

#[derive(Clone)]
pub struct ReminderDraft {
    /// An id. `None` is the owner's default list.
    pub list: Option<String>,
    pub title: String,
    pub notes: Option<String>,
    pub due: Option<DateInput>,
}

#[derive(Deserialize)]
pub struct AddedReminder {
    pub id: String,
    /// The list's name.
    pub list: String,
}

impl Reminders {
    fn lists(&self, cancel: &Cancel) -> Result<Vec<ReminderList>, Failure> {
        self.run(READ, json!({ "want": "lists" }), cancel)
    }

    /// The open or the completed reminders. `lists` holds ids; `None` is all.
    fn reminders(
        &self,
        lists: Option<&[String]>,
        completed: bool,
        cancel: &Cancel,
    ) -> Result<Vec<Reminder>, Failure> {
        self.run(
            READ,
            json!({ "want": "reminders", "lists": lists, "completed": completed }),
            cancel,
        )
    }

    fn default_list(&self, cancel: &Cancel) -> Result<String, Failure> {
        self.run(READ, json!({ "want": "defaultList" }), cancel)
    }

    /// Looks in the lists with these ids, or else in all.
    fn find(
        &self,
        id: &str,
        lists: Option<&[String]>,
        cancel: &Cancel,
    ) -> Result<Option<Reminder>, Failure> {
        self.run_by_id(READ, json!({ "want": "reminder", "id": id, "lists": lists }), cancel)
    }

    fn create(&self, draft: &ReminderDraft, cancel: &Cancel) -> Result<AddedReminder, Failure> {
        let mut input = json!({ "list": draft.list, "title": draft.title, "notes": draft.notes });
        match draft.due {
            Some(DateInput::Day(day)) => input["day"] = json!([day.year(), day.month(), day.day()]),
            Some(time) => input["at"] = json!(time.start(&self.zone).as_millisecond()),
            None => {}
        }
        self.run(CREATE, input, cancel)
    }

    /// Its title, or `None` if there is no such reminder.
    fn complete(&self, id: &str, cancel: &Cancel) -> Result<Option<String>, Failure> {
        #[derive(Deserialize)]
        struct CompletedTitle {
            title: String,
        }
        let completed = self.run_by_id(REMINDERS_COMPLETE, json!({ "id": id }), cancel)?;
        Ok(completed.map(|CompletedTitle { title }| title))
    }
}

pub fn diagnose(source: &Reminders, diagnosis: &mut DiagnosisSteps, cancel: &Cancel) -> Option<()> {
    let lists = diagnosis.count("list the reminder lists", source.lists(cancel))?;
    let open = source.reminders(Some(&[lists.first()?.id.clone()]), false, cancel);
    diagnosis.count("list the first list's open reminders", open).map(drop)
}
