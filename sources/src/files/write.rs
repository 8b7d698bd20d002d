//! Writes a whole file, and previews that with a fingerprint of what it would replace.

use std::{
    fs::{Metadata, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt},
};

use plexus_protocol::{
    failure::Failure,
    path::RelativePath,
    preview::{Fact, Previewed},
};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use super::{
    atomic::{Staged, make_folders},
    diff::{self, Old},
    error::{FileError, one_line, subject},
    read,
    root::{Root, Tree},
    walk::{MAX_DEPTH, Place, Target},
};
use crate::{declare::Context, jail::later::runs_later};

const NAME_LENGTH: usize = 255;

// A path under which a file could be made.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct FilePath(#[schemars(with = "String")] pub RelativePath);

impl TryFrom<String> for FilePath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = RelativePath::parse(&text).map_err(|_| "must be a relative path")?;
        let length =
            |name: &str| if cfg!(target_os = "macos") { name.chars().count() } else { name.len() };
        if matches!(text.rsplit('/').next(), Some("" | ".")) {
            Err("must name a file, not a folder".into())
        } else if path.segments().any(|name| length(name) > NAME_LENGTH) {
            Err(format!("holds a name that is longer than the limit of {NAME_LENGTH}"))
        } else if path.segments().count() > MAX_DEPTH + 1 {
            Err(FileError::TooDeep.to_string())
        } else {
            Ok(Self(path))
        }
    }
}

pub fn preview_write(
    root: &Root,
    FilePath(path): &FilePath,
    content: &str,
    context: &Context,
) -> Result<Previewed, Failure> {
    let tree = root.open(&context.call.bounds)?;
    let current = Current::find(&tree, path).map_err(|error| error.at(path))?;
    let target = &current.place.path;
    let mut preview = diff::describe(target, current.old(), content);
    if !target.as_str().nfc().eq(path.as_str().nfc()) {
        let (path, target) = (one_line(path), one_line(target));
        preview.warnings.push(format!("{path} leads through a link to {target}."));
    }
    // A link's name counts as well as its target's.
    if let Some(why) = runs_later(target).or_else(|| runs_later(path)) {
        preview.warnings.push(format!("This file can act later, outside any jail: {why}."));
    }
    if let Target::Missing(names) = &current.place.target
        && names.len() > 1
    {
        preview
            .facts
            .push(Fact { label: "New folders".into(), value: (names.len() - 1).to_string() });
    }
    if current.permissions().is_some_and(|permissions| permissions.mode() & 0o111 != 0) {
        preview.warnings.push("The file is executable, and stays so.".into());
    }
    Ok(Previewed { preview, fingerprint: Some(current.fingerprint()) })
}

pub fn write(
    root: &Root,
    FilePath(path): &FilePath,
    content: &str,
    context: &Context,
) -> Result<(), Failure> {
    let at = |error: FileError| error.at(path);
    let _writing = root.lock();
    let tree = root.open(&context.call.bounds)?;
    let current = Current::find(&tree, path).map_err(at)?;
    context.confirm(&subject(path), || Ok(current.fingerprint()))?;
    context.cancel.check()?;

    let (name, new_folders) = current.names().map_err(at)?;
    let folder = make_folders(current.place.folder(), new_folders).map_err(at)?;
    let staged =
        Staged::new(&folder, content.as_bytes(), current.permissions().as_ref()).map_err(at)?;
    // Syncing takes a while, and the owner's editor knows nothing of our lock.
    context
        .confirm(&subject(path), || Ok(Current::find(&tree, path).map_err(at)?.fingerprint()))?;
    staged.commit(name).map_err(at)?;

    context.record("target", current.place.path.as_str());
    context.record("created", current.metadata.is_none());
    context.record("bytes", content.len());
    Ok(())
}

/// Whether the file holds exactly this content.
pub fn holds(
    root: &Root,
    FilePath(path): &FilePath,
    content: &str,
    context: &Context,
) -> Result<bool, Failure> {
    let tree = root.open(&context.call.bounds)?;
    let read = |place| read::open(&place).and_then(|(file, about)| read::read_all(&file, &about));
    Ok(tree.resolve(path).and_then(read).is_ok_and(|bytes| bytes == content.as_bytes()))
}

/// What is now where a write would go.
struct Current<'a> {
    place: Place<'a>,
    metadata: Option<Metadata>,
    /// `None` also for a file that is too large to read.
    bytes: Option<Vec<u8>>,
}

impl<'a> Current<'a> {
    fn find(tree: &'a Tree, path: &RelativePath) -> Result<Self, FileError> {
        let place = tree.resolve(path)?;
        if let Target::Missing(_) = place.target {
            return Ok(Self { place, metadata: None, bytes: None });
        }
        let (file, metadata) = read::open(&place)?;
        // A rename would take no notice of the mode.
        if metadata.permissions().readonly() {
            return Err(FileError::ReadOnly);
        }
        let bytes = match read::read_all(&file, &metadata) {
            Err(FileError::TooLarge) => None,
            bytes => Some(bytes?),
        };
        Ok(Self { place, metadata: Some(metadata), bytes })
    }

    /// The file's name, and the folders to make on the way to it.
    fn names(&self) -> Result<(&String, &[String]), FileError> {
        match &self.place.target {
            Target::File(name) => Ok((name, &[])),
            Target::Missing(names) => names.split_last().ok_or(FileError::IsFolder),
            Target::Folder => Err(FileError::IsFolder),
            Target::Special => Err(FileError::Special),
        }
    }

    fn old(&self) -> Old<'_> {
        match (&self.bytes, &self.metadata) {
            (Some(bytes), _) => Old::Bytes(bytes),
            (None, Some(_)) => Old::TooLarge,
            (None, None) => Old::Absent,
        }
    }

    /// Set-id bits are dropped, as the kernel drops them on a plain write.
    fn permissions(&self) -> Option<Permissions> {
        self.metadata.as_ref().map(|metadata| Permissions::from_mode(metadata.mode() & 0o777))
    }

    fn fingerprint(&self) -> String {
        let mut digest = Sha256::new();
        digest.update(self.place.path.as_str());
        match (&self.bytes, &self.metadata) {
            (Some(bytes), _) => {
                digest.update("\0bytes\0");
                digest.update(bytes);
            }
            (None, Some(file)) => {
                let stamp = (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
                digest.update(format!("\0large\0{stamp:?}"));
            }
            (None, None) => digest.update("\0absent"),
        }
        hex::encode(digest.finalize())
    }
}
