//! Finds the notes whose links a move or a deletion concerns, without reading all of them twice.
//!
//! No index of links is kept, since one could miss a link that was saved a moment ago.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::SystemTime,
};

use plexus_kit::{autorun::VAULT_SETTINGS, prelude::*};
use plexus_markdown::links::{FileNames, Link, Target, find_links, holds_links, key_of, retarget};
use plexus_protocol::history::ChangeKind;
use rayon::prelude::*;

use super::draft::Draft;
use crate::{
    history::{Content, Step},
    link_scan::{ScannedFile, is_indexed, keys_in, scan},
    text::TextFile,
};

/// Those that name the folders of attachments, daily notes and templates.
const SETTINGS: [&str; 3] = ["app.json", "daily-notes.json", "templates.json"];

pub struct LinkIndex {
    /// As they are in the draft.
    pub names: FileNames,
    /// By link key: the notes that may have such a link, by their paths on disk.
    on_disk: HashMap<String, Vec<RelativePath>>,
    /// The link keys of the notes that the draft has written, with the content that they are of.
    written: HashMap<RelativePath, (Content, HashSet<String>)>,
    /// The texts of bases and of the vault's settings, which may name files.
    pub not_updated: Vec<(RelativePath, String)>,
    /// The notes and folders that could not be read.
    pub unreadable: Vec<RelativePath>,
    /// The notes that were not read, since that would download them.
    pub evicted: Vec<RelativePath>,
}

/// A note as it is in the draft, and where each of its links leads.
pub struct LinkedNote {
    pub path: RelativePath,
    pub content: Content,
    pub file: TextFile,
    pub links: Vec<(Link, Option<Target>)>,
}

impl LinkIndex {
    pub fn of(draft: &Draft, cancel: &Cancel) -> Result<Self, Failure> {
        let (names, on_disk, written, not_updated, unreadable, evicted) = Default::default();
        let mut index = Self { names, on_disk, written, not_updated, unreadable, evicted };
        let found = scan(draft.disk.0, &RelativePath::default(), true, cancel);
        cancel.check()?;
        let settings = SETTINGS.map(|name| RelativePath::default().join(VAULT_SETTINGS).join(name));
        let bases = found.iter().map(|file| &file.path).filter(|it| it.as_str().ends_with(".base"));
        index.not_updated.extend(settings.iter().chain(bases).filter_map(|path| {
            Some((path.clone(), TextFile::decode(&draft.disk.read(path).ok()?.content)?.text))
        }));
        for ScannedFile { path, keys, is_folder } in found {
            if !is_folder {
                index.add(&draft.present_path(&path));
            }
            match keys {
                Some(keys) => keys.into_iter().for_each(|key| {
                    index.on_disk.entry(key).or_default().push(path.clone());
                }),
                None if !is_folder && draft.disk.is_evicted(&path) => index.evicted.push(path),
                None => index.unreadable.push(path),
            }
        }
        index.evicted.sort();
        draft.written_files().for_each(|(path, _)| index.add(path));
        Ok(index)
    }

    pub fn add(&mut self, file: &RelativePath) {
        if is_indexed(file) {
            self.names.insert(file.as_str());
        }
    }

    /// The notes that may link to a file with the name of one of `files`, and those among `also`.
    pub fn notes_about<'p>(
        &mut self,
        draft: &Draft,
        files: impl Iterator<Item = &'p RelativePath>,
        also: impl Iterator<Item = &'p RelativePath>,
    ) -> Vec<LinkedNote> {
        let keys = HashSet::<_>::from_iter(files.map(|path| key_of(path.as_str())));
        let on_disk = keys.iter().filter_map(|key| self.on_disk.get(key)).flatten();
        let on_disk = HashSet::<_>::from_iter(on_disk).into_iter().map(|it| draft.present_path(it));
        let mut paths = BTreeSet::from_iter(on_disk.chain(also.cloned()));
        for (path, file) in draft.written_files().filter(|(path, _)| holds_links(path.as_str())) {
            let Some(content) = &file.new else { continue };
            if !self.written.get(path).is_some_and(|(known, _)| known.is_same_buffer(content)) {
                let own = keys_in(path, content).unwrap_or_default().into_iter().collect();
                self.written.insert(path.clone(), (content.clone(), own));
            }
            if !self.written[path].1.is_disjoint(&keys) {
                paths.insert(path.clone());
            }
        }
        paths.retain(|path| is_indexed(path) && holds_links(path.as_str()));
        let read = |path: RelativePath| {
            let (content, _) = draft.read_unless_evicted(&path).ok()?;
            let file = TextFile::decode_any(&content)?;
            let resolved = |link| (self.names.resolve(&link, path.as_str()), link);
            let links = find_links(path.as_str(), &file.text).into_iter().map(resolved);
            let links = links.map(|(target, link)| (link, target)).collect();
            Some(LinkedNote { path, content, file, links })
        };
        paths.into_par_iter().filter_map(read).collect()
    }
}

