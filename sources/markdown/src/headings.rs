//! A note's headings, and the one that an agent names.

use std::ops::Range;

use plexus_kit::{format::shorten, look_alike::plain};
use unicode_normalization::UnicodeNormalization;

use crate::{
    EditError, EditErrorKind, front_matter,
    lines::{lines, number_of_line, start_of_line, start_of_next_line},
    outline::{Block, Kind, blocks},
};

const MAX_NAME_BYTES: usize = 1000;
pub(crate) const MAX_LEVEL: usize = 6;
const MAX_SHOWN: usize = 12;
const MAX_LISTED: usize = 60;

type NameForm = fn(&str) -> String;

/// The forms in which names are compared, the strictest first.
pub(crate) const NAME_FORMS: [NameForm; 4] = [
    str::to_owned,
    |name| name.to_lowercase().nfc().collect(),
    |name| plain(name).to_lowercase().nfc().collect(),
    |name| plain(name).to_lowercase().nfc().filter(|c| !"*_`=~[]".contains(*c)).collect(),
];

pub struct Heading {
    pub level: usize,
    pub name: String,
    pub start: usize,
    parent: Option<usize>,
}

pub fn of(note: &str) -> Vec<Heading> {
    headings(note, &blocks(note, front_matter::body(note)))
}

/// The shortest of "Child", "Parent#Child" and so on that names only the heading at this offset.
/// `None` if no such name does.
pub fn unique_name(note: &str, start: usize) -> Option<String> {
    let headings = of(note);
    let index = headings.iter().position(|heading| heading.start == start)?;
    let marks = "#".repeat(headings[index].level);
    let paths = ancestry(&headings, index).scan(Vec::new(), |names, up| {
        names.insert(0, &*headings[up].name);
        Some(names.join("#"))
    });
    let names_only_it = |query: &String| {
        let found = split_query(query).and_then(|query| find(note, &headings, query, &NAME_FORMS));
        found.is_ok_and(|found| found == Some(index))
    };
    paths.flat_map(|path| [path.clone(), format!("{marks} {path}")]).find(names_only_it)
}

/// The bytes of a heading and of all that is below it, or of the block that `^id` names.
pub fn section(note: &str, query: &str) -> Result<Range<usize>, EditError> {
    let blocks = blocks(note, front_matter::body(note));
    let (level, name) = split_query(query)?;
    if let Some(block) = block_with_id(note, &blocks, name) {
        return Ok(block);
    }
    // Obsidian puts spaces for these when it makes a link to a heading.
    let as_linked: NameForm = |name| {
        let name = plain(name).to_lowercase().replace([':', '|', '^', '\\', '%', '[', ']'], " ");
        Vec::from_iter(name.split_whitespace()).join(" ").nfc().collect()
    };
    let (headings, forms) = (headings(note, &blocks), [&NAME_FORMS[..], &[as_linked]].concat());
    let index = find(note, &headings, (level, name), &forms)?.ok_or_else(|| missing(&headings))?;
    let next = headings[index + 1..].iter().find(|next| next.level <= headings[index].level);
    Ok(headings[index].start..next.map_or(note.len(), |next| next.start))
}

/// An id ends a paragraph or a list's item, or stands alone after the block that it names.
fn block_with_id(note: &str, blocks: &[Block], id: &str) -> Option<Range<usize>> {
    let ends_line = |&(at, _): &(usize, &str)| {
        note[at + id.len()..]
            .trim_start_matches([' ', '\t'])
            .chars()
            .next()
            .is_none_or(|c| "\r\n".contains(c))
            && note[..at].ends_with(char::is_whitespace)
    };
    let (at, _) = note.match_indices(id).filter(|_| id.starts_with('^')).find(ends_line)?;
    let (line, end) = (start_of_line(note, at), start_of_next_line(note, at));
    let index = blocks.partition_point(|block| block.range.start <= at).checked_sub(1)?;
    Some(match &blocks[index] {
        Block { kind: Kind::List, .. } if line < at => line..end,
        block if block.range.start == at => blocks[index.saturating_sub(1)].range.start..end,
        block => block.range.start..end,
    })
}

