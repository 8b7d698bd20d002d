//! Resolves a path one name at a time, each relative to an open folder.
//!
//! The kernel never follows a symlink here, and the folder that was checked is the one that is then
//! used. So swapping in a symlink meanwhile (a TOCTOU race) gains nothing.
//!
//! cap-std would refuse an absolute symlink even when it stays inside the root.

use std::{
    fs::{self, File, Metadata},
    os::unix::fs::MetadataExt,
    path::{Component, Path, PathBuf},
};

use nix::{
    dir::Dir,
    errno::Errno,
    fcntl::{AtFlags, readlinkat},
    sys::stat::{SFlag, fstatat},
};
use plexus_kit::{autorun::VAULT_SETTINGS, fold::fold_case};
use plexus_protocol::{path::RelativePath, read_receipt::FileId};
use unicode_normalization::UnicodeNormalization;

use super::{
    error::{FileError, MAX_DEPTH, MAX_SYMLINKS},
    evicted::is_evicted,
    read::{open_file, read_all},
    root::{DotNames, OpenRoot, open_folder},
    spelling::{earlier_spellings, look_alike, respell},
    text::valid_text,
};

/// Where a path led.
pub struct ResolvedPath<'a> {
    /// With symlinks resolved, and spelled as on disk.
    pub path: RelativePath,
    /// The path that was asked for, with each look-alike name spelled as on disk.
    pub spelled: RelativePath,
    /// What is excluded is `Missing`.
    pub target: PathTarget,
    /// Only a write may act on this, since it must not make what seems to be missing.
    pub is_excluded: bool,
    /// The note as it was when its tags were checked. Read again, it might have others.
    pub(super) checked: Option<(Vec<u8>, Metadata)>,
    pub(super) downloads: bool,
    earlier_spellings: Vec<RelativePath>,
    root: &'a File,
    below_root: Option<File>,
}

pub enum PathTarget {
    Folder,
    File(String),
    /// A FIFO, socket or device.
    Special,
    /// The names that do not exist, outermost first. Never empty.
    Missing(Vec<String>),
}

impl ResolvedPath<'_> {
    /// The target if it is a folder, and otherwise the last folder on the way to it.
    pub fn folder(&self) -> &File {
        self.below_root.as_ref().unwrap_or(self.root)
    }
}

/// The type of a folder's entry, without following a symlink.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    Folder,
    File,
    Symlink,
    Special,
}

impl NodeKind {
    pub(super) fn of(folder: &File, name: &str) -> nix::Result<Self> {
        let mode = fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW)?.st_mode;
        Ok(match SFlag::from_bits_truncate(mode & SFlag::S_IFMT.bits()) {
            SFlag::S_IFDIR => Self::Folder,
            SFlag::S_IFREG => Self::File,
            SFlag::S_IFLNK => Self::Symlink,
            _ => Self::Special,
        })
    }
}

