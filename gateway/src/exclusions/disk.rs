//! Where an excluded file or folder is on disk. It takes only `stat`, and opens nothing.

use std::{fs, iter::once, os::unix::fs::MetadataExt, path::Path, time::Duration};

use plexus_policy::{Catalog, ExclusionKey, ExclusionMatch, ExclusionRecord, Source, join};
use plexus_protocol::{
    exclusion::{Excludable, Item, identity_at},
    folder_access::is_refusal,
    folders::is_vault,
    limits::FOLDER_SAMPLES,
    path::RelativePath,
};

/// The sources in whose folders an exclusion counts. That of a remote vault counts in every vault.
pub fn sources_of<'a>(catalog: &'a Catalog, key: &ExclusionKey) -> Vec<&'a Source> {
    let Some(origin) = catalog.source(&key.source) else { return Vec::new() };
    let is_remote_path = origin.is_remote_vault() && Excludable::Vault.tag(&key.what).is_none();
    let counts = |source: &&Source| match source.root() {
        Some(_) if source.id() == origin.id() => true,
        Some(root) if is_remote_path => {
            source.excludable() == Some(Excludable::Vault) || is_vault(Path::new(root))
        }
        _ => false,
    };
    catalog.sources().map(|source| &**source).filter(counts).collect()
}

/// What is at this path of the source and, if that is a symlink, what it leads to. For a tag it is
/// the source's folder.
pub fn matches_at(source: &Source, what: &str) -> Vec<ExclusionMatch> {
    let Some(path) = path_of(source, what) else { return Vec::new() };
    let path = Path::new(&path);
    let named = path.parent().zip(path.file_name());
    let named = named.and_then(|(folder, name)| Some(folder.canonicalize().ok()?.join(name)));
    let mut paths = Vec::from_iter(named.into_iter().chain(path.canonicalize()));
    paths.dedup();
    let is_tag = Excludable::Folder.tag(what).is_some();
    let found = |path: &Path| {
        let vaults = path.ancestors().filter(|folder| is_vault(folder));
        let inside =
            vaults.filter_map(|vault| Some(path.strip_prefix(vault).ok()?.to_str()?.into()));
        Some(ExclusionMatch {
            source: source.id().into(),
            what: what.into(),
            id: identity_at(path)?,
            path: Some(path.to_str()?.into()),
            vault_paths: inside.collect(),
            sampled_as_of: Vec::from_iter(
                settled_at(path).filter(|_| !is_tag).map(|at| (String::new(), at)),
            ),
            ..ExclusionMatch::default()
        })
    };
    paths.iter().filter_map(|path| found(path)).collect()
}

/// Appends `more` to `matches`, keeping one match for each path.
pub fn add_new(matches: &mut Vec<ExclusionMatch>, more: Vec<ExclusionMatch>) {
    for found in more {
        if !matches.iter().any(|other| other.path == found.path) {
            matches.push(found);
        }
    }
}

/// Whether something has left its path since the record was made.
pub fn has_moved(record: &ExclusionRecord) -> bool {
    let has_left = |it| !is_at_its_path(it) && !is_refused(it);
    record.matches.iter().any(|it| it.path.is_some() && !it.is_lost && has_left(it))
}

/// Whether the system refuses to say if it, or one of its samples, is still there.
pub fn is_refused(found: &ExclusionMatch) -> bool {
    let Some(top) = found.path.as_deref().map(Path::new) else { return false };
    let mut paths =
        once(top.to_owned()).chain(found.samples.iter().map(|(name, _)| top.join(name)));
    paths.any(|path| fs::symlink_metadata(path).is_err_and(|cause| is_refusal(&cause)))
}

/// Whether all is still as the record says: nothing has moved, and nothing new has the name.
pub fn is_current(catalog: &Catalog, record: &ExclusionRecord) -> bool {
    let is_known = |path: String| {
        let mut known = record.matches.iter();
        known.clone().any(|found| found.path.as_ref() == Some(&path) && !found.is_lost)
            || identity_at(Path::new(&path)).is_none_or(|id| known.any(|found| found.id == id))
    };
    let sources = sources_of(catalog, &record.key).into_iter();
    let mut on_disk = record.matches.iter().filter(|found| found.path.is_some());
    let as_of = || folder_above_as_of(catalog.source(&record.key.source)?, &record.key);
    record.incomplete_as_of.as_ref().is_none_or(|at| is_same_time(at, as_of()))
        && on_disk.all(is_unchanged)
        && sources.filter_map(|source| path_of(source, &record.key.what)).all(is_known)
}

