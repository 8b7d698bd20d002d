//! Replacing a note and appending to one, and what the owner sees of each.

use std::{collections::HashMap, time::Instant};

use plexus_kit::{
    format,
    prelude::*,
    queue::{KeyGuard, KeyedQueue},
};
use plexus_protocol::{
    limits::{FILE_BYTES, format_size},
    mask,
    read_receipt::{FileId, ReadReceipt},
};
use plexus_source_files::{
    ContentKind, FileError, FilePath, classify, diff, escape_controls,
    history::{Content, FileWrite, Header, NotKept, intent_of},
    path_as_subject, text,
    version::{self, absence_of, version_of},
};
use sha2::{Digest, Sha256};

use super::{RestVault, client::PluginClient, history, path, vault, visible::VisibleVault};

const WRITE: CapabilityInfo = CapabilityInfo {
    name: "vault.write",
    label: "Create or replace a note",
    describe: "Creates a note in the owner's Obsidian vault, or replaces the WHOLE of an \
               existing one: whatever `content` leaves out is lost. Use it for a new note, or \
               to edit one that you have just read. To add to a note, append instead.",
};

const APPEND: CapabilityInfo = CapabilityInfo {
    name: "vault.append",
    label: "Append to a note",
    describe: "Adds text at the end of a note in the owner's Obsidian vault, starting on a new \
               line, and creates the note if it is missing. Use it for logs, lists and daily \
               notes. What the note holds is kept.",
};

