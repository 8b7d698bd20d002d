//! One change as it is stored: a line of JSON for its header, one for its steps, and then the bytes
//! of each content in turn.

use std::{
    io::{self, BufRead, BufReader, Read, Seek, Write},
    ops::Deref,
    sync::Arc,
    time::SystemTime,
};

use plexus_kit::prelude::*;
use plexus_protocol::{
    history::{ChangeKind, ChangedFile, Intent},
    limits::FILE_BYTES,
};

const FORMAT: u32 = 1;
/// A listing reads only headers.
const LISTED_FILES: usize = 20;

pub struct Record {
    pub header: Header,
    pub steps: Vec<Step>,
}

/// What a file is called for an instant, while a rename changes only its spelling.
pub const RENAMING_NAME: &str = ".plexus-renaming";

/// A stored format: give a new field a default.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Header {
    format: u32,
    pub audit_id: String,
    pub agent: Option<String>,
    pub action: String,
    pub summary: String,
    /// Each step is a `Write`, and is undone by itself.
    pub is_run: bool,
    /// For an undo: what it takes back, then what that took back, and so on.
    pub undoes: Vec<String>,
    /// While an undo is planned: when its change was made, by the clock that stamps files.
    #[serde(skip)]
    pub undoes_as_of: Option<SystemTime>,
    pub(super) first_files: Vec<ChangedFile>,
    pub(super) file_count: usize,
}

/// Each path is as it stands when its step is taken, and leads through no symlink.
#[derive(Clone, Serialize, Deserialize)]
pub enum Step {
    Write(FileWrite),
    MakeFolder(RelativePath),
    RemoveFolder(RelativePath),
    Move {
        from: RelativePath,
        to: RelativePath,
        /// The link keys of moved files to which links led nowhere before.
        claimed: Vec<String>,
        /// The [`file_identity`](plexus_protocol::exclusion::file_identity) of what moves.
        identity: Option<String>,
    },
    Trash {
        from: RelativePath,
        to: RelativePath,
        /// For when the trash has been emptied. There are none if not all could be copied.
        copies: Vec<TrashedCopy>,
    },
}

/// `None` stands for no file.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileWrite {
    pub path: RelativePath,
    pub old: Option<Content>,
    pub new: Option<Content>,
    /// The permissions of a file that is removed, or is made again.
    pub mode: Option<u32>,
    /// What a new file was started from. Once the person has typed in it, an undo leaves that.
    pub template: Option<Content>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TrashedCopy {
    pub path: RelativePath,
    /// `None` for a folder.
    pub file: Option<(Content, u32)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Content {
    length: usize,
    #[serde(skip)]
    bytes: Arc<Vec<u8>>,
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Self { length: bytes.len(), bytes: bytes.into() }
    }
}

impl Content {
    /// A quick test that two are equal, which may miss.
    pub fn is_same_buffer(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.bytes, &other.bytes)
    }
}

impl Deref for Content {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Header {
    pub fn of_call(intent: &Intent, action: &str, summary: String) -> Self {
        let (audit_id, agent) = (intent.audit_id.clone(), Some(intent.agent.clone()));
        Self { audit_id, agent, action: action.into(), summary, ..Self::default() }
    }

    pub(super) fn of_undo(audit_id: String, summary: String, undoes: Vec<String>) -> Self {
        Self { audit_id, action: "undo".into(), summary, undoes, ..Self::default() }
    }

    pub(super) fn read(from: &mut impl BufRead) -> io::Result<Self> {
        let header: Self = read_line(from)?;
        if header.format != FORMAT {
            return Err(io::Error::new(io::ErrorKind::Unsupported, "a newer Plexus stored it"));
        }
        Ok(header)
    }
}

impl Step {
    /// Where it takes something from, and where to.
    pub fn as_rename(&self) -> Option<(&RelativePath, &RelativePath)> {
        match self {
            Self::Move { from, to, .. } | Self::Trash { from, to, .. } => Some((from, to)),
            _ => None,
        }
    }

