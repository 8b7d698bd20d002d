//! Goes through a mailbox, or the parts of the unified inbox, in slices from the newest end.
//!
//! Mail is reported to keep a mailbox in order of date. If the dates show otherwise, the result is partial.

use std::{cmp::Reverse, collections::HashSet};

use plexus_kit::{fold::Needle, prelude::*};

use super::scripts::{MailHeader, MailboxAddress, SliceRequest, visible::VisibleMail};
use crate::app::{
    period::{DAY_MILLIS, Period},
    slices::{Budget, Interruption},
};

const SLICE_MESSAGES: usize = 200;
const FEWEST_IN_SLICE: usize = 10;
/// The most messages of which Mail is asked for whole columns, which takes about ten seconds.
const SMALL_MAILBOX: usize = 1000;

pub struct Query {
    pub period: Period,
    pub sender: Option<Needle>,
    pub subject: Option<Needle>,
    pub unread: Option<bool>,
    pub limit: usize,
}

impl Query {
    fn matches(&self, header: &MailHeader) -> bool {
        self.period.as_ref().is_none_or(|it| header.received.is_some_and(|at| it.contains(&at)))
            && self.unread.is_none_or(|unread| header.unread == unread)
            && self.sender.as_ref().is_none_or(|needle| needle.is_in(&header.sender))
            && self.subject.as_ref().is_none_or(|needle| needle.is_in(&header.subject))
    }

    fn goes_by_date_alone(&self) -> bool {
        self.unread.is_none() && self.sender.is_none() && self.subject.is_none()
    }

    fn matches_all(&self) -> bool {
        self.period.is_none() && self.goes_by_date_alone()
    }
}

/// All that a search knows, which a later call may go on from.
#[derive(Clone)]
pub struct Search {
    parts: Vec<Part>,
    /// How many messages earlier pages held.
    returned: usize,
}

#[derive(Clone, Default)]
struct Part {
    mailbox: Option<MailboxAddress>,
    progress: Option<Value>,
    /// The ids of all matches so far.
    seen: HashSet<u64>,
    /// The matches that no page has held yet.
    found: Vec<MailHeader>,
    /// Every message that is newer has been looked at.
    reached: Option<i64>,
    count: usize,
    ended: bool,
    /// A slice timed out, so Mail is not asked for whole columns again.
    is_slow: bool,
}

pub struct Page {
    pub messages: Vec<MailHeader>,
    pub interruption: Option<Interruption>,
    /// Of all pages, if it is known.
    pub total: Option<usize>,
}

impl Search {
    pub fn new(mailboxes: Vec<Option<MailboxAddress>>) -> Self {
        let parts = mailboxes.into_iter().map(|mailbox| Part { mailbox, ..Part::default() });
        Self { parts: parts.collect(), returned: 0 }
    }

    pub fn is_of(&self, mailboxes: &[Option<MailboxAddress>]) -> bool {
        self.parts.iter().map(|part| &part.mailbox).eq(mailboxes)
    }

    pub fn next_page(
        &mut self,
        mail: &VisibleMail,
        query: &Query,
        budget: &mut Budget,
    ) -> Result<Page, Failure> {
        self.parts.iter_mut().try_for_each(|part| part.drop_newly_hidden(mail, query.limit))?;
        budget.begin_slices();
        let mut interruption = None;
        let mut is_first = true;
        while let Some(next) = self.next_part(query.limit) {
            if budget.is_spent() && !is_first {
                interruption = Some(Interruption::OutOfTime);
                break;
            }
            is_first = false;
            match self.parts[next].read_slice(mail, query) {
                Ok(millis) => budget.charge(millis),
                Err(failure) => {
                    self.parts[next].is_slow = true;
                    interruption = Some(Interruption::from_timeout(failure)?);
                    break;
                }
            }
        }
        let total = self.total(mail, query);
        Ok(Page { messages: self.take_newest(query.limit), interruption, total })
    }

    /// The part that may hold the newest message not yet looked at. `None` once nothing there could get onto
    /// the page, and it is known whether another page follows.
    fn next_part(&self, limit: usize) -> Option<usize> {
        let open = self.parts.iter().enumerate().filter(|(_, part)| !part.ended);
        let (index, part) = open.max_by_key(|(_, part)| part.reached.unwrap_or(i64::MAX))?;
        let is_settled =
            |header: &&MailHeader| part.reached.is_some() && header.received >= part.reached;
        (self.found().filter(is_settled).count() <= limit).then_some(index)
    }