/// See [`ExclusionRecord::incomplete_as_of`].
pub fn folder_above_as_of(source: &Source, key: &ExclusionKey) -> Option<String> {
    Path::new(&path_of(source, &key.what)?).ancestors().skip(1).find_map(settled_at)
}

/// Whether it is at its path and, if it is a folder, still has half of its samples.
pub fn is_in_place(found: &ExclusionMatch) -> bool {
    is_at_its_path(found) && 2 * missing_samples(found, found).len() <= found.samples.len()
}

fn is_unchanged(found: &ExclusionMatch) -> bool {
    if found.is_lost {
        return !found.is_unsearched && !is_in_place(found);
    }
    let changed = |folder| settled_at(&Path::new(found.path.as_ref()?).join(folder));
    is_at_its_path(found)
        && found.sampled_as_of.iter().all(|(folder, at)| is_same_time(at, changed(folder)))
}

fn is_at_its_path(found: &ExclusionMatch) -> bool {
    found
        .path
        .as_ref()
        .and_then(|path| identity_at(Path::new(path)))
        .is_some_and(|id| id == found.id)
}

/// The samples of `old` whose names the folder `now` lacks.
pub fn missing_samples(old: &ExclusionMatch, now: &ExclusionMatch) -> Vec<(String, String)> {
    let lacks =
        |name| now.path.as_ref().is_none_or(|it| identity_at(&Path::new(it).join(name)).is_none());
    old.samples.iter().filter(|(name, _)| lacks(name)).cloned().collect()
}

/// `items` is the answer to [`Samples`](plexus_protocol::exclusion::ItemQuery::Samples).
pub fn add_listed_samples(folder: &mut ExclusionMatch, items: &[Item]) {
    let depth = RelativePath::parse(&folder.what).map_or(0, |path| path.segments().count());
    let inside = |is_folder: bool| {
        let items = items.iter().filter(|item| item.is_expandable == is_folder);
        let paths = items.flat_map(|item| RelativePath::parse(&item.what));
        paths.map(|path| Vec::from_iter(path.segments().skip(depth)).join("/")).collect()
    };
    add_samples(folder, inside(false), inside(true));
}

/// `files` and `subfolders` are paths inside the folder. A subfolder is watched if it holds a sample,
/// or if more samples are needed.
pub fn add_samples(folder: &mut ExclusionMatch, files: Vec<String>, mut subfolders: Vec<String>) {
    let Some(top) = folder.path.as_deref().map(Path::new) else { return };
    let holds_one =
        |it: &String| files.iter().any(|file| Path::new(file).parent() == Some(Path::new(it)));
    subfolders.retain(|it| files.len() < FOLDER_SAMPLES || holds_one(it));
    let as_of = |name: String| settled_at(&top.join(&name)).map(|at| (name, at));
    folder.sampled_as_of.extend(subfolders.into_iter().filter_map(as_of));
    let with_id = |name: String| identity_at(&top.join(&name)).map(|id| (name, id));
    folder.samples.extend(files.into_iter().filter_map(with_id));
}

/// When a folder last changed. It is empty if that was just now: a file system's clock moves in
/// steps, so another change could get the same time.
fn settled_at(path: &Path) -> Option<String> {
    let folder = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_dir)?;
    let step = Duration::from_millis(if folder.mtime_nsec() == 0 { 2000 } else { 20 });
    Some(match folder.modified().ok()?.elapsed() {
        Ok(age) if age < step => String::new(),
        _ => format!("{}.{}", folder.mtime(), folder.mtime_nsec()),
    })
}

fn is_same_time(then: &str, now: Option<String>) -> bool {
    !then.is_empty() && now.as_deref() == Some(then)
}

fn path_of(source: &Source, what: &str) -> Option<String> {
    match source.excludable()?.tag(what) {
        Some(_) => source.root().map(String::from),
        None => Some(join(source.root()?, &RelativePath::parse(what).ok()?)),
    }
}
