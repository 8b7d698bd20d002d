//! The folder as it would be after some changes, none of which has touched the disk yet.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use plexus_protocol::{
    limits::{CHANGE_BYTES, FILE_BYTES},
    path::RelativePath,
};

use super::{
    disk::{self, Disk, DiskFile},
    look_alikes::LookAlikeIndex,
    renames::{Origin, Renames},
};
use crate::{
    FileError,
    error::MAX_DEPTH,
    history::{Content, FileWrite, Step, TrashedCopy},
    spelling::look_alike,
    walk::NodeKind,
};

/// Its paths are the present ones, and lead through no symlink.
pub struct Draft<'a> {
    pub disk: Disk<'a>,
    /// The files with new content. Each keeps the path that it has on disk, if it is there.
    files: BTreeMap<RelativePath, FileWrite>,
    removed: Vec<FileWrite>,
    removed_on_disk: HashSet<RelativePath>,
    /// All steps but the writes.
    renames: Renames,
    /// What has come into a folder by being made or moved.
    arrived: BTreeSet<RelativePath>,
    bytes: usize,
    look_alikes: LookAlikeIndex,
}

impl<'a> Draft<'a> {
    pub fn new(disk: Disk<'a>) -> Self {
        let (files, removed, removed_on_disk, renames, arrived, bytes, look_alikes) =
            Default::default();
        Self { disk, files, removed, removed_on_disk, renames, arrived, bytes, look_alikes }
    }

    /// Each file is written once: in its old place before anything moves, or if it is new, in its
    /// last place at the end.
    pub fn into_steps(self) -> Vec<Step> {
        let changed = self.files.into_iter().filter(|(_, file)| file.old != file.new);
        let (old, new): (Vec<_>, Vec<_>) = changed.partition(|(_, file)| file.old.is_some());
        let old = old.into_iter().map(|(_, file)| file).chain(self.removed);
        let new = new.into_iter().map(|(path, file)| FileWrite { path, ..file });
        old.map(Step::Write).chain(self.renames.steps).chain(new.map(Step::Write)).collect()
    }

    /// Where on disk to look for what is at this path now.
    pub fn origin(&self, path: &RelativePath) -> Origin {
        match self.renames.origin(path) {
            Origin::Disk(path) if self.removed_on_disk.contains(&path) => Origin::Nothing,
            origin => origin,
        }
    }

    /// Where what is at this path on disk is now.
    pub fn present_path(&self, on_disk: &RelativePath) -> RelativePath {
        self.renames.destination(on_disk)
    }

    /// The content that the draft has given this file.
    pub fn written(&self, path: &RelativePath) -> Option<&Content> {
        self.files.get(path)?.new.as_ref()
    }

    /// Whether the draft has made this file.
    pub fn is_new(&self, path: &RelativePath) -> bool {
        self.files.get(path).is_some_and(|file| file.old.is_none())
    }

    pub fn path_on_disk(&self, path: &RelativePath) -> Option<RelativePath> {
        if let Origin::Disk(on_disk) = self.origin(path) { Some(on_disk) } else { None }
    }

    pub fn identity(&self, path: &RelativePath) -> Option<String> {
        self.disk.identity(&self.path_on_disk(path)?)
    }

    pub fn kind(&self, path: &RelativePath) -> Result<Option<NodeKind>, FileError> {
        match self.origin(path) {
            _ if self.files.contains_key(path) => Ok(Some(NodeKind::File)),
            Origin::Disk(on_disk) if self.has_left_in_other_spelling(&on_disk) => Ok(None),
            Origin::Disk(on_disk) => self.disk.kind(&on_disk),
            Origin::NewFolder => Ok(Some(NodeKind::Folder)),
            Origin::Nothing => Ok(None),
        }
    }

    /// A file system that ignores case still finds `a.md` once the draft has moved `A.md` away.
    fn has_left_in_other_spelling(&self, on_disk: &RelativePath) -> bool {
        let identity = |path| self.disk.identity(path);
        let mut others = self.renames.moved_spellings_of(on_disk);
        others.any(|other| identity(other).is_some_and(|it| Some(it) == identity(on_disk)))
    }

    /// With its permissions, unless it is a new file.
    pub fn read(&self, path: &RelativePath) -> Result<(Content, Option<u32>), FileError> {
        if let Some(FileWrite { new: Some(content), mode, .. }) = self.files.get(path) {
            return Ok((content.clone(), *mode));
        }
        let on_disk = self.path_on_disk(path).ok_or(FileError::Missing)?;
        self.disk.read(&on_disk).map(|file| (file.content, Some(file.mode)))
    }

