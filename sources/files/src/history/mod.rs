//! The old states of the files that a source has changed, in a folder that only it can reach.
//!
//! Each change is one file, `KEY.change`. An empty `KEY.undone` marks it as undone, or
//! `KEY.N.undone` one file of a run. The change that is under way is `unfinished`.

mod journal;
mod listing;
mod pending;
mod record;
mod undo;

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufReader},
    path::PathBuf,
};

use nix::unistd::{AccessFlags, access};
use plexus_kit::{format, prelude::*};
use plexus_protocol::{
    history::{HistoryFolder, RECORD_SUFFIX, time_of},
    limits::{MIB, format_size},
};

pub use self::{
    journal::{HistoryLock, Journal},
    pending::PendingChange,
    record::{
        Content, FileWrite, Header, RENAMING_NAME, Record, Step, TrashedCopy, changed_files,
        size_of,
    },
    undo::{UndoTarget, revert_file},
};

const UNDONE_SUFFIX: &str = ".undone";
const PARTIAL_SUFFIX: &str = ".partial";
const UNCONFIRMED_SUFFIX: &str = ".unconfirmed";

pub struct History(HistoryFolder);

/// Why the old state of a change cannot be kept. It ends a sentence.
pub struct NotKept(pub String);

impl History {
    pub fn new(folder: HistoryFolder) -> Self {
        Self(folder)
    }

    /// Whether a change with this much content could be kept now.
    pub fn check_room(&self, bytes: usize) -> Result<(), NotKept> {
        let HistoryFolder { path, max_bytes } = &self.0;
        if bytes > *max_bytes {
            let (size, limit) = (format::size(bytes), format_size(*max_bytes));
            return Err(NotKept(format!("it takes {size}, and a source keeps at most {limit}")));
        }
        access(path, AccessFlags::W_OK).map_err(io::Error::from)?;
        let disk = rustix::fs::fstatfs(File::open(path)?).map_err(io::Error::from)?;
        let free = disk.f_bavail.saturating_mul(i128::from(disk.f_bsize).try_into().unwrap_or(0));
        if free < (bytes + MIB) as u64 {
            return Err(NotKept("the disk that holds Plexus's state is full".into()));
        }
        Ok(())
    }

    /// Answers the owner's request.
    pub fn serve(
        &self,
        request: &HistoryRequest,
        target: &impl UndoTarget,
        cancel: &Cancel,
    ) -> Result<Json, Failure> {
        let answer = match request {
            HistoryRequest::List(filter) => json!(self.list(filter, cancel)?),
            HistoryRequest::Show { key } => json!(self.show(key)?),
            HistoryRequest::Undo(request) => json!(self.undo(request, target)?),
            HistoryRequest::Recover => json!(target.recover(&self.lock().map_err(unusable)?)?),
        };
        Ok(Json::from(&answer))
    }

    /// The change that this call made, and whether it has been undone.
    pub fn of_call(&self, audit_id: &str) -> Result<Option<(Record, bool)>, Failure> {
        let (names, ending) = (self.names().map_err(unusable)?, format!("-{audit_id}"));
        let mut keys = names.iter().filter_map(|name| name.strip_suffix(RECORD_SUFFIX));
        let key = keys.rfind(|key| key.ends_with(&ending));
        key.map(|key| Ok((self.read(key)?, self.is_undone(key)))).transpose()
    }

    pub fn folder(&self) -> &HistoryFolder {
        &self.0
    }

    /// Makes the folder's names durable.
    pub fn sync(&self) -> io::Result<()> {
        crate::atomic::sync(&File::open(&self.0.path)?)
    }

    fn read(&self, key: &str) -> Result<Record, Failure> {
        self.read_some(key, |_| true)
    }

    /// Only the steps that are `wanted` get their content, since a run's may be very large.
    pub fn read_some(&self, key: &str, wanted: impl Fn(&Step) -> bool) -> Result<Record, Failure> {
        let opened = time_of(key).and_then(|_| self.open(key).ok());
        let gone = || Failure::new(Reason::NotFound, "That change is not kept, or no longer.");
        Record::read_some(&mut opened.ok_or_else(gone)?, wanted).map_err(unusable)
    }

    fn open(&self, key: &str) -> io::Result<BufReader<File>> {
        File::open(self.file(key, RECORD_SUFFIX)).map(BufReader::new)
    }

    fn is_undone(&self, stem: &str) -> bool {
        self.file(stem, UNDONE_SUFFIX).exists()
    }

    /// Those of all changes and their marks, oldest first.
    fn names(&self) -> io::Result<BTreeSet<String>> {
        let names =
            fs::read_dir(&self.0.path)?.flatten().flat_map(|it| it.file_name().into_string());
        Ok(names.filter(|name| time_of(name).is_some()).collect())
    }

    fn file(&self, stem: &str, suffix: &str) -> PathBuf {
        self.0.path.join(format!("{stem}{suffix}"))
    }
}

impl NotKept {
    /// Says so on the card, which no standing grant then replaces.
    pub fn warn(&self, preview: &mut Preview) {
        let cause = &self.0;
        preview.always_asks = true;
        preview.warnings.insert(0, format!("This cannot be undone, because {cause}."));
    }

    /// For an undo, which is made only if it can itself be undone.
    pub fn refuse_undo(self) -> Failure {
        let message = format!("Nothing was undone: it could not be redone, because {}.", self.0);
        Failure::new(Reason::Io, message)
    }

    /// For a call that the owner approved with no such warning, or never saw.
    pub fn refuse(&self, context: &Context) -> Failure {
        let message =
            format!("Nothing was changed. The old state cannot be kept, because {}.", self.0);
        match context.call.fingerprint {
            Some(_) => Failure::new(Reason::Io, message),
            None => needs_approval(),
        }
    }
}

impl From<io::Error> for NotKept {
    fn from(error: io::Error) -> Self {
        Self(format!("the folder for old states cannot be written ({})", error.kind()))
    }
}

/// It names no cause, which may be an exclusion.
pub fn needs_approval() -> Failure {
    let message = "A standing grant does not cover this call, so nothing was changed. Send it \
                   again in the foreground, to ask the owner.";
    Failure::new(Reason::NeedsApproval, message)
}

/// What a call's change is filed under.
pub fn intent_of<'a>(
    context: &'a Context,
) -> Result<&'a plexus_protocol::history::Intent, Failure> {
    context.call.intent.as_deref().ok_or_else(|| internal("The call has no row in the audit."))
}

pub fn unusable(error: io::Error) -> Failure {
    Failure::new(Reason::Io, format!("The folder for old states cannot be used: {error}."))
}
