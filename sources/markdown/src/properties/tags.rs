//! Adds and removes tags in the front matter.

use std::collections::HashSet;

use plexus_kit::format::shorten;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::{
    Edit,
    parse::{Entry, Style},
    write::Writer,
};
use crate::EditError;

pub fn check(tag: &str) -> Result<(), EditError> {
    let name = name(tag);
    if name.chars().all(is_tag_char)
        && !name.bytes().all(|byte| byte.is_ascii_digit())
        && !name.split('/').any(str::is_empty)
    {
        return Ok(());
    }
    Err(EditError::invalid(format!(
        "{:?} is not a valid tag. Use letters, digits, _ and -, with / between nested tags, no \
         spaces, and at least one character that is not a digit.",
        shorten(tag, 100)
    )))
}

/// Obsidian allows all but spaces and punctuation, and so emoji too.
fn is_tag_char(c: char) -> bool {
    match c {
        '_' | '-' | '/' => true,
        '\u{2000}'..='\u{206f}' | '\u{2e00}'..='\u{2e7f}' => false,
        _ => !(c.is_ascii_punctuation() || c.is_whitespace() || c.is_control()),
    }
}

fn name(tag: &str) -> &str {
    let tag = tag.trim();
    tag.strip_prefix('#').unwrap_or(tag)
}

/// The form in which tags are compared.
pub fn fold(tag: &str) -> String {
    name(tag).to_lowercase().nfc().collect()
}

/// Tags are removed from every spelling of the key, and added to the most usual one.
pub fn edits<'a>(
    writer: &Writer,
    entries: &'a [Entry],
    add: &[String],
    remove: &[String],
) -> Result<Vec<Edit<'a>>, EditError> {
    let is_tags =
        |entry: &&Entry| ["tags", "tag"].iter().any(|key| entry.key.eq_ignore_ascii_case(key));
    let mut holders: Vec<&Entry> = entries.iter().filter(is_tags).collect();
    holders.sort_by_key(|entry| (entry.key != "tags", entry.key.len() == "tag".len()));
    let remove: HashSet<String> = remove.iter().map(|tag| fold(tag)).collect();
    let present = holders.first().map(|entry| tags_in(&entry.node.value)).unwrap_or_default();
    let mut seen: HashSet<String> = present.iter().map(|tag| fold(tag)).collect();
    let has_hashes = !present.is_empty() && present.iter().all(|tag| tag.starts_with('#'));
    let new = add.iter().filter(|tag| seen.insert(fold(tag)));
    let mut add: Vec<String> =
        new.map(|tag| format!("{}{}", if has_hashes { "#" } else { "" }, name(tag))).collect();

    if holders.is_empty() && !add.is_empty() {
        return Ok(vec![Edit::add(writer, "tags", add.into())]);
    }
    let edits =
        holders.into_iter().map(|entry| edit(writer, entry, std::mem::take(&mut add), &remove));
    edits.filter_map(Result::transpose).collect()
}

fn edit<'a>(
    writer: &Writer,
    entry: &'a Entry,
    add: Vec<String>,
    remove: &HashSet<String>,
) -> Result<Option<Edit<'a>>, EditError> {
    let old = &entry.node.value;
    let present = tags_in(old);
    let is_kept = |tag: &str| !remove.contains(&fold(tag));
    if add.is_empty() && present.iter().all(|tag| is_kept(tag)) {
        return Ok(None);
    }
    let value = match old {
        Value::Object(_) => {
            return Err(EditError::invalid(
                "The note's tags property is a mapping, not a list. Set it to a list of tags.",
            ));
        }
        Value::Array(items) => {
            let kept: Vec<bool> =
                items.iter().map(|item| item.as_str().is_none_or(is_kept)).collect();
            let added: Vec<Value> = add.into_iter().map(Value::String).collect();
            let rest = items.iter().zip(&kept).filter(|(_, is_kept)| **is_kept);
            let list: Vec<Value> = rest.map(|(item, _)| item).chain(&added).cloned().collect();
            if let Some(lines) = writer.changed_list(entry, &kept, &added) {
                // A block list with no items left reads as null.
                let is_null = list.is_empty() && entry.node.style == Style::Block;
                let value = if is_null { Value::Null } else { list.into() };
                return Ok(Some(Edit::Change { entry, value, lines }));
            }
            list.into()
        }
        _ => {
            let tags: Vec<String> =
                present.iter().filter(|tag| is_kept(tag)).cloned().chain(add).collect();
            match old.as_str() {
                _ if tags.is_empty() => Value::Null,
                Some(text) if present.len() > 1 => {
                    let separator = [", ", ","].into_iter().find(|comma| text.contains(comma));
                    tags.join(separator.unwrap_or(" ")).into()
                }
                _ => tags.into(),
            }
        }
    };
    Ok(Some(Edit::change(writer, entry, value)))
}

/// As typed.
fn tags_in(value: &Value) -> Vec<String> {
    match value {
        Value::Null | Value::Object(_) => Vec::new(),
        Value::Array(items) => items.iter().filter_map(Value::as_str).map(String::from).collect(),
        Value::String(text) => {
            let words = text.split(|c: char| c == ',' || c.is_whitespace());
            words.filter(|word| !word.is_empty()).map(String::from).collect()
        }
        Value::Bool(_) | Value::Number(_) => vec![value.to_string()],
    }
}
