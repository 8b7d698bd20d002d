//! The home folder of a jail, which is kept for one agent, client and project.
//!
//! The agent controls all that is in it, perhaps at this very moment. So nothing here follows a
//! symlink in it.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    os::{fd::OwnedFd, unix::fs::symlink},
    path::{Path, PathBuf},
    process,
};

use plexus_launch::atomic_file;
use plexus_policy::Digest;
use plexus_protocol::folders::create_private;
use rustix::{
    fs::{AtFlags, Mode, OFlags, mkdirat, open, openat, readlinkat, renameat, symlinkat, unlinkat},
    io::Errno,
};

const NO_AGENT: &str = ".no-agent";
const LINKS: &str = "links.json";
const LARGEST_READ: u64 = 64 << 20;
const FOLDER_FLAGS: OFlags =
    OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

#[derive(Clone)]
pub struct PrivateHome {
    /// Holds `home`, and beside it what the agent cannot write.
    root: PathBuf,
    pub is_new: bool,
}

impl PrivateHome {
    pub fn open(
        agent_folder: &Path,
        agent: Option<&str>,
        client: Option<&str>,
        project: &Path,
    ) -> io::Result<Self> {
        let name = project.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(20).collect();
        let name = format!("{name}-{}-{}", digest(project), client.unwrap_or("other"));
        let root = agent_folder.join("jails").join(agent.unwrap_or(NO_AGENT)).join(name);
        let is_new = !root.join("home").exists();
        for part in ["home", "bin", "copied"] {
            create_private(&root.join(part))?;
        }
        Ok(Self { root: root.canonicalize()?, is_new })
    }

    pub fn path(&self) -> PathBuf {
        self.root.join("home")
    }

    /// Keeps two runs from changing the same copies at once.
    pub fn lock(&self) -> io::Result<File> {
        let lock = File::open(&self.root)?;
        lock.lock().map(|()| lock)
    }

    /// A folder for the jail's `PATH`, in which `plexus` is this binary.
    pub fn program_folder(&self, binary: &Path) -> io::Result<PathBuf> {
        let link = self.root.join("bin/plexus");
        if !link.read_link().is_ok_and(|target| target == binary) {
            let _ = fs::remove_file(&link);
            symlink(binary, &link)?;
        }
        Ok(self.root.join("bin"))
    }

    /// `None` unless a plain file is there.
    pub fn read(&self, place: &Path) -> Option<Vec<u8>> {
        let (folder, name) = self.parent_of(place, false).ok()?;
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(openat(folder, name, flags, Mode::empty()).ok()?);
        file.metadata().ok().filter(fs::Metadata::is_file)?;
        let mut bytes = Vec::new();
        file.take(LARGEST_READ).read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    pub fn write(&self, place: &Path, bytes: &[u8]) -> io::Result<()> {
        self.replace(place, |file| file.write_all(bytes))
    }

    pub fn remove(&self, place: &Path) {
        if let Ok((folder, name)) = self.parent_of(place, false) {
            let _ = unlinkat(folder, name, AtFlags::empty());
        }
    }

    /// Copies a file with its date, by which clients find the newest conversation.
    pub fn import(&self, place: &Path, original: &Path) -> io::Result<()> {
        let mut original = File::open(original)?;
        self.replace(place, |file| {
            io::copy(&mut original, file)?;
            file.set_modified(original.metadata()?.modified()?)
        })
    }

    /// What the jail has changed in its copy lasts until the original changes.
    pub fn update_copy(&self, place: &Path, original: &[u8]) -> io::Result<()> {
        if self.last_copied(place).as_deref() == Some(original) && self.read(place).is_some() {
            return Ok(());
        }
        self.write(place, original)?;
        self.set_last_copied(place, Some(original))
    }

    pub fn last_copied(&self, place: &Path) -> Option<Vec<u8>> {
        fs::read(self.root.join("copied").join(digest(place))).ok()
    }

    pub fn set_last_copied(&self, place: &Path, bytes: Option<&[u8]>) -> io::Result<()> {
        let path = self.root.join("copied").join(digest(place));
        match bytes {
            Some(bytes) => replace_file(&path, bytes),
            None => fs::remove_file(path),
        }
    }

    /// Makes a symlink at each place that is free, and removes those of earlier runs.
    pub fn set_links(&self, links: &BTreeMap<PathBuf, PathBuf>) -> io::Result<()> {
        let record = self.root.join(LINKS);
        let earlier = fs::read(&record).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let earlier: Vec<(PathBuf, PathBuf)> = earlier.unwrap_or_default();
        for (place, _) in earlier.iter().filter(|(place, target)| links.get(place) != Some(target))
        {
            if self.parent_of(place, false).is_ok_and(|(at, name)| readlinkat(at, name, []).is_ok())
            {
                self.remove(place);
            }
        }
        let is_outermost =
            |place: &Path| !place.ancestors().skip(1).any(|up| links.contains_key(up));
        let links = Vec::from_iter(links.iter().filter(|(place, _)| is_outermost(place)));
        for (place, target) in &links {
            let (folder, name) = self.parent_of(place, true)?;
            symlinkat(*target, folder, name).or_else(ignore(Errno::EXIST))?;
        }
        let is_text = |path: &Path| path.to_str().is_some();
        let recorded = links.iter().filter(|(place, target)| is_text(place) && is_text(target));
        replace_file(&record, &serde_json::to_vec(&Vec::from_iter(recorded))?)
    }

    fn replace(
        &self,
        place: &Path,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        let write = || {
            let (folder, name) = self.parent_of(place, true)?;
            let draft = format!(".plexus-draft-{}", process::id());
            let _ = unlinkat(&folder, &draft, AtFlags::empty());
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            fill(&mut openat(&folder, &draft, flags, Mode::RUSR | Mode::WUSR)?.into())?;
            Ok(renameat(&folder, &draft, &folder, name)?)
        };
        write()
            .map_err(|cause: io::Error| io::Error::other(format!("{}: {cause}", place.display())))
    }

    /// With `create`, a folder takes the place of whatever else is on the way.
    fn parent_of<'a>(&self, place: &'a Path, create: bool) -> io::Result<(OwnedFd, &'a OsStr)> {
        let name = place.file_name().ok_or(ErrorKind::InvalidInput)?;
        let mut folder = open(self.path(), FOLDER_FLAGS, Mode::empty())?;
        for part in place.parent().into_iter().flatten() {
            if part == ".." || part == "/" {
                return Err(ErrorKind::InvalidInput.into());
            }
            folder = match openat(&folder, part, FOLDER_FLAGS, Mode::empty()) {
                Err(_) if create => {
                    let _ = unlinkat(&folder, part, AtFlags::empty());
                    mkdirat(&folder, part, Mode::RWXU).or_else(ignore(Errno::EXIST))?;
                    openat(&folder, part, FOLDER_FLAGS, Mode::empty())?
                }
                opened => opened?,
            };
        }
        Ok((folder, name))
    }
}

/// Leaves the old file or the whole new one, with mode 0600. The path must be out of the jail's reach.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    atomic_file::replace(path, bytes, 0o600)
}

fn ignore(expected: Errno) -> impl Fn(Errno) -> Result<(), Errno> {
    move |errno| if errno == expected { Ok(()) } else { Err(errno) }
}

fn digest(path: &Path) -> String {
    Digest::of(path.as_os_str().as_encoded_bytes()).to_hex()[..16].to_owned()
}
