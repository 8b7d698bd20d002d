//! The folder's files as they were before a run, in one file: their contents, an index as JSON, and
//! the index's offset. The next run appends only what has changed.
//!
//! The file's name is its state. Between runs that starts with the time of its oldest content, so
//! that it counts under the history's limit and ages out like a change.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::PathBuf,
};

use jiff::Timestamp;
use plexus_kit::prelude::*;
use plexus_protocol::history::{Intent, key_of};
use plexus_source_files::{
    FileError,
    history::History,
    nofollow::{Disk, sync},
};

use super::{ignore_rules::IgnoreRules, selection::Selection};
use crate::launcher::snapshot::FileStamp;

/// While it is written. No run has started.
const COPYING: &str = "unfinished-copying";
/// From just before a run until its changes are filed.
const RUNNING: &str = "unfinished-run";
/// After a key's time.
const IDLE: &str = "folder.copies";
/// Within one tick of the file system's clock, a change leaves the stamp as it was. FAT's is 2 s.
const CLOCK_TICK_SECONDS: i64 = 2;
const OFFSET_BYTES: u64 = 8;

pub struct Copies {
    file: File,
    pub index: Index,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    /// When the file was begun, in microseconds since 1970.
    begun: i64,
    /// Where the contents end.
    end: u64,
    pub run: Option<Intent>,
    pub rules: IgnoreRules,
    pub files: BTreeMap<RelativePath, FileCopy>,
    /// The files that have no copy.
    pub not_kept: BTreeMap<RelativePath, FileStamp>,
    /// Nothing is known of what is at or under these paths.
    pub unknown: BTreeSet<RelativePath>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FileCopy {
    /// `None` if the file had only just changed, so that only its content can tell.
    pub stamp: Option<FileStamp>,
    pub mode: u32,
    offset: u64,
    length: usize,
}

impl Copies {
    /// Takes over those of the last run, unless too much of them would be dead weight.
    pub fn reuse_or_create(
        history: &History,
        selection: &Selection,
        max_bytes: u64,
    ) -> io::Result<Self> {
        let path = path_of(history, COPYING);
        let earlier = idle_files(history).pop().and_then(|idle| fs::rename(idle, &path).ok());
        let earlier = earlier.and_then(|()| Self::open(path.clone()).ok()).filter(|copies| {
            let live = selection.kept.iter().filter_map(|(path, stamp)| {
                copies.index.files.get(*path).filter(|it| it.stamp.is_none_or(|it| it == *stamp))
            });
            let (end, live) = (copies.index.end, live.map(|it| it.length as u64).sum::<u64>());
            let dead = end.saturating_sub(live);
            dead <= live && dead + selection.bytes <= max_bytes
        });
        earlier.map_or_else(
            || {
                let mut options = File::options();
                options.read(true).write(true).create(true).truncate(true).mode(0o600);
                let index = Index { begun: Timestamp::now().as_microsecond(), ..Index::default() };
                Ok(Self { file: options.open(path)?, index })
            },
            Ok,
        )
    }

    /// Those of a run that has not been filed.
    pub fn of_unfinished_run(history: &History) -> io::Result<Option<Self>> {
        remove_incomplete(history);
        match Self::open(path_of(history, RUNNING)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    fn open(path: PathBuf) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let (mut offset, end) = ([0; 8], file.metadata()?.len().saturating_sub(OFFSET_BYTES));
        file.read_exact_at(&mut offset, end)?;
        let start = (&file).seek(SeekFrom::Start(u64::from_le_bytes(offset)))?;
        let index =
            serde_json::from_reader(BufReader::new((&file).take(end.saturating_sub(start))))?;
        Ok(Self { file, index })
    }

    /// Makes the copies those of `selection`, and returns the files that could not be read.
    /// `scanned` is a time from before their stamps were taken.
    pub fn update(
        &mut self,
        (disk, selection): (Disk, &Selection),
        scanned: Timestamp,
        cancel: &Cancel,
    ) -> io::Result<Vec<RelativePath>> {
        let (earlier, mut unreadable) = (std::mem::take(&mut self.index.files), Vec::new());
        for &(path, stamp) in &selection.kept {
            if cancel.is_set() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            let copy = match earlier.get(path) {
                Some(copy) if copy.stamp == Some(stamp) => *copy,
                earlier => match disk.read(path) {
                    Ok(file) => {
                        let is_settled = stamp.changed.0 + CLOCK_TICK_SECONDS < scanned.as_second();
                        let (offset, length) =
                            (self.store(&file.content, earlier)?, file.content.len());
                        FileCopy {
                            stamp: is_settled.then_some(stamp),
                            mode: file.mode,
                            offset,
                            length,
                        }
                    }
                    Err(FileError::Missing) => continue,
                    Err(_) => {
                        unreadable.push(path.clone());
                        continue;
                    }
                },
            };
            self.index.files.insert(path.clone(), copy);
        }
        Ok(unreadable)
    }

    /// Returns the content's offset.
    fn store(&mut self, content: &[u8], earlier: Option<&FileCopy>) -> io::Result<u64> {
        if let Some(copy) = earlier.filter(|copy| copy.length == content.len())
            && self.content(copy)? == content
        {
            return Ok(copy.offset);
        }
        let offset = self.index.end;
        self.file.write_all_at(content, offset)?;
        self.index.end += content.len() as u64;
        Ok(offset)
    }

    pub fn content(&self, copy: &FileCopy) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; copy.length];
        self.file.read_exact_at(&mut bytes, copy.offset).map(|()| bytes)
    }

    pub fn bytes(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    /// After this a crash loses nothing, and the run may start.
    pub fn mark_running(&self, history: &History) -> io::Result<()> {
        let mut writer = BufWriter::new(&self.file);
        writer.seek(SeekFrom::Start(self.index.end))?;
        serde_json::to_writer(&mut writer, &self.index)?;
        writer.write_all(&self.index.end.to_le_bytes())?;
        self.file.set_len(writer.stream_position()?)?;
        sync(&self.file)?;
        fs::rename(path_of(history, COPYING), path_of(history, RUNNING))?;
        history.sync()
    }

    /// The run has been filed. Unless `keeps`, the next one copies everything again.
    pub fn release(self, history: &History, keeps: bool) -> io::Result<()> {
        let (running, idle) = (path_of(history, RUNNING), key_of(self.index.begun, IDLE));
        if keeps {
            fs::rename(running, path_of(history, &idle))
        } else {
            fs::remove_file(running)
        }?;
        history.sync()
    }
}

pub fn remove_incomplete(history: &History) {
    let _ = fs::remove_file(path_of(history, COPYING));
}

/// What the disk holds already, for this run or from the last.
pub fn bytes_on_disk(history: &History) -> u64 {
    let files = idle_files(history).into_iter().chain([path_of(history, RUNNING)]);
    files.filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum()
}

fn idle_files(history: &History) -> Vec<PathBuf> {
    let entries = fs::read_dir(&history.folder().path).into_iter().flatten().flatten();
    let is_idle = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().ends_with(IDLE);
    entries.filter(is_idle).map(|entry| entry.path()).collect()
}

fn path_of(history: &History, name: &str) -> PathBuf {
    history.folder().path.join(name)
}
