//! Storing one change. Its record is on disk before the first step, and gains one byte as each step
//! begins, so that after a crash it says what to take back. Those bytes are not synced, so a power
//! cut may leave part of a batch.

use std::{
    fs::{self, File},
    io::{self, BufReader, BufWriter, Read, Seek},
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
};

use jiff::Timestamp;
use plexus_protocol::{
    history::{RECORD_SUFFIX, UNFINISHED_PREFIX, key_of},
    limits::KIB,
};
use serde::{Deserialize, Serialize};

use super::{Header, History, PARTIAL_SUFFIX, Record, UNDONE_SUFFIX};
use crate::atomic::sync;

const LOCK: &str = "lock";
/// It is there if a step of the unfinished change could not be taken back.
const STUCK: &str = "stuck";
/// A small file takes a whole block of the disk.
const BLOCK_BYTES: u64 = 4 * KIB as u64;

/// One change at a time, also while a worker and its successor overlap.
pub struct HistoryLock<'a> {
    pub(super) history: &'a History,
    /// It holds the [`Totals`].
    file: File,
}

/// They are counted afresh if they are missing, and when they reach the limit.
#[derive(Serialize, Deserialize)]
struct Totals {
    /// The time in the newest key. Keys rise even if the clock is set back.
    newest: i64,
    bytes: u64,
}

/// The change that is under way.
pub struct Journal<'a> {
    lock: &'a HistoryLock<'a>,
    file: File,
    header: Header,
    record_bytes: u64,
    steps: usize,
}

impl History {
    pub fn lock(&self) -> io::Result<HistoryLock<'_>> {
        let file = open_private(&self.file(LOCK, ""))?;
        file.lock()?;
        Ok(HistoryLock { history: self, file })
    }
}

