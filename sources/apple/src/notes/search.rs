//! Goes through the notes' texts in slices, the last changed first.

use plexus_kit::{fold::Needle, prelude::*};

use super::{
    lookup::undeleted_notes,
    scripts::{NoteEntry, visible::VisibleNotes},
    snippet::snippet,
};
use crate::app::slices::{Budget, Interruption};

const SLICE_NOTES: usize = 50;

/// All that a search knows, which a later call may go on from.
#[derive(Clone, Default)]
pub struct Search {
    /// The notes whose text is not read yet, in their order. `None` until they are listed.
    unread: Option<Vec<NoteEntry>>,
    /// Whether the next slice asks for all texts at once.
    reads_whole: bool,
    /// The matches that no page has held yet.
    found: Vec<Match>,
}

#[derive(Clone)]
pub struct Match {
    pub note: NoteEntry,
    pub snippet: String,
    pub locked: bool,
}

impl Search {
    pub fn next_page(
        &mut self,
        notes: &VisibleNotes,
        needle: &Needle,
        limit: usize,
        budget: &mut Budget,
    ) -> Result<(Vec<Match>, Option<Interruption>), Failure> {
        self.list(notes, needle)?;
        budget.begin_slices();
        let interruption = match self.read(notes, needle, limit, budget) {
            Ok(interruption) => interruption,
            Err(failure) => Some(Interruption::from_timeout(failure)?),
        };
        Ok((self.found.drain(..limit.min(self.found.len())).collect(), interruption))
    }

    /// The first listing fixes the order, so that an edit cannot move a note past the search.
    fn list(&mut self, notes: &VisibleNotes, needle: &Needle) -> Result<(), Failure> {
        match &mut self.unread {
            None => {
                let (all, are_few) = notes.notes()?;
                let mut all = undeleted_notes(all);
                if !are_few {
                    // It would take many calls to come to an old note whose title is known to match.
                    all.sort_by_cached_key(|note| !needle.is_in(&note.title));
                }
                (self.unread, self.reads_whole) = (Some(all), are_few);
            }
            // A note may have been excluded, or moved, since the last page.
            Some(unread) if notes.has_exclusions() => {
                let visible = notes.ids()?;
                unread.retain(|note| visible.contains(&note.id));
                self.found.retain(|each| visible.contains(&each.note.id));
            }
            Some(_) => {}
        }
        Ok(())
    }

    /// Until one match more than `limit` shows that another page follows.
    fn read(
        &mut self,
        notes: &VisibleNotes,
        needle: &Needle,
        limit: usize,
        budget: &mut Budget,
    ) -> Result<Option<Interruption>, Failure> {
        let unread = self.unread.get_or_insert_default();
        let mut is_first = true;
        while !unread.is_empty() && self.found.len() <= limit {
            if budget.is_spent() && !is_first {
                return Ok(Some(Interruption::OutOfTime));
            }
            is_first = false;
            // It is tried once, so that a search goes on singly if all texts are too much.
            let whole = std::mem::take(&mut self.reads_whole);
            let size = if whole { unread.len() } else { unread.len().min(SLICE_NOTES) };
            let slice = match notes.slice(&unread[..size], whole) {
                Err(Failure { reason: Reason::TooLarge, .. }) if whole => continue,
                other => other?,
            };
            budget.charge(slice.millis);
            for (note, content) in
                unread.drain(..slice.contents.len().min(size)).zip(slice.contents)
            {
                let Some(content) = content else { continue };
                if needle.is_in(&note.title) || needle.is_in(&content.text) {
                    let snippet = snippet(&content.text, needle);
                    self.found.push(Match { note, snippet, locked: content.locked });
                }
            }
        }
        Ok(None)
    }

    pub fn has_more(&self) -> bool {
        !self.found.is_empty() || self.searched_back_to().is_some()
    }

    /// Every note that is newer has been read.
    pub fn searched_back_to(&self) -> Option<i64> {
        self.unread.iter().flatten().map(|note| note.modified).max()
    }
}
