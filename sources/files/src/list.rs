//! What a folder holds.

use nix::{
    dir::{Dir, Type},
    errno::Errno,
    fcntl::AtFlags,
    sys::stat::{FileStat, fstatat},
};
use plexus_kit::prelude::*;

use super::{
    error::FileError,
    read::modified_at,
    root::{OpenRoot, open_folder},
    skipped::Skipped,
    walk::{NodeKind, PathTarget, ResolvedPath},
};

/// In one page of a listing.
pub const MAX_ENTRIES: usize = 10_000;

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FolderListing {
    #[schemars(extend("enum" = ["dir"]))]
    r#type: &'static str,
    relative_path: String,
    /// Sorted by name.
    entries: Vec<ListingEntry>,
    /// True if the folder holds more entries.
    truncated: bool,
    #[serde(flatten)]
    next: NextPage,
    #[serde(flatten)]
    skipped: Skipped,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ListingEntry {
    name: String,
    relative_path: String,
    kind: EntryKind,
    /// The size of a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    /// When a file was last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    modified_at: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum EntryKind {
    File,
    Dir,
}

/// Lists `resolved`, which `path` led to. Whatever could not then be opened is named as skipped.
pub fn list(
    tree: &OpenRoot,
    resolved: &ResolvedPath,
    (path, cursor): (&RelativePath, Cursor),
    context: &Context,
) -> Result<FolderListing, Failure> {
    let mut listing =
        FolderListing { r#type: "dir", relative_path: path.to_string(), ..Default::default() };
    let found = children(tree, resolved, path).map_err(|error| error.at(path))?;
    found.faults.iter().for_each(|(child, error)| listing.skipped.add(child, error));
    let mut entries = Vec::with_capacity(found.entries.len());
    for (child, node) in found.entries {
        context.cancel.check()?;
        match entry_kind(tree, &child, node) {
            Ok(kind) => entries.push((child, node, kind)),
            Err(error) => listing.skipped.add(&child, &error),
        }
    }
    if cursor.is_given() {
        // The first page has named them.
        listing.skipped = Skipped::default();
    }
    let show = |(child, node, kind): &(RelativePath, NodeKind, EntryKind)| {
        context.cancel.check()?;
        let name = child.segments().next_back().unwrap_or_default();
        // A folder's date would tell when something hidden in it was added.
        let stat = match (kind, node) {
            (EntryKind::Dir, _) => None,
            (EntryKind::File, NodeKind::Symlink) => stat_of_target(tree, child),
            (EntryKind::File, _) => stat_in(resolved, name),
        };
        Ok(ListingEntry {
            name: name.into(),
            relative_path: child.to_string(),
            kind: *kind,
            bytes: stat.and_then(|stat| stat.st_size.try_into().ok()),
            modified_at: stat.map(|stat| modified_at(stat.st_mtime, stat.st_mtime_nsec)),
        })
    };
    let pager = context.pager(cursor, &listing);
    (listing.entries, listing.next) =
        pager.list(&entries, MAX_ENTRIES, |(child, ..)| child.as_str(), show)?;
    listing.truncated = listing.next.exists();
    for ListingEntry { relative_path, kind, .. } in &listing.entries {
        let slash = if *kind == EntryKind::Dir { "/" } else { "" };
        context.saw(&format!("{relative_path}{slash}"));
    }
    Ok(listing)
}

fn stat_of_target(tree: &OpenRoot, symlink: &RelativePath) -> Option<FileStat> {
    let resolved = tree.resolve_entry(symlink).ok()?;
    let PathTarget::File(name) = &resolved.target else { return None };
    stat_in(&resolved, name)
}

/// `None` if the file has gone since its folder was read.
fn stat_in(resolved: &ResolvedPath, name: &str) -> Option<FileStat> {
    fstatat(resolved.folder(), name, AtFlags::AT_SYMLINK_NOFOLLOW).ok()
}

pub(super) fn entry_kind(
    tree: &OpenRoot,
    path: &RelativePath,
    kind: NodeKind,
) -> Result<EntryKind, FileError> {
    match kind {
        NodeKind::Folder => Ok(EntryKind::Dir),
        NodeKind::File => Ok(EntryKind::File),
        NodeKind::Special => Err(FileError::Special),
        NodeKind::Symlink => match tree.resolve_entry(path)?.target {
            PathTarget::Folder => Ok(EntryKind::Dir),
            PathTarget::File(_) => Ok(EntryKind::File),
            PathTarget::Special => Err(FileError::Special),
            PathTarget::Missing(_) => Err(FileError::Missing),
        },
    }
}

#[derive(Default)]
pub(super) struct FolderChildren {
    pub entries: Vec<(RelativePath, NodeKind)>,
    /// The names that could not be listed.
    pub faults: Vec<(RelativePath, FileError)>,
}

/// The entries of `resolved` that the call may see, as paths below `path`, sorted by name.
pub(super) fn children(
    tree: &OpenRoot,
    resolved: &ResolvedPath,
    path: &RelativePath,
) -> Result<FolderChildren, FileError> {
    match resolved.target {
        _ if !tree.bounds.lists(&resolved.path, true) => return Err(FileError::OutOfBounds),
        PathTarget::Folder => {}
        PathTarget::File(_) => return Err(FileError::IsFile),
        PathTarget::Special => return Err(FileError::Special),
        PathTarget::Missing(_) => return Err(FileError::Missing),
    }
    let mut found = FolderChildren::default();
    for entry in Dir::from_fd(open_folder(resolved.folder(), ".")?.into())? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy();
        if matches!(&*name, "." | "..") || tree.dot_names.hides(&name) {
            continue;
        }
        let below = |folder: &RelativePath| RelativePath::parse(&format!("./{folder}/{name}"));
        let (Ok(child), Ok(real)) = (below(path), below(&resolved.path)) else {
            found.faults.push((path.clone(), Errno::ENAMETOOLONG.into()));
            continue;
        };
        let kind = match entry.file_type() {
            _ if entry.file_name().to_str().is_err() => Err(FileError::NameEncoding),
            Some(Type::Directory) => Ok(NodeKind::Folder),
            Some(Type::File) => Ok(NodeKind::File),
            _ => NodeKind::of(resolved.folder(), &name).map_err(FileError::from),
        };
        let is_file = matches!(kind, Ok(NodeKind::File) | Err(_));
        let is_tagged = || {
            tree.filter.depends_on_tags(&real)
                && tree.load_unless_hidden((resolved.folder(), &name), &real, false).is_none()
        };
        match kind {
            _ if !tree.lists(&real, !is_file) || (is_file && is_tagged()) => {}
            Ok(kind) => found.entries.push((child, kind)),
            Err(error) => found.faults.push((child, error)),
        }
    }
    found.entries.sort_unstable_by(|(one, _), (other, _)| one.as_str().cmp(other.as_str()));
    found.faults.sort_by(|(one, _), (other, _)| one.as_str().cmp(other.as_str()));
    Ok(found)
}
