//! Recognises the messages of excluded mailboxes, where they show in another one too.

use std::collections::HashSet;

use super::{MailHeader, Marks};

#[derive(Default)]
pub struct HiddenMail {
    ids: HashSet<u64>,
    copies: HashSet<Likeness>,
    dates: HashSet<Option<i64>>,
}

/// A message with several labels is in a mailbox for each, and may have another id in each.
type Likeness = (String, String, Option<i64>);

fn likeness(header: &MailHeader) -> Likeness {
    (header.sender.clone(), header.subject.clone(), header.received)
}

impl HiddenMail {
    pub(super) fn add(&mut self, marks: Marks, with_copies: bool) {
        self.ids.extend(marks.headers.iter().map(|header| header.id));
        if with_copies {
            self.copies.extend(marks.headers.iter().map(likeness));
        }
        self.dates.extend(marks.dates);
    }

    pub fn hides(&self, header: &MailHeader) -> bool {
        self.ids.contains(&header.id)
            || self.dates.contains(&header.received)
            || self.copies.contains(&likeness(header))
    }
}
