//! Which notes a call asks for, whatever their words.

use std::{cmp::Reverse, collections::BTreeMap};

use jiff::{Timestamp, tz::TimeZone};
use plexus_kit::{exclude::tags, fold::fold_case, prelude::*};
use plexus_source_files::{FileError, OpenRoot, PathTarget};

use super::{FindInput, index::VisibleNote, note::Note, property::PropertyCondition};

const LISTED_NAMES: usize = 30;

pub struct NoteFilter<'a> {
    folder: Option<RelativePath>,
    /// Folded.
    tags: Vec<String>,
    conditions: &'a [PropertyCondition],
    since: Option<Timestamp>,
}

impl<'a> NoteFilter<'a> {
    pub fn new(input: &'a FindInput, tree: &OpenRoot) -> Result<Self, Failure> {
        let folder = Some(&input.folder).filter(|folder| !folder.is_root());
        let tags = input.tag.split(|c: char| c == ',' || c.is_whitespace());
        let tags = tags.map(|tag| tag.trim_matches(['#', '/'])).filter(|tag| !tag.is_empty());
        Ok(Self {
            folder: folder
                .map(|it| real_folder(tree, it).map_err(|error| error.at(it)))
                .transpose()?,
            tags: tags.map(fold_case).collect(),
            conditions: &input.property.0,
            since: input.modified_since.map(|date| date.start(&TimeZone::system())),
        })
    }

    /// `None` if the answer lies in front matter that cannot be read.
    pub fn accepts(&self, VisibleNote { path, modified, note }: &VisibleNote) -> Option<bool> {
        if self.since.is_some_and(|since| *modified < since)
            || self.folder.as_ref().is_some_and(|folder| !lies_in(path, folder))
        {
            return Some(false);
        }
        for wanted in &self.tags {
            if !has_tag(note, wanted)? {
                return Some(false);
            }
        }
        for condition in self.conditions {
            if condition.met_by(note.properties.as_deref()?).is_none() {
                return Some(false);
            }
        }
        Some(true)
    }

    /// Where the first of the properties that were asked about stands in the note.
    pub fn property_offset(&self, note: &Note) -> Option<usize> {
        let met = self.conditions.iter().filter_map(|it| it.met_by(note.properties.as_deref()?));
        met.map(|property| property.offset).min()
    }

    /// Names a tag or a property that no note has, and those in use.
    pub fn hint(&self, notes: &[VisibleNote]) -> Option<String> {
        let notes = || notes.iter().map(|visible| &*visible.note);
        let properties =
            || notes().flat_map(|it| it.properties.iter().flatten()).map(|it| &*it.name);
        let is_unused = |tag: &&String| !notes().any(|note| has_tag(note, tag) == Some(true));
        if let Some(tag) = self.tags.iter().find(is_unused) {
            let all = notes().flat_map(|note| note.tags.iter().flatten()).map(String::as_str);
            return Some(unused("tag", tag, all));
        }
        let condition =
            self.conditions.iter().find(|it| !properties().any(|name| name == it.name))?;
        Some(unused("property", &condition.name, properties()))
    }
}

fn has_tag(note: &Note, wanted: &str) -> Option<bool> {
    Some(note.tags.as_ref()?.iter().any(|own| tags::is_any_of(own, &[wanted])))
}

fn real_folder(tree: &OpenRoot, folder: &RelativePath) -> Result<RelativePath, FileError> {
    let resolved = tree.resolve_to_list(folder)?;
    match resolved.target {
        PathTarget::Folder => Ok(resolved.path),
        PathTarget::Missing(_) => Err(FileError::Missing),
        PathTarget::File(_) | PathTarget::Special => Err(FileError::IsFile),
    }
}

fn lies_in(path: &RelativePath, folder: &RelativePath) -> bool {
    // A Mac opens a folder under a name in any case and Unicode form.
    let is_alike =
        |(own, wanted): (&str, &str)| own == wanted || fold_case(own) == fold_case(wanted);
    path.is_within(folder)
        || (cfg!(target_os = "macos")
            && path.segments().count() > folder.segments().count()
            && path.segments().zip(folder.segments()).all(is_alike))
}

fn unused<'a>(kind: &str, wanted: &str, in_use: impl Iterator<Item = &'a str>) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    in_use.for_each(|name| *counts.entry(name).or_default() += 1);
    let mut names = Vec::from_iter(counts);
    names.sort_by_key(|&(_, count)| Reverse(count));
    let names =
        Vec::from_iter(names.iter().take(LISTED_NAMES).map(|(name, _)| format!("`{name:.60}`")));
    let others = if names.is_empty() { "none".into() } else { names.join(", ") };
    format!("No note has the {kind} `{wanted}`. Most used: {others}.")
}