impl OpenRoot<'_> {
    /// Where `path` leads, if that is inside the root and the call's bounds. A name that does not
    /// exist stands for one that looks like it.
    pub fn resolve(&self, path: &RelativePath) -> Result<ResolvedPath<'_>, FileError> {
        self.resolve_typed(path, |real| self.bounds.allows_path(real))
    }

    /// As [`Self::resolve`], for a folder that is to be listed, and so must exist.
    pub fn resolve_to_list(&self, path: &RelativePath) -> Result<ResolvedPath<'_>, FileError> {
        let resolved = self.resolve_typed(path, |real| {
            self.bounds.allows_path(real) && self.bounds.lists(real, true)
        })?;
        match resolved.target {
            PathTarget::Missing(_) => Err(self.missing(path, |_, is_folder| is_folder)),
            _ => Ok(resolved),
        }
    }

    /// As [`Self::resolve`], for a file that a search would name, in its exact spelling.
    pub fn resolve_listed(&self, path: &RelativePath) -> Result<ResolvedPath<'_>, FileError> {
        if !self.bounds.lists(path, false) {
            return Err(FileError::OutOfBounds);
        }
        self.resolve_within(path, |real| self.bounds.lists(real, false))
    }

    /// What an entry of a listing leads to, if the listing may name that too.
    pub(super) fn resolve_entry(&self, path: &RelativePath) -> Result<ResolvedPath<'_>, FileError> {
        let found = self.resolve_within(path, |real| {
            self.bounds.allows_path(real) && self.bounds.lists(real, true)
        })?;
        let is_folder = matches!(found.target, PathTarget::Folder);
        if self.bounds.lists(&found.path, is_folder) {
            Ok(found)
        } else {
            Err(FileError::OutOfBounds)
        }
    }

    fn resolve_typed(
        &self,
        path: &RelativePath,
        is_allowed: impl Fn(&RelativePath) -> bool,
    ) -> Result<ResolvedPath<'_>, FileError> {
        let exact = self.resolve_within(path, &is_allowed)?;
        if !matches!(exact.target, PathTarget::Missing(_)) {
            return Ok(exact);
        }
        let may_guess = |path: &RelativePath| self.bounds.may_guess(path);
        let spelled = respell(path, may_guess, |folder, name| self.names_like(folder, name))??;
        if spelled == *path {
            return Ok(exact);
        }
        let earlier_spellings = earlier_spellings(path, &spelled);
        Ok(ResolvedPath { earlier_spellings, ..self.resolve_within(&spelled, is_allowed)? })
    }

    /// See [`respell`].
    fn names_like(&self, folder: &RelativePath, name: &str) -> Result<Vec<String>, FileError> {
        if self.exists(&folder.join(name)) {
            return Ok(vec![name.into()]);
        }
        self.names_in(folder, |other| look_alike(other, name))
    }

    fn exists(&self, path: &RelativePath) -> bool {
        let found = self.resolve_within(path, |_| true);
        !matches!(found, Ok(ResolvedPath { target: PathTarget::Missing(_), .. }))
    }

    /// Each wanted name is walked to, so what is excluded is left out. The call's limits are not checked.
    pub(super) fn names_in(
        &self,
        path: &RelativePath,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>, FileError> {
        let folder = self.resolve_within(path, |_| true);
        let Some(folder) = folder.ok().filter(|it| matches!(it.target, PathTarget::Folder)) else {
            return Ok(Vec::new());
        };
        let mut names = Vec::new();
        for entry in Dir::from_fd(open_folder(folder.folder(), ".")?.into())? {
            if let Ok(other) = entry?.file_name().to_str()
                && is_wanted(other)
                && !matches!(other, "." | "..")
                && !self.dot_names.hides(other)
                && self.exists(&path.join(other))
            {
                names.push(other.into());
            }
        }
        Ok(names)
    }

    /// Takes no name for another, but for its Unicode form, or as the file system does.
    pub(super) fn resolve_within(
        &self,
        spelled: &RelativePath,
        is_allowed: impl Fn(&RelativePath) -> bool,
    ) -> Result<ResolvedPath<'_>, FileError> {
        let (folders, leaf, outside, symlinks, checked, met_excluded) = Default::default();
        let mut walk =
            PathWalk { tree: self, folders, leaf, outside, symlinks, checked, met_excluded };
        let mut as_on_disk = RelativePath::default();
        let walked = spelled.segments().try_for_each(|name| {
            let other = walk.step(name)?;
            as_on_disk = as_on_disk.join(other.as_deref().unwrap_or(name));
            walk.require_inside()
        });
        walk.require_inside()?;
        // The bounds are checked first, since other errors would reveal what lies outside them.
        let path = walk.path()?;
        if !is_allowed(&path) {
            return Err(FileError::OutOfBounds);
        }
        walked?;
        Ok(ResolvedPath {
            is_excluded: walk.met_excluded || self.filter.hides_path(&path),
            checked: walk.checked,
            path,
            spelled: as_on_disk,
            downloads: self.downloads,
            target: walk.leaf.map_or(PathTarget::Folder, |(_, target)| target),
            earlier_spellings: Vec::new(),
            root: &self.folder,
            below_root: walk.folders.pop().map(|(_, folder)| folder),
        })
    }

    /// Whether a search may name this path, as far as the path alone tells.
    pub fn lists(&self, path: &RelativePath, is_folder: bool) -> bool {
        self.bounds.lists(path, is_folder) && !self.filter.hides_path(path)
    }

    /// As [`Self::lists`], for a file with these tags. They are `None` if they cannot be told.
    pub fn lists_tagged(&self, path: &RelativePath, tags: Option<&[String]>) -> bool {
        self.lists(path, false) && !self.filter.hides_tagged(path, tags)
    }

    /// The note `name` in `folder`, at `path`, unless its tags hide it or cannot be read.
    pub(super) fn load_unless_hidden(
        &self,
        (folder, name): (&File, &str),
        path: &RelativePath,
        downloads: bool,
    ) -> Option<(Vec<u8>, Metadata)> {
        if !downloads && is_evicted(folder, name) {
            return None;
        }
        let (file, metadata) = open_file(folder, name).ok()?;
        let bytes = read_all(&file, &metadata).ok()?;
        (!self.filter.hides_note(path, valid_text(&bytes).as_deref())).then_some((bytes, metadata))
    }

    /// Only a vault source hides dot names.
    pub(super) fn is_vault_source(&self) -> bool {
        matches!(self.dot_names, DotNames::Hidden)
    }

    pub(super) fn is_vault(&self) -> bool {
        self.is_vault_source() || self.path.join(VAULT_SETTINGS).exists()
    }

    pub fn id_of(&self, resolved: &ResolvedPath) -> FileId {
        let typed_as = resolved.earlier_spellings.iter().map(|path| self.id_at(path)).collect();
        FileId { typed_as, ..self.id_at(&resolved.path) }
    }

    fn id_at(&self, path: &RelativePath) -> FileId {
        let full = self.path.join(path.as_str());
        let vault = full.ancestors().skip(1).find(|folder| folder.join(VAULT_SETTINGS).exists());
        // Only a vault source hides dot names, and its vault may keep its settings elsewhere.
        let vault = vault.or(matches!(self.dot_names, DotNames::Hidden).then_some(self.path));
        let inside = vault.and_then(|vault| full.strip_prefix(vault).ok()?.to_str());
        // A Mac's file system ignores the case and the Unicode form of a name.
        let location = full.to_string_lossy();
        let location =
            if cfg!(target_os = "macos") { fold_case(&location) } else { location.into() };
        FileId { in_vault: inside.map(fold_case), location, typed_as: Vec::new() }
    }
}

