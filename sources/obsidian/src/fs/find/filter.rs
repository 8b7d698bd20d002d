//! Which notes a call asks for, whatever their words.

use std::{cmp::Reverse, collections::BTreeMap};

use jiff::{Timestamp, tz::TimeZone};
use plexus_kit::{exclude::tags, fold::fold_case, prelude::*};
use plexus_source_files::{FileError, OpenRoot, PathTarget};

use super::{FindInput, conditions::PropertyCondition, index::VisibleNote, note::Note};

const LISTED_NAMES: usize = 30;
const INVALID_YAML: &str = "has front matter that is not valid YAML";
const NOT_COMPARABLE: &str = "has that property, but not as such a number or date";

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
            since: input
                .modified_since
                .map(|date| date.start(Timestamp::now(), &TimeZone::system())),
        })
    }

    pub fn covers(&self, path: &RelativePath) -> bool {
        self.folder.as_ref().is_none_or(|folder| path.is_within(folder))
    }

    /// An error says why the answer is unknown, as the end of a sentence about the note.
    pub fn accepts(&self, visible: &VisibleNote) -> Result<bool, &'static str> {
        let VisibleNote { path, modified, note } = visible;
        if self.since.is_some_and(|since| *modified < since) || !self.covers(path) {
            return Ok(false);
        }
        let tags = self.tags.iter().map(|tag| has_tag(note, tag).ok_or(INVALID_YAML));
        let conditions = self.conditions.iter().map(|condition| {
            condition.holds(note.properties.as_deref().ok_or(INVALID_YAML)?).ok_or(NOT_COMPARABLE)
        });
        let mut answers = tags.chain(conditions).filter(|answer| *answer != Ok(true));
        match answers.next() {
            Some(Err(_)) if answers.any(|answer| answer.is_ok()) => Ok(false),
            first => first.unwrap_or(Ok(true)),
        }
    }

    /// Where the property that was asked about first stands in the note.
    pub fn property_offset(&self, note: &Note) -> Option<usize> {
        Some(self.conditions.first()?.property_in(note.properties.as_deref()?)?.offset)
    }

    /// Names a tag, a property or a value that no note has, and those in use.
    pub fn hint(&self, notes: &[VisibleNote]) -> Option<String> {
        let notes = || notes.iter().map(|visible| &*visible.note);
        let is_unused = |tag: &&String| !notes().any(|note| has_tag(note, tag) == Some(true));
        if let Some(tag) = self.tags.iter().find(is_unused) {
            let all = notes().flat_map(|note| note.tags.iter().flatten()).map(String::as_str);
            return Some(format!("No note has the tag `{tag}`. {}", most_used(all)));
        }
        let lists = || notes().filter_map(|note| note.properties.as_deref());
        let named =
            |condition: &'a PropertyCondition| lists().filter_map(|it| condition.property_in(it));
        if let Some(condition) = self.conditions.iter().find(|it| named(it).next().is_none()) {
            let all = most_used(lists().flatten().map(|property| &*property.name));
            let advice =
                if self.conditions.len() > 1 { " A value with `and` needs quotes." } else { "" };
            return Some(format!("No note has the property `{}`. {all}{advice}", condition.name));
        }
        let unmet =
            self.conditions.iter().find(|it| !lists().any(|own| it.holds(own) == Some(true)))?;
        let all = most_used(named(unmet).flat_map(|property| &property.values).map(|it| &**it));
        Some(format!("No note has such a value for `{}`. {all}", unmet.name))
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

fn most_used<'a>(in_use: impl Iterator<Item = &'a str>) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    in_use.for_each(|name| *counts.entry(name).or_default() += 1);
    let mut names = Vec::from_iter(counts);
    names.sort_by_key(|&(_, count)| Reverse(count));
    let names =
        Vec::from_iter(names.iter().take(LISTED_NAMES).map(|(name, _)| format!("`{name:.60}`")));
    let others = if names.is_empty() { "none".into() } else { names.join(", ") };
    format!("Most used: {others}.")
}
