//! Adding a reminder and completing one, and what the owner sees first.

use plexus_kit::{dates::DateInput, failures::lookup_warning, prelude::*};
use sha2::{Digest, Sha256};

use super::{
    Reminders, due,
    reading::lists_named,
    scripts::{Reminder, ReminderDraft, ReminderList, visible::VisibleReminders},
};

const TITLE_CHARS: usize = 1000;
const NOTES_CHARS: usize = 20_000;

const CREATE: CapabilityInfo = CapabilityInfo {
    name: "reminders.create",
    label: "Add a reminder",
    describe: "Adds one reminder to a list of the owner's. It syncs to their devices, and to \
               anyone who shares the list. Calling twice adds two.",
};

const COMPLETE: CapabilityInfo = CapabilityInfo {
    name: "reminders.complete",
    label: "Complete a reminder",
    describe: "Marks one reminder as completed. Use it when the owner says that the task is done. \
               Only the owner can reopen it.",
};

pub fn capabilities() -> [CapabilityDef<Reminders>; 2] {
    [
        CapabilityDef::previewed(Verb::Write, CREATE, preview_create, create).sending_out(),
        CapabilityDef::previewed(Verb::Write, COMPLETE, preview_complete, complete),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CreateInput {
    /// What to do, in one line of at most 1000 characters.
    title: NonBlank,
    /// A list's name or id. Leave it out for the owner's default list.
    list: Option<NonBlank>,
    /// Details, in at most 20000 characters.
    notes: Option<String>,
    /// In ISO-8601. A bare date makes an all-day reminder, and a time without an offset is the
    /// owner's local time.
    due_date: Option<DateInput>,
}

impl Input for CreateInput {
    const PRIVATE: &'static [&'static str] = &["notes"];

    fn check(&self) -> Result<(), Failure> {
        let (title, notes) = (self.title.as_str(), self.notes.as_deref().unwrap_or_default());
        check_length("title", title, TITLE_CHARS)?;
        check_length("notes", notes, NOTES_CHARS)?;
        if title.contains(['\n', '\r']) {
            return Err(invalid("title", "must be one line: put the rest in `notes`"));
        }
        Ok(())
    }
}

#[derive(Serialize, JsonSchema)]
struct CreateOutput {
    id: String,
    list: String,
    title: String,
    completed: bool,
}

fn preview_create(
    source: &Reminders,
    input: CreateInput,
    context: &Context,
) -> Result<PreviewOutcome, Failure> {
    let visible = VisibleReminders::of(source, context)?;
    let (list, warning) = match input.list.as_ref().map(NonBlank::as_str) {
        Some(wanted) => match list_in_words(&visible, wanted) {
            Ok(name) => (name, None),
            lookup => (wanted.into(), lookup_warning("list", lookup)),
        },
        None => visible.default_list().map(|_| ("Your default list".into(), None))?,
    };
    let due = due::in_words(input.due_date, &source.zone);
    let preview = Preview {
        warnings: Vec::from_iter(warning),
        summary: format!("Add the reminder “{}”", input.title.as_str()),
        facts: vec![fact("List", list), fact("Due", due)],
        text: input.notes,
        text_label: Some("Notes".into()),
        ..Preview::default()
    };
    Ok(PreviewOutcome::new(preview, None))
}

fn create(
    source: &Reminders,
    input: CreateInput,
    context: &Context,
) -> Result<CreateOutput, Failure> {
    let visible = VisibleReminders::of(source, context)?;
    let list = input.list.map(|wanted| one_list(visible.lists()?, wanted.as_str())).transpose()?;
    let draft = ReminderDraft {
        list: list.map(|list| list.id),
        title: input.title.as_str().into(),
        notes: input.notes,
        due: input.due_date,
    };
    let added = visible.create(&draft)?;
    context.audit("reminderId", added.id.as_str());
    Ok(CreateOutput { id: added.id, list: added.list, title: draft.title, completed: false })
}

/// The app's own name for the list, with its id if another list has that name too.
fn list_in_words(visible: &VisibleReminders, wanted: &str) -> Result<String, Failure> {
    let lists = visible.lists()?;
    let ReminderList { id, name } = one_list(lists.clone(), wanted)?;
    Ok(match lists.iter().filter(|list| list.name == name).count() {
        1 => name,
        namesakes => format!("{name} (one of {namesakes} lists of that name: {id})"),
    })
}

fn one_list(lists: Vec<ReminderList>, wanted: &str) -> Result<ReminderList, Failure> {
    let [list] = lists_named(lists, wanted)?.try_into().map_err(|lists: Vec<ReminderList>| {
        let ids = Vec::from_iter(lists.into_iter().map(|list| list.id));
        let message = format!(
            "{} lists have the name in `list`, so nothing was added. Pass one of their ids: {}.",
            ids.len(),
            ids.join(", ")
        );
        Failure::new(Reason::Ambiguous, message)
    })?;
    Ok(list)
}

#[derive(Deserialize, JsonSchema)]
struct CompleteInput {
    /// The reminder's id, from `reminders.list`.
    id: NonBlank,
}

impl Input for CompleteInput {}

#[derive(Serialize, JsonSchema)]
struct CompleteOutput {
    id: String,
    title: String,
    completed: bool,
}

/// An id tells the owner nothing.
fn preview_complete(
    source: &Reminders,
    input: CompleteInput,
    context: &Context,
) -> Result<PreviewOutcome, Failure> {
    let (id, visible) = (input.id.as_str(), VisibleReminders::of(source, context)?);
    let status = look_up(&visible, id)?;
    let due = due::in_words(status.due.map(|at| due::from_script(at, &source.zone)), &source.zone);
    let preview = Preview {
        summary: format!("Complete the reminder “{}”", status.title),
        facts: vec![fact("List", status.list.as_str()), fact("Due", due)],
        warnings: Vec::from_iter(status.completed.then(|| "It is completed already.".into())),
        ..Preview::default()
    };
    Ok(PreviewOutcome::new(preview, Some(fingerprint(&status))))
}

fn complete(
    source: &Reminders,
    input: CompleteInput,
    context: &Context,
) -> Result<CompleteOutput, Failure> {
    let (id, visible) = (input.id.as_str(), VisibleReminders::of(source, context)?);
    context.check_fingerprint("The reminder", || Ok(fingerprint(&look_up(&visible, id)?)))?;
    let title = visible.complete(id)?.ok_or_else(unknown_id)?;
    Ok(CompleteOutput { id: id.into(), title, completed: true })
}

fn look_up(visible: &VisibleReminders, id: &str) -> Result<Reminder, Failure> {
    visible.find(id)?.ok_or_else(unknown_id)
}

/// In whole seconds, since the app keeps no more of a date that it is given.
fn fingerprint(status: &Reminder) -> String {
    let due = status.due.map(|due| due.div_euclid(1000));
    hex::encode(Sha256::digest(serde_json::json!([status.title, due]).to_string()))
}

fn unknown_id() -> Failure {
    Failure::new(Reason::NotFound, "No reminder has that `id`. `reminders.list` gives the ids.")
}
