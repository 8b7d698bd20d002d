//! Changes a note's properties, and leaves the rest of its front matter as it was typed.

mod parse;
mod scalar;
mod tags;
#[cfg(test)]
mod tests;
mod write;

use std::collections::{HashMap, HashSet};

use plexus_kit::format::shorten;
use serde_json::{Map, Value};

use self::{parse::Entry, write::Writer};
use crate::{
    EditError, front_matter,
    lines::{line_end, lines},
};

/// YAML allows 1,024 characters, and an escape takes up to six.
const MAX_KEY_CHARS: usize = 170;

/// Keys are compared exactly. Tags are changed after `set` and `remove`.
pub struct PropertyChanges<'a> {
    pub set: &'a Map<String, Value>,
    pub remove: &'a [String],
    pub add_tags: &'a [String],
    pub remove_tags: &'a [String],
}

impl PropertyChanges<'_> {
    /// Finds what is wrong whatever the note says.
    pub fn check(&self) -> Result<(), EditError> {
        let refuse = |message: String| Err(EditError::invalid(message));
        if self.set.is_empty()
            && [self.remove, self.add_tags, self.remove_tags].iter().all(|list| list.is_empty())
        {
            return refuse("No change was asked for. Give a property or a tag to change.".into());
        }
        if self.set.keys().chain(self.remove).any(|key| key.trim().is_empty()) {
            return refuse("A property's name is empty. Give each property a name.".into());
        }
        if self.set.keys().any(|key| key.chars().count() > MAX_KEY_CHARS) {
            return refuse(format!(
                "A property's name is longer than {MAX_KEY_CHARS} characters. Use a shorter name."
            ));
        }
        if !self.set.values().all(|value| fits_depth(value, parse::MAX_DEPTH)) {
            return refuse("A property's value is nested too deeply. Use a flatter value.".into());
        }
        if let Some(key) = self.remove.iter().find(|key| self.set.contains_key(*key)) {
            let key = shorten(key, 100);
            return refuse(format!("The property {key:?} is both set and removed. Choose one."));
        }
        self.add_tags.iter().chain(self.remove_tags).try_for_each(|tag| tags::check(tag))?;
        let added: HashSet<String> = self.add_tags.iter().map(|tag| tags::fold(tag)).collect();
        if let Some(tag) = self.remove_tags.iter().find(|tag| added.contains(&tags::fold(tag))) {
            let tag = shorten(tag, 100);
            return refuse(format!("The tag {tag:?} is both added and removed. Choose one."));
        }
        Ok(())
    }
}

fn fits_depth(value: &Value, depth: usize) -> bool {
    let fits = |child| depth > 0 && fits_depth(child, depth - 1);
    match value {
        Value::Array(items) => items.iter().all(fits),
        Value::Object(pairs) => pairs.values().all(fits),
        _ => true,
    }
}

/// The note with these changes, and with front matter if it needs some.
pub fn change(text: &str, changes: &PropertyChanges) -> Result<String, EditError> {
    changes.check()?;
    let range = front_matter::find(text).map(|front_matter| front_matter.yaml);
    if range.is_none() && lines(text).next().is_some_and(|line| line.trim_end() == "---") {
        return Err(EditError::invalid(
            "The note starts with --- but no such line closes its front matter. Read the note, and \
             add the closing line by replacing text.",
        ));
    }
    let end = line_end(text);
    let yaml = range.clone().map_or("", |range| &text[range]);

    let entries = parse::entries(yaml)?;
    let edits = property_edits(&Writer::new(yaml, &entries, end), &entries, changes);
    let (yaml, entries) = apply(yaml, &entries, edits)?;
    let writer = Writer::new(&yaml, &entries, end);
    let edits = tags::edits(&writer, &entries, changes.add_tags, changes.remove_tags)?;
    let (yaml, _) = apply(&yaml, &entries, edits)?;

    Ok(match range {
        Some(range) => [&text[..range.start], &yaml, &text[range.end..]].concat(),
        None if yaml.is_empty() => text.to_owned(),
        None => ["---", end, &yaml, "---", end, text].concat(),
    })
}