pub fn capabilities() -> [CapabilityDef<RestVault>; 2] {
    [
        CapabilityDef::previewed(Verb::Write, WRITE, preview_write, write)
            .undoable()
            .rechecked_by(is_written)
            .changing_file(|source, input: ReplaceInput, context| {
                Ok(locate(source, &input.path, context))
            }),
        CapabilityDef::previewed(Verb::Write, APPEND, preview_append, append)
            .undoable()
            .rechecked_by(is_appended)
            .changing_file(|source, input: AppendInput, context| {
                Ok(locate(source, &input.path, context))
            }),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ReplaceInput {
    /// The note's path inside the vault, such as `Inbox/Idea.md`. Missing folders are created.
    path: FilePath,
    /// The Markdown text.
    content: String,
    /// Write only if the note still has this `version`, from a read of the vault's folder.
    if_version: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct AppendInput {
    /// The note's path inside the vault, such as `Inbox/Idea.md`. Missing folders are created.
    path: FilePath,
    /// The Markdown text.
    content: String,
}

impl Input for ReplaceInput {
    const PATH: Option<&'static str> = Some("path");
    const PRIVATE: &'static [&'static str] = &["content"];

    fn check(&self) -> Result<(), Failure> {
        path::check(&self.path.0)
    }
}

impl Input for AppendInput {
    const PATH: Option<&'static str> = ReplaceInput::PATH;
    const PRIVATE: &'static [&'static str] = ReplaceInput::PRIVATE;

    fn check(&self) -> Result<(), Failure> {
        path::check(&self.path.0)
    }
}

/// If the plugin does not answer now, the change must still be checked against the last reading.
fn locate(source: &RestVault, typed: &FilePath, context: &Context) -> FileId {
    id_of(source, typed, source.find(&typed.0, context).as_ref().map_or(&typed.0, |(note, _)| note))
}

fn id_of(source: &RestVault, FilePath(typed): &FilePath, note: &RelativePath) -> FileId {
    path::id_of(&source.endpoint.url, typed, note)
}

#[derive(Serialize, JsonSchema)]
struct WriteOutput {
    ok: bool,
}

fn preview_write(
    source: &RestVault,
    input: ReplaceInput,
    context: &Context,
) -> Result<PreviewOutcome, Failure> {
    let new = |_: Option<&[u8]>| input.content.clone().into();
    let (ref note, old) = find_for_change(&source.open_for(context)?, &input.path, new)?;
    let old = old.as_deref();
    check_unmasked(source, &input, old)?;
    let mut preview = diff::describe(note, old.into(), input.content.as_bytes());
    if let Some(old) = old {
        preview.summary = format!("Replace the whole of {}", escape_controls(note));
        preview.warnings.splice(..0, lost_lines_warning(old, &input.content));
    }
    let refusal = check_replaceable(source, &input, (note, old), context).err();
    let room = check_room(source, old, input.content.as_bytes());
    room.as_ref().err().into_iter().for_each(|cause| cause.warn(&mut preview));
    let fingerprint = fingerprint(&input.path, (note, old), room.is_ok());
    Ok(PreviewOutcome { refusal, ..PreviewOutcome::new(preview, Some(fingerprint)) })
}

fn write(
    source: &RestVault,
    input: ReplaceInput,
    context: &Context,
) -> Result<WriteOutput, Failure> {
    let new = |_: Option<&[u8]>| input.content.clone().into();
    let check = |note: &RelativePath, old: Option<&[u8]>, is_kept| {
        let file = id_of(source, &input.path, note);
        check_unmasked(source, &input, old)?;
        let now = || Ok(fingerprint(&input.path, (note, old), is_kept));
        context.check_fingerprint(&path_as_subject(note), now)?;
        check_replaceable(source, &input, (note, old), context)?;
        if version::last_read(&file, context).is_some() {
            let version = version_of(input.content.as_bytes());
            context.report_read(ReadReceipt { file, version, part: None });
        }
        Ok(if old.is_some() { "Replace" } else { "Create" })
    };
    let send = |client: &PluginClient, note: &RelativePath| {
        vault::replace(client, note, input.content.as_bytes())
    };
    change_note(source, (&input.path, &input.content), context, new, check, send)
}

/// Its fingerprint leaves the note out: the same text is added whatever that holds by then.
fn preview_append(
    source: &RestVault,
    input: AppendInput,
    context: &Context,
) -> Result<PreviewOutcome, Failure> {
    let new = |old: Option<&[u8]>| appended(old, &input.content);
    let (ref note, old) = find_for_change(&source.open_for(context)?, &input.path, new)?;
    check_appendable(note, old.as_deref())?;
    let room = check_room(source, old.as_deref(), &new(old.as_deref()));
    let now = old.map_or("Missing, so it is created".into(), |old| format::size(old.len()));
    let mut preview = Preview {
        summary: format!("Append to {}", escape_controls(note)),
        facts: vec![fact("Added", format::size(input.content.len())), fact("The note now", now)],
        text_label: Some("Text to add".into()),
        ..Preview::default()
    };
    preview.text =
        Some(diff::truncate_with_warning(&input.content, "added text", &mut preview.warnings));
    room.as_ref().err().into_iter().for_each(|cause| cause.warn(&mut preview));
    Ok(PreviewOutcome::new(preview, Some(fingerprint(&input.path, (note, None), room.is_ok()))))
}

fn append(
    source: &RestVault,
    input: AppendInput,
    context: &Context,
) -> Result<WriteOutput, Failure> {
    let new = |old: Option<&[u8]>| appended(old, &input.content);
    let check = |note: &RelativePath, old: Option<&[u8]>, is_kept| {
        let file = id_of(source, &input.path, note);
        check_appendable(note, old)?;
        let now = || Ok(fingerprint(&input.path, (note, None), is_kept));
        context.check_fingerprint("Which note is meant, or whether this can be undone,", now)?;
        if let Some(receipt) = version::last_read(&file, context)
            && receipt.version == old.map_or(absence_of(file.clone()).version, version_of)
        {
            let version = version_of(&appended(old, &input.content));
            context.report_read(ReadReceipt { file, version, part: receipt.part.clone() });
        }
        Ok("Append to")
    };
    let send =
        |client: &PluginClient, note: &RelativePath| vault::append(client, note, &input.content);
    change_note(source, (&input.path, &input.content), context, new, check, send)
}

/// Computed and not fetched, since a fetch could include a save that the agent has not seen.
fn appended(old: Option<&[u8]>, added: &str) -> Vec<u8> {
    let line_end: &[u8] = if old.is_none_or(|old| old.ends_with(b"\n")) { b"" } else { b"\n" };
    [old.unwrap_or_default(), line_end, added.strip_prefix('\u{feff}').unwrap_or(added).as_bytes()]
        .concat()
}

fn is_written(source: &RestVault, input: ReplaceInput, context: &Context) -> Result<bool, Failure> {
    let (_, now) = source.find(&input.path.0, context)?;
    Ok(now.is_some_and(|now| now == input.content.as_bytes()))
}

/// Later appends do not undo this one. The plugin drops a leading byte order mark.
fn is_appended(source: &RestVault, input: AppendInput, context: &Context) -> Result<bool, Failure> {
    let added = input.content.trim_start_matches('\u{feff}');
    let (_, now) = source.find(&input.path.0, context)?;
    Ok(now.is_some_and(|now| String::from_utf8_lossy(&now).contains(added)))
}

/// The note that a change would go to, and its bytes if it is there. `new` makes its next bytes.
fn find_for_change(
    vault: &VisibleVault,
    FilePath(typed): &FilePath,
    new: impl FnOnce(Option<&[u8]>) -> Vec<u8>,
) -> Result<(RelativePath, Option<Vec<u8>>), Failure> {
    let (note, old) = vault.find_for_change(typed)?;
    vault.check_stays_visible(&note, &new(old.as_deref()))?;
    Ok((note, old))
}

/// Keeps the note's old state and then changes it, while no other call does. `check` gets the
/// current bytes and whether they can be kept, and gives the verb for the history's summary.
fn change_note(
    source: &RestVault,
    (typed, content): (&FilePath, &str),
    context: &Context,
    new: impl Fn(Option<&[u8]>) -> Vec<u8>,
    check: impl FnOnce(&RelativePath, Option<&[u8]>, bool) -> Result<&'static str, Failure>,
    send: impl FnOnce(&PluginClient, &RelativePath) -> Result<(), Failure>,
) -> Result<WriteOutput, Failure> {
    let deadline = source.endpoint.deadline();
    let _guard = lock_note(&source.queue, &typed.0, deadline, context.cancel)?;
    let vault = VisibleVault::new(source, source.connect_by(deadline, context.cancel)?, context)?;
    let (ref note, old) = find_for_change(&vault, typed, &new)?;
    let old = old.map(Content::from);
    let (new, is_created) = (Content::from(new(old.as_deref())), old.is_none());
    let room = check_room(source, old.as_deref(), &new);
    let verb = check(note, old.as_deref(), room.is_ok())?;
    if let (Err(cause), None) = (&room, &context.call.fingerprint) {
        return Err(cause.refuse(context));
    }
    context.cancel.check()?;

    // If this fails the slot stays taken, and `begin` refuses.
    let _ = history::settle_note((&source.history, None), note, old.as_ref());
    let summary = format!("{verb} {}", escape_controls(note));
    let header = Header::of_call(intent_of(context)?, &context.call.capability, summary);
    let is_kept = room.is_ok() && old.as_ref() != Some(&new);
    let write = FileWrite { path: note.clone(), old, new: Some(new), mode: None, template: None };
    let change = is_kept.then(|| history::begin(&source.history, header, write)).transpose();
    let change = change.map_err(|cause| cause.refuse(context))?;
    let sent = send(&vault.client, note);
    change.into_iter().for_each(|change| history::end((&source.history, None), change, &sent));
    sent?;
    context.audit("undoable", is_kept);
    context.audit("created", is_created);
    context.audit("bytes", content.len());
    Ok(WriteOutput { ok: true })
}

fn check_room(source: &RestVault, old: Option<&[u8]>, new: &[u8]) -> Result<(), NotKept> {
    if new.len() > FILE_BYTES {
        return Err(NotKept(format!("the note would be over {}", format_size(FILE_BYTES))));
    }
    source.history.check_room(old.unwrap_or_default().len() + new.len())
}

/// The plugin appends by reading and rewriting with no lock, so two changes at once would lose text.
pub fn lock_note<'a>(
    queue: &'a KeyedQueue,
    note: &RelativePath,
    deadline: Instant,
    cancel: &Cancel,
) -> Result<KeyGuard<'a>, Failure> {
    let late = "Earlier changes to this note took too long, so this one was not begun. Try again.";
    let guard = queue.lock(&history::lock_key(note), cancel, Some(deadline));
    guard.or_else(|_| cancel.check().and(Err(Failure::new(Reason::Timeout, late))))
}

