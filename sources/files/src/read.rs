//! A file's bytes, and the reply that carries them.

use std::{
    borrow::Cow,
    fs::{File, Metadata},
    io::Read,
    os::unix::fs::MetadataExt,
};

use jiff::Timestamp;
use nix::{
    fcntl::{OFlag, openat},
    sys::stat::Mode,
};
use plexus_kit::prelude::*;
use plexus_protocol::{limits::FILE_BYTES, read_receipt::ReadReceipt};

use super::{
    error::FileError,
    evicted::open_unless_evicted,
    page::{ContentPage, ReadOptions},
    root::OpenRoot,
    version::{absence_of, version_of},
    walk::{PathTarget, ResolvedPath},
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileContent {
    #[schemars(extend("enum" = ["file"]))]
    r#type: &'static str,
    relative_path: String,
    /// The size of the whole file on disk.
    bytes: usize,
    modified_at: String,
    /// Changes whenever the content does. A write takes it as `ifVersion`.
    version: String,
    #[serde(flatten)]
    page: ContentPage,
}

/// Reads `resolved`, which `path` led to.
pub fn read(
    (tree, resolved): (&OpenRoot, &ResolvedPath),
    path: &RelativePath,
    options: ReadOptions,
    context: &Context,
) -> Result<FileContent, Failure> {
    if let PathTarget::Missing(_) = resolved.target {
        context.report_read(absence_of(tree.id_of(resolved)));
        // Only a vault's read also lists a folder.
        return Err(tree
            .missing(path, |_, is_folder| !is_folder || tree.is_vault_source())
            .at(path));
    }
    let (bytes, metadata) = contents(resolved).map_err(|error| error.at(path))?;
    let mut reply = FileContent {
        r#type: "file",
        relative_path: path.to_string(),
        bytes: bytes.len(),
        modified_at: modified_at(metadata.mtime(), metadata.mtime_nsec()),
        version: version_of(&bytes),
        page: ContentPage::default(),
    };
    reply.page = ContentPage::of(&bytes, (path, &resolved.path), options, &reply, context)?;
    context.saw(resolved.path.as_str());
    context.report_read(ReadReceipt {
        file: tree.id_of(resolved),
        version: reply.version.clone(),
        part: reply.page.part.take(),
    });
    Ok(reply)
}

/// A file's time as replies give it.
pub(super) fn modified_at(seconds: i64, nanoseconds: i64) -> String {
    let time = Timestamp::new(seconds, nanoseconds.try_into().unwrap_or_default());
    format!("{:.3}", time.unwrap_or(Timestamp::UNIX_EPOCH))
}

/// All the bytes of the file at `resolved`.
pub fn load(resolved: &ResolvedPath) -> Result<Vec<u8>, FileError> {
    Ok(contents(resolved)?.0.into_owned())
}

fn contents<'a>(resolved: &'a ResolvedPath) -> Result<(Cow<'a, [u8]>, Metadata), FileError> {
    if let Some((bytes, metadata)) = &resolved.checked {
        return Ok((bytes.into(), metadata.clone()));
    }
    let (file, metadata) = open(resolved)?;
    Ok((read_all(&file, &metadata)?.into(), metadata))
}

pub(super) fn open(resolved: &ResolvedPath) -> Result<(File, Metadata), FileError> {
    let name = match &resolved.target {
        PathTarget::File(name) => name.as_str(),
        PathTarget::Folder => return Err(FileError::IsFolder),
        PathTarget::Special => return Err(FileError::Special),
        PathTarget::Missing(_) => return Err(FileError::Missing),
    };
    let open = if resolved.downloads { open_file } else { open_unless_evicted };
    open(resolved.folder(), name)
}

pub fn open_file(folder: &File, name: &str) -> Result<(File, Metadata), FileError> {
    // A FIFO may have taken the file's place since the walk, and opening one would block.
    let flags = OFlag::O_NONBLOCK | OFlag::O_NOFOLLOW | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let file = File::from(openat(folder, name, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata)) } else { Err(FileError::Changed) }
}

pub fn read_all(file: &File, metadata: &Metadata) -> Result<Vec<u8>, FileError> {
    let size = usize::try_from(metadata.len()).ok().filter(|&size| size <= FILE_BYTES);
    let mut bytes = Vec::with_capacity(size.ok_or(FileError::TooLarge)? + 1);
    // The file may be growing.
    file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > FILE_BYTES { Err(FileError::TooLarge) } else { Ok(bytes) }
}