impl HistoryLock<'_> {
    /// Any [`Self::unfinished`] change must have been ended first.
    pub fn begin(&self, record: &Record) -> io::Result<Journal<'_>> {
        let path = self.history.file(UNFINISHED_PREFIX, "");
        let _ = fs::remove_file(self.history.file(STUCK, ""));
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        let written = record.write(&mut BufWriter::new(&file)).and_then(|()| sync(&file));
        written.inspect_err(|_| drop(fs::remove_file(&path)))?;
        let record_bytes = file.stream_position()?;
        Ok(self.journal(file, record, record_bytes))
    }

    /// What a crash left, and how many of its steps had begun.
    pub fn unfinished(&self) -> io::Result<Option<(Journal<'_>, Record, usize)>> {
        let path = self.history.file(UNFINISHED_PREFIX, "");
        let file = match File::options().read(true).write(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let mut reader = BufReader::new(&file);
        let record = match Record::read(&mut reader) {
            Ok(record) => record,
            // No step begins before the record is whole.
            Err(error) if is_cut_short(&error) => return fs::remove_file(path).map(|()| None),
            Err(error) => return Err(error),
        };
        let (record_bytes, begun) = (reader.stream_position()?, reader.bytes().count());
        let journal = self.journal(file, &record, record_bytes);
        if begun > journal.steps {
            return journal.commit().map(|()| None);
        }
        Ok(Some((journal, record, begun)))
    }

    /// Drops the oldest changes until `bytes` more fit under the limit. The newest always stays.
    pub fn make_room(&self, bytes: u64) -> io::Result<()> {
        self.save(&self.drop_oldest((self.history.0.max_bytes as u64).saturating_sub(bytes))?)
    }

    /// What all files take whose names start with a key, counted afresh.
    pub fn count_bytes(&self) -> io::Result<u64> {
        let totals = self.drop_oldest(u64::MAX)?;
        self.save(&totals).map(|()| totals.bytes)
    }

    /// Gives the record `name` its key. `caveat` is the suffix of a mark that it may not be whole.
    pub(super) fn file_change(
        &self,
        name: &str,
        header: &Header,
        record_bytes: u64,
        caveat: Option<&str>,
    ) -> io::Result<()> {
        let (history, Totals { newest, bytes }) = (self.history, self.totals()?);
        let newest = Timestamp::now().as_microsecond().max(newest + 1);
        let totals = Totals { newest, bytes: bytes + record_bytes.next_multiple_of(BLOCK_BYTES) };
        // A full disk must not fail a change that has been made, so only the rename counts.
        let _ = self.save(&totals);
        let key = key_of(newest, &header.audit_id);
        if let Some(suffix) = caveat {
            let _ = open_private(&history.file(&key, suffix));
        }
        for (depth, stem) in header.undoes.iter().enumerate().filter(|_| caveat.is_none()) {
            let mark = history.file(stem, UNDONE_SUFFIX);
            let _ =
                if depth % 2 == 0 { open_private(&mark).map(drop) } else { fs::remove_file(mark) };
        }
        fs::rename(history.file(name, ""), history.file(&key, RECORD_SUFFIX))?;
        let max_bytes = history.0.max_bytes as u64;
        // A tenth goes at once, so that the folder is not listed for each change.
        if totals.bytes > max_bytes {
            let _ = self.drop_oldest(max_bytes / 10 * 9).and_then(|totals| self.save(&totals));
        }
        history.sync()
    }

    fn journal(&self, file: File, record: &Record, record_bytes: u64) -> Journal<'_> {
        let (header, steps) = (record.header.clone(), record.steps.len());
        Journal { lock: self, file, header, record_bytes, steps }
    }

    fn totals(&self) -> io::Result<Totals> {
        (&self.file).rewind()?;
        serde_json::from_reader(BufReader::new(&self.file)).or_else(|_| self.drop_oldest(u64::MAX))
    }

    fn save(&self, totals: &Totals) -> io::Result<()> {
        self.file.write_all_at(format!("{:64}", serde_json::to_string(totals)?).as_bytes(), 0)
    }

    /// Keeps the newest change, and as many before it as fit.
    fn drop_oldest(&self, max_bytes: u64) -> io::Result<Totals> {
        let names = self.history.names()?;
        let newest = names.last().and_then(|name| plexus_protocol::history::time_of(name));
        let (mut bytes, mut is_full) = (0, false);
        for name in names.iter().rev() {
            let path = self.history.file(name, "");
            let size = path.metadata().map_or(0, |file| file.len().next_multiple_of(BLOCK_BYTES));
            is_full |= bytes > 0 && bytes + size > max_bytes;
            if is_full {
                let _ = fs::remove_file(path);
            } else {
                bytes += size;
            }
        }
        Ok(Totals { newest: newest.unwrap_or(0), bytes })
    }
}

impl Journal<'_> {
    /// Call it before each step, and with one less after each that is taken back.
    pub fn set_begun(&self, steps: usize) -> io::Result<()> {
        self.file.set_len(self.record_bytes + steps as u64)
    }

    /// Call it before counting down past a step that cannot be taken back.
    pub fn set_stuck(&self) -> io::Result<()> {
        open_private(&self.lock.history.file(STUCK, "")).map(drop)
    }

    pub fn is_stuck(&self) -> bool {
        self.lock.history.file(STUCK, "").exists()
    }

    /// The change is done, and can be undone from now on.
    pub fn commit(self) -> io::Result<()> {
        // An undo marks other changes. From here on, a crash must finish it and not take it back.
        if !self.header.undoes.is_empty() {
            let _ = self.set_begun(self.steps + 1);
        }
        self.file_as(false)
    }

    /// Some of its steps could not be taken back, so the owner must be able to see it.
    pub fn commit_as_partial(self) -> io::Result<()> {
        self.file_as(true)
    }

    /// Nothing was changed, or nothing is to be kept.
    pub fn discard(self) -> io::Result<()> {
        let history = self.lock.history;
        fs::remove_file(history.file(UNFINISHED_PREFIX, ""))?;
        history.sync()
    }

    fn file_as(self, is_partial: bool) -> io::Result<()> {
        let caveat = is_partial.then_some(PARTIAL_SUFFIX);
        self.lock.file_change(UNFINISHED_PREFIX, &self.header, self.record_bytes, caveat)
    }
}

pub(super) fn is_cut_short(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidData)
}

fn open_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}
