//! Which files get a copy, and what the owner is told of the others.

use plexus_kit::prelude::*;
use plexus_protocol::limits::{FILE_BYTES, format_size};
use plexus_source_files::path_as_subject;

use super::scan::Scan;
use crate::{
    launcher::snapshot::FileStamp,
    messages::{Coverage, UndoOutlook},
};

/// What a file takes in an index, besides its path.
const ENTRY_BYTES: usize = 200;

pub struct Selection<'a> {
    pub kept: Vec<(&'a RelativePath, FileStamp)>,
    /// What the copies take, with their index.
    pub bytes: u64,
    too_large: Vec<&'a RelativePath>,
    over_limit: Vec<&'a RelativePath>,
    scan: &'a Scan,
    max_bytes: usize,
}

impl<'a> Selection<'a> {
    /// The smallest files come first, so that as many as possible are kept.
    pub fn of(scan: &'a Scan, max_bytes: usize) -> Self {
        let (kept, too_large, over_limit) = Default::default();
        let mut selection = Self { kept, bytes: 0, too_large, over_limit, scan, max_bytes };
        let mut files = Vec::from_iter(&scan.files);
        files.sort_by_key(|(_, stamp)| stamp.bytes);
        for (path, stamp) in files {
            let bytes = selection.bytes + stamp.bytes + entry_bytes(path);
            if stamp.bytes > FILE_BYTES as u64 {
                selection.too_large.push(path);
            } else if bytes > max_bytes as u64 {
                selection.over_limit.push(path);
            } else {
                selection.kept.push((path, *stamp));
                selection.bytes = bytes;
            }
        }
        selection
    }

    pub fn outlook(&self) -> UndoOutlook {
        let limit = format_size(self.max_bytes);
        let causes = [
            (self.too_large.clone(), format!("over {}", format_size(FILE_BYTES))),
            (self.over_limit.clone(), format!("past the {limit} that can be copied")),
            (Vec::from_iter(&self.scan.evicted), "in iCloud and not downloaded".into()),
            (
                self.scan.unreadable.difference(&self.scan.evicted).collect(),
                "unreadable or nested too deeply".into(),
            ),
        ];
        let gaps = Vec::from_iter(causes.iter().filter_map(|(paths, cause)| {
            let last = path_as_subject(paths.last()?);
            Some(match paths.len() - 1 {
                0 => format!("{last} is {cause}"),
                more => format!("{last} and {more} more are {cause}"),
            })
        }));
        UndoOutlook {
            coverage: if gaps.is_empty() { Coverage::Whole } else { Coverage::Part },
            cause: gaps.join(", and "),
            symlinks: self.scan.symlinks,
            is_estimate: self.scan.was_stopped,
        }
    }
}

pub fn entry_bytes(path: &RelativePath) -> u64 {
    (ENTRY_BYTES + 2 * path.as_str().len()) as u64
}
