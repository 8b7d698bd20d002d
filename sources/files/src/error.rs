//! File errors. No message holds a host path.

use std::io;

use nix::errno::Errno;
use plexus_kit::{format, look_alike::quoted, prelude::*};
use plexus_markdown::{EditError, EditErrorKind};
use plexus_protocol::{
    folder_access::{REFUSED_REMEDY, is_refusal},
    limits::{CHANGE_BYTES, FILE_BYTES, SEARCH_CACHE_BYTES, format_size},
};

pub const MAX_SYMLINKS: usize = 40;
/// Each level keeps a file descriptor open.
pub const MAX_DEPTH: usize = 64;
const MAX_LISTED: usize = 10;

/// Each message ends a sentence whose subject is the path.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("does not exist")]
    Missing,
    #[error("does not exist. You may mean `{}`", escape_controls(.0))]
    NearMiss(RelativePath),
    #[error("leads out of the source's folder through a link")]
    Outside,
    #[error("leads to a name that starts with a dot, and this source never opens those")]
    DotName,
    #[error("leads into `.obsidian`, which holds the keys and code of plugins and is never opened")]
    VaultSettings,
    #[error("lies outside the paths that this grant allows, once links are resolved")]
    OutOfBounds,
    #[error("does not exist, and {} paths look like it. Give one exactly: {}", .0.len(), listed(.0))]
    LookAlikes(Vec<RelativePath>),
    #[error("is a place where the owner allows no writing")]
    Excluded,
    #[error(
        "would have a tag that the owner does not let you use, or front matter that is not valid \
         YAML, so it was not written"
    )]
    WouldBeExcluded,
    #[error("is a link loop, or passes through more than {MAX_SYMLINKS} links")]
    SymlinkLoop,
    #[error("lies deeper than the limit of {MAX_DEPTH} folders")]
    TooDeep,
    #[error("is a folder, not a file")]
    IsFolder,
    #[error("is a file, not a folder")]
    IsFile,
    #[error("treats a file as a folder")]
    ThroughFile,
    #[error("is a FIFO, socket or device, not a file or folder")]
    Special,
    #[error("is binary, so it has no lines of text")]
    Binary,
    #[error("exists already, and is never replaced")]
    Exists,
    #[error("is a symlink, which only the owner can move or delete")]
    Symlink,
    #[error(
        "is neither valid UTF-8 nor UTF-16 with a byte order mark, or holds a NUL, so an edit could \
         damage it. The owner can save it as UTF-8"
    )]
    NotUnicode,
    #[error("takes the call over the limit of {} for all its files", format_size(CHANGE_BYTES))]
    ChangeTooLarge,
    #[error("is marked read-only")]
    ReadOnly,
    #[error("is over the limit of {} for a file", format_size(FILE_BYTES))]
    TooLarge,
    #[error("does not fit the limit of {} for the index", format_size(SEARCH_CACHE_BYTES))]
    IndexFull,
    #[error("has a name or link target that is not UTF-8")]
    NameEncoding,
    #[error(
        "is neither valid UTF-8 nor UTF-16 with a byte order mark, or holds a NUL. To read it, name \
         its encoding in `charset`, such as `windows-1252`, `macintosh`, `gbk` or `utf-16le`, or \
         give `utf-8` to read it with any bad bytes replaced"
    )]
    Encoding,
    #[error(
        "is binary, and text would destroy it. To write bytes, send base64 with `encoding: \
         \"base64\"`. To really put text in its place, give `encoding: \"utf-8\"`"
    )]
    TextOverBinary,
    #[error(
        "is not valid UTF-8, and the new text has U+FFFD in place of what could not be decoded. \
         Read it with its true `charset`, or put the right characters in place of those marks"
    )]
    SavesReplacementChars,
    #[error(
        "has other names (hard links), which would keep the old content, so it was left as it is"
    )]
    HardLinked,
    #[error("would lose its {0}, which cannot be given to a new file, so it was left as it is")]
    WouldLose(String),
    #[error("was changed by something else during the call")]
    Changed,
    #[error("was written, but the disk did not confirm it: {0}")]
    Unconfirmed(io::Error),
    #[error("is in iCloud and not downloaded. Reading it by its path downloads it")]
    Evicted,
    #[error("could not be used: {}", with_remedy(.0))]
    Io(#[from] io::Error),
}

