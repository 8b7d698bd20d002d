//! Keeping a note's old state before a change is sent, and undoing it through the plugin.
//!
//! Each note has one slot for a pending change, which only the holder of the note's lock touches.
//! That lock is always taken before the history's.

use std::time::{Duration, Instant};

use plexus_kit::{
    fold::{fold, fold_case},
    prelude::*,
};
use plexus_protocol::history::UndoOutcome;
use plexus_source_files::history::{
    Content, FileWrite, Header, History, HistoryLock, NotKept, PendingChange, Record, Step,
    UndoTarget, revert_file, unusable,
};
use sha2::{Digest, Sha256};

use super::{RestVault, client::PluginClient, vault, writing::lock_note};

/// A frozen Obsidian may act on a request long after the wait for its reply has ended.
const LATE_ARRIVAL: Duration = Duration::from_secs(10 * 60);
/// A listing, or the answer to a call, waits no longer than this for a look at the notes.
const SETTLE_TIME: Duration = Duration::from_secs(5);

/// The note's [`lock_key`], and then its own name. On a Mac, names that differ in case or Unicode
/// form are one file.
fn slot_of(note: &RelativePath) -> String {
    format!("{}-{}", lock_key(note), digest(&fold_case(note.as_str())))
}

/// Look-alike paths share a lock, since they may mean one note.
pub fn lock_key(note: &RelativePath) -> String {
    digest(&fold(note.as_str()))
}

fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

pub fn serve(
    source: &RestVault,
    request: &HistoryRequest,
    cancel: &Cancel,
) -> Result<Json, Failure> {
    if !matches!(request, HistoryRequest::Show { .. }) {
        settle_all(source, cancel);
    }
    let deadline = source.endpoint.deadline();
    let _guard = match request {
        HistoryRequest::Undo(undo) => {
            let record = source.history.read_some(&undo.key, |_| false)?;
            Some(lock_note(&source.queue, &only_write(&record.steps)?.path, deadline, cancel)?)
        }
        _ => None,
    };
    source.history.serve(request, &PluginNotes { source, deadline, cancel }, cancel)
}

/// Stores the change that is about to be sent.
pub fn begin(
    history: &History,
    header: Header,
    write: FileWrite,
) -> Result<PendingChange<'_>, NotKept> {
    let slot = slot_of(&write.path);
    Ok(history.begin_pending(&slot, Record { header, steps: vec![Step::Write(write)] })?)
}

/// Files the change by how its request ended. What stays pending is settled later, so a failure to
/// file it does not fail the call.
pub fn end(
    (history, lock): (&History, Option<&HistoryLock>),
    change: PendingChange,
    sent: &Result<(), Failure>,
) {
    let _ = match sent {
        Ok(()) => with_lock(history, lock, |lock| change.commit(lock)),
        Err(failure) if failure.reason == Reason::OutcomeUnknown => Ok(()),
        Err(_) => change.discard(),
    };
}

/// Frees the note's slot for its next change. `current` is what the note holds now.
pub fn settle_note(
    (history, lock): (&History, Option<&HistoryLock>),
    note: &RelativePath,
    current: Option<&Content>,
) -> Result<(), Failure> {
    let pending = history.pending(&slot_of(note)).map_err(unusable)?;
    pending.map_or(Ok(()), |change| settle((history, lock), change, current, false))
}

/// While Obsidian is closed they stay pending, and the gateway asks again each minute.
fn settle_all(source: &RestVault, cancel: &Cancel) {
    let (history, deadline) = (&source.history, Instant::now() + SETTLE_TIME);
    for slot in history.pending_slots() {
        let key = slot.split('-').next().unwrap_or_default();
        // A call that holds the note settles its change itself.
        let Ok(_guard) = source.queue.lock(key, cancel, Some(Instant::now())) else { continue };
        let Ok(Some(change)) = history.pending(&slot) else { continue };
        let Ok(client) = source.connect_by(deadline, cancel) else { return };
        let current = only_write(&change.record.steps).and_then(|it| fetch(&client, &it.path));
        let may_arrive = change.age() < LATE_ARRIVAL;
        let _ = current.and_then(|now| settle((history, None), change, now.as_ref(), may_arrive));
    }
}

