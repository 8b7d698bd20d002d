//! Finds the heading that an agent names, or the place for it.

use plexus_kit::look_alike::plain;
use unicode_normalization::UnicodeNormalization;

use super::outline::{Block, Kind};
use crate::{
    EditError, EditErrorKind,
    error::shorten,
    lines::{lines, number_of_line},
};

const MAX_NAME_BYTES: usize = 1000;
const MAX_LEVEL: usize = 6;
const MAX_SHOWN: usize = 12;

pub struct Section {
    /// Where the next heading starts, or the text ends.
    pub end: usize,
    /// The headings to add there, as Markdown with LF. Empty if the heading exists.
    pub missing: String,
}

struct Heading {
    level: usize,
    name: String,
    start: usize,
    parent: Option<usize>,
}

pub fn find_section(text: &str, blocks: &[Block], query: &str) -> Result<Section, EditError> {
    let (level, name) = split_level(query.trim());
    if name.trim_matches('#').is_empty()
        || name.contains(['\n', '\r'])
        || name.len() > MAX_NAME_BYTES
    {
        return Err(EditError::invalid(format!(
            "The heading must be one line of 1 to {MAX_NAME_BYTES} bytes. Give a name such as \
             \"Tasks\", \"## Tasks\" or \"Parent#Child\"."
        )));
    }
    let headings = headings(text, blocks);
    let end_after = |index: usize, level: usize| {
        let next = headings[index + 1..].iter().find(|next| next.level <= level);
        next.map_or(text.len(), |next| next.start)
    };
    if let Some(index) = find(text, &headings, level, name)? {
        return Ok(Section { end: end_after(index, MAX_LEVEL), missing: String::new() });
    }

    // A new child goes under its parent, where the same path will find it next time.
    let separators = name.match_indices('#').map(|(at, _)| at).filter(|&at| at + 1 < name.len());
    for at in separators.take(MAX_LEVEL).collect::<Vec<_>>().into_iter().rev() {
        if is_separator(name, at)
            && let Some(parent) = find(text, &headings, None, &name[..at])?
        {
            let above = headings[parent].level;
            let level = level.unwrap_or_default().max(above + 1);
            let missing = new_headings(&name[at + 1..], level)?;
            return Ok(Section { end: end_after(parent, above), missing });
        }
    }
    Ok(Section { end: text.len(), missing: new_headings(name, level.unwrap_or(2))? })
}

/// The `#` of "C# notes" or "Bug #12" is part of a name.
fn is_separator(path: &str, at: usize) -> bool {
    path[..at].ends_with(|c: char| !c.is_whitespace())
        && path[at + 1..].starts_with(|c: char| !c.is_whitespace() && !"#/,)".contains(c))
}

fn new_headings(path: &str, level: usize) -> Result<String, EditError> {
    let ends = path.match_indices('#').map(|(at, _)| at).filter(|&at| is_separator(path, at));
    let (mut markdown, mut start) = (String::new(), 0);
    for (level, end) in (level..).zip(ends.chain([path.len()])) {
        if level > MAX_LEVEL {
            return Err(EditError::invalid(
                "The heading is missing, and adding it would need more than six levels. Name a \
                 heading that is nested less deeply.",
            ));
        }
        let name = &path[start..end];
        // Markdown drops a last word of hashes, so give it another to drop.
        let closing = if without_closing_hashes(name) == name { "" } else { " #" };
        markdown += &format!("{} {name}{closing}\n", "#".repeat(level));
        start = end + 1;
    }
    Ok(markdown)
}

/// Tries the strictest comparison first. The level only chooses among headings of one name.
fn find(
    text: &str,
    headings: &[Heading],
    level: Option<usize>,
    path: &str,
) -> Result<Option<usize>, EditError> {
    let forms: [fn(&str) -> String; 4] = [
        str::to_owned,
        |name| name.to_lowercase().nfc().collect(),
        |name| plain(name).to_lowercase().nfc().collect(),
        |name| plain(name).to_lowercase().nfc().filter(|c| !"*_`=~[]".contains(*c)).collect(),
    ];
    for level in level.map(Some).into_iter().chain([None]) {
        for form in forms {
            let names: Vec<String> = headings.iter().map(|heading| form(&heading.name)).collect();
            let path = form(path);
            let found: Vec<usize> = (0..headings.len())
                .filter(|&index| level.is_none_or(|level| headings[index].level == level))
                .filter(|&index| has_path(headings, &names, index, &path))
                .collect();
            match found[..] {
                [] => {}
                [index] => return Ok(Some(index)),
                _ => return Err(ambiguous(text, headings, &found)),
            }
        }
    }
    Ok(None)
}

/// Works from the end of the path, because names may hold `#` too. Levels may be skipped.
fn has_path(headings: &[Heading], names: &[String], index: usize, path: &str) -> bool {
    let Some(rest) = path.strip_suffix(&names[index]).filter(|rest| rest.len() < path.len()) else {
        return false;
    };
    let mut parents = ancestry(headings, index).skip(1);
    rest.is_empty()
        || rest.trim_end().strip_suffix('#').is_some_and(|rest| {
            rest.is_empty() || parents.any(|up| has_path(headings, names, up, rest.trim_end()))
        })
}

/// The heading, its parent, and so on.
fn ancestry(headings: &[Heading], index: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(index), |&index| headings[index].parent)
}

fn ambiguous(text: &str, headings: &[Heading], found: &[usize]) -> EditError {
    let mut excerpt = "These headings match.".to_owned();
    for &index in found.iter().take(MAX_SHOWN) {
        let Heading { level, name, start, parent } = &headings[index];
        let parent = parent.map(|up| shorten(&headings[up].name, 60) + "#").unwrap_or_default();
        let (number, name) = (number_of_line(text, *start), shorten(name, 60));
        excerpt += &format!("\nLine {number}, level {level}: {parent}{name}");
    }
    if found.len() > MAX_SHOWN {
        excerpt += &format!("\nThe first {MAX_SHOWN} are shown.");
    }
    let message = format!(
        "{} headings have that name. Give its parent, as in \"Parent#Child\", or its level, as in \
         \"### Child\". If those are the same too, replace text under the heading instead.",
        found.len()
    );
    EditError::new(EditErrorKind::Ambiguous, message).with_excerpt(excerpt)
}

fn headings(text: &str, blocks: &[Block]) -> Vec<Heading> {
    let mut headings: Vec<Heading> = Vec::new();
    for block in blocks {
        let Kind::Heading(level) = block.kind else { continue };
        let source: Vec<&str> = lines(&text[block.range.clone()]).map(str::trim).collect();
        let name = match source[..] {
            [] => continue,
            [line] => without_closing_hashes(split_level(line).1).to_owned(),
            [ref name @ .., _underline] => name.join(" "),
        };
        let previous = headings.len().checked_sub(1);
        let parent = previous
            .and_then(|last| ancestry(&headings, last).find(|&up| headings[up].level < level));
        headings.push(Heading { level, name, start: block.range.start, parent });
    }
    headings
}

fn split_level(heading: &str) -> (Option<usize>, &str) {
    let name = heading.trim_start_matches('#');
    match heading.len() - name.len() {
        level @ 1..=MAX_LEVEL if name.starts_with([' ', '\t']) => (Some(level), name.trim()),
        _ => (None, heading),
    }
}

fn without_closing_hashes(name: &str) -> &str {
    let rest = name.trim_end_matches('#');
    if rest.ends_with([' ', '\t']) { rest.trim_end() } else { name }
}
