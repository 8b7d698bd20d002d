//! The lists, and the reminders in them.

use plexus_kit::{fold::fold_case, look_alike, prelude::*};

use super::{
    Reminders, due,
    scripts::{ReminderList, visible::VisibleReminders},
};

const MAX_REMINDERS: usize = 500;

const LISTS: CapabilityInfo = CapabilityInfo {
    name: "lists.list",
    label: "List the reminder lists",
    describe: "Lists the owner's reminder lists.",
};

const REMINDERS: CapabilityInfo = CapabilityInfo {
    name: "reminders.list",
    label: "List reminders",
    describe: "Lists up to 500 open reminders, or completed ones, soonest due first.",
};

pub fn capabilities() -> [CapabilityDef<Reminders>; 2] {
    [CapabilityDef::read(LISTS, lists), CapabilityDef::read(REMINDERS, reminders)]
}

#[derive(Serialize, JsonSchema)]
struct ListsOutput {
    lists: Vec<ReminderList>,
}

fn lists(source: &Reminders, _: NoInput, context: &Context) -> Result<ListsOutput, Failure> {
    let lists = VisibleReminders::of(source, context)?.lists()?;
    lists.iter().for_each(|list| context.saw_titled(&list.id, &list.name));
    Ok(ListsOutput { lists })
}

/// The lists with that id or exact name, or else with that name in any case, or else with one
/// that looks like it. Never empty.
pub fn lists_named(
    mut lists: Vec<ReminderList>,
    wanted: &str,
) -> Result<Vec<ReminderList>, Failure> {
    let is_exact = |list: &ReminderList| list.id == wanted || list.name == wanted;
    if lists.iter().any(is_exact) {
        lists.retain(is_exact);
    } else {
        lists = look_alike::named(lists, |list| &list.name, wanted, fold_case)?;
    }
    if lists.is_empty() {
        let message = "No list has the name or id in `list`. `lists.list` gives both.";
        return Err(Failure::new(Reason::NotFound, message));
    }
    Ok(lists)
}

fn list_ids(visible: &VisibleReminders, wanted: &str) -> Result<Vec<String>, Failure> {
    Ok(lists_named(visible.lists()?, wanted)?.into_iter().map(|list| list.id).collect())
}

#[derive(Deserialize, JsonSchema)]
struct RemindersInput {
    /// A list's name or id. Leave it out for all lists.
    list: Option<NonBlank>,
    /// True for the completed reminders in place of the open ones.
    #[serde(default)]
    completed: bool,
}

impl Input for RemindersInput {}

#[derive(Serialize, JsonSchema)]
struct RemindersOutput {
    reminders: Vec<ListedReminder>,
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListedReminder {
    id: String,
    list: String,
    title: String,
    notes: Option<String>,
    completed: bool,
    /// A date for an all-day reminder, or else a time with the owner's offset.
    due_date: Option<String>,
}

fn reminders(
    source: &Reminders,
    RemindersInput { list, completed }: RemindersInput,
    context: &Context,
) -> Result<RemindersOutput, Failure> {
    let visible = VisibleReminders::of(source, context)?;
    let ids = list.map(|list| list_ids(&visible, list.as_str())).transpose()?;
    let mut found = visible.reminders(ids, completed)?;
    found.sort_by_cached_key(|each| (each.due.unwrap_or(i64::MAX), each.list.clone()));
    let truncated = found.len() > MAX_REMINDERS;
    found.truncate(MAX_REMINDERS);
    found.iter().for_each(|each| context.saw_titled(&each.id, &each.title));
    let rows = found.into_iter().map(|reminder| ListedReminder {
        id: reminder.id,
        list: reminder.list,
        title: reminder.title,
        notes: reminder.notes.filter(|notes| !notes.is_empty()),
        completed,
        due_date: reminder.due.map(|due| due::text(due, &source.zone)),
    });
    Ok(RemindersOutput { reminders: rows.collect(), truncated })
}