/// Mends the links that were written after a move, and that its undo would break.
/// `draft` holds the undo of `steps`. A note that cannot be mended does not stop it, and one that
/// is as it was before them needs no mending.
pub fn mend_after_undo(draft: &mut Draft, steps: &[Step], made_at: Option<SystemTime>) {
    let claims = steps.iter().filter_map(|step| match step {
        Step::Move { claimed, .. } => Some(claimed),
        _ => None,
    });
    let claims = Vec::from_iter(claims);
    if claims.is_empty() {
        return;
    }
    // A link may have changed its target, with no rewriting, because a namesake came or went.
    let came_or_went = steps.iter().filter_map(Step::as_changed_file).filter(|file| {
        matches!(file.change, ChangeKind::Created | ChangeKind::Removed | ChangeKind::Trashed)
    });
    let claimed = claims.into_iter().flatten().cloned();
    let claimed = HashSet::<_>::from_iter(claimed.chain(came_or_went.map(|it| key_of(&it.path))));
    let found = scan(draft.disk.0, &RelativePath::default(), true, &Cancel::default());
    let (mut before, mut after, mut moved) =
        (FileNames::default(), FileNames::default(), HashMap::new());
    for ScannedFile { path, .. } in found.iter().filter(|it| !it.is_folder) {
        let present = draft.present_path(path);
        before.insert(path.as_str());
        if is_indexed(&present) {
            after.insert(present.as_str());
            if present != *path {
                moved.insert(path.to_string(), present.to_string());
            }
        }
    }
    let paths = moved.iter().flat_map(|(path, present)| [path, present]);
    let keys = HashSet::<_>::from_iter(paths.map(|path| key_of(path)));
    let old_by_path = HashMap::<_, _>::from_iter(steps.iter().filter_map(|step| match step {
        Step::Write(write) => Some((&write.path, write.old.as_deref()?)),
        _ => None,
    }));
    let old_texts = HashSet::<_>::from_iter(old_by_path.values().copied());
    for ScannedFile { path, keys: own, .. } in &found {
        let present = draft.present_path(path);
        if !is_indexed(&present) || !own.iter().flatten().any(|key| keys.contains(key)) {
            continue;
        }
        // A note that has not been saved since has no new link.
        if draft.disk.modified(path) < made_at {
            continue;
        }
        let Ok((content, _)) = draft.read(&present) else { continue };
        if old_texts.contains(&*content) {
            continue;
        }
        let Some(file) = TextFile::decode_any(&content) else { continue };
        let old_text = old_by_path.get(&present).and_then(|old| TextFile::decode_any(old));
        let old_links = old_text.iter().flat_map(|old| {
            find_links(present.as_str(), &old.text).into_iter().map(|it| it.written(&old.text))
        });
        let (restored, mut broken) = (HashSet::<_>::from_iter(old_links), Vec::new());
        for link in find_links(present.as_str(), &file.text) {
            match (before.resolve(&link, path.as_str()), after.resolve(&link, present.as_str())) {
                (None, Some(gained)) if draft.written(&present).is_none() => {
                    draft.claim([key_of(&gained.path)]);
                }
                (Some(_), Some(_)) if restored.contains(link.written(&file.text)) => {}
                (Some(target), _) if !claimed.contains(&key_of(&target.path)) => {
                    let now = moved.get(&target.path).cloned();
                    broken.extend(now.map(|now| (link, target.moved_to(now))));
                }
                _ => {}
            }
        }
        if let Ok((text, 1..)) = retarget(&file.text, present.as_str(), &broken, &after) {
            let _ = draft.replace(&present, &content, Some(file.encode(&text).into()));
        }
    }
}
