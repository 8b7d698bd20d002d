//! Refuses a write if the file has changed since its agent read it, so that nobody's edit is lost.

use plexus_kit::prelude::*;
use plexus_protocol::read_receipt::{FileId, ReadReceipt};
use sha2::{Digest, Sha256};

use super::{
    content::{ContentKind, classify},
    error::path_as_subject,
};

const VERSION_BYTES: usize = 12;
const ABSENT: &str = "absent";

/// It depends on the bytes alone, so every source gives a file the same version.
pub fn version_of(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..VERSION_BYTES])
}

/// The receipt to report when there is no such file.
pub fn absence_of(file: FileId) -> ReadReceipt {
    ReadReceipt { file, version: ABSENT.into(), part: None }
}

/// What is now where a write would go.
#[derive(Clone, Copy)]
pub enum OldContent<'a> {
    Absent,
    Bytes(&'a [u8]),
    TooLarge,
}

impl<'a> From<Option<&'a [u8]>> for OldContent<'a> {
    fn from(bytes: Option<&'a [u8]>) -> Self {
        bytes.map_or(Self::Absent, Self::Bytes)
    }
}

pub fn last_read<'a>(file: &FileId, context: &'a Context) -> Option<&'a ReadReceipt> {
    // A symlink may have changed since the gateway looked the receipt up.
    let is_of_file =
        |read: &FileId| read.may_be(file) || file.typed_as.iter().any(|it| read.may_be(it));
    context.call.last_read.as_deref().filter(|receipt| is_of_file(&receipt.file))
}

/// If the agent never read the file, only `if_version` is checked.
pub fn check(
    path: &RelativePath,
    old: OldContent,
    receipt: Option<&ReadReceipt>,
    if_version: Option<&str>,
) -> Result<(), Failure> {
    let now = match old {
        _ if receipt.is_none() && if_version.is_none() => return Ok(()),
        OldContent::Absent => Some(ABSENT.into()),
        OldContent::TooLarge => None,
        OldContent::Bytes(bytes) => Some(version_of(bytes)),
    };
    let mut expected = if_version.into_iter().chain(receipt.map(|receipt| &*receipt.version));
    if expected.any(|version| Some(version) != now.as_deref()) {
        return Err(if matches!(old, OldContent::Absent) {
            gone(path)
        } else {
            changed_since_read(path)
        });
    }
    let Some(part) = receipt.and_then(|receipt| receipt.part.as_ref()) else { return Ok(()) };
    if let OldContent::Bytes(bytes) = old
        && let Ok(ContentKind::Binary) = classify(bytes, path, None)
    {
        let message = format!(
            "{} is binary, and you have seen only a part of it or a scaled image. A write replaces \
             the whole file, so nothing was written. Write to another path, or first read all of \
             its bytes with the `cursor` that a read gives.",
            path_as_subject(path)
        );
        return Err(Failure::new(Reason::PartialRead, message));
    }
    let message = format!(
        "{} has {} lines, and you have read only {} of them. A write replaces the whole file, so \
         nothing was written. Read the rest, from line {}, and then write all of it.",
        path_as_subject(path),
        part.total_lines,
        part.lines_seen(),
        part.first_unseen_line()
    );
    Err(Failure::new(Reason::PartialRead, message))
}

pub fn changed_since_read(path: &RelativePath) -> Failure {
    let message = format!(
        "{} has changed since you read it, so nothing was written. Read it again, and make your \
         edit on what it holds now.",
        path_as_subject(path)
    );
    Failure::new(Reason::ChangedSinceRead, message)
}

fn gone(path: &RelativePath) -> Failure {
    let message = format!(
        "{} has been moved or deleted since you read it, so nothing was written. Look where it \
         went. To make it anew, read it again first.",
        path_as_subject(path)
    );
    Failure::new(Reason::ChangedSinceRead, message)
}