fn missing(headings: &[Heading]) -> EditError {
    let names = headings
        .iter()
        .take(MAX_LISTED)
        .map(|it| format!("{} {}", "#".repeat(it.level), shorten(&it.name, 80)));
    let excerpt = match headings.len() {
        0 => "It has no headings.".to_owned(),
        1..=MAX_LISTED => format!("Its headings are:\n{}", Vec::from_iter(names).join("\n")),
        all => {
            format!("The first of its {all} headings are:\n{}", Vec::from_iter(names).join("\n"))
        }
    };
    EditError::new(EditErrorKind::NoMatch, "The note has no such heading.").with_excerpt(excerpt)
}

/// The level, if "## Tasks" gives one, and the name.
pub(crate) fn split_query(query: &str) -> Result<(Option<usize>, &str), EditError> {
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
    Ok((level, name))
}

/// Tries the strictest comparison first. The level only chooses among headings of one name.
pub(crate) fn find(
    text: &str,
    headings: &[Heading],
    (level, path): (Option<usize>, &str),
    forms: &[NameForm],
) -> Result<Option<usize>, EditError> {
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
         \"### Child\". If those are the same too, read by `startLine`, or edit the text under it.",
        found.len()
    );
    EditError::new(EditErrorKind::Ambiguous, message).with_excerpt(excerpt)
}

pub(crate) fn headings(text: &str, blocks: &[Block]) -> Vec<Heading> {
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

pub(crate) fn without_closing_hashes(name: &str) -> &str {
    let rest = name.trim_end_matches('#');
    if rest.ends_with([' ', '\t']) { rest.trim_end() } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTE: &str = "---\n# no: heading\n---\n# A\n## To do\none ^p\n```\n# code\n```\n### Q: why?\n\
                        - x ^i\n- y\n\n# B\n## To do\n> quote\n\n^q\n";

    #[test]
    fn a_section_runs_to_the_next_heading_of_its_level() {
        for (query, expected) in [
            ("a#to do", "## To do\none ^p\n```\n# code\n```\n### Q: why?\n- x ^i\n- y\n\n"),
            ("Q why?", "### Q: why?\n- x ^i\n- y\n\n"),
            ("# B", "# B\n## To do\n> quote\n\n^q\n"),
            ("^p", "one ^p\n"),
            ("^i", "- x ^i\n"),
            ("^q", "> quote\n\n^q\n"),
        ] {
            for end in ["\n", "\r\n", "\r"] {
                let note = NOTE.replace('\n', end);
                assert_eq!(note[section(&note, query).unwrap()], expected.replace('\n', end));
            }
        }
    }

    #[test]
    fn a_missing_heading_lists_those_that_would_work() {
        assert_eq!(section(NOTE, "To do").unwrap_err().kind, EditErrorKind::Ambiguous);
        let excerpt = section(NOTE, "code").unwrap_err().excerpt().unwrap();
        assert_eq!(excerpt, "Its headings are:\n# A\n## To do\n### Q: why?\n# B\n## To do");
        for other in ["1.2", "C++"] {
            assert_eq!(section("# 12\n# C\n", other).unwrap_err().kind, EditErrorKind::NoMatch);
        }
    }

    #[test]
    fn a_repeated_heading_is_named_by_its_parents_or_its_level() {
        let note = "# A\n## Mon\n### Do\n# B\n## Mon\n### Do\n## B\n## Same\n## Same\n";
        let names = of(note).into_iter().map(|it| unique_name(note, it.start).unwrap_or_default());
        assert_eq!(Vec::from_iter(names).join(","), "A,A#Mon,A#Mon#Do,# B,B#Mon,B#Mon#Do,## B,,");
    }
}