fn settle(
    (history, lock): (&History, Option<&HistoryLock>),
    change: PendingChange,
    current: Option<&Content>,
    may_arrive: bool,
) -> Result<(), Failure> {
    match has_landed(only_write(&change.record.steps)?, current) {
        Some(true) => with_lock(history, lock, |lock| change.commit(lock)),
        Some(false) if may_arrive => Ok(()),
        Some(false) => change.discard(),
        None => with_lock(history, lock, |lock| change.commit_as_unconfirmed(lock)),
    }
    .map_err(unusable)
}

/// `None` if a later edit of the same part hides the answer.
fn has_landed(write: &FileWrite, current: Option<&Content>) -> Option<bool> {
    let can_revert =
        |write: &FileWrite| revert_file(write, current).is_ok_and(|it| it.as_ref() != current);
    let inverse = FileWrite { old: write.new.clone(), new: write.old.clone(), ..write.clone() };
    if can_revert(write) { Some(true) } else { can_revert(&inverse).then_some(false) }
}

fn with_lock(
    history: &History,
    held: Option<&HistoryLock>,
    work: impl FnOnce(&HistoryLock) -> std::io::Result<()>,
) -> std::io::Result<()> {
    match held {
        Some(lock) => work(lock),
        None => work(&history.lock()?),
    }
}

struct PluginNotes<'a> {
    source: &'a RestVault,
    deadline: Instant,
    cancel: &'a Cancel,
}

impl UndoTarget for PluginNotes<'_> {
    /// [`serve`] has seen to it, since that takes the notes' locks.
    fn recover(&self, _: &HistoryLock) -> Result<(), Failure> {
        Ok(())
    }

    fn undo(
        &self,
        lock: &HistoryLock,
        steps: &[Step],
        header: Header,
    ) -> Result<UndoOutcome, Failure> {
        let (history, write) = (&self.source.history, only_write(steps)?);
        let (client, note) = (self.source.connect_by(self.deadline, self.cancel)?, &write.path);
        let old = fetch(&client, note)?;
        settle_note((history, Some(lock)), note, old.as_ref())?;
        let new = match revert_file(write, old.as_ref()) {
            Ok(new) if new == old => return Ok(UndoOutcome::AlreadyUndone),
            Ok(new) => new,
            Err(conflict) => return Ok(UndoOutcome::Conflict { conflicts: vec![*conflict] }),
        };
        let back =
            FileWrite { path: note.clone(), old, new: new.clone(), mode: None, template: None };
        let change = begin(history, header, back).map_err(NotKept::refuse_undo)?;
        let sent = match &new {
            Some(bytes) => vault::replace(&client, note, bytes),
            None => vault::delete(&client, note),
        };
        end((history, Some(lock)), change, &sent);
        sent.map(|()| UndoOutcome::Undone)
    }
}

fn fetch(client: &PluginClient, note: &RelativePath) -> Result<Option<Content>, Failure> {
    Ok(vault::fetch(client, note)?.map(Content::from))
}

fn only_write(steps: &[Step]) -> Result<&FileWrite, Failure> {
    match steps {
        [Step::Write(write)] => Ok(write),
        _ => Err(internal("The stored change is not one to a single note.")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_note_tells_whether_a_change_landed_unless_the_same_part_was_edited() {
        let content = |text: Option<&str>| text.map(|text| Content::from(text.as_bytes().to_vec()));
        let (old, new) = (Some("a\nb\nc\nd\n"), Some("a\nb\nc\nagent\n"));
        for (old, current, landed) in [
            (old, new, Some(true)),
            (old, old, Some(false)),
            (old, Some("person\nb\nc\nagent\n"), Some(true)),
            (old, Some("person\nb\nc\nd\n"), Some(false)),
            (old, Some("a\nb\nc\nperson\n"), None),
            (old, None, None),
            (None, None, Some(false)),
            (None, new, Some(true)),
        ] {
            let path = RelativePath::default();
            let write = FileWrite {
                path,
                old: content(old),
                new: content(new),
                mode: None,
                template: None,
            };
            assert_eq!(has_landed(&write, content(current).as_ref()), landed, "{current:?}");
        }
    }
}