    /// As [`Self::read`], for work on many files, which must not download them all.
    pub fn read_unless_evicted(
        &self,
        path: &RelativePath,
    ) -> Result<(Content, Option<u32>), FileError> {
        let is_evicted = self.written(path).is_none()
            && self.path_on_disk(path).is_some_and(|on_disk| self.disk.is_evicted(&on_disk));
        if is_evicted { Err(FileError::Evicted) } else { self.read(path) }
    }

    /// The entry itself and all that is inside it, each folder before its content.
    pub fn walk(
        &self,
        top: &RelativePath,
        kind: NodeKind,
    ) -> Result<Vec<(RelativePath, NodeKind)>, FileError> {
        let (mut found, mut next) = (vec![(top.clone(), kind)], 0);
        while let Some((path, kind)) = found.get(next) {
            if *kind == NodeKind::Folder {
                found.extend(self.children(path)?);
            }
            next += 1;
        }
        Ok(found)
    }

    pub fn children(
        &self,
        folder: &RelativePath,
    ) -> Result<Vec<(RelativePath, NodeKind)>, FileError> {
        self.children_among(folder, |on_disk| disk::entries(&self.disk.folder(on_disk)?), |_| true)
    }

    /// Those whose names look like this one.
    pub fn children_like(
        &self,
        folder: &RelativePath,
        name: &str,
    ) -> Result<Vec<(RelativePath, NodeKind)>, FileError> {
        let listed = |on_disk: &RelativePath| self.look_alikes.find(self.disk, on_disk, name);
        self.children_among(folder, listed, |other| look_alike(other, name))
    }

