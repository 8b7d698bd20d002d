//! Reminders as one call may see it: without the excluded lists.

use plexus_kit::prelude::*;

use super::{AddedReminder, Reminder, ReminderDraft, ReminderList, Reminders};
use crate::app::exclusion::{Filtered, visible_items};

pub struct VisibleReminders<'a> {
    source: &'a Reminders,
    cancel: &'a Cancel,
    /// `None` if nothing is excluded.
    only: Option<Vec<ReminderList>>,
}

pub fn items(source: &Reminders, context: &Context) -> Result<Vec<Item>, Failure> {
    visible_items(as_items(&source.lists(context.cancel)?), context)
}

fn as_items(lists: &[ReminderList]) -> Vec<Item> {
    lists.iter().map(|list| Item::new("list", &list.id, &list.name)).collect()
}

impl<'a> VisibleReminders<'a> {
    pub fn of(source: &'a Reminders, context: &Context<'a>) -> Result<Self, Failure> {
        let cancel = context.cancel;
        let filtered = Filtered::read(context, || source.lists(cancel), |all| as_items(all))?;
        let only = filtered.map(|Filtered { mut all, filter }| {
            all.retain(|list| !filter.hides(&list.id));
            all
        });
        Ok(Self { source, cancel, only })
    }

    fn only_ids(&self) -> Option<Vec<String>> {
        Some(self.only.as_ref()?.iter().map(|list| list.id.clone()).collect())
    }

    pub fn lists(&self) -> Result<Vec<ReminderList>, Failure> {
        self.only.clone().map_or_else(|| self.source.lists(self.cancel), Ok)
    }

    /// `chosen` holds ids from [`Self::lists`]; `None` is all.
    pub fn reminders(
        &self,
        chosen: Option<Vec<String>>,
        completed: bool,
    ) -> Result<Vec<Reminder>, Failure> {
        self.source.reminders(chosen.or_else(|| self.only_ids()).as_deref(), completed, self.cancel)
    }

    pub fn find(&self, id: &str) -> Result<Option<Reminder>, Failure> {
        self.source.find(id, self.only_ids().as_deref(), self.cancel)
    }

    /// The default list's id. `None` leaves the choice to the app.
    pub fn default_list(&self) -> Result<Option<String>, Failure> {
        let Some(visible) = self.only_ids() else { return Ok(None) };
        let id = self.source.default_list(self.cancel)?;
        if !visible.contains(&id) {
            let message = "There is no default list, so nothing was added. Pass one as `list`.";
            return Err(Failure::new(Reason::NotFound, message));
        }
        Ok(Some(id))
    }

    pub fn create(&self, draft: &ReminderDraft) -> Result<AddedReminder, Failure> {
        match draft.list {
            Some(_) => self.source.create(draft, self.cancel),
            None => {
                let draft = ReminderDraft { list: self.default_list()?, ..draft.clone() };
                self.source.create(&draft, self.cancel)
            }
        }
    }

    /// Its title, or `None` if there is no such reminder.
    pub fn complete(&self, id: &str) -> Result<Option<String>, Failure> {
        if self.only.is_some() && self.find(id)?.is_none() {
            return Ok(None);
        }
        self.source.complete(id, self.cancel)
    }
}