/// That property's lines as they were typed, with their ends.
pub fn entry_text<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let yaml = &text[front_matter::find(text)?.yaml];
    let entry = parse::entries(yaml).ok()?.into_iter().find(|entry| entry.key == key)?;
    yaml.get(entry.lines)
}

/// The note's properties, or `None` if its front matter cannot be read.
pub(crate) fn read(text: &str) -> Option<Map<String, Value>> {
    Some(located(text)?.into_iter().map(|(_, key, value)| (key, value)).collect())
}

/// As [`read`], each with the offset of its first line.
pub fn located(text: &str) -> Option<Vec<(usize, String, Value)>> {
    let Some(front_matter::FrontMatter { yaml, .. }) = front_matter::find(text) else {
        return Some(Vec::new());
    };
    let entries = parse::entries(&text[yaml.clone()]).ok()?.into_iter();
    Some(entries.map(|it| (yaml.start + it.lines.start, it.key, it.node.value)).collect())
}

/// New lines for one property, and the value that they must read back as.
enum Edit<'a> {
    Add { key: String, value: Value, lines: String },
    Change { entry: &'a Entry, value: Value, lines: String },
    Remove(&'a Entry),
}

impl<'a> Edit<'a> {
    fn add(writer: &Writer, key: &str, value: Value) -> Self {
        Self::Add { key: key.to_owned(), lines: writer.new_entry(key, &value), value }
    }

    fn change(writer: &Writer, entry: &'a Entry, value: Value) -> Self {
        Self::Change { entry, lines: writer.changed_entry(entry, &value), value }
    }
}

fn property_edits<'a>(
    writer: &Writer,
    entries: &'a [Entry],
    changes: &PropertyChanges,
) -> Vec<Edit<'a>> {
    let mut by_key: HashMap<&str, &Entry> =
        entries.iter().map(|entry| (&*entry.key, entry)).collect();
    let removed = changes.remove.iter().filter_map(|key| by_key.remove(key.as_str()));
    let mut edits: Vec<Edit> = removed.map(Edit::Remove).collect();
    for (key, value) in changes.set {
        match by_key.get(key.as_str()) {
            Some(entry) if scalar::is_same(&entry.node.value, value) => {}
            Some(entry) => edits.push(Edit::change(writer, entry, value.clone())),
            None => edits.push(Edit::add(writer, key, value.clone())),
        }
    }
    edits
}

/// Parses the result, and refuses it unless just these properties changed, and as they should.
fn apply(
    yaml: &str,
    entries: &[Entry],
    edits: Vec<Edit>,
) -> Result<(String, Vec<Entry>), EditError> {
    // Some plugins leave `{}` when they remove the last property.
    let yaml = if yaml.trim() == "{}" && !edits.is_empty() { "" } else { yaml };
    let mut expected = parse::values(entries);
    let mut splices = Vec::new();
    for edit in edits {
        splices.push(match edit {
            Edit::Add { key, value, lines } => {
                expected.insert(key, value);
                (yaml.len()..yaml.len(), lines)
            }
            Edit::Change { entry, value, lines } => {
                expected.insert(entry.key.clone(), value);
                (entry.lines.clone(), lines)
            }
            Edit::Remove(entry) => {
                expected.swap_remove(&entry.key);
                (entry.lines.clone(), String::new())
            }
        });
    }
    splices.sort_by_key(|(range, _)| range.start);
    let (mut result, mut copied) = (String::new(), 0);
    for (range, lines) in splices {
        result.extend([yaml.get(copied..range.start).unwrap_or_default(), &lines]);
        copied = range.end;
    }
    result += &yaml[copied..];

    if result.len() > parse::MAX_BYTES {
        return Err(EditError::invalid(
            "The front matter would be larger than 1 MiB. Put long text in the note's body.",
        ));
    }
    let expected = Value::Object(expected);
    match parse::entries(&result) {
        Ok(entries) if scalar::is_same(&parse::values(&entries).into(), &expected) => {
            Ok((result, entries))
        }
        _ => Err(EditError::invalid(
            "The change would break or alter other properties, because the front matter uses YAML \
             anchors or an unusual layout. Read the note, and replace the front matter's text.",
        )),
    }
}