fn check_replaceable(
    source: &RestVault,
    input: &ReplaceInput,
    (note, old): (&RelativePath, Option<&[u8]>),
    context: &Context,
) -> Result<(), Failure> {
    let receipt = version::last_read(&id_of(source, &input.path, note), context);
    version::check(note, old.into(), receipt, input.if_version.as_deref())?;
    if old.is_some_and(|old| matches!(classify(old, note, None), Ok(ContentKind::Binary))) {
        let message = format!("{} is binary, and text would destroy it.", path_as_subject(note));
        return Err(Failure::new(Reason::WrongKind, message));
    }
    if old.is_some_and(|old| text::saves_replacement_chars(old, input.content.as_bytes())) {
        return Err(FileError::SavesReplacementChars.at(note));
    }
    Ok(())
}

/// The agent read the note with its secrets masked, and the owner's diff masks them too, so neither
/// would see the loss. Putting the secret back would let an agent move it, such as into a link.
fn check_unmasked(
    source: &RestVault,
    change: &ReplaceInput,
    old: Option<&[u8]>,
) -> Result<(), Failure> {
    if let Some(old) = old.map(|old| text::decode(old, None))
        && mask::would_overwrite_secret(&source.endpoint.key, &old.text, &change.content)
    {
        let message = format!(
            "{} holds a secret that you were shown masked, and this write would save the mask in \
             its place. Nothing was changed. Append instead, or ask the owner to edit the note.",
            path_as_subject(&change.path.0)
        );
        return Err(Failure::new(Reason::PermissionDenied, message));
    }
    Ok(())
}