    fn found(&self) -> impl Iterator<Item = &MailHeader> {
        self.parts.iter().flat_map(|part| &part.found)
    }

    fn take_newest(&mut self, limit: usize) -> Vec<MailHeader> {
        let mut page: Vec<_> = self.found().cloned().collect();
        page.sort_by_key(newest_first);
        page.dedup_by_key(|each| each.id);
        page.truncate(limit);
        for part in &mut self.parts {
            part.found.retain(|each| page.iter().all(|taken| taken.id != each.id));
        }
        self.returned += page.len();
        page
    }

    fn total(&self, mail: &VisibleMail, query: &Query) -> Option<usize> {
        if self.parts.iter().all(|part| part.ended) {
            return Some(self.returned + self.found().count());
        }
        // Mail's own counts include hidden messages.
        let is_counted = |part: &Part| part.ended || part.progress.is_some();
        (query.matches_all() && !mail.has_exclusions() && self.parts.iter().all(is_counted))
            .then(|| self.parts.iter().map(|part| part.count).sum())
    }

    pub fn has_more(&self) -> bool {
        self.parts.iter().any(|part| !part.ended || !part.found.is_empty())
    }

    /// Whether newer messages may lie in what is not read yet.
    pub fn is_unsorted(&self) -> bool {
        let is_unsorted = |progress: &Value| progress["sorted"] == false;
        self.parts.iter().any(|part| !part.ended && part.progress.as_ref().is_some_and(is_unsorted))
    }

    /// Every message that is newer has been looked at.
    pub fn searched_back_to(&self, mail: &VisibleMail) -> Option<i64> {
        let reached = self.parts.iter().filter(|part| !part.ended).map(|part| part.reached);
        let newest = reached.collect::<Option<Vec<_>>>()?.into_iter().max()?;
        // The exact time may be a hidden message's.
        let next_day = (newest.div_euclid(DAY_MILLIS) + 1) * DAY_MILLIS;
        (!self.is_unsorted()).then_some(if mail.has_exclusions() { next_day } else { newest })
    }
}

fn newest_first(header: &MailHeader) -> Reverse<(Option<i64>, u64)> {
    Reverse((header.received, header.id))
}

impl Part {
    /// The owner may have excluded something since the last page. Only the newest `limit` matches
    /// can get onto this one.
    fn drop_newly_hidden(&mut self, mail: &VisibleMail, limit: usize) -> Result<(), Failure> {
        self.found.sort_by_key(newest_first);
        let mut visible = Vec::new();
        while visible.len() < limit && !self.found.is_empty() {
            let next = self.found.drain(..limit.min(self.found.len())).collect();
            visible.extend(mail.without_hidden(self.mailbox.as_ref(), next)?);
        }
        self.found.append(&mut visible);
        Ok(())
    }

    /// Gives the milliseconds that it took.
    fn read_slice(&mut self, mail: &VisibleMail, query: &Query) -> Result<u64, Failure> {
        let is_listing = query.matches_all() && !mail.has_exclusions();
        let missing = (query.limit + 1).saturating_sub(self.found.len()).max(FEWEST_IN_SLICE);
        let since = query.period.as_ref().map(|it| it.start).filter(|&at| at > i64::MIN);
        let request = SliceRequest {
            mailbox: self.mailbox.as_ref(),
            progress: self.progress.as_ref(),
            seen: self.seen.iter().copied().collect(),
            since,
            before: query.period.as_ref().map(|it| it.end).filter(|&at| at < i64::MAX),
            size: if is_listing { missing } else { SLICE_MESSAGES },
            small: if self.is_slow { 0 } else { SMALL_MAILBOX },
            prefers_whole: !query.goes_by_date_alone() && since.is_none(),
        };
        let slice = mail.slice(&request, |header| query.matches(header))?;
        self.found.extend(slice.headers.into_iter().filter(|header| self.seen.insert(header.id)));
        self.reached = slice.reached.or(self.reached);
        (self.progress, self.ended, self.count) = (slice.progress, slice.ended, slice.count);
        Ok(slice.millis)
    }
}