struct PathWalk<'a> {
    tree: &'a OpenRoot<'a>,
    folders: Vec<(String, File)>,
    /// Set once the walk meets something that is not a folder, with its path from the last one.
    leaf: Option<(String, PathTarget)>,
    /// Set while a symlink's target passes through folders outside the root.
    outside: Option<PathBuf>,
    symlinks: usize,
    checked: Option<(Vec<u8>, Metadata)>,
    met_excluded: bool,
}

impl PathWalk<'_> {
    /// Returns the name on disk, if the file system took `name` for another.
    fn step(&mut self, name: &str) -> Result<Option<String>, FileError> {
        if let Some(outside) = &self.outside {
            return self.step_outside(outside.join(name)).map(|()| None);
        }
        self.tree.dot_names.check(name)?;
        match &mut self.leaf {
            None => self.step_inside(name),
            Some((path, PathTarget::Missing(names))) => {
                *path = format!("{path}/{name}");
                names.push(name.into());
                Ok(None)
            }
            Some(_) => Err(FileError::ThroughFile),
        }
    }

    fn folder(&self) -> &File {
        self.folders.last().map_or(&self.tree.folder, |(_, folder)| folder)
    }

    fn step_inside(&mut self, name: &str) -> Result<Option<String>, FileError> {
        let other = self.tree.disk_names.other_than(self.folder(), name)?;
        let found = self.look_up_visible(other.as_deref().unwrap_or(name))?;
        // The spelling of what is excluded would show that it exists.
        let (other, folder) = (other.filter(|_| found.is_some()), self.folder());
        match found {
            None => self.leaf = Some((name.into(), PathTarget::Missing(vec![name.into()]))),
            Some((name, NodeKind::File)) => {
                self.leaf = Some((name.clone(), PathTarget::File(name)))
            }
            Some((name, NodeKind::Special)) => self.leaf = Some((name, PathTarget::Special)),
            Some((_, NodeKind::Folder)) if self.folders.len() == MAX_DEPTH => {
                return Err(FileError::TooDeep);
            }
            Some((name, NodeKind::Folder)) => {
                let opened = open_folder(folder, &name)?;
                self.folders.push((name, opened));
            }
            Some((name, NodeKind::Symlink)) => {
                let target = readlinkat(folder, name.as_str())?;
                self.follow(Path::new(&target))?;
            }
        }
        Ok(other)
    }

    /// Every name of every path passes here, so nothing leads to or through what is excluded.
    fn look_up_visible(&mut self, name: &str) -> Result<Option<(String, NodeKind)>, FileError> {
        let (tree, filter) = (self.tree, &self.tree.filter);
        let folder = self.folders.last().map_or(&tree.folder, |(_, folder)| folder);
        if filter.is_empty() {
            return look_up(folder, name, |_, _| true);
        }
        let path = self.path_with(Some(name))?;
        if filter.hides_path(&path) {
            self.met_excluded = true;
            return Ok(None);
        }
        let mut met_tagged = false;
        let found = look_up(folder, name, |name, kind| {
            if kind == NodeKind::File && filter.depends_on_tags(&path) {
                self.checked = tree.load_unless_hidden((folder, name), &path, tree.downloads);
                met_tagged |= self.checked.is_none();
                return self.checked.is_some();
            }
            true
        })?;
        self.met_excluded |= met_tagged && found.is_none();
        Ok(found)
    }

    /// Opens nothing: the walk can come back in only through the root's own descriptor.
    fn step_outside(&mut self, path: PathBuf) -> Result<(), FileError> {
        if self.tree.path.starts_with(&path) {
            self.move_to(path);
            return Ok(());
        }
        // The root may have other names, as `/tmp` is `/private/tmp` on macOS.
        let (found, root) = (fs::symlink_metadata(&path)?, self.tree.folder.metadata()?);
        if found.is_symlink() {
            return self.follow(&fs::read_link(&path)?);
        }
        if !found.is_dir() {
            return Err(FileError::Outside);
        }
        let is_root = (found.dev(), found.ino()) == (root.dev(), root.ino());
        self.outside = (!is_root).then_some(path);
        Ok(())
    }

    fn follow(&mut self, target: &Path) -> Result<(), FileError> {
        self.symlinks += 1;
        if self.symlinks > MAX_SYMLINKS {
            return Err(FileError::SymlinkLoop);
        }
        target.components().try_for_each(|component| match component {
            Component::Normal(name) => {
                self.step(name.to_str().ok_or(FileError::NameEncoding)?).map(drop)
            }
            Component::ParentDir => self.step_up(),
            Component::RootDir | Component::Prefix(_) => {
                self.move_to("/".into());
                Ok(())
            }
            Component::CurDir => Ok(()),
        })?;
        // `components` drops these endings, which only a folder can have.
        match target.as_os_str().as_encoded_bytes() {
            [.., b'/'] | [.., b'/', b'.'] => self.require_folder(),
            _ => Ok(()),
        }
    }

    fn require_folder(&self) -> Result<(), FileError> {
        match &self.leaf {
            None => Ok(()),
            Some((_, PathTarget::Missing(_))) => Err(FileError::Missing),
            Some(_) => Err(FileError::ThroughFile),
        }
    }

    fn step_up(&mut self) -> Result<(), FileError> {
        self.require_folder()?;
        if self.folders.pop().is_none() {
            let here = self.outside.as_deref().unwrap_or(self.tree.path);
            self.move_to(here.parent().unwrap_or(here).into());
        }
        Ok(())
    }

    /// Moves to a folder that is the root or lies outside it.
    fn move_to(&mut self, path: PathBuf) {
        self.folders.clear();
        self.outside = (path != self.tree.path).then_some(path);
    }

    /// Only a symlink's target may pass outside the root. Otherwise agents could probe the host's
    /// paths.
    fn require_inside(&self) -> Result<(), FileError> {
        if self.outside.is_some() { Err(FileError::Outside) } else { Ok(()) }
    }

    fn path(&self) -> Result<RelativePath, FileError> {
        self.path_with(self.leaf.as_ref().map(|(path, _)| path.as_str()))
    }

    fn path_with(&self, rest: Option<&str>) -> Result<RelativePath, FileError> {
        let names: Vec<&str> =
            self.folders.iter().map(|(name, _)| name.as_str()).chain(rest).collect();
        RelativePath::parse(&names.join("/")).map_err(|_| Errno::ENAMETOOLONG.into())
    }
}

/// The visible entry of that very name, or else one that differs from it only in Unicode form.
fn look_up(
    folder: &File,
    name: &str,
    mut is_visible: impl FnMut(&str, NodeKind) -> bool,
) -> Result<Option<(String, NodeKind)>, FileError> {
    match NodeKind::of(folder, name) {
        Ok(kind) if is_visible(name, kind) => return Ok(Some((name.into(), kind))),
        Ok(_) | Err(Errno::ENOENT) if name.is_ascii() => return Ok(None),
        Ok(_) | Err(Errno::ENOENT) => {}
        Err(errno) => return Err(errno.into()),
    }
    for entry in Dir::from_fd(open_folder(folder, ".")?.into())? {
        if let Ok(other) = entry?.file_name().to_str()
            && other.nfc().eq(name.nfc())
            && let kind = NodeKind::of(folder, other)?
            && is_visible(other, kind)
        {
            return Ok(Some((other.into(), kind)));
        }
    }
    Ok(None)
}
