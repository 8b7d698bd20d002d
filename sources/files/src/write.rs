//! Writes a whole file, and previews that with a fingerprint of what it would replace.

use std::{
    fs::{File, Metadata},
    iter::successors,
    os::unix::fs::MetadataExt,
};

use plexus_kit::{autorun::autorun_reason, prelude::*};
use plexus_protocol::read_receipt::{FileId, ReadReceipt};
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use super::{
    atomic::{FileSnapshot, StagedFile, sync},
    change::{CommitError, EditableFolder, commit},
    content::{ContentEncoding, bytes_of, check_text},
    diff,
    error::{FileError, escape_controls, path_as_subject},
    history::{FileWrite, Header, NotKept, Record, Step, intent_of},
    paths::FilePath,
    read,
    root::OpenRoot,
    text::valid_text,
    version::{self, OldContent, version_of},
    walk::{PathTarget, ResolvedPath},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteInput {
    /// The file's relative path, such as `drafts/plan.md`.
    path: FilePath,
    /// All that the file is to hold.
    content: String,
    /// `base64` for a binary file. Text replaces a binary file only if you give `utf-8`.
    encoding: Option<ContentEncoding>,
    /// Write only if the file still has this `version`, from a read.
    if_version: Option<String>,
}

impl Input for WriteInput {
    const PATH: Option<&'static str> = Some("path");
    const PRIVATE: &'static [&'static str] = &["content"];

    fn check(&self) -> Result<(), Failure> {
        bytes_of(&self.content, self.encoding).map(drop)
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WriteOutput {
    ok: bool,
    relative_path: String,
    bytes: usize,
}

pub fn locate(
    EditableFolder { root, .. }: &EditableFolder,
    input: WriteInput,
    context: &Context,
) -> Result<FileId, Failure> {
    let (tree, path) = (root.open(context)?, &input.path.0);
    Ok(tree.id_of(&tree.resolve(path).map_err(|error| error.at(path))?))
}

pub fn preview(
    folder: &EditableFolder,
    input: WriteInput,
    context: &Context,
) -> Result<PreviewOutcome, Failure> {
    let (path, new) = (&input.path.0, bytes_of(&input.content, input.encoding)?);
    let tree = folder.root.open(context)?;
    let current = WriteTarget::find(&tree, path).map_err(|error| error.at(path))?;
    let target = &current.resolved.path;
    check_stays_visible(&tree, target, &new).map_err(|error| error.at(path))?;
    let mut preview = diff::describe(target, current.old(), &new);
    if !target.as_str().nfc().eq(current.resolved.spelled.as_str().nfc()) {
        let (path, target) = (escape_controls(path), escape_controls(target));
        preview.warnings.push(format!("{path} leads through a link to {target}."));
    }
    // A symlink's name counts as well as its target's.
    if let Some(why) = autorun_reason(target).or_else(|| autorun_reason(path)) {
        preview.warnings.push(format!("This file can act later, outside any jail: {why}."));
    }
    if let PathTarget::Missing(names) = &current.resolved.target
        && names.len() > 1
    {
        preview.facts.push(fact("New folders", (names.len() - 1).to_string()));
    }
    if current.file.as_ref().is_some_and(|(_, metadata)| metadata.mode() & 0o111 != 0) {
        preview.warnings.push("The file is executable, and stays so.".into());
    }
    let receipt = version::last_read(&tree.id_of(&current.resolved), context);
    let refusal = current.check_replaceable(&input, &new, receipt).err();
    let not_kept = current.check_room(folder, &new).err();
    not_kept.iter().for_each(|cause| cause.warn(&mut preview));
    let fingerprint = current.fingerprint(not_kept.is_none());
    Ok(PreviewOutcome { refusal, ..PreviewOutcome::new(preview, Some(fingerprint)) })
}

pub fn write(
    folder: &EditableFolder,
    input: WriteInput,
    context: &Context,
) -> Result<WriteOutput, Failure> {
    let (path, new) = (&input.path.0, bytes_of(&input.content, input.encoding)?);
    let at = |error: FileError| match error {
        FileError::Changed if context.call.fingerprint.is_some() => {
            changed_since_approval(&path_as_subject(path))
        }
        FileError::Changed => version::changed_since_read(path),
        error => error.at(path),
    };
    folder.while_locked(context.cancel, |lock| {
        let tree = folder.root.open(context)?;
        let current = WriteTarget::find(&tree, path).map_err(at)?;
        let target = &current.resolved.path;
        check_stays_visible(&tree, target, &new).map_err(at)?;
        let (file, room) = (tree.id_of(&current.resolved), current.check_room(folder, &new));
        let receipt = version::last_read(&file, context);
        context
            .check_fingerprint(&path_as_subject(path), || Ok(current.fingerprint(room.is_ok())))?;
        current.check_replaceable(&input, &new, receipt)?;
        if let (Err(cause), None) = (&room, &context.call.fingerprint) {
            return Err(cause.refuse(context));
        }
        context.cancel.check()?;

        let verb = if current.file.is_none() { "Create" } else { "Replace" };
        let summary = format!("{verb} {}", escape_controls(target));
        let header = Header::of_call(intent_of(context)?, &context.call.capability, summary);
        let is_same = current.bytes.as_deref() == Some(&new);
        match current.steps(&new) {
            _ if is_same => {}
            None => current.replace_large(&header.audit_id, &new).map_err(at)?,
            Some(steps) => match commit(&tree, lock, &Record { header, steps }, room.is_ok()) {
                Ok(()) => {}
                Err(CommitError::File(_, error)) => return Err(at(error)),
                Err(CommitError::NotKept(cause)) => return Err(cause.refuse(context)),
                Err(CommitError::Failed(failure)) => return Err(failure),
            },
        }

        if receipt.is_some() {
            context.report_read(ReadReceipt { file, version: version_of(&new), part: None });
        }
        context.audit("target", target.as_str());
        context.audit("created", current.file.is_none());
        context.audit("bytes", new.len());
        context.audit("undoable", room.is_ok() && !is_same);
        let relative_path = current.resolved.spelled.to_string();
        Ok(WriteOutput { ok: true, relative_path, bytes: new.len() })
    })
}

/// The agent could neither read nor mend such a note afterwards.
fn check_stays_visible(tree: &OpenRoot, path: &RelativePath, new: &[u8]) -> Result<(), FileError> {
    let filter = &tree.filter;
    if filter.depends_on_tags(path) && filter.hides_note(path, valid_text(new).as_deref()) {
        return Err(FileError::WouldBeExcluded);
    }
    Ok(())
}

/// Whether the file holds exactly this content.
pub fn has_content(
    EditableFolder { root, .. }: &EditableFolder,
    input: WriteInput,
    context: &Context,
) -> Result<bool, Failure> {
    let (tree, new) = (root.open(context)?, bytes_of(&input.content, input.encoding)?);
    let bytes = tree.resolve(&input.path.0).and_then(|resolved| read::load(&resolved));
    Ok(bytes.is_ok_and(|bytes| bytes == *new))
}

/// What is now where a write would go.
struct WriteTarget<'a> {
    resolved: ResolvedPath<'a>,
    file: Option<(File, Metadata)>,
    /// `None` also for a file that is too large to read.
    bytes: Option<Vec<u8>>,
}

impl<'a> WriteTarget<'a> {
    fn find(tree: &'a OpenRoot, path: &RelativePath) -> Result<Self, FileError> {
        let resolved = tree.resolve(path)?;
        if resolved.is_excluded {
            return Err(FileError::Excluded);
        }
        if let PathTarget::Missing(_) = resolved.target {
            return Ok(Self { resolved, file: None, bytes: None });
        }
        let (file, metadata) = read::open(&resolved)?;
        // A rename would ignore the file's mode.
        if metadata.permissions().readonly() {
            return Err(FileError::ReadOnly);
        }
        if metadata.nlink() > 1 {
            return Err(FileError::HardLinked);
        }
        let bytes = match read::read_all(&file, &metadata) {
            Err(FileError::TooLarge) => None,
            bytes => Some(bytes?),
        };
        Ok(Self { resolved, file: Some((file, metadata)), bytes })
    }

    /// Refuses a write that would destroy content which the agent has not read, or could not
    /// decode.
    fn check_replaceable(
        &self,
        input: &WriteInput,
        new: &[u8],
        receipt: Option<&ReadReceipt>,
    ) -> Result<(), Failure> {
        let FilePath(path) = &input.path;
        version::check(path, self.old(), receipt, input.if_version.as_deref())?;
        if input.encoding.is_some() {
            return Ok(());
        }
        check_text(&self.resolved.path, self.bytes.as_deref(), new).map_err(|error| error.at(path))
    }

    fn check_room(&self, folder: &EditableFolder, new: &[u8]) -> Result<(), NotKept> {
        match self.old() {
            OldContent::Absent => folder.history.check_room(new.len()),
            OldContent::Bytes(old) => folder.history.check_room(old.len() + new.len()),
            OldContent::TooLarge => Err(NotKept(format!("the file {}", FileError::TooLarge))),
        }
    }

    /// `None` for a file that is too large to read.
    fn steps(&self, new: &[u8]) -> Option<Vec<Step>> {
        let path = self.resolved.path.clone();
        let (old, missing) = match &self.resolved.target {
            PathTarget::Missing(names) => (None, names.len() - 1),
            _ => (Some(self.bytes.clone()?.into()), 0),
        };
        let folders = successors(Some(path.parent()), |folder| Some(folder.parent())).take(missing);
        let mut steps = Vec::from_iter(folders.map(Step::MakeFolder));
        steps.reverse();
        steps.push(Step::Write(FileWrite {
            path,
            old,
            new: Some(new.to_vec().into()),
            mode: None,
            template: None,
        }));
        Some(steps)
    }

    fn replace_large(&self, audit_id: &str, new: &[u8]) -> Result<(), FileError> {
        let (file, metadata) = self.file.as_ref().ok_or(FileError::Missing)?;
        let (folder, temporary) = (self.resolved.folder(), format!(".plexus-{audit_id}.tmp"));
        let staged = StagedFile::new(folder, temporary, new, Some(file))?;
        staged.replace(self.resolved.path.name(), FileSnapshot::large(metadata), new)?;
        sync(folder).map_err(FileError::Unconfirmed)
    }

    fn old(&self) -> OldContent<'_> {
        match (&self.bytes, &self.file) {
            (Some(bytes), _) => OldContent::Bytes(bytes),
            (None, Some(_)) => OldContent::TooLarge,
            (None, None) => OldContent::Absent,
        }
    }

    /// An approval with no warning does not cover a write that cannot be undone.
    fn fingerprint(&self, is_kept: bool) -> String {
        let mut digest = Sha256::new_with_prefix(if is_kept { "" } else { "\0not kept\0" });
        digest.update(self.resolved.path.as_str());
        match (&self.bytes, &self.file) {
            (Some(bytes), _) => {
                digest.update("\0bytes\0");
                digest.update(bytes);
            }
            (None, Some((_, file))) => {
                let identity = (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
                digest.update(format!("\0large\0{identity:?}"));
            }
            (None, None) => digest.update("\0absent"),
        }
        hex::encode(digest.finalize())
    }
}