    /// `listed` gives the wanted entries of a folder on disk.
    fn children_among(
        &self,
        folder: &RelativePath,
        listed: impl Fn(&RelativePath) -> Result<Vec<(String, NodeKind)>, FileError>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(RelativePath, NodeKind)>, FileError> {
        if folder.segments().count() > MAX_DEPTH {
            return Err(FileError::TooDeep);
        }
        let mut found = BTreeMap::new();
        if let Origin::Disk(on_disk) = self.origin(folder) {
            for (name, kind) in listed(&on_disk)? {
                let path = folder.join(&name);
                if matches!(self.origin(&path), Origin::Disk(_)) {
                    found.insert(path, kind);
                }
            }
        }
        let arrived = inside(&self.arrived, folder).filter(|path| is_wanted(path.name()));
        for path in arrived.filter(|path| path.parent() == *folder) {
            found.extend(self.kind(path)?.map(|kind| (path.clone(), kind)));
        }
        Ok(found.into_iter().collect())
    }

    /// `old` is what [`Self::read`] gave, from which `new` was made. `None` removes the file.
    pub fn replace(
        &mut self,
        path: &RelativePath,
        old: &Content,
        new: Option<Content>,
    ) -> Result<(), FileError> {
        if new.as_ref() == Some(old) {
            return Ok(());
        }
        let file = match self.files.get(path) {
            Some(file) => file.clone(),
            None => self.load_to_change(path, old)?,
        };
        let counted = if self.files.contains_key(path) { old.len() } else { 0 };
        self.count(new.as_deref().unwrap_or_default(), counted)?;
        let file = FileWrite { new, ..file };
        if file.new.is_some() {
            self.files.insert(path.clone(), file);
        } else if self.files.remove(path).is_none_or(|it| it.old.is_some()) {
            self.removed_on_disk.insert(file.path.clone());
            self.removed.push(file);
        }
        Ok(())
    }

    fn load_to_change(
        &mut self,
        path: &RelativePath,
        old: &Content,
    ) -> Result<FileWrite, FileError> {
        let path = self.path_on_disk(path).ok_or(FileError::Missing)?;
        let DiskFile { content, mode, has_hard_links } = self.disk.read(&path)?;
        match () {
            () if content != *old => return Err(FileError::Changed),
            // A rename would ignore the file's mode.
            () if mode & 0o222 == 0 => return Err(FileError::ReadOnly),
            () if has_hard_links => return Err(FileError::HardLinked),
            () => self.count(old, 0)?,
        }
        Ok(FileWrite { path, old: Some(old.clone()), new: None, mode: Some(mode), template: None })
    }

    /// Nothing may be at the path.
    pub fn create(
        &mut self,
        path: &RelativePath,
        content: Content,
        mode: Option<u32>,
    ) -> Result<(), FileError> {
        self.count(&content, 0)?;
        self.make_folder(&path.parent())?;
        let file =
            FileWrite { path: path.clone(), old: None, new: Some(content), mode, template: None };
        self.files.insert(path.clone(), file);
        self.arrived.insert(path.clone());
        Ok(())
    }

    /// See [`FileWrite::template`].
    pub fn set_template(&mut self, new_file: &RelativePath, template: Content) {
        self.files.entry(new_file.clone()).and_modify(|file| file.template = Some(template));
    }

    /// Whether this much more content still fits into the change.
    pub fn reserve(&mut self, bytes: usize) -> bool {
        let fits = self.bytes + bytes <= CHANGE_BYTES;
        self.bytes += if fits { bytes } else { 0 };
        fits
    }

    fn count(&mut self, content: &[u8], freed: usize) -> Result<(), FileError> {
        if content.len() > FILE_BYTES {
            return Err(FileError::TooLarge);
        }
        self.bytes -= freed;
        self.reserve(content.len()).then_some(()).ok_or(FileError::ChangeTooLarge)
    }

    /// Also those on the way to it, as far as they are missing.
    pub fn make_folder(&mut self, path: &RelativePath) -> Result<(), FileError> {
        match self.kind(path)? {
            Some(NodeKind::Folder) => return Ok(()),
            Some(_) => return Err(FileError::ThroughFile),
            None => self.make_folder(&path.parent())?,
        }
        self.renames.push(Step::MakeFolder(path.clone()));
        self.arrived.insert(path.clone());
        Ok(())
    }

    /// It must be empty.
    pub fn remove_folder(&mut self, path: &RelativePath) {
        self.renames.push(Step::RemoveFolder(path.clone()));
    }

    /// Goes on as if nothing were there. The draft must then never be carried out.
    pub fn forget(&mut self, top: &RelativePath) {
        self.files.retain(|path, _| !path.is_within(top));
        self.remove_folder(top);
    }

    /// Takes a `Move` or a `Trash`, to a path at which nothing is.
    pub fn rename(&mut self, mut step: Step) -> Result<(), FileError> {
        if let Step::Trash { copies, .. } = &mut step {
            // A new file is made in its last place, so this step never meets it.
            copies.retain(|copy| !self.is_new(&copy.path));
        }
        if let Step::Move { from, identity, .. } = &mut step {
            *identity = self.identity(from);
        }
        let Some((from, to)) = step.as_rename() else { return Ok(()) };
        self.make_folder(&to.parent())?;
        let is_on_disk = !self.is_new(from);
        let moved = |path: &RelativePath| path.rebased(from, to).unwrap_or_else(|| path.clone());
        let files =
            Vec::from_iter(self.files.extract_if(from.span(), |path, _| path.is_within(from)));
        self.files.extend(files.into_iter().map(|(path, file)| (moved(&path), file)));
        let arrived = Vec::from_iter(self.arrived.extract_if(from.span(), |it| it.is_within(from)));
        self.arrived.extend(arrived.iter().map(moved).chain([to.clone()]));
        if is_on_disk {
            self.renames.push(step);
        }
        Ok(())
    }

    /// Gives each `Trash` the copies of what it leaves in the trash. Call it last.
    pub fn copy_trashed(&mut self) {
        for index in 0..self.renames.steps.len() {
            let Step::Trash { from, to, .. } = self.renames.steps[index].clone() else { continue };
            let made = self.copies_of(&from, &to).unwrap_or_default();
            if let Step::Trash { copies, .. } = &mut self.renames.steps[index] {
                *copies = made;
            }
        }
    }

    fn copies_of(&mut self, from: &RelativePath, to: &RelativePath) -> Option<Vec<TrashedCopy>> {
        let mut entries = self.walk(to, self.kind(to).ok()??).ok()?;
        entries.retain(|(path, _)| !self.is_new(path));
        let copy = |(path, kind): (RelativePath, NodeKind)| {
            let mut file = None;
            if kind != NodeKind::Folder {
                let (content, mode) = self.read_unless_evicted(&path).ok()?;
                file = Some((self.reserve(content.len()).then_some(content)?, mode?));
            }
            Some(TrashedCopy { path: path.rebased(to, from)?, file })
        };
        entries.into_iter().map(copy).collect()
    }

    /// Adds to what the last move has claimed, which is known only after it.
    pub fn claim(&mut self, keys: impl IntoIterator<Item = String>) {
        let mut steps = self.renames.steps.iter_mut().rev();
        if let Some(Step::Move { claimed, .. }) = steps.find(|it| matches!(it, Step::Move { .. })) {
            claimed.extend(keys);
        }
    }

    pub fn written_files(&self) -> impl Iterator<Item = (&RelativePath, &FileWrite)> {
        self.files.iter()
    }
}

fn inside<'a>(
    paths: &'a BTreeSet<RelativePath>,
    folder: &'a RelativePath,
) -> impl Iterator<Item = &'a RelativePath> {
    paths.range(folder.span()).filter(move |path| path.is_within(folder) && *path != folder)
}