fn with_remedy(error: &io::Error) -> String {
    if is_refusal(error) {
        format!("{error}. It may be locked, or its folder closed to Plexus. {REFUSED_REMEDY}")
    } else if error.kind() == io::ErrorKind::Deadlock {
        // What macOS answers a process that may not download.
        "it is in iCloud, and macOS did not download it. The owner can choose Download Now in the \
         Finder, or run `plexus service install` again to allow downloads"
            .into()
    } else {
        error.to_string()
    }
}

impl From<Errno> for FileError {
    fn from(errno: Errno) -> Self {
        match errno {
            Errno::ENOENT => Self::Missing,
            // Each open follows a `stat` and uses `O_NOFOLLOW`, so something was swapped in
            // between.
            Errno::ELOOP | Errno::ENOTDIR => Self::Changed,
            _ => Self::Io(errno.into()),
        }
    }
}

impl FileError {
    /// The failure of a call that asked for `path`.
    pub fn at(self, path: &RelativePath) -> Failure {
        Failure::new(self.reason(), format!("{} {self}.", path_as_subject(path)))
    }

    fn reason(&self) -> Reason {
        match self {
            Self::Missing | Self::NearMiss(_) => Reason::NotFound,
            Self::Exists => Reason::AlreadyExists,
            Self::LookAlikes(_) => Reason::Ambiguous,
            Self::Outside | Self::DotName | Self::VaultSettings | Self::OutOfBounds => {
                Reason::PathConfinement
            }
            Self::IsFolder | Self::IsFile | Self::ThroughFile | Self::Symlink => Reason::WrongKind,
            Self::Special | Self::Binary | Self::TextOverBinary | Self::SymlinkLoop => {
                Reason::WrongKind
            }
            Self::Excluded | Self::WouldBeExcluded => Reason::PermissionDenied,
            Self::ReadOnly | Self::HardLinked | Self::WouldLose(_) => Reason::PermissionDenied,
            Self::TooLarge | Self::ChangeTooLarge | Self::IndexFull | Self::TooDeep => {
                Reason::TooLarge
            }
            Self::NameEncoding
            | Self::Encoding
            | Self::NotUnicode
            | Self::SavesReplacementChars => Reason::UnsupportedEncoding,
            Self::Changed | Self::Evicted => Reason::Io,
            Self::Unconfirmed(_) => Reason::OutcomeUnknown,
            Self::Io(error) => match error.kind() {
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                    Reason::PermissionDenied
                }
                io::ErrorKind::InvalidFilename => Reason::InvalidInput,
                _ => Reason::Io,
            },
        }
    }
}

fn listed(paths: &[RelativePath]) -> String {
    Vec::from_iter(paths.iter().take(MAX_LISTED).map(|path| quoted(path.as_str()))).join(", ")
}

/// A path as the subject of a sentence.
pub fn path_as_subject(path: &RelativePath) -> String {
    if path.is_root() {
        "The source's folder".into()
    } else {
        format!("`{}`", escape_controls(path))
    }
}

pub fn escape_controls(path: &RelativePath) -> String {
    format::escape_controls(path.as_str())
}

pub fn reason_of(error: &EditError) -> Reason {
    match error.kind {
        EditErrorKind::NoMatch => Reason::NoMatch,
        EditErrorKind::Ambiguous => Reason::Ambiguous,
        EditErrorKind::Invalid => Reason::InvalidInput,
    }
}