    /// `None` for a folder that is made or removed on the way.
    pub fn as_changed_file(&self) -> Option<ChangedFile> {
        let (path, change, to) = match self {
            Self::Write(FileWrite { path, old: None, .. }) => (path, ChangeKind::Created, None),
            Self::Write(FileWrite { path, new: None, .. }) => (path, ChangeKind::Removed, None),
            Self::Write(FileWrite { path, .. }) => (path, ChangeKind::Modified, None),
            Self::Move { from, to, .. } => (from, ChangeKind::Moved, Some(to)),
            Self::Trash { from, to, .. } => (from, ChangeKind::Trashed, Some(to)),
            Self::MakeFolder(_) | Self::RemoveFolder(_) => return None,
        };
        let (path, to) = (path.to_string(), to.map(RelativePath::to_string));
        Some(ChangedFile { path, change, to, is_undone: false, diff: None, note: None })
    }

    fn contents(&mut self) -> Vec<&mut Content> {
        match self {
            Self::Write(FileWrite { old, new, template, .. }) => {
                old.iter_mut().chain(new).chain(template).collect()
            }
            Self::Trash { copies, .. } => {
                copies.iter_mut().filter_map(|copy| Some(&mut copy.file.as_mut()?.0)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The files that these steps change, each with its step. The two moves by way of
/// [`RENAMING_NAME`] count as one.
pub fn changed_files(steps: &[Step]) -> impl Iterator<Item = (&Step, ChangedFile)> {
    let mut steps = steps.iter().peekable();
    std::iter::from_fn(move || {
        let (step, mut file) = steps.find_map(|step| Some((step, step.as_changed_file()?)))?;
        if let Some((_, between)) = step.as_rename().filter(|(_, to)| to.name() == RENAMING_NAME)
            && let Some(next) = steps.next_if(|it| it.as_rename().is_some_and(|it| it.0 == between))
        {
            file.to = next.as_changed_file()?.to;
        }
        Some((step, file))
    })
}

/// How many bytes of content these steps hold.
pub fn size_of(steps: &[Step]) -> usize {
    let size = |mut step: Step| step.contents().iter().map(|content| content.length).sum::<usize>();
    steps.iter().cloned().map(size).sum()
}

impl Record {
    pub(super) fn write(&self, to: &mut impl Write) -> io::Result<()> {
        let files = || changed_files(&self.steps).map(|(_, file)| file);
        let header = Header {
            format: FORMAT,
            first_files: files().take(LISTED_FILES).collect(),
            file_count: files().count(),
            ..self.header.clone()
        };
        writeln!(to, "{}\n{}", json!(header), json!(self.steps))?;
        for mut step in self.steps.iter().cloned() {
            step.contents().into_iter().try_for_each(|content| to.write_all(content))?;
        }
        to.flush()
    }

    pub(super) fn read(from: &mut BufReader<impl Read + Seek>) -> io::Result<Self> {
        Self::read_some(from, |_| true)
    }

    pub(super) fn read_some(
        from: &mut BufReader<impl Read + Seek>,
        wanted: impl Fn(&Step) -> bool,
    ) -> io::Result<Self> {
        let (header, mut steps) = (Header::read(from)?, read_line::<Vec<Step>>(from)?);
        for step in &mut steps {
            let is_wanted = wanted(step);
            for content in step.contents() {
                if is_wanted {
                    // A damaged length must not be allocated.
                    let mut bytes = Vec::with_capacity(content.length.min(FILE_BYTES));
                    if from.take(content.length as u64).read_to_end(&mut bytes)? < content.length {
                        return Err(io::ErrorKind::UnexpectedEof.into());
                    }
                    *content = bytes.into();
                } else {
                    from.seek_relative(content.length.try_into().map_err(io::Error::other)?)?;
                }
            }
        }
        Ok(Self { header, steps })
    }
}

fn read_line<T: serde::de::DeserializeOwned>(from: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    from.read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice(&line)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_length_is_an_error() {
        let header = json!(Header { format: FORMAT, ..Header::default() });
        for (length, is_read) in [(2, true), (3, false), (usize::MAX, false)] {
            let steps = json!([{ "Write": { "path": "a", "new": { "length": length } } }]);
            let mut stored = BufReader::new(io::Cursor::new(format!("{header}\n{steps}\nab")));
            assert_eq!(Record::read(&mut stored).is_ok(), is_read, "{length}");
        }
    }
}