/// The plugin reads the old bytes as UTF-8 and writes them back, which would ruin any others.
fn check_appendable(note: &RelativePath, old: Option<&[u8]>) -> Result<(), Failure> {
    if old.is_some_and(|old| old.contains(&0) || str::from_utf8(old).is_err()) {
        let message =
            format!("{} is not UTF-8 text, so appending would damage it.", path_as_subject(note));
        return Err(Failure::new(Reason::UnsupportedEncoding, message));
    }
    Ok(())
}

/// An agent that meant to append sends only its new lines, and a long diff can hide that.
fn lost_lines_warning(old: &[u8], new: &str) -> Option<String> {
    let old = text::decode(old, None);
    let mut unmatched: HashMap<&str, usize> = HashMap::new();
    for line in text::lines(new) {
        *unmatched.entry(line.trim_end()).or_default() += 1;
    }
    let (mut lines, mut lost) = (0, 0);
    for line in text::lines(&old.text) {
        lines += 1;
        match unmatched.get_mut(line.trim_end()) {
            Some(count @ 1..) => *count -= 1,
            _ => lost += 1,
        }
    }
    (lost > 0)
        .then(|| format!("The whole note is replaced. Lines lost or changed: {lost} of {lines}."))
}

/// An approval with no warning does not cover a change that cannot be undone, and one for a
/// note does not cover its look-alike.
fn fingerprint(
    FilePath(typed): &FilePath,
    (note, old): (&RelativePath, Option<&[u8]>),
    is_kept: bool,
) -> String {
    let hash = |bytes: &[u8]| hex::encode(Sha256::digest(bytes));
    let mut state = old.map_or("absent".into(), hash);
    if note != typed {
        state = format!("{state} at {}", hash(note.as_str().as_bytes()));
    }
    if is_kept { state } else { format!("{state}, not kept") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_blocks_only_its_own_note_in_any_spelling() {
        let queue = KeyedQueue::default();
        let take = |note| {
            lock_note(
                &queue,
                &RelativePath::parse(note).unwrap(),
                Instant::now(),
                &Cancel::default(),
            )
        };
        let first = take("Caf\u{e9}.md").unwrap();
        assert_eq!(take("./CAFE\u{301}.md").err().unwrap().reason, Reason::Timeout);
        assert!(take("Tea.md").is_ok());
        drop(first);
        assert!(take("caf\u{e9}.md").is_ok());
    }
}
