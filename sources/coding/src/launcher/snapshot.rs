//! Which files a run changed, from snapshots of the folder before and after it.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use plexus_kit::autorun;
use plexus_protocol::path::RelativePath;
use serde::{Deserialize, Serialize};

use crate::messages::{ChangedFile, FileChange, FolderChanges};

const MAX_ENTRIES: usize = 500_000;
const MAX_LISTED: usize = 1000;
const MAX_AUDITED: usize = 50;

/// Everything but folders, by path from the top. No symlink is followed and no file is opened.
#[derive(Default)]
pub struct FolderSnapshot {
    files: HashMap<PathBuf, FileStamp>,
    /// Folders that could not be read, or lay beyond the limit.
    unscanned: BTreeSet<PathBuf>,
}

/// A program can set a file's modification time back, but not its change time.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStamp {
    inode: u64,
    pub bytes: u64,
    pub changed: (i64, i64),
}

impl FolderSnapshot {
    pub fn of(top: &Path) -> Self {
        Self::bounded(top, MAX_ENTRIES)
    }

    /// Breadth first, so that the deepest folders are the ones that the limit leaves out.
    fn bounded(top: &Path, mut remaining: usize) -> Self {
        let (mut snapshot, mut waiting) = (Self::default(), VecDeque::from([PathBuf::new()]));
        while let Some(folder) = waiting.pop_front() {
            let mut scan = || -> io::Result<()> {
                for entry in fs::read_dir(top.join(&folder))? {
                    remaining = remaining.checked_sub(1).ok_or(io::ErrorKind::QuotaExceeded)?;
                    let entry = entry?;
                    let path = folder.join(entry.file_name());
                    match entry.metadata() {
                        Ok(about) if about.is_dir() => waiting.push_back(path),
                        Ok(about) => drop(snapshot.files.insert(path, FileStamp::of(&about))),
                        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                        Err(error) => return Err(error),
                    }
                }
                Ok(())
            };
            if scan().is_err() {
                snapshot.unscanned.insert(folder);
            }
        }
        snapshot
    }

    /// What `is_hidden` is audited if it runs later, and otherwise left out.
    pub fn diff(&self, after: &Self, is_hidden: impl Fn(&RelativePath) -> bool) -> FolderChanges {
        let present = after.files.iter().filter_map(|(path, stamp)| match self.files.get(path) {
            Some(earlier) => (earlier != stamp).then_some((path, FileChange::Modified)),
            None => self.lacks(path).then_some((path, FileChange::Created)),
        });
        let gone = self.files.keys().filter(|path| after.lacks(path));
        let mut all = Vec::from_iter(present.chain(gone.map(|path| (path, FileChange::Deleted))));
        all.sort_by_cached_key(|(path, _)| (path.components().count(), *path));

        let there = all.iter().filter(|(_, change)| *change != FileChange::Deleted);
        let mut autorun =
            Vec::from_iter(there.map(|(path, _)| to_text(path)).filter(|path| is_autorun(path)));
        let autorun_count = autorun.len();
        autorun.truncate(MAX_AUDITED);

        all.retain(|(path, _)| !path.parent().is_some_and(|up| up.iter().any(|n| n == ".git")));
        all.retain(|(path, _)| !RelativePath::parse(&to_text(path)).is_ok_and(|it| is_hidden(&it)));
        let listed = all.iter().take(MAX_LISTED);
        let unscanned = self.unscanned.union(&after.unscanned).take(MAX_AUDITED);
        FolderChanges {
            listed: listed
                .map(|&(path, change)| ChangedFile { path: to_text(path), change })
                .collect(),
            count: all.len(),
            autorun,
            autorun_count,
            unscanned: unscanned.map(|folder| to_text(&Path::new(".").join(folder))).collect(),
        }
    }

    /// Whether the path is known to be absent, which it is not in an unscanned folder.
    fn lacks(&self, path: &Path) -> bool {
        !self.files.contains_key(path) && !path.ancestors().any(|up| self.unscanned.contains(up))
    }
}

impl FileStamp {
    pub fn of(file: &Metadata) -> Self {
        Self { inode: file.ino(), bytes: file.size(), changed: (file.ctime(), file.ctime_nsec()) }
    }
}

fn to_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// A path that is too long to check counts as one.
fn is_autorun(path: &str) -> bool {
    RelativePath::parse(path).map_or(true, |path| autorun::autorun_reason(&path).is_some())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn write(top: &Path, paths: &[&str], text: &str) {
        for path in paths.iter().map(|path| top.join(path)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    fn listed(changes: &FolderChanges) -> Vec<(&str, FileChange)> {
        changes.listed.iter().map(|file| (file.path.as_str(), file.change)).collect()
    }

    #[test]
    fn changes_are_told_apart_and_no_symlink_is_followed() {
        let (top, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let top = top.path();
        write(top, &["same", "edited", "gone", "CLAUDE.md"], "a");
        write(outside.path(), &["private"], "a");
        let before = FolderSnapshot::of(top);
        write(top, &["edited", "a/.mcp.json", ".git/index", ".git/hooks/pre-push"], "ab");
        fs::remove_file(top.join("gone")).unwrap();
        symlink(outside.path(), top.join("link")).unwrap();

        let changes = before.diff(&FolderSnapshot::of(top), |_| false);
        let expected = [
            ("edited", FileChange::Modified),
            ("gone", FileChange::Deleted),
            ("link", FileChange::Created),
            ("a/.mcp.json", FileChange::Created),
        ];
        assert_eq!((listed(&changes), changes.count), (expected.into(), 4));
        for path in ["a/.mcp.json", ".git/hooks/pre-push"] {
            assert!(changes.autorun.contains(&path.into()), "{changes:?}");
        }
        assert!(!changes.autorun.contains(&"CLAUDE.md".into()) && changes.unscanned.is_empty());
    }

    #[test]
    fn a_folder_beyond_the_limit_is_named_and_its_files_do_not_count_as_deleted() {
        let top = tempfile::tempdir().unwrap();
        write(top.path(), &["deep/a", "deep/b"], "a");
        let before = FolderSnapshot::bounded(top.path(), 3);
        write(top.path(), &["new", "newer"], "a");
        let changes = before.diff(&FolderSnapshot::bounded(top.path(), 3), |_| false);
        assert_eq!(
            listed(&changes),
            [("new", FileChange::Created), ("newer", FileChange::Created)]
        );
        assert_eq!(changes.unscanned, ["./deep"]);
    }
}
